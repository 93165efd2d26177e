//! Runs a statement on a blocking or an async connection.
//!
//! Everything above this file is written once, as async code. On a blocking connection no future
//! ever waits, so polling once runs it to the end.

use std::future::{Future, ready};
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::methods::ExecuteDsl;
use diesel::row::{Field, Row};
use diesel::sql_types::Untyped;

use super::source::Decodes;
use crate::dialect::FactRow;
use crate::{Dialect, Error, Result};

pub(crate) type Pending<'f, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'f>>;
pub type Lent<'s, DB> = &'s mut (dyn QueryFragment<DB> + Send + 's);
pub type EachRow<'e, DB, R> = &'e mut (dyn FnMut(&dyn RawRow<DB, R>) -> Result<()> + Send + 'e);
pub type ReadField<'f, DB> = &'f mut dyn FnMut(Option<<DB as Backend>::RawValue<'_>>) -> Result<()>;

/// A row as the database returned it.
pub trait RawRow<DB: Dialect, R> {
    fn width(&self) -> usize;
    fn field(&self, column: usize, read: ReadField<'_, DB>) -> Result<()>;
    fn build(&self) -> Result<R>;
}

/// A connection that loads rows of type `R`.
pub(crate) trait Executor<DB: Dialect, R>: Send {
    fn rows<'f>(&'f mut self, statement: Lent<'f, DB>, each: EachRow<'f, DB, R>) -> Pending<'f, ()>;

    /// Runs a statement that returns counts or text.
    fn facts<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, Vec<FactRow>>;

    /// Runs a statement that returns nothing.
    fn execute<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, ()>;
}

/// Runs a future that only uses a [`Blocking`] executor.
pub(crate) fn finish<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => unreachable!("a blocking connection never waits"),
    }
}

pub(crate) struct Blocking<'c, C, ST>(&'c mut C, PhantomData<fn() -> ST>);

impl<'c, C, ST> Blocking<'c, C, ST> {
    pub fn new(conn: &'c mut C) -> Self {
        Self(conn, PhantomData)
    }
}

impl<DB: Dialect, R, C: LoadConnection<Backend = DB>, ST: Decodes<DB, R>> Executor<DB, R>
    for Blocking<'_, C, ST>
{
    fn rows<'f>(&'f mut self, statement: Lent<'f, DB>, each: EachRow<'f, DB, R>) -> Pending<'f, ()> {
        Box::pin(ready(ST::load(self.0, statement, each)))
    }

    fn facts<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, Vec<FactRow>> {
        let rows = self.0.load(Typed::<Untyped, DB>::new(statement));
        Box::pin(ready(
            rows.and_then(|rows| rows.map(|row| Ok(fact_row(&row?))).collect()).map_err(Error::from),
        ))
    }

    fn execute<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, ()> {
        let done = ExecuteDsl::execute(Typed::<Untyped, DB>::new(statement), self.0);
        Box::pin(ready(done.map(drop).map_err(Error::from)))
    }
}

#[cfg(feature = "async")]
pub(crate) struct NonBlocking<'c, C, ST>(&'c mut C, PhantomData<fn() -> ST>);

#[cfg(feature = "async")]
impl<'c, C, ST> NonBlocking<'c, C, ST> {
    pub fn new(conn: &'c mut C) -> Self {
        Self(conn, PhantomData)
    }
}

#[cfg(feature = "async")]
impl<DB, R, C, ST> Executor<DB, R> for NonBlocking<'_, C, ST>
where
    DB: Dialect,
    C: diesel_async::AsyncConnectionCore<Backend = DB>,
    ST: Decodes<DB, R>,
{
    fn rows<'f>(&'f mut self, statement: Lent<'f, DB>, each: EachRow<'f, DB, R>) -> Pending<'f, ()> {
        use futures_util::{TryFutureExt, TryStreamExt};
        let rows = self.0.load(Typed::<ST, DB>::new(statement)).try_flatten_stream().err_into();
        Box::pin(rows.try_for_each(move |row| ready(visit_row::<ST, _, _>(&row, each))))
    }

    fn facts<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, Vec<FactRow>> {
        use futures_util::{TryFutureExt, TryStreamExt};
        let rows = self.0.load(Typed::<Untyped, DB>::new(statement)).try_flatten_stream().err_into();
        Box::pin(rows.map_ok(|row| fact_row(&row)).try_collect())
    }

    fn execute<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, ()> {
        use futures_util::TryFutureExt;
        Box::pin(self.0.execute_returning_count(Typed::<Untyped, DB>::new(statement)).map_ok(drop).err_into())
    }
}

/// A statement with the SQL type that Diesel is to read its rows as.
pub(crate) struct Typed<'s, ST, DB: Backend>(Lent<'s, DB>, PhantomData<fn() -> ST>);

impl<'s, ST, DB: Backend> Typed<'s, ST, DB> {
    pub fn new(statement: Lent<'s, DB>) -> Self {
        Self(statement, PhantomData)
    }
}

impl<ST, DB: Backend> Query for Typed<'_, ST, DB> {
    type SqlType = ST;
}

impl<ST, DB: Backend> QueryId for Typed<'_, ST, DB> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<ST, DB: Backend> QueryFragment<DB> for Typed<'_, ST, DB> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.0.walk_ast(out)
    }
}

pub(crate) fn visit_row<'r, ST: Decodes<DB, R>, DB: Dialect, R>(
    row: &impl Row<'r, DB>,
    each: &mut dyn FnMut(&dyn RawRow<DB, R>) -> Result<()>,
) -> Result<()> {
    each(&Erased::<_, ST>(row, PhantomData))
}

struct Erased<'b, 'r, T, ST>(&'b T, PhantomData<(&'r (), ST)>);

impl<'r, DB: Dialect, R, T: Row<'r, DB>, ST: Decodes<DB, R>> RawRow<DB, R> for Erased<'_, 'r, T, ST> {
    fn width(&self) -> usize {
        self.0.field_count()
    }

    fn field(&self, column: usize, read: ReadField<'_, DB>) -> Result<()> {
        let field = self
            .0
            .get(column)
            .ok_or_else(|| Error::unreadable(Box::new(diesel::result::UnexpectedEndOfRow)))?;
        read(field.value())
    }

    fn build(&self) -> Result<R> {
        ST::build(self.0).map_err(Error::unreadable)
    }
}

fn fact_row<'r, DB: Dialect>(row: &impl Row<'r, DB>) -> FactRow {
    let fields = (0..row.field_count()).filter_map(|column| row.get(column));
    fields
        .map(|field| (field.field_name().unwrap_or_default().to_owned(), field.value().map(DB::display)))
        .collect()
}
