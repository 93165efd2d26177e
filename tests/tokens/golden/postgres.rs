//! The keys that only PostgreSQL has.

use std::io::Write;
use std::ops::Bound;

use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::expression::AsExpression;
use diesel::pg::{Pg, PgValue};
use diesel::serialize::{self, IsNull, Output, ToSql};
use serde::{Deserialize, Serialize};

use super::db::Conn;
use crate::golden::{Case, case};

pub const SETUP: &str = "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
    CREATE DOMAIN slug AS TEXT;";

#[derive(diesel::SqlType, diesel::QueryId)]
#[diesel(postgres_type(name = "mood"))]
pub struct MoodType;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, AsExpression, FromSqlRow)]
#[diesel(sql_type = MoodType)]
pub struct Mood(String);

impl ToSql<MoodType, Pg> for Mood {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        out.write_all(self.0.as_bytes())?;
        Ok(IsNull::No)
    }
}

impl FromSql<MoodType, Pg> for Mood {
    fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
        Ok(Self(str::from_utf8(value.as_bytes())?.to_owned()))
    }
}

const INSTANTS: [&str; 3] =
    ["'2024-03-01 05:00:00Z'", "'2024-03-01 10:00:00.000001+05'", "'2024-03-01 05:00:00.000002Z'"];
const UUIDS: [&str; 3] = [
    "'00000000-0000-0000-0000-000000000001'",
    "'80000000-0000-4000-8000-000000000001'",
    "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
];

pub fn cases() -> Vec<Case<Conn>> {
    vec![
        case!("null", Nullable<Integer> => Option<i32>, "INTEGER", ["1", "NULL", "NULL"]),
        case!("binary", Binary => Vec<u8>, "BYTEA", [r"'\x00'", r"'\x80ff'", r"'\xff'"]),
        case!("varchar", Varchar => String, "VARCHAR(9)", ["'a'", "'b'", "'c'"]),
        case!("name", Text => String, "NAME", ["'a'", "'b'", "'c'"]),
        case!("domain", Text => String, "slug", ["'a'", "'b'", "'c'"]),
        case!("citext", Citext => String, "citext", ["'a'", "'B'", "'c'"]),
        case!("timestamptz", Timestamptz => chrono::DateTime<chrono::Utc>, "TIMESTAMPTZ", INSTANTS),
        case!("uuid", Uuid => uuid::Uuid, "UUID", UUIDS),
        case!("interval", Interval, "INTERVAL", ["'1 day'", "'1 month 2 days 3 seconds'", "'1 year'"]),
        case!("array", Array<Integer> => Vec<i32>, "INTEGER[]", ["'{1}'", "'{1,2}'", "'{2}'"]),
        case!(
            "array of nullable text",
            Nullable<Array<Nullable<Text>>> => Option<Vec<Option<String>>>,
            "TEXT[]",
            ["'{a}'", "'{a,NULL}'", "'{b}'"]
        ),
        case!(
            "range",
            Range<Integer> => (Bound<i32>, Bound<i32>),
            "INT4RANGE",
            ["'[1,2)'", "'[1,5)'", "'[2,3)'"]
        ),
        case!(
            "own type",
            crate::postgres::own_keys::MoodType => Mood,
            "mood",
            ["'sad'", "'calm'", "'glad'"]
        ),
    ]
}
