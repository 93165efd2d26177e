//! The cases of each database.
//!
//! Values that some Rust type cannot read are kept in cases of their own. One such value gets a
//! model's whole walk refused, which would hide what becomes of the others.

mod mysql_columns;
mod mysql_expressions;
mod mysql_text;
mod postgres_columns;
mod postgres_expressions;
mod sqlite;

use crate::case::{Case, Declared, column, kind};
use crate::support::Kind;

pub fn of(database: Kind) -> Vec<Case> {
    let mut cases = match database {
        Kind::Sqlite => sqlite::cases(),
        Kind::Postgres => [postgres_columns::cases(), postgres_expressions::cases()].concat(),
        Kind::Mysql | Kind::Mariadb => {
            let is_mariadb = database == Kind::Mariadb;
            [mysql_columns::cases, mysql_text::cases, mysql_expressions::cases]
                .map(|of| of(is_mariadb))
                .concat()
        }
    };
    cases.extend(own_types(database));
    cases
}

/// Values that the types in `crate::own_types` confuse with each other.
fn own_types(database: Kind) -> Vec<Case> {
    let (text, timestamp) = match database {
        Kind::Sqlite => ("TEXT", "TIMESTAMP"),
        Kind::Postgres => ("TEXT COLLATE \"C\"", "TIMESTAMP"),
        Kind::Mysql | Kind::Mariadb => ("VARCHAR(20) COLLATE utf8mb4_bin", "DATETIME(6)"),
    };
    let cases = [
        column(Declared::OwnDouble, "DOUBLE PRECISION", FRACTIONS),
        column(Declared::OwnText, text, WORDS),
        column(Declared::OwnText, text, PADDED).note("padding"),
        column(Declared::OwnTimestamp, timestamp, TIMESTAMPS),
    ];
    kind("Rust types that lose information", cases)
}

/// What runs once in the new database, before its cases.
pub fn preparation(database: Kind) -> &'static str {
    match database {
        Kind::Sqlite => "PRAGMA synchronous = OFF",
        Kind::Postgres => postgres_columns::PREPARATION,
        Kind::Mysql | Kind::Mariadb => mysql_columns::PREPARATION,
    }
}

const SMALL_INTS: &str = "-32768 | -1 | 0 | 1 | 32767";
const INTEGERS: &str = "-2147483648 | -1 | 0 | 2 | 10 | 2147483647";
/// Two of them are one double.
const BIG_INTS: &str = "-9223372036854775808 | -1 | 0 | 9007199254740992 | 9007199254740993 | \
    9223372036854775806 | 9223372036854775807";
const FLOATS: &str = "-3.4e38 | -0.1 | 0 | 1e-37 | 0.1 | 0.3 | 1.0000001 | 1.0000002 | 16777216";
const DOUBLES: &str =
    "-1.7976931348623157e308 | -0e0 | 0 | 5e-324 | 0.1 | 0.3 | 0.30000000000000004 | 1.4 | 1e308";
const FRACTIONS: &str = "-1.5 | 0.1 | 0.25 | 1.1 | 1.4 | 1.6 | 2";
const STARS: &str = "1 | 2 | 4 | 5 | 7 | 10";
const WORDS: &str = "'' | 'apple' | 'Apple' | 'APPLE' | 'äpple' | 'Bob' | 'bob' | 'z'";
const PADDED: &str = "'' | ' ' | 'a' | 'a ' | 'a  ' | 'a\t' | ' a' | 'a b' | 'b'";
/// Expansions, a contraction, combining marks, an ignorable soft hyphen and characters past 16 bits.
const UNICODE: &str = "'ss' | 'ß' | 'st' | 'æ' | 'ae' | 'é' | 'e\u{301}' | 'e' | 'a\u{ad}e' | 'ch' | 'd' | '😀' | '😁' | '\u{fffd}'";
const DATES: &str = "'1000-01-01' | '1969-12-31' | '1970-01-01' | '2024-02-29' | '9999-12-31'";
const TIMES: &str = "'00:00:00' | '09:00:00' | '09:00:00.000001' | '09:00:00.5' | '23:59:59.999999'";
const TIMESTAMPS: &str = "'1971-01-01 00:00:00' | '1999-12-31 23:59:59.999999' | '2024-02-29 12:00:00' | \
    '2024-02-29 12:00:00.000001' | '2024-02-29 12:00:00.5' | '2037-12-31 23:59:59'";
/// In UTC. Central Europe's clocks go back at 01:00 on that day in October, and forward on that in March.
const CLOCK_CHANGES: &str = "'2024-03-31 00:30:00' | '2024-03-31 01:30:00' | '2024-03-31 02:30:00' | \
    '2024-10-26 23:45:00' | '2024-10-27 00:15:00' | '2024-10-27 00:45:00' | '2024-10-27 01:15:00' | \
    '2024-10-27 01:30:00' | '2024-10-27 02:15:00'";
const UUIDS: &str = "'00000000-0000-0000-0000-000000000000' | '00000001-0000-1000-8000-000000000002' | \
    '00000002-0000-1000-8000-000000000001' | '018f0000-0000-7000-8000-000000000000' | \
    'f47ac10b-58cc-4372-a567-0e02b2c3d479' | 'ffffffff-ffff-ffff-ffff-ffffffffffff'";
const JSON_VALUES: &str =
    r#"'1' | '1.0' | '2' | '10' | '"a"' | '"B"' | 'true' | '[1, 2]' | '{"b": 1, "a": 2}'"#;
const JSON_NULL: &str = r#"'null' | '1' | '"null"'"#;
const DOCUMENTS: &str = r#"'{"n": 1, "s": "b"}' | '{"n": 10, "s": "B"}' | '{"n": 2, "s": "a"}' | '{"n": 2.5, "s": "a "}' | '{"n": null}' | '{}'"#;
const PROSE: &str = "'cat' | 'cat dog' | 'cat cat dog bird' | 'the dog saw one cat and another cat' | \
    'cat fish fish fish fish' | 'catalog of birds' | 'dog' | 'fish' | 'bird' | 'horse' | 'mouse'";
