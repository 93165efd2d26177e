//! Runs a seek's statements, and keeps each row with its keys.
//!
//! Keys are read from the row's columns, never computed in Rust and never taken on trust from the
//! row's Rust type. So a cursor holds what the database compared, whatever the row is loaded as.

use diesel::backend::Backend;

use super::executor::{Executor, RawRow};
use super::long_text::{SHORTEST_CUT, SortLimits};
use super::prepared::Prepared;
use crate::dialect::Unsortable;
use crate::model::ColumnReader;
use crate::ordering::Ordering;
use crate::plan::{Range, Travel};
use crate::position::{Bookmark, KeyTable, Position, Stored, TypedColumn};
use crate::sql::{Body, Edge, Seek, Shape};
use crate::{Dialect, Error, ErrorKind, Result};

/// Rows in the order that they were read, which may take several statements.
pub(crate) struct Reader<DB: Backend, R> {
    pub items: Vec<R>,
    table: KeyTable,
    typed: Vec<Option<Box<dyn ColumnReader<DB>>>>,
}

impl<DB: Dialect, R: 'static> Reader<DB, R> {
    pub fn new(shape: &Shape<'_, DB>, rows: usize) -> Self {
        // A huge page size is no promise of that many rows.
        let (rows, keys) = (rows.min(1024), &shape.ordering.keys);
        Self {
            items: Vec::with_capacity(rows),
            table: KeyTable::with_capacity(rows, keys.len()),
            typed: keys.iter().map(|key| Some(key.column.codec.as_ref()?.reader(rows))).collect(),
        }
    }

    fn read(&mut self, shape: &Shape<'_, DB>, row: &dyn RawRow<DB, R>) -> Result<()> {
        if self.items.is_empty() && row.width() != shape.width {
            return Err(Error::unsupported(
                "the query returned more or fewer columns than its select list shows",
            ));
        }
        let Ordering { keys, info, .. } = &shape.ordering;
        // Before the row is built, as reading a value as another type can change how SQLite reports it.
        for ((key, &column), typed) in keys.iter().zip(&shape.columns).zip(&mut self.typed) {
            row.field(column, &mut |mut value| {
                let stored = match &mut value {
                    Some(value) => DB::store(value, &key.column, &mut self.table),
                    None if key.column.nullable => {
                        self.table.push(Stored::Null, key.column.trusted);
                        Ok(())
                    }
                    None => Err(Unsortable(
                        "is NULL in a row, but its SQL type is not `Nullable`; correct the type",
                    )),
                };
                stored.map_err(|Unsortable(reason)| {
                    Error::unsupported(format!("the key `{}` {reason}", key.name(info)))
                })?;
                let typed = typed.as_mut().filter(|_| !DB::GRAMMAR.copy_typed_keys);
                typed
                    .map_or(Ok(()), |values| values.read(value))
                    .map_err(|cause| Error::unreadable_key(&key.name(info), cause))
            })?;
        }
        let item = row.build()?;
        for ((key, &column), typed) in keys.iter().zip(&shape.columns).zip(&mut self.typed) {
            if let Some(values) = typed
                && DB::GRAMMAR.copy_typed_keys
                && !values.copy(&item)
            {
                let unreadable = |cause| Error::unreadable_key(&key.name(info), cause);
                row.field(column, &mut |value| values.read(value).map_err(unreadable))?;
            }
        }
        self.items.push(item);
        Ok(())
    }

    /// Whether a row was read past the `size` rows that start at `first`.
    ///
    /// If that row has the keys of the one before it, no cursor can lie between them.
    pub fn overflows(&self, first: usize, size: usize) -> Result<bool> {
        let past = first + size;
        let more = self.items.len() > past;
        if more && size > 0 && self.table.same(past - 1, past) {
            return Err(duplicate_key());
        }
        Ok(more)
    }

    fn truncate(&mut self, rows: usize) {
        self.items.truncate(rows);
        self.table.truncate(rows);
        self.typed.iter_mut().flatten().for_each(|values| values.truncate(rows));
    }

    pub fn finish(mut self) -> (Vec<R>, KeyTable) {
        let columns = self.typed.into_iter().map(|typed| typed.map(|typed| typed as Box<dyn TypedColumn>));
        self.table.typed = columns.collect();
        (self.items, self.table)
    }
}

pub(crate) fn duplicate_key() -> Error {
    Error::new(
        ErrorKind::DuplicateKey,
        "two rows have the same keys, so a cursor would skip one; if a join repeats rows, filter with \
         `exists` or add the joined table's primary key to the ordering",
    )
}

impl<DB: Dialect> Prepared<'_, DB> {
    /// `until` leads back from the far end of a range.
    pub fn seek(&self, from: &Bookmark, until: Option<&Bookmark>) -> Result<Seek<DB>> {
        let edge = |bookmark: &Bookmark| match &bookmark.position {
            Some(position) => Edge::new(&self.shape.ordering, position, bookmark.travel, bookmark.inclusive),
            None => Ok(Edge::open(&self.shape.ordering, bookmark.travel)),
        };
        Ok(Seek { travel: from.travel, from: edge(from)?, until: until.map(edge).transpose()? })
    }

    pub async fn run<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        body: Body<'_, DB>,
        reader: &mut Reader<DB, R>,
    ) -> Result<()> {
        let mut statement = self.statement(body);
        let shape = statement.shape;
        executor.rows(&mut statement, &mut |row| reader.read(shape, row)).await
    }

    /// Runs one sorted statement, and runs it again if its sort may have cut long text.
    async fn run_sorted<'s, R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        body: impl Fn() -> Body<'s, DB>,
        reader: &mut Reader<DB, R>,
    ) -> Result<()> {
        let first = reader.items.len();
        self.run(executor, body(), reader).await?;
        if DB::GRAMMAR.cuts_long_text
            && reader.table.has_long_value(first, SHORTEST_CUT)
            && let Some(limits) = SortLimits::raise(executor).await?
        {
            reader.truncate(first);
            let read = self.run(executor, body(), reader).await;
            return read.and(limits.set(executor).await);
        }
        Ok(())
    }

    /// Adds up to `limit` rows to `reader`.
    pub async fn fetch<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        seek: &Seek<DB>,
        limit: usize,
        reader: &mut Reader<DB, R>,
    ) -> Result<()> {
        let full = reader.items.len() + limit;
        for ranges in self.shape.statements(seek) {
            let limit = (full - reader.items.len()) as i64;
            let body = || Body::Page { seek, ranges: &ranges, limit: DB::bind_count(limit), offset: None };
            self.run_sorted(executor, body, reader).await?;
            if reader.items.len() >= full {
                break;
            }
        }
        Ok(())
    }

    /// Adds up to `limit` rows to `reader`, after skipping the list's first `offset`.
    pub async fn fetch_at<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        offset: i64,
        limit: usize,
        reader: &mut Reader<DB, R>,
    ) -> Result<()> {
        let seek = self.seek(&Bookmark::whole(Travel::Forward), None)?;
        let body = || {
            let (limit, offset) = (DB::bind_count(limit as i64), Some(DB::bind_count(offset)));
            Body::Page { seek: &seek, ranges: &[Range::ALL], limit, offset }
        };
        self.run_sorted(executor, body, reader).await
    }

    /// The position of any row whose `equal` keys have the values in `edge`, and whose `present`
    /// keys are not NULL.
    pub async fn find<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        edge: &Edge<DB>,
        equal: &[usize],
        present: &[usize],
    ) -> Result<Option<Position>> {
        let mut reader = Reader::new(&self.shape, 1);
        self.run(executor, Body::Find { edge, equal, present }, &mut reader).await?;
        let (items, keys) = reader.finish();
        items.first().map(|_| keys.position(0)).transpose()
    }
}
