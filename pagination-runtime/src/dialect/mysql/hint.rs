//! Keeps MySQL on the ranges of a list with heavy ties.
//!
//! InnoDB counts a large range twice over, up to half the table. Two such ranges then look dearer
//! than the whole table, and MySQL reads the index from its start. Near the end of a mixed ordering
//! it may also take the index of the other direction, and sort. A hint cures both. It has to follow
//! a `SELECT`, and the user's is never edited, so it stands in a subquery and names that block:
//!
//! ```sql
//! AND (SELECT /*+ INDEX(`posts`@`select#1` posts_org_score_desc_id_idx) */ 1)
//! ```

use std::fmt::Write;

use crate::dialect::{Dialect, index_name};
use crate::tree::{Focus, Fragment, Pieces, Scan, Source};

/// `backwards` is whether the tenants are read in descending order.
pub(super) fn hint<DB: Dialect>(
    source: &Source<'_, DB>,
    scan: &Scan<'_, DB>,
    block: usize,
    backwards: bool,
) -> Option<Fragment<'static, DB>> {
    let first = source.keys.first().filter(|key| key.is_column && !key.identifies)?;
    let table =
        DB::LEXICON.table(&first.text).filter(|table| scan.ranges.len() > 1 && !table.contains("*/"))?;
    let table = table.rsplit_once("`.").map_or(table, |(_, own)| own);
    // A filter of the user's may be better served by another index, so none is named then. A name
    // that no index has is ignored.
    let steps = &scan.seek.from.steps;
    let is_mixed = steps.iter().any(|step| step.descending != steps[0].descending);
    let is_whole = source.bare && (source.parents.is_none() || scan.manner.focus == Some(Focus::Unfiltered));
    let name =
        if is_mixed && is_whole { advised_name(source, scan, table, backwards)? } else { String::new() };
    Some(Pieces::new(format!("(SELECT /*+ INDEX({table}@`select#{block}` {name}) */ 1)")).shared())
}

/// The index that the scan reads forwards, as index advice names it.
fn advised_name<DB: Dialect>(
    source: &Source<'_, DB>,
    scan: &Scan<'_, DB>,
    table: &str,
    backwards: bool,
) -> Option<String> {
    let tenants = source
        .tenants
        .iter()
        .map(|tenant| (diesel::debug_query::<DB, _>(tenant).to_string().into(), backwards));
    let keys =
        source.keys.iter().zip(&scan.seek.from.steps).map(|(key, step)| (key.text.clone(), step.descending));
    let mut columns = String::new();
    for (text, descending) in tenants.chain(keys) {
        let (_, column) = DB::LEXICON.columns(&text).next()?;
        write!(columns, "{column}{} ", if descending { " desc" } else { "" }).ok()?;
    }
    Some(format!("`{}`", index_name(table, &columns, "")))
}
