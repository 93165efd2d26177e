//! MySQL and MariaDB never seek on a row comparison, but do on a chain of `OR`. With `org = ?`
//! MariaDB reads from the tenant's first row, so the tenant is written as a range, and then has to
//! head the `ORDER BY`:
//!
//! ```sql
//! .. org >= ? AND org <= ? AND (score = ? AND id > ? OR score > ?) ORDER BY org, score, id LIMIT ?
//! ```

use diesel::QueryResult;

use super::for_both;
use crate::dialect::parentheses::check_parentheses;
use crate::dialect::syntax::with_nulls_apart;
use crate::dialect::{Lexicon, Printer, Syntax};
use crate::plan::{Nulls, Range, Step, Travel};
use crate::tree::{Edge, Rows, Scan, Seek, Select, Source, Term};

macro_rules! syntax {
    ($backend:ty) => {
        impl Syntax for $backend {
            const LEXICON: &'static Lexicon = &Lexicon::MYSQL;

            check_parentheses!($backend);

            fn split(_: &Source<'_, Self>, edge: &Edge<Self>) -> Vec<Vec<Range>> {
                split(edge)
            }

            fn shape<'s>(source: &Source<'_, Self>, scan: &Scan<'s, Self>) -> Select<'s, Self> {
                shape(source, scan)
            }

            fn tenant_operators(heads_order: bool) -> &'static [&'static str] {
                if heads_order { &[" >= ", " <= "] } else { &[" = "] }
            }

            /// There is no `NULLS LAST`, so it is `due IS NULL, due ASC`.
            fn print_moved_nulls(
                printer: &mut Printer<'_, '_, Self>,
                key: usize,
                step: Step,
            ) -> QueryResult<()> {
                printer.key(key)?;
                printer.sql(if step.nulls == Nulls::First { " IS NULL DESC, " } else { " IS NULL, " });
                printer.sort_by(key, step)
            }
        }
    };
}

for_both!(syntax);

/// One statement, unless the first key's NULLs are wanted at the end where no index has them. They
/// then get a statement of their own.
fn split<DB: Syntax>(edge: &Edge<DB>) -> Vec<Vec<Range>> {
    let is_null = |range: &Range| range.is_null(0, &edge.nulls);
    let together = |a: &Range, b: &Range| DB::is_native(edge.steps[0]) || is_null(a) == is_null(b);
    with_nulls_apart(edge).chunk_by(together).map(<[Range]>::to_vec).collect()
}

fn shape<'s, DB: Syntax>(source: &Source<'_, DB>, scan: &Scan<'s, DB>) -> Select<'s, DB> {
    let descending = reads_index_backwards(source, scan.seek);
    let tenants = (0..source.tenants.len()).map(|tenant| Term::Tenant { tenant, descending });
    // Given `due IS NULL ORDER BY due, id`, the server sorts every row. So such a key is left out.
    scan.select(Rows::Query, tenants.chain(scan.terms(|_, all_null| !all_null)).collect())
}

/// The index of an ordering with one direction is all ascending. That of a mixed ordering has the
/// directions that were declared.
fn reads_index_backwards<DB: Syntax>(source: &Source<'_, DB>, seek: &Seek<DB>) -> bool {
    let steps = &seek.from.steps;
    if steps.iter().all(|step| step.descending == steps[0].descending) {
        steps[0].descending
    } else {
        (seek.travel == Travel::Backward) != source.reversed
    }
}
