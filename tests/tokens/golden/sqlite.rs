//! The keys that only SQLite has.

use chrono::{DateTime, NaiveDateTime, Utc};

use super::db::Conn;
use crate::golden::{Case, case};

pub const SETUP: &str = "";

pub fn cases() -> Vec<Case<Conn>> {
    vec![
        case!("null", Nullable<Integer> => Option<i32>, "INTEGER", ["NULL", "NULL", "1"]),
        case!("binary", Binary => Vec<u8>, "BLOB", ["X'00'", "X'80ff'", "X'ff'"]),
        case!(
            "timestamp with a T",
            Timestamp => NaiveDateTime,
            "TIMESTAMP",
            ["'2024-03-01 11:00:00'", "'2024-03-01T10:00:00'", "'2024-03-02 00:00:00'"]
        ),
        case!(
            "timestamptz",
            TimestamptzSqlite => DateTime<Utc>,
            "TEXT",
            ["'2024-03-01 09:00:00+00:00'", "'2024-03-01 10:00:00+00:00'", "'2024-03-01 11:00:00+00:00'"]
        ),
    ]
}
