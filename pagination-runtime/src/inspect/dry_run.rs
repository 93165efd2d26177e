//! A page's SQL, from a load whose statements are rendered and not run.

use std::fmt;
use std::future::ready;

use super::SameBackend;
use crate::dialect::FactRow;
use crate::model::HasScope;
use crate::query::executor::{EachRow, Executor, Lent, Pending, finish};
use crate::sql::Rendered;
use crate::{Cursors, Dialect, Listing, Numbered, PageableQuery, PaginateOn, Result};

/// One statement of a page. It displays as `diesel::debug_query` does.
///
/// Its values include the tenant and the cursor's keys. Its text may change in any release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sql(Rendered);

impl Sql {
    /// The SQL, with placeholders.
    pub fn text(&self) -> &str {
        self.0.text()
    }
}

impl fmt::Display for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.with_binds())
    }
}

/// Answers every statement with no rows.
#[derive(Default)]
struct DryRun(Vec<Sql>);

impl DryRun {
    /// Once a statement has been seen, a load fails only for want of its rows.
    fn into_statements<T>(self, load: Result<T>) -> Result<Vec<Sql>> {
        if self.0.is_empty() { load.map(|_| self.0) } else { Ok(self.0) }
    }
}

impl<DB: Dialect> Executor<DB, ()> for DryRun {
    fn rows<'f>(&'f mut self, statement: Lent<'f, DB>, _: EachRow<'f, DB, ()>) -> Pending<'f, ()> {
        self.execute(statement)
    }

    fn facts<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, Vec<FactRow>> {
        Box::pin(ready(Rendered::of(statement).map(|sql| self.0.push(Sql(sql))).map(|()| Vec::new())))
    }

    fn execute<'f>(&'f mut self, statement: Lent<'f, DB>) -> Pending<'f, ()> {
        Box::pin(ready(Rendered::of(statement).map(|sql| self.0.push(Sql(sql)))))
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Cursors, S> {
    /// The statements that a load would run on the backend `B` if it found no rows. Where a page
    /// takes several, a load stops as soon as it is full.
    ///
    /// # Errors
    /// Those that a load gives before any SQL runs.
    pub fn to_sql<B: SameBackend<DB>>(self) -> Result<Vec<Sql>>
    where
        S: HasScope<M>,
    {
        let mut dry_run = DryRun::default();
        let load = finish(self.job()?.run(&mut dry_run));
        dry_run.into_statements(load)
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Numbered, S> {
    /// The statements that a load would run on the backend `B`.
    ///
    /// # Errors
    /// Those that a load gives before any SQL runs.
    pub fn to_sql<B: SameBackend<DB>>(self) -> Result<Vec<Sql>>
    where
        S: HasScope<M>,
    {
        let ((prepared, _, mode), mut dry_run) = (self.prepare()?, DryRun::default());
        let load = finish(mode.run(prepared, &mut dry_run));
        dry_run.into_statements(load)
    }
}
