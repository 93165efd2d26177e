//! The large table that the work guards and the benchmark page, with its orderings A to G.

#![allow(dead_code, reason = "the tests and the benchmark each use a part of this")]

use chrono::NaiveDateTime;
use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{Dialect, IndexAdvice, PaginateOn};

use crate::support::Kind;

diesel::table! {
    events {
        id -> BigInt,
        org -> Integer,
        created -> Timestamp,
        priority -> Integer,
        due -> Nullable<Integer>,
        status -> Integer,
        title -> Text,
    }
}

#[derive(Debug, Clone, PartialEq, Queryable, Selectable, Paginate)]
#[paginate(
    order(b, by(priority)),
    order(c, by(priority desc, created)),
    order(d_first, by(due nulls_first)),
    order(d_last, by(due nulls_last)),
    order(e_first, by(priority, due nulls_first)),
    order(e_last, by(priority, due nulls_last)),
    order(f, by(status)),
    order(g, by(status desc, id))
)]
pub struct Event {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org: i32,
    #[sort]
    pub created: NaiveDateTime,
    pub priority: i32,
    pub due: Option<i32>,
    pub status: i32,
    pub title: String,
}

/// Creates and fills the table, which has no index but its primary key.
///
/// Tenant 1 has nine rows in ten. `created` has few ties. `priority` has five values, and `status`
/// five that rise with `id`. `due` is NULL in three rows of ten. `rows` is a multiple of 1,000.
pub fn table(kind: Kind, rows: u32) -> String {
    let scattered = |factor: u32, values: u32| format!("n * {factor} % 1000003 % {values}");
    let seconds = scattered(7919, rows / 2);
    let (id, created, fifth) = match kind {
        Kind::Sqlite => ("INTEGER", format!("datetime(1700000000 + {seconds}, 'unixepoch')"), "/"),
        Kind::Postgres => {
            ("BIGINT", format!("TIMESTAMP '2024-01-01' + {seconds} * INTERVAL '1 second'"), "/")
        }
        Kind::Mysql | Kind::Mariadb => {
            ("BIGINT", format!("TIMESTAMP '2024-01-01 00:00:00' + INTERVAL ({seconds}) SECOND"), "DIV")
        }
    };
    let digits: Vec<String> = (0..1000).map(|digit| format!("({digit})")).collect();
    format!(
        "CREATE TABLE events (id {id} PRIMARY KEY, org INTEGER NOT NULL, created DATETIME NOT NULL,
             priority INTEGER NOT NULL, due INTEGER, status INTEGER NOT NULL, title STRING NOT NULL);
         CREATE TABLE digits (d BIGINT PRIMARY KEY);
         INSERT INTO digits VALUES {};
         INSERT INTO events
         SELECT n + 1, CASE WHEN {} = 0 THEN 2 ELSE 1 END, {created}, {}, CASE WHEN {} >= 3 THEN {} END,
             n * 5 {fifth} {rows}, 'An event with a title of an ordinary length'
         FROM (SELECT high.d * 1000 + low.d AS n FROM digits high, digits low WHERE high.d < {}) numbers
         ORDER BY n",
        digits.join(", "),
        scattered(104_729, 10),
        scattered(611_953, 5),
        scattered(350_377, 10),
        scattered(224_737, 10_000),
        rows / 1000,
    )
}

/// Exactly the indexes that the library advises.
pub fn indexes<DB: Dialect>() -> String
where
    Event: PaginateOn<DB>,
{
    IndexAdvice::for_model::<Event, DB>().unwrap().statements.join(";")
}

/// Whether the ordering has NULLs where no index of this database can.
pub fn is_hard(kind: Kind, sort: EventSort) -> bool {
    kind != Kind::Postgres && sort == EventSort::ELast
}
