//! What the targets in `fuzz/` need of the internals. Only cargo-fuzz compiles this.

use diesel::query_builder::QueryFragment;
use serde::Serialize;

use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::fingerprint;
use crate::list::{Cursors, Listing};
use crate::model::{HasScope, ModelInfo, PaginateOn};
use crate::scan::{Outline, Rendered};
use crate::sql::PageableQuery;
use crate::value::pack;

/// The tag that makes `signed` a token of the tenant `scope`.
pub fn tag(paginator: &Paginator, scope: &impl Serialize, signed: &[u8]) -> Vec<u8> {
    let binding =
        fingerprint::binding(&ModelInfo::EMPTY, pack(scope).expect("the scope serializes"), Vec::new());
    paginator.0.tag(&binding, signed).to_vec()
}

/// All that a load does before its first statement.
pub fn resolve<'a, Q, M, DB, S>(listing: Listing<'a, Q, M, DB, Cursors, S>) -> Result<()>
where
    Q: PageableQuery<'a, DB>,
    M: PaginateOn<DB>,
    DB: Dialect,
    S: HasScope<M>,
{
    // With a restart, a position is bound while the token is opened.
    listing.restart_on_change().page_load().map(drop)
}

/// Scans the output of `diesel::debug_query` as SQLite's, PostgreSQL's and MySQL's, and looks for
/// the SQL `key` in it. Returns the number of columns, or `None` for a refusal.
pub fn scan(rendered: &str, key: &str) -> [Option<usize>; 3] {
    let key = diesel::dsl::sql::<diesel::sql_types::Text>(key);
    [
        scan_as::<diesel::sqlite::Sqlite>(rendered, &key),
        scan_as::<diesel::pg::Pg>(rendered, &key),
        scan_as::<diesel::mysql::Mysql>(rendered, &key),
    ]
}

fn scan_as<DB: Dialect>(rendered: &str, key: &dyn QueryFragment<DB>) -> Option<usize> {
    let outline = Outline::parse(rendered.to_owned(), DB::LEXICON).ok()?;
    fingerprint::write_filter(&outline, &mut Default::default());
    outline.filter_debug_text().as_str();
    if let Ok(key) = Rendered::of(key) {
        key.is_column();
        key.volatile_function();
        outline.column_of(&key);
    }
    Some(outline.width())
}
