//! What each database puts in a position, against docs/token-format.md.

mod bound_values;
mod golden_keys;
mod golden_walks;
mod timelines;
mod value_tags;

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use rmpv::Value;

use super::db::{Database, KIND};
use crate::support::{Kind, SECRET, paginator};
use crate::verifier::{Inputs, ordering, parse_payload, verify};

diesel::table! {
    payments { id -> BigInt, paid_at -> Timestamp, amount -> Numeric }
}

#[derive(Queryable, Selectable, Paginate)]
struct Payment {
    #[tiebreak]
    id: i64,
    #[sort]
    paid_at: chrono::NaiveDateTime,
}

const ID: i64 = i64::MAX - 1;
const SCHEMA: &str = "
    CREATE TABLE payments (id BIGINT PRIMARY KEY, paid_at DATETIME, amount DECIMAL(5, 2));
    INSERT INTO payments VALUES (9223372036854775806, '2024-03-01 10:20:30.123456', 1.25),
                                (9223372036854775807, '2025-01-01 00:00:00', 9.75)";

fn position(token: &Token, keys: &[(&str, &str, u8)]) -> Vec<Value> {
    let description = &[ordering(keys), vec![0x00, 0xc0]].concat();
    let inputs =
        Inputs { secrets: &[SECRET], purpose: 0, resource: "payments", scope: &[0xc0], description, now: 0 };
    parse_payload(&verify(token, &inputs).unwrap().payload).1
}

fn pair(first: impl Into<Value>, second: impl Into<Value>) -> Value {
    Value::Array(vec![first.into(), second.into()])
}

#[test]
fn a_timestamp_is_stored_as_the_page_says() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let listing = payments::table.paginate::<Payment>(&paginator(), &PageRequest::default().limit(1));
    let token = listing.select(payments::id).load::<i64, _>(&mut conn).unwrap().next_cursor.unwrap();
    let stored = match KIND {
        Kind::Postgres => {
            assert!(token.len() <= 96, "{}", token.len());
            None
        }
        Kind::Sqlite => Some(pair("2024-03-01 10:20:30.123456", true)),
        Kind::Mysql | Kind::Mariadb => {
            Some(pair(pair(12, &[0, 0x07, 0xe8, 3, 1, 0, 10, 20, 30, 0, 0x01, 0xe2, 0x40][..]), true))
        }
    };
    let expected: Vec<_> = [pair("2024-03-01T10:20:30.123456", ID)].into_iter().chain(stored).collect();
    assert_eq!(position(&token, &[("paid_at", "Timestamp", 0), ("id", "BigInt", 0)]), expected);
}

#[test]
fn a_decimal_is_stored_as_the_page_says() {
    let (_database, mut conn) = Database::with(SCHEMA);
    let listing = payments::table.paginate::<Payment>(&paginator(), &PageRequest::default().limit(1));
    let page = listing.by(Key::asc(payments::amount)).select(payments::id).load::<i64, _>(&mut conn).unwrap();
    let (quote, stored) = match KIND {
        // Two digits in base 10,000, a weight of 0, no sign and a scale of 2; then 1 and 2500.
        Kind::Postgres => ("\"", pair(pair(1700, &[0, 2, 0, 0, 0, 0, 0, 2, 0, 1, 0x09, 0xc4][..]), false)),
        Kind::Sqlite => ("`", pair(1.25, true)),
        Kind::Mysql | Kind::Mariadb => ("`", pair(pair(246, &b"1.25"[..]), true)),
    };
    let source = "`payments`.`amount` -- binds: []".replace('`', quote);
    let keys = [(source.as_str(), "Numeric", 0), ("id", "BigInt", 0)];
    assert_eq!(position(&page.next_cursor.unwrap(), &keys), [pair(Value::Nil, ID), stored]);
}
