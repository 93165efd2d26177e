//! A database in memory, with the same rows at every start.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use diesel::sqlite::Sqlite;
use pagination_runtime::prelude::*;

use crate::models::{Invoice, Ticket};

pub fn seeded() -> Result<SqliteConnection, Box<dyn std::error::Error>> {
    let mut conn = SqliteConnection::establish(":memory:")?;
    conn.batch_execute(include_str!("seed.sql"))?;
    conn.batch_execute(&Ticket::sync_migration::<Sqlite>().up)?;
    conn.batch_execute(&Invoice::sync_migration::<Sqlite>().up)?;
    Ok(conn)
}
