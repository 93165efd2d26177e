//! From a declared or composed ordering to a total one, for one database.

use std::any::TypeId;
use std::borrow::Cow;

use diesel::backend::Backend;

use super::{KeySource, RequestedOrder};
use crate::dialect::{Dialect, KeyType};
use crate::error::{Error, Result};
use crate::model::{Column, Model, ModelInfo};
use crate::plan::{self, Direction, Nulls, ScanDirection, Step};
use crate::scan::Rendered;
use crate::tree::{Bind, KeySql, SeekBound, Trust};
use crate::value::{NIL, Position, Stored, decode};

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

/// Which ordering of which model, so that a typed cursor of another can be refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OrderingId {
    pub model: TypeId,
    /// An index into [`ModelInfo::orderings`]. A composed ordering has none.
    pub declared: Option<usize>,
}

/// A list of keys on which no two rows tie.
pub(crate) struct Ordering<'a, DB: Backend> {
    pub id: OrderingId,
    pub info: &'static ModelInfo,
    pub keys: Vec<SortKey<'a, DB>>,
    /// Whether the keys have been flipped from how they were given.
    pub reversed: bool,
}

impl<'a, DB: Dialect> Ordering<'a, DB> {
    pub(crate) fn new(model: &Model<DB>, requested_order: RequestedOrder<'a, DB>) -> Result<Self> {
        let info = model.info;
        let fields = &*model.fields;
        let declared = if let RequestedOrder::Declared(index) = requested_order { Some(index) } else { None };
        let mut ordering = Self {
            id: OrderingId { model: model.id, declared },
            info,
            keys: Vec::with_capacity(4),
            reversed: false,
        };
        match requested_order {
            RequestedOrder::Declared(index) => {
                for key in info.orderings[index] {
                    ordering.push(fields, KeySource::Field(key.field), key.direction)?;
                }
            }
            RequestedOrder::Composed(keys) => {
                let last_descending = keys.last().is_some_and(|(_, direction)| direction.descending);
                for (origin, direction) in keys {
                    ordering.push(fields, origin, direction)?;
                }
                if !info.tiebreak_is_unique {
                    // Part of the primary key is among the default ordering's sort keys.
                    for key in info.orderings[0] {
                        ordering.push(fields, KeySource::Field(key.field), key.direction)?;
                    }
                }
                for tiebreak in info.tiebreaks {
                    // In the last key's direction, one index serves the whole ordering.
                    let descending = tiebreak.descending.unwrap_or(last_descending);
                    let direction = Direction { descending, nulls_first: None };
                    ordering.push(fields, KeySource::Field(tiebreak.field), direction)?;
                }
            }
        }
        Ok(ordering)
    }

    /// Adds a key. One that is there already keeps its place and direction.
    fn push(
        &mut self,
        fields: &[Column<'static, DB>],
        origin: KeySource<'a, DB>,
        direction: Direction,
    ) -> Result<()> {
        let (column, field) = match origin {
            KeySource::Field(field) => (fields[field].clone(), Some(field)),
            KeySource::Expression(column) => (column, None),
        };
        // Where the tiebreaks are not unique by themselves, any field may be needed to tell rows apart.
        let identifies = field.is_some_and(|field| {
            !self.info.tiebreak_is_unique
                || self.info.tiebreaks.iter().any(|tiebreak| tiebreak.field == field)
        });
        let sql = column.name.clone().map_or_else(|| Rendered::of(&*column.expression), Ok)?;
        let is_column = column.name.is_some() || sql.is_column();
        let key = SortKey { is_column, sql, column, field, direction, identifies };
        key.check_stable(self.info)?;
        match self.keys.iter_mut().find(|known| known.sql == key.sql) {
            // A field has a Rust type and may identify the row, so it replaces the same expression.
            Some(known) if known.field.is_none() => *known = SortKey { direction: known.direction, ..key },
            Some(known) if key.field.is_none() || known.field == key.field => {}
            _ => self.keys.push(key),
        }
        Ok(())
    }

    pub(crate) fn reverse_if(mut self, reverse: bool) -> Self {
        self.reversed = reverse;
        for key in &mut self.keys {
            key.direction = key.direction.reverse_if(reverse);
        }
        self
    }

    pub(crate) fn steps(&self, direction: ScanDirection) -> Vec<Step> {
        self.keys.iter().map(|key| key.step().in_direction(direction)).collect()
    }

    /// The rows on the `direction` side of `position`.
    pub(crate) fn seek_bound(
        &self,
        position: &Position,
        direction: ScanDirection,
        inclusive: bool,
    ) -> Result<SeekBound<DB>> {
        let steps = self.steps(direction);
        let mut unproven_keys = Vec::new();
        let values = self.bind(position, &mut unproven_keys)?;
        let nulls: Vec<bool> = values.iter().map(Option::is_none).collect();
        let ranges = DB::merge(&steps, plan::ranges(&steps, &nulls, inclusive));
        let has_typed_id = self
            .keys
            .iter()
            .zip(&position.values)
            .all(|(key, value)| !key.identifies || value.stored.is_none());
        Ok(SeekBound { steps, values, nulls, unproven_keys, has_typed_id, ranges })
    }

    /// The keys for SQL that has no select list of ours.
    pub(crate) fn unplaced_keys(&self) -> Vec<KeySql<'a, DB>> {
        self.keys.iter().map(|key| key.at(None)).collect()
    }

    /// What messages call each key.
    pub(crate) fn names(&self) -> Vec<Cow<'static, str>> {
        self.keys.iter().map(|key| key.name(self.info)).collect()
    }

    /// The position's values as binds, with `None` for NULL. Those that are not proven go in `unproven_keys`.
    ///
    /// A position that does not fit the keys was signed before one of them changed.
    pub(crate) fn bind(
        &self,
        position: &Position,
        unproven_keys: &mut Vec<(usize, Trust)>,
    ) -> Result<Vec<Option<Bind<DB>>>> {
        if position.values.len() != self.keys.len() {
            return Err(Error::query_changed());
        }
        let mut binds = Vec::with_capacity(self.keys.len());
        for (index, (key, value)) in self.keys.iter().zip(&position.values).enumerate() {
            let bound = key.bind(&value.typed, value.stored.as_deref()).ok_or_else(Error::query_changed)?;
            match bound {
                BoundValue::Null => binds.push(None),
                BoundValue::Value { bind, trust } => {
                    binds.push(Some(bind));
                    if trust != Trust::Proven {
                        unproven_keys.push((index, trust));
                    }
                }
            }
        }
        Ok(binds)
    }
}

/// One value of a position, ready for a statement.
enum BoundValue<DB: Backend> {
    Null,
    Value { bind: Bind<DB>, trust: Trust },
}

impl<DB: Backend> Clone for Ordering<'_, DB> {
    fn clone(&self) -> Self {
        let keys =
            self.keys.iter().map(|key| SortKey { column: key.column.clone(), sql: key.sql.clone(), ..*key });
        Self { keys: keys.collect(), ..*self }
    }
}

impl<'a, DB: Dialect> SortKey<'a, DB> {
    /// The key for a statement that selects it at `place`.
    pub(crate) fn at(&self, place: Option<usize>) -> KeySql<'a, DB> {
        let Self { is_column, identifies, .. } = *self;
        let KeyType { name: sql_type, nullable, .. } = self.column.sql_type;
        KeySql {
            expression: self.column.expression.clone(),
            equal_column: None,
            text: self.sql.with_binds().clone(),
            sql_end: self.sql.text_end(),
            sql_type,
            nullable,
            is_column,
            identifies,
            place,
        }
    }

    /// Binds a value of this key, or returns `None` if the key cannot have that value. `typed` is the Rust
    /// value, and `stored` is what the database returned, if that differs. Both are MessagePack.
    fn bind(&self, typed: &[u8], stored: Option<&[u8]>) -> Option<BoundValue<DB>> {
        let sql_type = &self.column.sql_type;
        // The Rust value has to be of the key's type even where the stored one is what gets bound.
        let typed_bind = match &self.column.codec {
            Some(codec) if stored.is_none() => Some(codec.bind(typed)?),
            Some(codec) if !codec.reads(typed) => return None,
            _ => None,
        };
        if stored.unwrap_or(typed) == NIL {
            return sql_type.nullable.then_some(BoundValue::Null);
        }
        let stored = match stored {
            Some(stored) => Some(decode::<Stored<'_>>(stored)?),
            None => None,
        };
        let expression = (!self.is_column).then(|| self.sql.text());
        let trust = DB::trust(stored, sql_type, expression);
        let bind = match stored {
            Some(stored) => DB::bind_stored(stored, sql_type)?,
            None => DB::bind_typed(typed_bind?),
        };
        Some(BoundValue::Value { bind, trust })
    }

    /// Refuses a key that would give a row another value on the next page.
    fn check_stable(&self, info: &ModelInfo) -> Result<()> {
        if !self.is_column
            && let Some(function) = self.sql.volatile_function()
        {
            return Err(Error::unsupported(format!(
                "the key `{}` uses `{function}`, which changes from call to call, so pages would lose and \
                 repeat rows; sort by a stored value, or bind a time or a seed that stays the same for \
                 the whole walk",
                self.name(info)
            )));
        }
        Ok(())
    }

    fn step(&self) -> Step {
        let descending = self.direction.descending;
        let nulls = match self.direction.nulls_first {
            _ if !self.column.sql_type.nullable => Nulls::Never,
            Some(true) => Nulls::First,
            Some(false) => Nulls::Last,
            None => DB::native_nulls(descending),
        };
        Step { descending, nulls }
    }

    /// An expression is named by its SQL, which has placeholders where its values go.
    pub(crate) fn name(&self, info: &ModelInfo) -> Cow<'static, str> {
        match self.field {
            Some(field) => info.fields[field].name.into(),
            None => self.sql.text().to_owned().into(),
        }
    }
}
