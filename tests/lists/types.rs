//! Key types of a user's own, and the test that every key type gets.

use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql, FromSqlRow};
use diesel::expression::AsExpression;
use diesel::serialize::{self, Output, ToSql};
use diesel::sql_types::{Integer, Text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, AsExpression, FromSqlRow)]
#[diesel(sql_type = Integer)]
pub struct Number(pub i32);

impl<DB: Backend> ToSql<Integer, DB> for Number
where
    i32: ToSql<Integer, DB>,
{
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
        self.0.to_sql(out)
    }
}

impl<DB: Backend> FromSql<Integer, DB> for Number
where
    i32: FromSql<Integer, DB>,
{
    fn from_sql(value: DB::RawValue<'_>) -> deserialize::Result<Self> {
        i32::from_sql(value).map(Self)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, AsExpression, FromSqlRow)]
#[diesel(sql_type = Text)]
pub enum Level {
    Low,
    Mid,
    High,
}

impl Level {
    pub fn label(self) -> &'static str {
        ["low", "mid", "high"][self as usize]
    }

    pub fn from_label(label: &[u8]) -> deserialize::Result<Self> {
        let known =
            [Self::Low, Self::Mid, Self::High].into_iter().find(|level| level.label().as_bytes() == label);
        known.ok_or_else(|| "not a level".into())
    }
}

impl<DB: Backend> ToSql<Text, DB> for Level
where
    str: ToSql<Text, DB>,
{
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
        self.label().to_sql(out)
    }
}

impl<DB: Backend> FromSql<Text, DB> for Level
where
    String: FromSql<Text, DB>,
{
    fn from_sql(value: DB::RawValue<'_>) -> deserialize::Result<Self> {
        Self::from_label(String::from_sql(value)?.as_bytes())
    }
}

/// A test that stores each literal twice, beside NULLs, and pages by it: as a model's key, as a
/// bare expression, and from each row's typed cursor after a trip through a token.
macro_rules! keys_survive {
    ($test:ident: $rust:ty, $sql_type:ident, $column:expr, $literals:expr $(, after $setup:expr)?) => {
        #[test]
        fn $test() {
            mod schema {
                pub type Value = diesel::sql_types::Nullable<sql_type::$sql_type>;
                mod sql_type {
                    #[allow(unused_imports)]
                    pub use {diesel::sql_types::*, $crate::types::sql_types::*};
                }
                diesel::table! {
                    use diesel::sql_types::Integer;
                    use super::Value;

                    samples { id -> Integer, val -> Value }
                }
            }
            use schema::samples;

            #[derive(Queryable, Selectable, Paginate)]
            struct Sample {
                #[tiebreak]
                id: i32,
                #[sort]
                val: Option<$rust>,
            }

            let literals = $literals;
            let values = literals.iter().chain(&["NULL"]).cycle().take(2 * literals.len() + 2);
            let rows: Vec<String> = values.enumerate().map(|(id, value)| format!("({id}, {value})")).collect();
            let (_database, mut conn) = Database::with(&format!(
                "{} CREATE TABLE samples (id INTEGER PRIMARY KEY, val {}); INSERT INTO samples VALUES {}",
                concat!($($setup)?),
                $column,
                rows.join(", ")
            ));
            let all: Vec<Sample> = samples::table.order((samples::val, samples::id)).load(&mut conn).unwrap();
            let expected: Vec<i32> = all.iter().map(|sample| sample.id).collect();
            let list = |request: &PageRequest| samples::table.paginate::<Sample>(&paginator(), request);
            let mut load = |request: &PageRequest| Ok(list(request).load(&mut conn)?.map(|sample: Sample| sample.id));

            assert_walks(&expected, &[1, 3], &mut load);
            for (at, sample) in all.iter().enumerate() {
                let token = paginator().sign(&SampleCursor::from(sample), (), &()).unwrap();
                let rest = load(&PageRequest::default().limit(100).cursor(token)).unwrap();
                assert_eq!(rest.items, expected[at + 1..], "after {:?}", sample.val);
            }
            assert_walks(&expected, &[1], |request| {
                list(request).by(Key::asc(samples::val)).select(samples::id).load(&mut conn)
            });
        }
    };
}

pub(crate) use keys_survive;

/// The SQL types that Diesel's own module lacks.
pub mod sql_types {
    #[cfg(feature = "postgres")]
    #[derive(diesel::SqlType, diesel::QueryId)]
    #[diesel(postgres_type(name = "level"))]
    pub struct LevelType;

    #[cfg(feature = "postgres")]
    pub type Integers = diesel::sql_types::Array<diesel::sql_types::Integer>;

    #[cfg(any(feature = "mysql", feature = "mariadb"))]
    pub type UnsignedBigInt = diesel::sql_types::Unsigned<diesel::sql_types::BigInt>;
}
