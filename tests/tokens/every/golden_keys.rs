//! The saved token of each kind of key.
//!
//! That a saved token is accepted holds for ever. That the same text is issued may end for a key
//! whose tokens turn out to need another stored form, so the two are separate tests.

use bigdecimal::BigDecimal;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::Integer;
use pagination_runtime::PageRequest;

use super::super::db::{Conn, Database, KIND, run};
use super::super::own_keys;
use crate::golden::{ANCHOR, Case, Load, case};
use crate::saved::Golden;

const INSTANTS: [&str; 3] =
    ["'2024-03-01 10:20:30'", "'2024-03-01 10:20:30.123456'", "'2024-03-01 10:20:30.123457'"];
const BIG: [&str; 3] = ["9007199254740992", "9007199254740993", "9007199254740994"];

fn cases() -> impl Iterator<Item = Case<Conn>> {
    let common = [
        case!("bool", Bool => bool, "BOOLEAN", ["FALSE", "TRUE", "TRUE"]),
        case!("small integer", SmallInt => i16, "SMALLINT", ["-32768", "-300", "7"]),
        case!("nullable integer", Nullable<Integer> => Option<i32>, "INTEGER", ["-1", "70000", "70001"]),
        case!("big integer", BigInt => i64, "BIGINT", BIG),
        case!("float", Float => f32, "FLOAT32", ["0.05", "0.1", "0.3"]),
        case!("double", Double => f64, "DOUBLE PRECISION", ["0.3", "0.30000000000000004", "1e300"]),
        case!("numeric", Numeric => BigDecimal, "DECIMAL(12, 4)", ["-1", "7.25", "7.2501"]),
        case!("text", Text => String, "STRING", ["'a'", "'b''é🦀'", "'c'"]),
        case!("padded text", Text => String, "CHAR(5)", ["'a'", "'ab'", "'b'"]),
        case!("date", Date => NaiveDate, "DATE", ["'1900-01-01'", "'2024-02-29'", "'2024-03-01'"]),
        case!("time", Time => NaiveTime, "TIME(6)", ["'10:00:00'", "'10:00:00.000100'", "'23:59:59'"]),
        case!("timestamp", Timestamp => NaiveDateTime, "DATETIME", INSTANTS),
        case!("timestamp of time", Timestamp => time::PrimitiveDateTime, "DATETIME", INSTANTS),
        case!("timestamp of jiff", Timestamp => jiff::civil::DateTime, "DATETIME", INSTANTS),
    ];
    common.into_iter().chain(own_keys::cases())
}

/// Calls `test` for each case with its table in place, and with the ids in the order of one plain
/// query, split after [`ANCHOR`].
fn for_each_case(mut test: impl FnMut(&mut Conn, &Case<Conn>, &[i32], &[i32])) {
    let (database, _) = Database::with(&format!("{} CREATE TABLE samples (id INT)", own_keys::SETUP));
    for case in cases() {
        // A connection's prepared statements remember the type that the last case's column had.
        let mut conn = database.connect();
        let (column, [low, middle, high]) = (case.column, case.values);
        run(
            &mut conn,
            &format!(
                "DROP TABLE samples; CREATE TABLE samples (id INTEGER PRIMARY KEY, val {column});
                 INSERT INTO samples VALUES (1, {low}), (2, {high}), (3, {middle}), (4, {middle}), (5, {low})"
            ),
        );
        let all: Vec<i32> =
            diesel::select(sql::<Integer>("id FROM samples ORDER BY val, id")).load(&mut conn).unwrap();
        let (before, after) = all.split_at(all.iter().position(|&id| id == ANCHOR).unwrap() + 1);
        assert_eq!(after[0], 4, "{}", case.name);
        test(&mut conn, &case, before, after);
    }
}

/// The names of the case's tokens that come from a page, each with its listing.
fn listings(case: &Case<Conn>) -> Vec<(String, Load<Conn>)> {
    let by_model = case.model.iter().map(|model| (format!("{}, model", case.name), model.load));
    by_model.chain([(format!("{}, expression", case.name), case.by_expression)]).collect()
}

fn golden() -> Golden {
    Golden::read("tokens/golden/{}.txt", KIND)
}

#[test]
fn each_is_accepted_and_continues_at_the_next_row() {
    let golden = golden();
    for_each_case(|conn, case, _, after| {
        let typed = case.model.iter().map(|model| (format!("{}, typed", case.name), model.load));
        for (name, load) in listings(case).into_iter().chain(typed) {
            let page = load(conn, &PageRequest::default().cursor(golden.get(&name)));
            assert_eq!(page.unwrap_or_else(|error| panic!("{name}: {error:?}")).items, after, "{name}");
        }
    });
}

#[test]
fn each_is_still_issued() {
    let mut issued = Vec::new();
    for_each_case(|conn, case, before, _| {
        for (name, load) in listings(case) {
            let page = load(conn, &PageRequest::default().limit(before.len() as u32));
            let page = page.unwrap_or_else(|error| panic!("{name}: {error:?}"));
            issued.push((name, page.next_cursor.unwrap().into()));
        }
        if let Some(model) = &case.model {
            issued.push((format!("{}, typed", case.name), (model.sign)(conn).into()));
        }
    });
    golden().assert_has(&issued);
}
