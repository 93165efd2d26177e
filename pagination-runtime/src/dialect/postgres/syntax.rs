//! PostgreSQL seeks on a row comparison, and not on `OR`. So several ranges are a union, which is
//! one round trip and one snapshot:
//!
//! ```sql
//! (.. AND priority = $1 AND (created, id) > ($2, $3) ORDER BY .. LIMIT $4)
//! UNION ALL (.. AND priority < $5 ORDER BY .. LIMIT $6) ORDER BY 3 DESC, 2, 1 LIMIT $7
//! ```

use diesel::QueryResult;
use diesel::pg::Pg;

use crate::dialect::parentheses::check_parentheses;
use crate::dialect::{Lexicon, Printer, Syntax};
use crate::plan::{self, Nulls, Range, Step};
use crate::tree::{Condition, Edge, Rows, Scan, Select, Source, Term};

/// The protocol counts a statement's values in 16 bits, which diesel-async takes to be signed.
const MAX_BINDS: usize = i16::MAX as usize;

impl Syntax for Pg {
    const LEXICON: &'static Lexicon = &Lexicon::POSTGRES;

    check_parentheses!(Pg);

    fn native_nulls(descending: bool) -> Nulls {
        if descending { Nulls::First } else { Nulls::Last }
    }

    fn merge(steps: &[Step], ranges: Vec<Range>) -> Vec<Range> {
        plan::merge_runs(steps, ranges)
    }

    /// The rows of a union cannot be locked, so a locking page reads its ranges in turn. And each
    /// branch binds the query's values again, so a union has only as many as the protocol allows.
    fn split(source: &Source<'_, Self>, edge: &Edge<Self>) -> Vec<Vec<Range>> {
        let branches = if source.lock { 1 } else { MAX_BINDS / source.binds };
        edge.ranges.chunks(branches.max(1)).map(<[Range]>::to_vec).collect()
    }

    fn shape<'s>(_: &Source<'_, Self>, scan: &Scan<'s, Self>) -> Select<'s, Self> {
        // Every branch has the whole ordering, as the index does.
        let order = || Term::all(&scan.seek.from.steps);
        let branch =
            |ranges| Scan { ranges, limit: scan.limit.clone(), ..*scan }.select(Rows::Query, order());
        if scan.ranges.len() == 1 {
            // A row that changes while `FOR UPDATE` waits for it comes back with its new key in its
            // old place. A cursor made from it would skip every row between the two, so it is left out.
            let mut select = branch(scan.ranges);
            select.conditions.extend(scan.lock.then_some(Condition::Unmoved));
            return select;
        }
        // SQL promises no order of a union without this one, and it costs only a merge.
        let union = Rows::Union(scan.ranges.chunks(1).map(branch).collect());
        Select { order: order(), limit: Some(scan.limit.clone()), ..Select::all(union) }
    }

    /// `IS NULL` would also be true of a composite whose fields are all NULL, which sorts as a value.
    /// The planner treats this form as it does that one.
    fn null_test(is_null: bool) -> &'static str {
        if is_null { " IS NOT DISTINCT FROM NULL" } else { " IS DISTINCT FROM NULL" }
    }

    /// Given `status = $1 AND id > $2 ORDER BY status, id`, the planner sees that the primary key
    /// has that order too, and may walk it past every other status. It does not see a constant in
    /// `status >= $1 AND status <= $1`.
    fn print_pin<'b>(
        printer: &mut Printer<'_, 'b, Self>,
        edge: &'b Edge<Self>,
        range: Range,
        key: usize,
    ) -> QueryResult<()> {
        let (keys, is_last) = (printer.keys, key + 1 == range.pinned);
        let only_ids_follow =
            is_last && !keys[key].identifies && keys[range.pinned..].iter().all(|key| key.identifies);
        if !only_ids_follow || edge.nulls[key] {
            return printer.compare(key, " = ", edge);
        }
        printer.compare(key, " >= ", edge)?;
        printer.sql(" AND ");
        printer.compare(key, " <= ", edge)
    }
}
