//! The guide's recipe for Diesel's `MultiConnection`, on two databases.

use diesel::prelude::*;
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use crate::items::{Item, SCHEMA, items};
use crate::support::{assert_walks, paginator, postgres, sqlite};

#[derive(diesel::MultiConnection)]
enum AnyConnection {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

macro_rules! on_each {
    ($conn:ident => $body:expr) => {
        match $conn {
            AnyConnection::Postgres($conn) => $body,
            AnyConnection::Sqlite($conn) => $body,
        }
    };
}

fn list(conn: &mut AnyConnection, request: &PageRequest) -> Result<Page<Item>> {
    on_each!(conn => items::table.select(Item::as_select()).paginate::<Item>(&paginator(), request).scope(1).load(conn))
}

#[test]
fn a_list_is_read_inside_the_transaction_of_either_connection() {
    let schema = format!("{SCHEMA} INSERT INTO items (id, org) VALUES (1, 1), (2, 2), (3, 1), (4, 1)");
    let ((_first, postgres), (_second, sqlite)) =
        (postgres::Database::with(&schema), sqlite::Database::with(&schema));
    for mut conn in [AnyConnection::Postgres(postgres), AnyConnection::Sqlite(sqlite)] {
        let walk = |conn: &mut AnyConnection| {
            diesel::delete(items::table.find(3)).execute(conn)?;
            assert_walks(&[1, 4], &[1], |request| Ok(list(conn, request)?.map(|item| item.id)));
            QueryResult::Ok(())
        };
        conn.transaction(walk).unwrap();
    }
}
