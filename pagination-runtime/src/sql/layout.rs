//! Which ranges go in which statement.

use diesel::backend::Backend;

use super::Edge;
use super::condition::Keys;
use crate::Dialect;
use crate::dialect::Strategy;
use crate::model::Fragment;
use crate::ordering::Ordering;
use crate::plan::{self, Range, Travel};

/// What every statement of a listing has in common.
pub(crate) struct Shape<'a, DB: Backend> {
    pub ordering: Ordering<'a, DB>,
    /// Each key's place in the select list.
    pub columns: Vec<usize>,
    /// The length of the select list.
    pub width: usize,
    /// Whether the query is read as a derived table. Its aggregates and windows then see all of
    /// their rows, where a seek in its own `WHERE` would hide some.
    pub derived: bool,
    /// The tenant columns that head the `ORDER BY`, because they were written as a range.
    pub leading: Vec<Fragment<'static, DB>>,
    pub lock: bool,
}

/// One read in one direction.
pub(crate) struct Seek<DB: Backend> {
    pub travel: Travel,
    pub from: Edge<DB>,
    /// The other bound of a range, facing back.
    pub until: Option<Edge<DB>>,
}

impl<'a, DB: Dialect> Shape<'a, DB> {
    pub(crate) fn keys(&self, derived: bool) -> Keys<'_, 'a, DB> {
        Keys { keys: &self.ordering.keys, columns: Some(&self.columns), derived }
    }

    /// The ranges of each statement, to be run in turn until the page is full.
    pub fn statements(&self, seek: &Seek<DB>) -> Vec<Vec<Range>> {
        let Edge { steps, nulls, ranges, .. } = &seek.from;
        let strategy = DB::GRAMMAR.strategy;
        if ranges.is_empty() {
            return Vec::new();
        }
        // PostgreSQL cannot lock the rows of a union.
        if self.derived || (strategy == Strategy::Union && !self.lock) {
            return vec![ranges.clone()];
        }
        // Only PostgreSQL's indexes can hold NULLs at either end. Elsewhere the first key's NULLs
        // are read apart from its values when they are wanted at the other end.
        let split = strategy != Strategy::Union && !DB::GRAMMAR.is_native(steps[0]);
        let ranges = if split && ranges == &[Range::ALL] { plan::halves(steps[0]) } else { ranges.clone() };
        let together = |a: &Range, b: &Range| {
            strategy == Strategy::OrChain && (!split || a.is_null(0, nulls) == b.is_null(0, nulls))
        };
        ranges.chunk_by(together).map(<[Range]>::to_vec).collect()
    }

    /// Whether the index is read backwards, which the leading tenant has to follow.
    ///
    /// The index of an ordering with one direction is all ascending. That of a mixed ordering has
    /// the directions that were declared.
    pub fn scans_backwards(&self, seek: &Seek<DB>) -> bool {
        let steps = &seek.from.steps;
        if steps.iter().all(|step| step.descending == steps[0].descending) {
            steps[0].descending
        } else {
            (seek.travel == Travel::Backward) != self.ordering.reversed
        }
    }
}
