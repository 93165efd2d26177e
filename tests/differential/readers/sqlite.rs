//! The readers that only SQLite has.

use super::every::reader::prelude::*;

pub fn of(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Date => vec![model!(date::string)],
        Declared::Time => vec![model!(clock::string)],
        Declared::Timestamp => vec![model!(timestamp::string)],
        Declared::Timestamptz => {
            use sqlite_timestamptz as zoned;
            nullable!(
                TimestamptzSqlite,
                zoned::naive,
                zoned::utc,
                zoned::local,
                zoned::primitive,
                zoned::offset
            )
        }
        Declared::Json => nullable!(Json, json::value),
        Declared::Jsonb => nullable!(Jsonb, jsonb::value),
        _ => Vec::new(),
    }
}

pub fn of_id(_: Declared) -> Vec<Reader> {
    Vec::new()
}
