//! Forgets old removals, and compacts a journal.
//!
//! It finds its rows with plain reads and deletes them by key, so it neither waits for a writer nor
//! makes one wait. The marks are raised before anything is deleted, so it is safe to stop anywhere.

use std::time::Duration;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::layout::{Layout, copies, join};
use crate::feed::pull::exact_ids;
use crate::feed::statement::{HOLE, fill, series};
use crate::sql::one_of;
use crate::tree::{Pieces, verbatim};

/// How many rows one read finds, and how many one statement changes.
const FOUND: usize = 200_000;
const LOT: usize = 500;

/// Returns how many removals it forgot.
pub(super) async fn purge<DB: Dialect>(
    layout: &Layout,
    executor: &mut dyn Executor<DB>,
    older_than: Duration,
) -> Result<usize> {
    let (log, purged, by_key) =
        (layout.object(layout.log()), layout.object("purged"), layout.engine.by_key());
    let (scope, stamp) = (copies(layout.scope()), if layout.is_journal() { layout.stamp() } else { "stamp" });
    let groups =
        if scope.is_empty() { String::new() } else { format!(" GROUP BY {}", scope.trim_end_matches(", ")) };
    let raise_marks = format!(
        "INSERT INTO {purged} ({scope}stamp) SELECT * FROM (\
         SELECT {scope}max({stamp}) AS stamp FROM {log}{by_key} WHERE {HOLE}{groups}) marks WHERE stamp IS NOT NULL"
    );
    let keeps_newest = layout.is_journal() && layout.engine.keeps_newest_entry();
    let spared =
        if keeps_newest { format!(" AND entry < (SELECT max(entry) FROM {log})") } else { String::new() };

    let (doomed, mut count) = (format!("{} ORDER BY entry LIMIT {FOUND}", doomed(layout, older_than)), 0);
    loop {
        let found = numbers(executor, doomed.clone()).await?;
        let removals: Vec<_> = found.iter().copied().filter(|&(_, step)| step < 0).collect();
        each_lot(executor, &raise_marks, &removals).await?;
        delete(executor, layout, (&log, &spared), &found).await?;
        if keeps_newest {
            each_lot(
                executor,
                &format!("UPDATE {log} SET step = 0 WHERE {HOLE}"),
                &found[found.len().saturating_sub(1)..],
            )
            .await?;
        }
        count += removals.len();
        if found.len() < FOUND {
            break;
        }
    }

    let partition = if scope.is_empty() {
        String::new()
    } else {
        format!("PARTITION BY {} ", scope.trim_end_matches(", "))
    };
    let lower_marks = format!(
        "SELECT entry, 0 FROM (SELECT entry, row_number() OVER ({partition}ORDER BY stamp DESC, entry) AS place \
         FROM {purged}) marks WHERE place > 1"
    );
    let lower_marks = numbers(executor, lower_marks).await?;
    delete(executor, layout, (&purged, ""), &lower_marks).await?;
    Ok(count)
}

/// A query for the number and the step of what can go.
///
/// Of a journal that is each old departure with all that came before it for its row, and each entry of
/// a row that stayed if a later one stands for it. One row's entries are numbered in commit order, since
/// its writers take turns.
fn doomed(layout: &Layout, older_than: Duration) -> String {
    let (log, is_old) = (layout.object(layout.log()), layout.engine.is_purgeable(layout, older_than));
    if !layout.is_journal() {
        return format!("SELECT entry, -1 FROM {log} WHERE {is_old}");
    }
    let (stamp, scope) = (layout.stamp(), join(layout.scope(), "", |column| format!("{}, ", column.copy)));
    format!(
        "SELECT entry, step + 0 FROM (SELECT entry, step, {stamp} AS stamp, max(entry) OVER one_row AS newest, \
         max(CASE WHEN step < 0 AND {stamp} IS NOT NULL AND {is_old} THEN entry END) OVER one_row AS departure \
         FROM {log} WINDOW one_row AS (PARTITION BY {scope}{})) entries \
         WHERE stamp IS NOT NULL AND (entry <= departure OR step = 0 AND entry < newest)",
        exact_ids(layout, "")
    )
}

async fn numbers<DB: Dialect>(executor: &mut dyn Executor<DB>, query: String) -> Result<Vec<(i64, i64)>> {
    let rows = executor.text_rows(&mut Pieces::new(query)).await?;
    Ok(rows.iter().filter_map(|row| row.number(0).zip(row.number(1))).collect())
}

/// Runs the statement for a few of the rows at a time. Its hole is the condition that names them.
async fn each_lot<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    statement: &str,
    rows: &[(i64, i64)],
) -> Result<()> {
    for lot in rows.chunks(LOT) {
        let entries: Vec<_> = lot.iter().map(|&(entry, _)| Some(DB::bind_count(entry))).collect();
        let statement = fill(statement, &[one_of(&verbatim("entry"), &entries)]);
        executor.execute(&mut Pieces::new("").then(&statement)).await?;
    }
    Ok(())
}

/// Deletes the rows from the table, as far as they meet the conditions after it.
async fn delete<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    layout: &Layout,
    (table, conditions): (&str, &str),
    rows: &[(i64, i64)],
) -> Result<()> {
    let Some(statement) = layout.engine.delete_by_key(table) else {
        return each_lot(executor, &format!("DELETE FROM {table} WHERE {HOLE}{conditions}"), rows).await;
    };
    for lot in rows.chunks(LOT) {
        let select = |&(entry, _): &(i64, i64)| {
            Pieces::new("SELECT ").then(&DB::bind_count(entry)).text(" AS entry").shared()
        };
        let statement = fill(&statement, &[series(lot.iter().map(select), " UNION ALL ")]);
        executor.execute(&mut Pieces::new("").then(&statement)).await?;
    }
    Ok(())
}
