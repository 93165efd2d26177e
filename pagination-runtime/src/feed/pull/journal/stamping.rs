//! Puts committed entries in order, where their writers could not.

use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::engine::{Engine, TransactionTest};
use crate::feed::pull::view::View;
use crate::feed::statement::fill;
use crate::sql::one_of;
use crate::tree::{Pieces, verbatim};

/// Few enough that every server looks each one up by its key.
const LOT: usize = 500;

/// Whether the connection is inside a transaction, as far as a statement can tell.
pub(in crate::feed) async fn in_transaction<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    engine: &dyn Engine,
) -> Result<bool> {
    match engine.probe() {
        TransactionTest::Fails(statement, words) => match executor.execute(&mut Pieces::new(statement)).await
        {
            Err(error) if error.database_error().is_some_and(|cause| cause.to_string().contains(words)) => {
                Ok(true)
            }
            outcome => outcome.map(|_| false),
        },
        TransactionTest::Repeats(query) => {
            let first = executor.text_rows(&mut Pieces::new(query)).await?;
            let second = executor.text_rows(&mut Pieces::new(query)).await?;
            Ok(first.iter().map(|row| &row.0).eq(second.iter().map(|row| &row.0)))
        }
        TransactionTest::BeginSays(_) => Ok(false),
    }
}

/// Stamps about `most` of the tenant's entries at most. Returns how many, and whether that was all.
///
/// It must not run inside a transaction, whose rollback would take back stamps that a cursor has passed.
pub(in crate::feed) async fn stamp_tenant<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    most: usize,
) -> Result<(usize, bool)> {
    let (layout, engine) = (&view.layout, view.layout.engine);
    let Some(update) = engine.stamp_entries(layout) else { return Ok((0, true)) };
    let mut stamped = 0;
    for _ in 0..most.div_ceil(LOT) {
        let mut waiting = (Pieces::new("SELECT entry, ").then(&view.horizon()))
            .text(format!(" FROM {} WHERE ", engine.entries_by_stamp(layout)))
            .then(&view.in_scope(view.copies("entries"), false))
            .text(format!(" AND stamp IS NULL LIMIT {LOT}"));
        let rows = executor.text_rows(&mut waiting).await?;
        let Some(next) = rows.first().and_then(|row| row.number::<i64>(1)) else {
            return Ok((stamped, true));
        };
        if next == FIRST_STAMP {
            crate::feed::pull::lock_counter(executor, view).await?;
        }
        // The counter is as it was read only if no other reader has stamped these meanwhile.
        let unchanged = Pieces::new("c.stamp = ").then(&DB::bind_count(next - 1));
        let unchanged = (view.counter_key()).fold(unchanged, |sql, (tenant, value)| {
            sql.text(format!(" AND c.{} = ", tenant.copy)).then(value)
        });
        let entries: Vec<_> = rows.iter().map(|row| row.number(0).map(DB::bind_count)).collect();
        let (next, entries) = (DB::bind_count(next), one_of(&verbatim("e.entry"), &entries));
        let statement = fill(&update, &[next.clone(), next, unchanged.shared(), entries]);
        if executor.execute(&mut Pieces::new("").then(&statement)).await? > 0 {
            stamped += rows.len();
            if rows.len() < LOT {
                return Ok((stamped, true));
            }
        }
    }
    Ok((stamped, false))
}

/// The horizon of a tenant that may have no counter yet.
const FIRST_STAMP: i64 = 2;
