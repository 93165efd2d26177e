//! Counts the rows that a load really reads.

use diesel::QueryResult;
use diesel::query_builder::{AstPass, QueryFragment};

use crate::dialect::{Dialect, Meter, TextRow};
use crate::error::Result;
use crate::exec::{AnyStatement, Executor, Pending, RowSink};
use crate::tree::Pieces;

/// An executor that adds up what its statements of rows read.
pub(super) struct Metered<'e, DB: Dialect> {
    pub executor: &'e mut dyn Executor<DB>,
    pub read: u64,
}

impl<DB: Dialect> Metered<'_, DB> {
    async fn totals(&mut self, ask: &'static str) -> Result<u64> {
        let rows = self.executor.text_rows(&mut Pieces::new(ask)).await?;
        Ok(rows.iter().filter_map(|row| row.number::<u64>(1)).sum())
    }
}

impl<DB: Dialect> Executor<DB> for Metered<'_, DB> {
    fn rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>, sink: RowSink<'f, DB>) -> Pending<'f, ()> {
        Box::pin(async move {
            match DB::METER {
                None => self.executor.rows(statement, sink).await,
                Some(Meter::Explain(prefix, read)) => {
                    self.read += read(&self.executor.text_rows(&mut Prefixed(prefix, statement)).await?);
                    self.executor.rows(statement, sink).await
                }
                Some(Meter::Totals(ask)) => {
                    let before = self.totals(ask).await?;
                    self.executor.rows(statement, sink).await?;
                    self.read += self.totals(ask).await?.saturating_sub(before);
                    Ok(())
                }
            }
        })
    }

    fn text_rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, Vec<TextRow>> {
        self.executor.text_rows(statement)
    }

    fn execute<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, usize> {
        self.executor.execute(statement)
    }
}

struct Prefixed<'s, DB: Dialect>(&'static str, AnyStatement<'s, DB>);

impl<DB: Dialect> QueryFragment<DB> for Prefixed<'_, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.unsafe_to_cache_prepared();
        out.push_sql(self.0);
        self.1.walk_ast(out)
    }
}
