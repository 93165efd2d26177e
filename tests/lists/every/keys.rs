//! Keys of every ordinary type, at the values where a lossy cursor would loop or skip.

use bigdecimal::BigDecimal;

use super::*;
use crate::types::{Level, Number, keys_survive};

keys_survive!(small_integers: i16, SmallInt, "SMALLINT", ["-32768", "32767", "0", "-1"]);
keys_survive!(big_integers: i64, BigInt, "BIGINT", [
    "9007199254740993", "9007199254740992", "9223372036854775807", "-9223372036854775807",
]);
keys_survive!(booleans: bool, Bool, "BOOLEAN", ["TRUE", "FALSE"]);
keys_survive!(floats: f32, Float, "FLOAT32", ["0.1", "0.3", "7.8", "0.10000001", "-1e-30", "3e38"]);
keys_survive!(doubles: f64, Double, "DOUBLE PRECISION", [
    "0.1", "0.30000000000000004", "0.3", "-1e-300", "1e308", "0",
]);
keys_survive!(decimals: BigDecimal, Numeric, "DECIMAL(30, 20)", [
    "7.80", "7.25", "6.00", "0.10000000000000000001", "0.10000000000000000002", "-0.1",
]);
keys_survive!(text: String, Text, "STRING", ["''", "'a'", "'A'", "'a '", "'é'", "'日本'", "'🦀'", "'''; --'", "'%'"]);
keys_survive!(padded_text: String, Text, "CHAR(5)", ["'a'", "'ab'", "'a b'", "'B'", "'a!'"]);
keys_survive!(bytes: Vec<u8>, Binary, "BYTES", if KIND == Kind::Postgres {
    [r"'\x'", r"'\x00'", r"'\x0000'", r"'\x61'", r"'\x41'", r"'\xc3a9'", r"'\xff'", r"'\x80'"]
} else {
    ["X''", "X'00'", "X'0000'", "X'61'", "X'41'", "X'c3a9'", "X'ff'", "X'80'"]
});
keys_survive!(newtypes: Number, Integer, "INTEGER", ["1", "2", "-3"]);
keys_survive!(enums_as_text: Level, Text, "STRING", ["'low'", "'mid'", "'high'"]);

const INSTANTS: [&str; 5] = [
    "'2024-03-01 10:00:00'",
    "'2024-03-01 10:00:00.000100'",
    "'2024-03-01 10:00:00.000200'",
    "'1969-12-31 23:59:59.999999'",
    "'2024-03-01 10:00:00.5'",
];
const DAYS: [&str; 3] = ["'2024-02-29'", "'2024-03-01'", "'1900-01-01'"];

keys_survive!(chrono_timestamps: chrono::NaiveDateTime, Timestamp, "DATETIME", INSTANTS);
keys_survive!(time_timestamps: time::PrimitiveDateTime, Timestamp, "DATETIME", INSTANTS);
keys_survive!(jiff_timestamps: jiff::civil::DateTime, Timestamp, "DATETIME", INSTANTS);
keys_survive!(chrono_dates: chrono::NaiveDate, Date, "DATE", DAYS);
keys_survive!(time_dates: time::Date, Date, "DATE", DAYS);
keys_survive!(jiff_dates: jiff::civil::Date, Date, "DATE", DAYS);
keys_survive!(times_of_day: chrono::NaiveTime, Time, "TIME(6)", ["'00:00:00'", "'10:00:00.000100'", "'10:00:00'", "'23:59:59'"]);

#[test]
fn zoneless_times_ignore_the_connections_zone() {
    let rows = "(1, '2024-03-01 09:00:00'), (2, '2024-03-01 10:00:00'), (3, '2024-03-01 11:00:00')";
    let (_database, mut conn) =
        Database::with(&format!("{SCHEMA} INSERT INTO items (id, created) VALUES {rows}"));
    match KIND {
        // SQLite's connections have no zone.
        Kind::Sqlite => {}
        Kind::Postgres => run(&mut conn, "SET TIME ZONE 'Etc/GMT-5'"),
        Kind::Mysql | Kind::Mariadb => run(&mut conn, "SET time_zone = '+05:00'"),
    }
    assert_walks(&[3, 2, 1], &[1, 2], |request| page_of_ids(&mut conn, ItemSort::Newest, request));
}
