//! A database in memory, with the same rows at every start.

use std::sync::atomic::{AtomicI32, Ordering};

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sqlite::Sqlite;
use pagination_runtime::prelude::*;

use crate::models::{Invoice, Ticket};

pub fn seeded() -> Result<SqliteConnection, Box<dyn std::error::Error>> {
    static NEXT: AtomicI32 = AtomicI32::new(0);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    let mut conn = connect(&url(number))?;
    // SQLite does not tell the name of a database in memory.
    conn.batch_execute(&format!("PRAGMA application_id = {number}"))?;
    conn.batch_execute(include_str!("seed.sql"))?;
    conn.batch_execute(&Ticket::sync_migration::<Sqlite>().up)?;
    conn.batch_execute(&Invoice::sync_migration::<Sqlite>().up)?;
    Ok(conn)
}

/// A connection that waits for the others' locks.
pub fn connect(url: &str) -> ConnectionResult<SqliteConnection> {
    let mut conn = SqliteConnection::establish(url)?;
    conn.batch_execute("PRAGMA busy_timeout = 10000").map_err(ConnectionError::CouldntSetupConfiguration)?;
    Ok(conn)
}

fn url(number: i32) -> String {
    format!("file:/help-desk-{number}?vfs=memdb")
}

/// Where another connection of this process finds the same database.
pub fn url_of(conn: &mut SqliteConnection) -> String {
    let number = diesel::dsl::sql::<diesel::sql_types::Integer>("(SELECT * FROM pragma_application_id)");
    url(diesel::select(number).get_result(conn).expect("every database has that number"))
}
