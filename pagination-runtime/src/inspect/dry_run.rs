//! A page's SQL, from a load whose statements are rendered and not run.

use std::fmt;
use std::future::ready;

use crate::dialect::{Dialect, TextRow};
use crate::error::Result;
use crate::exec::{AnyStatement, Executor, Pending, RowSink};
use crate::scan::Rendered;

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
pub(crate) struct DryRun(Vec<Sql>);

impl DryRun {
    fn record<'f, DB: Dialect, T: Default + Send + 'f>(
        &mut self,
        statement: AnyStatement<'_, DB>,
    ) -> Pending<'f, T> {
        Box::pin(ready(Rendered::of(statement).map(|sql| self.0.push(Sql(sql))).map(|()| T::default())))
    }

    /// Once a statement has been seen, a load fails only for want of its rows.
    pub(crate) fn into_statements<T>(self, load: Result<T>) -> Result<Vec<Sql>> {
        if self.0.is_empty() { load.map(|_| self.0) } else { Ok(self.0) }
    }
}

impl<DB: Dialect> Executor<DB> for DryRun {
    fn rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>, _: RowSink<'f, DB>) -> Pending<'f, ()> {
        self.record(statement)
    }

    fn text_rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, Vec<TextRow>> {
        self.record(statement)
    }

    fn execute<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, usize> {
        self.record(statement)
    }

    fn is_real(&self) -> bool {
        false
    }
}
