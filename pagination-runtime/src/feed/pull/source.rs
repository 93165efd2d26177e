//! Reads the entries past a place from one table, with the lists' planner.
//!
//! A statement selects the model's columns, a verdict, the update time, and then the keys. The
//! removals have NULL for the model's columns, so that one executor reads both tables.

use std::any::TypeId;
use std::sync::Arc;

use super::{ASCENDING, Job};
use crate::feed::layout::Tracked;
use crate::feed::sql::Sql;
use crate::model::{Column, Fragment};
use crate::ordering::{self, Choice, Ordering};
use crate::plan::{Range, Test, Travel};
use crate::position::Position;
use crate::query::executor::{EachRow, Executor, Lent, Pending, RawRow, ReadField};
use crate::query::fetch::Reader;
use crate::query::prepared::{Prepared, arrange};
use crate::sql::{Confine, Edge, Outline, Seek};
use crate::{Dialect, Error, Result};

/// A row or a removal.
pub(super) struct Entry<M> {
    /// The feed's position, then the ids.
    pub position: Position,
    /// Whether it is too new to deliver.
    pub held: bool,
    /// The update time, as MessagePack.
    pub time: Option<Vec<u8>>,
    /// `None` for a tombstone. The row is not even built then.
    pub data: Option<M>,
}

pub(super) enum Start {
    Beginning,
    /// This stamp and every higher one.
    AtStamp(i64),
    After(Position),
}

/// What to read from one table.
pub(super) struct Source<DB: Dialect> {
    /// Whether it is the table of removals, and not the model's.
    pub removals: bool,
    /// The condition that an entry is too new to deliver.
    pub held: Fragment<'static, DB>,
    /// More conditions, each starting with ` AND `.
    pub filter: Fragment<'static, DB>,
    pub start: Start,
}

impl<DB: Dialect> Job<DB> {
    /// The model's fields, with each tracked one as its copy in the bookkeeping table `table`.
    pub(super) fn copies(&self, table: &str) -> impl Fn(&Tracked) -> Fragment<'static, DB> {
        let (engine, table) = (self.layout.engine, self.layout.object(table));
        move |column| Sql::new(format!("{table}.{}", engine.quote(&column.copy))).shared()
    }

    /// The model's own columns.
    pub(super) fn originals(&self) -> impl Fn(&Tracked) -> Fragment<'static, DB> {
        |column| self.fields[column.field].expression.clone()
    }

    /// The condition that a row is in the tenant, and if `narrowed` in the caller's part of it.
    pub(super) fn in_scope(
        &self,
        column: impl Fn(&Tracked) -> Fragment<'static, DB>,
        narrowed: bool,
    ) -> Fragment<'static, DB> {
        let narrowing = self.narrowing.as_ref().zip(self.layout.narrowing.as_ref()).filter(|_| narrowed);
        Arc::new(Confine {
            tenants: self.layout.tenants.iter().map(&column).zip(self.scope.clone()).collect(),
            tenant_as_range: false,
            narrowing: narrowing.map(|(values, tracked)| values.on(&column(tracked))),
            soft_delete: None,
        })
    }

    fn prepare(&self, source: &Source<DB>) -> Result<Prepared<'static, DB>> {
        let layout = &self.layout;
        let keys = || [&layout.position].into_iter().chain(&layout.ids);
        let mut fields = self.fields.to_vec();
        let mut select = Sql::new("SELECT ");
        if source.removals {
            let copy = self.copies("removals");
            for column in layout.scope().chain(keys()) {
                fields[column.field] =
                    Column { expression: copy(column), name: None, ..self.fields[column.field].clone() };
            }
            let model = Outline::of(&Sql::new("SELECT ").then(&self.selection).text(" FROM t"))?;
            select = select.text("NULL, ".repeat(model.width())).text("CASE WHEN ").then(&source.held);
            select = select.text(" THEN 2 ELSE 1 END, removed_at");
        } else {
            select =
                select.then(&self.selection).text(", CASE WHEN ").then(&source.held).text(" THEN 2 WHEN (");
            select = match self.info.soft_delete.map(|field| &fields[field]) {
                Some(column) => select.then(&column.expression).text(")").text(column.live_test()),
                None => select.text("1 = 1)"),
            };
            select = select.text(" THEN 0 ELSE 1 END, ").text(layout.updated_at.as_deref().unwrap_or("NULL"));
        }
        for key in keys() {
            select = select.text(", ").then(&fields[key.field].expression);
        }
        select = select.text(" FROM ").text(if source.removals {
            layout.object("removals")
        } else {
            layout.table.clone()
        });

        let choice =
            Choice::Composed(keys().map(|key| (ordering::Source::Field(key.field), ASCENDING)).collect());
        let ordering = Ordering::new(self.info, &fields, choice)?;
        let (shape, confine) =
            arrange(ordering, &Outline::of(&select)?, true, false, &fields, self.scope.clone())?;
        let narrowing = self.narrowing.as_ref().map(|values| values.on(&fields[values.field].expression));
        let confine: Fragment<'static, DB> = Arc::new(Confine { narrowing, soft_delete: None, ..confine });
        Ok(Prepared {
            query: Box::new(select.text(" WHERE ").then(&confine).then(&source.filter)),
            shape,
            model: TypeId::of::<Self>(),
            declared: None,
            sizes: self.settings.sizes,
            count: None,
        })
    }

    /// One entry more than a batch, at most.
    pub(super) async fn read<M: Send + 'static>(
        &self,
        executor: &mut dyn Executor<DB, M>,
        source: Source<DB>,
    ) -> Result<Vec<Entry<M>>> {
        let mut prepared = self.prepare(&source)?;
        let ordering = &prepared.shape.ordering;
        let from = match source.start {
            Start::Beginning => Edge::open(ordering, Travel::Forward),
            Start::AtStamp(stamp) => Edge {
                values: vec![Some(DB::bind_count(stamp))],
                nulls: vec![false],
                ranges: vec![Range { pinned: 0, test: Test::Beyond { keys: 1, inclusive: true } }],
                ..Edge::open(ordering, Travel::Forward)
            },
            Start::After(position) => Edge::new(ordering, &position, Travel::Forward, false)?,
        };
        let seek = Seek { travel: Travel::Forward, from, until: None };
        let time = self.feed.updated_at.map(|field| &self.fields[field]);
        let mut executor = Entries(executor, Columns { verdict: prepared.shape.columns[0] - 2, time });
        let mut reader = Reader::new(&prepared.shape, self.size + 1);
        prepared.fetch(&mut executor, &seek, self.size + 1, &mut reader).await?;

        let (mut entries, keys) = reader.finish();
        for (row, entry) in entries.iter_mut().enumerate() {
            // Removals do repeat their keys, and one of them says it all.
            if !source.removals && row > 0 && keys.same(row - 1, row) {
                return Err(Error::new(
                    crate::ErrorKind::DuplicateKey,
                    "two rows have the same id, so a copy would hold only one; `#[tiebreak(unique)]` needs a unique index",
                ));
            }
            entry.position = keys.position(row)?;
        }
        Ok(entries)
    }
}

/// An executor of the model's rows, as one of entries.
struct Entries<'e, DB: Dialect, M>(&'e mut dyn Executor<DB, M>, Columns<'e, DB>);

struct Columns<'e, DB: Dialect> {
    /// The place of the verdict: 0 for a live row, 1 for a tombstone and 2 for one that is held.
    verdict: usize,
    /// The column that follows it.
    time: Option<&'e Column<'static, DB>>,
}

impl<DB: Dialect, M> Executor<DB, Entry<M>> for Entries<'_, DB, M> {
    fn rows<'f>(&'f mut self, statement: Lent<'f, DB>, each: EachRow<'f, DB, Entry<M>>) -> Pending<'f, ()> {
        let Self(executor, columns) = self;
        Box::pin(async move { executor.rows(statement, &mut |row| each(&EntryRow(row, columns))).await })
    }

    fn facts<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, Vec<crate::dialect::FactRow>> {
        self.0.facts(statement)
    }

    fn execute<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, ()> {
        self.0.execute(statement)
    }
}

struct EntryRow<'r, DB: Dialect, M>(&'r dyn RawRow<DB, M>, &'r Columns<'r, DB>);

impl<DB: Dialect, M> RawRow<DB, Entry<M>> for EntryRow<'_, DB, M> {
    fn width(&self) -> usize {
        self.0.width()
    }

    fn field(&self, column: usize, read: ReadField<'_, DB>) -> Result<()> {
        self.0.field(column, read)
    }

    /// The position is filled in once the keys are read.
    fn build(&self) -> Result<Entry<M>> {
        let Self(row, columns) = self;
        let mut verdict = String::new();
        row.field(columns.verdict, &mut |value| {
            verdict = value.map(DB::display).unwrap_or_default();
            Ok(())
        })?;
        let mut time = None;
        if let Some(codec) = columns.time.and_then(|column| column.codec.as_ref()) {
            let mut reader = codec.reader(1);
            row.field(columns.verdict + 1, &mut |value| reader.read(value).map_err(Error::unreadable))?;
            reader.write(0, time.insert(Vec::new()))?;
        }
        Ok(Entry {
            position: Position { values: Vec::new(), typed_only: false },
            held: verdict == "2",
            time,
            data: (verdict == "0").then(|| row.build()).transpose()?,
        })
    }
}
