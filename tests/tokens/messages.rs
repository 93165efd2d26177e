//! No message repeats a secret, a tenant, a key's value or a filter's.

use std::time::Duration;

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{Error, Result};
use serde::{Serialize, Serializer};

use crate::posts::{Clock, decode, encode};
use crate::support::sqlite::{Conn, run};

diesel::table! {
    patients { id -> BigInt, clinic -> Text, name -> Text }
}

#[derive(Debug, Queryable, Selectable, Paginate)]
struct Patient {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    clinic: String,
    #[sort]
    name: String,
}

const SECRET: &[u8] = b"CANARY secret, long enough to be accepted";
const CLINIC: &str = "CANARY clinic";

fn assert_discreet(text: &str) {
    // The marker as text, as a list of bytes, and as hex; and the ids.
    for leak in ["CANARY", "67, 65, 78", "43414e", "918273"] {
        assert!(!text.to_lowercase().contains(&leak.to_lowercase()), "{text}");
    }
}

struct Unserializable;

impl Serialize for Unserializable {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("cannot write CANARY"))
    }
}

#[test]
fn errors_name_the_cause_and_no_value() {
    let conn = &mut Conn::establish(":memory:").unwrap();
    run(
        conn,
        "CREATE TABLE patients (id INTEGER, clinic TEXT, name TEXT);
         INSERT INTO patients VALUES (9182731, 'CANARY clinic', 'CANARY a'), (9182732, 'CANARY clinic', 'CANARY b'),
                                     (9182732, 'CANARY clinic', 'CANARY b')",
    );
    let clock = Clock::at_millis(0);
    let paginator = clock.drive(Paginator::new(SECRET).unwrap().expire_after(Duration::from_secs(1)));
    let list = |paginator: &Paginator, token: &str| {
        let request = PageRequest::default().limit(1).cursor(token);
        let query = patients::table.filter(patients::name.ne("CANARY filter"));
        query.paginate::<Patient>(paginator, &request).scope(CLINIC)
    };
    let fail = |outcome: Result<Page<Patient>>| outcome.unwrap_err();
    let token = list(&paginator, "").load::<Patient, _>(conn).unwrap().next_cursor.unwrap();
    let future = encode(&[&[2], &decode(&token)[1..]].concat());
    let ordered = patients::table.order(patients::name.eq("CANARY order"));

    let mut errors: Vec<(&str, Error)> = vec![
        ("weak_secret", Paginator::new(b"CANARY").unwrap_err()),
        ("malformed_cursor", fail(list(&paginator, "CANARY?").load(conn))),
        ("malformed_cursor", fail(list(&paginator, &"CANARY".repeat(1000)).load(conn))),
        ("unsupported_version", fail(list(&paginator, &future).load(conn))),
        ("invalid_signature", fail(list(&paginator, &token).scope("CANARY other").load(conn))),
        ("query_changed", fail(list(&paginator, &token).filter_key("CANARY key").load(conn))),
        ("duplicate_key", fail(list(&paginator, &token).load(conn))),
        ("cursor_too_large", fail(list(&paginator.clone().max_token_len(40), "").load(conn))),
        ("row_not_found", fail(list(&paginator, "").around_id(&9_182_739).load(conn))),
        ("unsupported_query", fail(list(&paginator, "").filter_key(&Unserializable).load(conn))),
        (
            "unsupported_query",
            fail(ordered.paginate::<Patient>(&paginator, &PageRequest::default()).scope(CLINIC).load(conn)),
        ),
        ("unknown_sort", "CANARY".parse::<PatientSort>().unwrap_err()),
    ];
    clock.set_millis(1000);
    errors.push(("expired_cursor", fail(list(&paginator, &token).load(conn))));
    for (code, error) in errors {
        assert_eq!(error.code(), code, "{error}");
        assert_discreet(&format!("{error} {error:?}"));
        assert!(!error.to_string().contains(token.as_str()));
    }

    // The database's own words are kept, as the source alone.
    let broken = patients::table.filter(diesel::dsl::sql::<diesel::sql_types::Bool>("CANARY"));
    let error =
        fail(broken.paginate::<Patient>(&paginator, &PageRequest::default()).scope(CLINIC).load(conn));
    assert_discreet(&error.to_string());
    assert!(std::error::Error::source(&error).unwrap().to_string().contains("CANARY"));

    assert_discreet(&format!("{:?} {:?}", paginator.clone().also_verify(SECRET), list(&paginator, &token)));
}

#[test]
fn a_readable_token_holds_its_keys_and_neither_the_tenant_nor_the_filter() {
    let cursor = PatientCursor { name: "visible".to_owned(), id: 1 };
    let token = Paginator::new(SECRET).unwrap().sign(&cursor, CLINIC, "CANARY filter").unwrap();
    let bytes = String::from_utf8_lossy(&decode(&token)).into_owned();
    assert!(bytes.contains("visible"));
    assert_discreet(&bytes);
}
