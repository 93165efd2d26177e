//! The tree of each statement that is run on a relation.

use crate::dialect::Dialect;
use crate::plan::Range;
use crate::tree::{Condition, Rows, Scan, Seek, Select, Source, Term};

/// The first `limit` rows of some of a seek's ranges.
pub(crate) fn page<'s, DB: Dialect>(
    source: &Source<'_, DB>,
    seek: &'s Seek<DB>,
    ranges: &'s [Range],
    limit: usize,
) -> Select<'s, DB> {
    let scan = Scan { seek, ranges, limit: DB::bind_count(limit as i64) };
    let order = || Term::all(&seek.from.steps);
    let until = seek.until.as_ref().map(|until| Condition::Within(until, &until.ranges));
    if source.aggregated {
        let mut select = scan.select(rows(source), order());
        select.conditions.extend(until);
        return select;
    }
    let select = Select { lock: source.lock, ..DB::shape(source, &scan) };
    match until {
        None => select,
        // The far bound is applied to one page of rows. In the seek itself it would not stop the
        // scan, which would go on to the end of the list looking for a full page.
        Some(until) => Select {
            conditions: vec![until],
            order: order(),
            limit: Some(scan.limit),
            ..Select::all(select.derived())
        },
    }
}

/// Any one row that meets the conditions.
pub(crate) fn find<'s, DB: Dialect>(
    source: &Source<'_, DB>,
    conditions: Vec<Condition<'s, DB>>,
) -> Select<'s, DB> {
    Select { conditions, limit: Some(DB::bind_count(1)), ..Select::all(rows(source)) }
}

/// The number of rows, up to `cap`.
pub(crate) fn count<'s, DB: Dialect>(cap: Option<i64>) -> Select<'s, DB> {
    let rows = Select { limit: cap.map(DB::bind_count), ..Select::all(Rows::Query) };
    Select::all(Rows::Counted(Box::new(rows)))
}

/// The relation's rows, in a form that takes conditions.
fn rows<'s, DB: Dialect>(source: &Source<'_, DB>) -> Rows<'s, DB> {
    if source.aggregated { Select::all(Rows::Query).derived() } else { Rows::Query }
}
