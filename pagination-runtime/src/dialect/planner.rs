//! What a database's planner says of a statement, and what its indexes can hold.

use super::{Setting, Syntax, TextRow};
use crate::plan::Step;
use crate::tree::{Index, IndexPart};

#[cfg_attr(not(feature = "testing"), allow(dead_code))]
pub(crate) trait Planner: Syntax {
    /// `None` where the planner gives no estimate of a query's rows.
    const ESTIMATOR: Option<Estimator> = None;

    /// What goes before a query to get its plan.
    const EXPLAIN: &'static str;

    /// Makes the planner use an index even on a small table.
    const PREFER_INDEXES: Option<Setting> = None;

    /// The fewest rows on which the planner's choice says anything about a long list.
    const ROWS_TO_PLAN: usize = 8;

    /// The text of a row of a plan, if that step scans a table or sorts.
    fn scans_or_sorts(step: &TextRow) -> Option<String>;

    /// What keeps an index from serving this part.
    fn obstacle(part: &IndexPart) -> Option<Obstacle> {
        (!Self::is_native(part.step)).then_some(Obstacle::NullOrder)
    }

    /// The indexes that come nearest to `wanted` here. A second one serves backward pages.
    fn indexes(wanted: Index) -> Vec<Index> {
        vec![wanted]
    }

    /// What follows a part in `CREATE INDEX`.
    fn index_order(step: Step) -> String {
        if step.descending { " DESC" } else { "" }.to_owned()
    }

    /// The start of a `CREATE INDEX`. The names are quoted, and `schema` is empty or ends in a dot.
    fn create_index(name: &str, schema: &str, table: &str) -> String {
        format!("CREATE INDEX {name} ON {schema}{table}")
    }
}

pub(crate) struct Estimator {
    /// What goes before the query.
    pub explain: &'static str,
    /// Finds the number of rows in the answer.
    pub read: fn(&[TextRow]) -> Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// Indexes hold only columns.
    Expression,
    /// Indexes hold NULLs at the other end.
    NullOrder,
}
