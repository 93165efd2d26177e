//! From a declared or composed ordering to a total one, for one database.

use std::borrow::Cow;

use diesel::backend::Backend;

use crate::dialect::Grammar;
use crate::model::{Bind, Column, ModelInfo};
use crate::plan::{Nulls, Step, Travel};
use crate::position::{self, NIL, Position, Stored};
use crate::sql::Rendered;
use crate::{Dialect, Error, Result, fingerprint};

/// How one key is sorted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Direction {
    /// Largest first.
    pub descending: bool,
    /// `None` is the database's own placement, which a plain index serves.
    pub nulls_first: Option<bool>,
}

impl Direction {
    pub(crate) fn reverse_if(self, reverse: bool) -> Self {
        Self {
            descending: self.descending != reverse,
            nulls_first: self.nulls_first.map(|first| first != reverse),
        }
    }
}

/// Where a key's values come from.
pub enum Source<'a, DB: Backend> {
    /// An index into [`ModelInfo::fields`].
    Field(usize),
    Expression(Column<'a, DB>),
}

/// The ordering that a listing was given.
pub(crate) enum Choice<'a, DB: Backend> {
    /// An index into [`ModelInfo::orderings`].
    Declared(usize),
    Composed(Vec<(Source<'a, DB>, Direction)>),
}

pub(crate) struct SortKey<'a, DB: Backend> {
    pub column: Column<'a, DB>,
    pub sql: Rendered,
    pub is_column: bool,
    /// The model's field, unless the key is an expression.
    pub field: Option<usize>,
    pub direction: Direction,
    /// Whether it is one of the keys that identify a row.
    pub identifies: bool,
}

/// A list of keys on which no two rows tie.
pub(crate) struct Ordering<'a, DB: Backend> {
    pub info: &'static ModelInfo,
    pub keys: Vec<SortKey<'a, DB>>,
    /// Whether the keys have been flipped from how they were given.
    pub reversed: bool,
}

impl<'a, DB: Dialect> Ordering<'a, DB> {
    /// `fields` are the model's columns.
    pub fn new(
        info: &'static ModelInfo,
        fields: &[Column<'static, DB>],
        choice: Choice<'a, DB>,
    ) -> Result<Self> {
        let mut ordering = Self { info, keys: Vec::with_capacity(4), reversed: false };
        match choice {
            Choice::Declared(index) => {
                for key in info.orderings[index] {
                    ordering.push(fields, Source::Field(key.field), key.direction)?;
                }
            }
            Choice::Composed(keys) => {
                let last_descending = keys.last().is_some_and(|(_, direction)| direction.descending);
                for (source, direction) in keys {
                    ordering.push(fields, source, direction)?;
                }
                if !info.tiebreak_is_unique {
                    // Part of the primary key is among the default ordering's sort keys.
                    for key in info.orderings[0] {
                        ordering.push(fields, Source::Field(key.field), key.direction)?;
                    }
                }
                for tiebreak in info.tiebreaks {
                    let descending = tiebreak.descending.unwrap_or(last_descending);
                    ordering.push(
                        fields,
                        Source::Field(tiebreak.field),
                        Direction { descending, nulls_first: None },
                    )?;
                }
            }
        }
        Ok(ordering)
    }

    /// Adds a key. One that is there already keeps its place and direction.
    fn push(
        &mut self,
        fields: &[Column<'static, DB>],
        source: Source<'a, DB>,
        direction: Direction,
    ) -> Result<()> {
        let (column, field) = match source {
            Source::Field(field) => (fields[field].clone(), Some(field)),
            Source::Expression(column) => (column, None),
        };
        let identifies = field.is_some_and(|field| {
            !self.info.tiebreak_is_unique
                || self.info.tiebreaks.iter().any(|tiebreak| tiebreak.field == field)
        });
        let sql = column.name.clone().map_or_else(|| Rendered::of(&*column.expression), Ok)?;
        let key = SortKey {
            is_column: column.name.is_some() || sql.is_column(),
            sql,
            column,
            field,
            direction,
            identifies,
        };
        match self.keys.iter_mut().find(|known| known.sql == key.sql) {
            Some(known) if known.field.is_none() => *known = SortKey { direction: known.direction, ..key },
            Some(known) if key.field.is_none() || known.field == key.field => {}
            _ => self.keys.push(key),
        }
        Ok(())
    }

    pub fn reverse_if(mut self, reverse: bool) -> Self {
        self.reversed = reverse;
        for key in &mut self.keys {
            key.direction = key.direction.reverse_if(reverse);
        }
        self
    }

    pub fn steps(&self, travel: Travel) -> Vec<Step> {
        self.keys.iter().map(|key| key.step(DB::GRAMMAR).travelling(travel)).collect()
    }

    /// The ordering's part of the fingerprint.
    pub fn describe(&self) -> Vec<u8> {
        let mut out = fingerprint::start(self.keys.len());
        for key in &self.keys {
            match key.field {
                Some(field) => fingerprint::write_field(&self.info.fields[field], key.direction, &mut out),
                None => {
                    fingerprint::write_key(key.sql.with_binds(), key.column.sql_type, key.direction, &mut out)
                }
            }
        }
        out
    }

    /// What messages call each key.
    pub fn names(&self) -> Vec<Cow<'static, str>> {
        self.keys.iter().map(|key| key.name(self.info)).collect()
    }

    /// The position's values as binds, with `None` for NULL.
    ///
    /// A position that does not fit the keys was signed before one of them changed.
    pub fn bind(&self, position: &Position) -> Result<Vec<Option<Bind<DB>>>> {
        if position.values.len() != self.keys.len() {
            return Err(Error::query_changed());
        }
        let binds = self.keys.iter().zip(&position.values).map(|(key, value)| {
            let typed = match &key.column.codec {
                Some(codec) => Some(codec.bind(&value.typed)?),
                None => None,
            };
            match &value.stored {
                _ if value.stored.as_ref().unwrap_or(&value.typed) == NIL => {
                    key.column.nullable.then_some(None)
                }
                Some(stored) => {
                    DB::bind_stored(position::decode::<Stored<'_>>(stored)?, &key.column).map(Some)
                }
                None => typed.map(Some),
            }
        });
        binds.collect::<Option<_>>().ok_or_else(Error::query_changed)
    }
}

impl<DB: Backend> SortKey<'_, DB> {
    pub fn step(&self, grammar: &Grammar) -> Step {
        let descending = self.direction.descending;
        let nulls = match self.direction.nulls_first {
            _ if !self.column.nullable => Nulls::Never,
            Some(true) => Nulls::First,
            Some(false) => Nulls::Last,
            None => grammar.native_nulls(descending),
        };
        Step { descending, nulls }
    }

    /// An expression is named by its SQL, which has placeholders where its values go.
    pub fn name(&self, info: &ModelInfo) -> Cow<'static, str> {
        match self.field {
            Some(field) => info.fields[field].name.into(),
            None => self.sql.text().to_owned().into(),
        }
    }
}
