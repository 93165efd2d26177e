//! The keys that only MySQL and MariaDB have.

use chrono::NaiveDateTime;

use super::db::Conn;
use crate::golden::{Case, case};

pub const SETUP: &str = "";

const INSTANTS: [&str; 3] =
    ["'2024-03-01 10:00:00'", "'2024-03-01 10:00:00.000001'", "'2024-03-01 10:00:00.000002'"];

pub fn cases() -> Vec<Case<Conn>> {
    vec![
        case!("null", Nullable<Integer> => Option<i32>, "INTEGER", ["NULL", "NULL", "1"]),
        case!("binary", Binary => Vec<u8>, "VARBINARY(9)", ["X'00'", "X'80ff'", "X'ff'"]),
        case!("binary that is text", Binary => Vec<u8>, "VARBINARY(9)", ["'B'", "'a'", "'b'"]),
        case!("tiny integer", TinyInt => i8, "TINYINT", ["-128", "-7", "127"]),
        case!("unsigned", Unsigned<Integer> => u32, "INTEGER UNSIGNED", ["0", "4294967294", "4294967295"]),
        case!(
            "unsigned big integer",
            Unsigned<BigInt> => u64,
            "BIGINT UNSIGNED",
            ["0", "18446744073709551614", "18446744073709551615"]
        ),
        case!("bits", Unsigned<BigInt>, "BIT(16)", ["1", "258", "513"]),
        case!("datetime", Datetime => NaiveDateTime, "DATETIME", INSTANTS),
        case!("timestamp column", Timestamp => NaiveDateTime, "TIMESTAMP(6) NULL", INSTANTS),
        case!("long negative time", Time, "TIME(6)", ["'-800:00:00'", "'-100:20:30.5'", "'01:00:00'"]),
    ]
}
