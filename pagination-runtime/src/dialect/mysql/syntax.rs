//! MySQL and MariaDB never seek on a row comparison, but do on a chain of `OR`. With `org = ?`
//! MariaDB reads from the tenant's first row, so the tenant is written as a range, and then has to
//! head the `ORDER BY`:
//!
//! ```sql
//! .. org >= ? AND org <= ? AND (score = ? AND id > ? OR score > ?) ORDER BY org, score, id LIMIT ?
//! ```

use diesel::QueryResult;

use super::proviso::{self, Kind};
use super::{for_both, sorting};
use crate::dialect::parentheses::check_parentheses;
use crate::dialect::syntax::with_nulls_apart;
use crate::dialect::{Lexicon, Printer, Setting, Syntax};
use crate::error::Error;
use crate::plan::{Nulls, Range, Step, Travel};
use crate::tree::{Edge, Rows, Scan, Seek, Select, Source, Term};
use crate::value::KeyTable;

macro_rules! syntax {
    ($backend:ty, $is_mariadb:literal) => {
        impl Syntax for $backend {
            const LEXICON: &'static Lexicon = &Lexicon::MYSQL;

            check_parentheses!($backend);

            fn split(_: &Source<'_, Self>, edge: &Edge<Self>) -> Vec<Vec<Range>> {
                split(edge)
            }

            fn shape<'s>(source: &Source<'_, Self>, scan: &Scan<'s, Self>) -> Select<'s, Self> {
                shape(source, scan)
            }

            fn print_proviso<'b>(
                printer: &mut Printer<'_, 'b, Self>,
                seek: &'b Seek<Self>,
            ) -> QueryResult<()> {
                proviso::print(printer, seek, $is_mariadb)
            }

            fn broke_proviso(error: &Error) -> bool {
                proviso::is_broken(error)
            }

            /// MySQL evaluates `CHARSET(name)` for each row, and a wrong string can seek past them all.
            /// A number or a date that is really a string cannot seek, so then rows are read.
            fn proviso_needs_a_row(source: &Source<'_, Self>, seek: &Seek<Self>) -> bool {
                !$is_mariadb && has_strings(source) && (!seek.from.values.is_empty() || seek.until.is_some())
            }

            fn doubt_sort(keys: &KeyTable, first: usize) -> Option<Setting> {
                sorting::doubt(keys, first)
            }

            fn sort_whole(source: &Source<'_, Self>) -> Option<Setting> {
                has_strings(source).then(|| sorting::whole(0))
            }

            /// Under a plain `LIMIT`, MariaDB sorts by keys of a fixed size, with no room for a `TEXT`'s
            /// accents and case. `WITH TIES` turns that off, and adds no row, since none tie.
            fn print_limit<'b>(
                printer: &mut Printer<'_, 'b, Self>,
                select: &'b Select<'b, Self>,
            ) -> QueryResult<()> {
                let Some(limit) = select.limit.as_ref().filter(|_| $is_mariadb && select.whole_sort) else {
                    return printer.limit_and_offset(select);
                };
                if let Some(offset) = &select.offset {
                    printer.sql(" OFFSET ");
                    printer.value(offset)?;
                    printer.sql(" ROWS");
                }
                printer.sql(" FETCH FIRST ");
                printer.value(limit)?;
                printer.sql(" ROWS WITH TIES");
                Ok(())
            }

            /// `avg(stars)` is sorted and returned as 1.3333, but compared as 1.333333333.
            fn print_as_shown(printer: &mut Printer<'_, '_, Self>, key: usize) -> QueryResult<()> {
                printer.sql("CAST(CONCAT(");
                printer.key(key)?;
                printer.sql(") AS DECIMAL(65, 30))");
                Ok(())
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

fn has_strings<DB: Syntax>(source: &Source<'_, DB>) -> bool {
    source.keys.iter().any(|key| Kind::of(key.sql_type).is_string())
}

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
