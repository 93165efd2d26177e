//! Tests that run on every database.

mod checks;
#[cfg(target_os = "linux")]
mod memory;
mod reads;
mod statements;

use diesel::dsl::{AsSelect, Select};
use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{Caveat, IndexAdvice, Listing, Result};

use super::db::{Conn, Database, Db, KIND, analyze, run};
use crate::events::*;
use crate::support::*;

/// The table with the indexes that the library advises.
fn indexed(rows: u32) -> (Database, Conn) {
    let (database, mut conn) = Database::with(&format!("{}; {}", table(KIND, rows), indexes::<Db>()));
    analyze(&mut conn, "events");
    (database, conn)
}

fn list(
    org: i32,
    request: &PageRequest,
) -> Listing<'static, Select<events::table, AsSelect<Event, Db>>, Event, Db> {
    events::table.select(Event::as_select()).paginate::<Event>(&paginator(), request).scope(org)
}
