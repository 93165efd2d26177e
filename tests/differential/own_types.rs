//! Key types of a user's own. Most lose information, each at another stage.

use chrono::NaiveDateTime;
use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql, FromSqlRow, Queryable};
use diesel::expression::AsExpression;
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::{Double, SingleValue, Text, Timestamp};
use serde::{Deserialize, Serialize};

/// Reads `$inner` through `$read`, and binds the `$bound` that `$write` lends.
macro_rules! converts {
    ($name:ident, $sql_type:ty, $inner:ty, $read:expr, $bound:ty, $write:expr) => {
        impl<DB: Backend> FromSql<$sql_type, DB> for $name
        where
            $inner: FromSql<$sql_type, DB>,
        {
            fn from_sql(value: DB::RawValue<'_>) -> deserialize::Result<Self> {
                <$inner>::from_sql(value).map($read).map(Self)
            }
        }

        impl<DB: Backend> ToSql<$sql_type, DB> for $name
        where
            $bound: ToSql<$sql_type, DB>,
        {
            fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
                let write: fn(&$inner) -> &$bound = $write;
                write(&self.0).to_sql(out)
            }
        }
    };
}

/// Rounds as it is read.
#[derive(Debug, Clone, Serialize, Deserialize, FromSqlRow, AsExpression)]
#[diesel(sql_type = Double)]
pub struct Rounded(f64);
converts!(Rounded, Double, f64, f64::round, f64, |value| value);

/// Folds its case as it is read.
#[derive(Debug, Clone, Serialize, Deserialize, FromSqlRow, AsExpression)]
#[diesel(sql_type = Text)]
pub struct Folded(String);
converts!(Folded, Text, String, |text| text.to_lowercase(), str, |text| text);

/// Drops its outer spaces as it is bound.
#[derive(Debug, Clone, Serialize, Deserialize, FromSqlRow)]
pub struct Trimmed(String);
converts!(Trimmed, Text, String, |text| text, str, |text| text.trim());

/// Drops its fraction of a second as it is serialized.
#[derive(Debug, Clone, Serialize, Deserialize, FromSqlRow, AsExpression)]
#[diesel(sql_type = Timestamp)]
pub struct Seconds(#[serde(with = "chrono::naive::serde::ts_seconds")] NaiveDateTime);
converts!(Seconds, Timestamp, NaiveDateTime, |time| time, NaiveDateTime, |time| time);

/// A column that is selected as any SQL type and not looked at, so that all rows have one Rust type.
pub struct Unread;

impl<ST, DB: Backend> FromSql<ST, DB> for Unread {
    fn from_sql(_: DB::RawValue<'_>) -> deserialize::Result<Self> {
        Ok(Self)
    }

    fn from_nullable_sql(_: Option<DB::RawValue<'_>>) -> deserialize::Result<Self> {
        Ok(Self)
    }
}

impl<ST: SingleValue, DB: Backend> Queryable<ST, DB> for Unread {
    type Row = Self;

    fn build(row: Self) -> deserialize::Result<Self> {
        Ok(row)
    }
}

/// PostgreSQL's types that Diesel has no name for.
#[cfg(feature = "postgres")]
pub mod postgres {
    use diesel::pg::{Pg, PgValue};
    use diesel::{QueryId, SqlType};

    use super::*;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(name = "level"))]
    pub struct Level;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(name = "pair"))]
    pub struct Pair;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(name = "positive"))]
    pub struct Positive;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(oid = 1266, array_oid = 1270))]
    pub struct Timetz;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(oid = 1562, array_oid = 1563))]
    pub struct Varbit;

    #[derive(SqlType, QueryId)]
    #[diesel(postgres_type(oid = 3614, array_oid = 3643))]
    pub struct Tsvector;

    /// A label of the enum `level`.
    #[derive(Debug, Clone, Serialize, Deserialize, FromSqlRow, AsExpression)]
    #[diesel(sql_type = Level)]
    pub struct Label(String);

    impl FromSql<Level, Pg> for Label {
        fn from_sql(value: PgValue<'_>) -> deserialize::Result<Self> {
            <String as FromSql<Text, Pg>>::from_sql(value).map(Self)
        }
    }

    impl ToSql<Level, Pg> for Label {
        fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
            <String as ToSql<Text, Pg>>::to_sql(&self.0, out)
        }
    }
}
