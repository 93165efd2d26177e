//! The table `samples` with `val` as its primary key, and a model of it for each SQL type.
//!
//! A check finds a cursor's row by its id, so an id that does not compare as it sorts is a case apart.

use diesel::sql_types::*;

#[cfg(feature = "postgres")]
use crate::own_types::postgres::{Label, Level};
use crate::own_types::{Folded, Rounded, Seconds};

/// `module: SqlType = RustType, ..`.
macro_rules! ids {
    ($($table:ident: $sql_type:ty = $rust:ty,)*) => {$(
        pub mod $table {
            use super::*;

            pub type Val = $sql_type;

            diesel::table! {
                use diesel::sql_types::Integer;
                use super::Val;

                samples (val) { id -> Integer, grp -> Integer, val -> Val }
            }

            #[derive(diesel::Queryable, pagination_runtime::Paginate)]
            #[diesel(table_name = samples, primary_key(val))]
            pub struct Model {
                #[tiebreak]
                pub val: $rust,
            }
        }
    )*};
}

ids! {
    integer: Integer = i32,
    big_int: BigInt = i64,
    float: Float = f32,
    double: Double = f64,
    rounded: Double = Rounded,
    numeric: Numeric = bigdecimal::BigDecimal,
    text: Text = String,
    folded: Text = Folded,
    binary: Binary = Vec<u8>,
    date: Date = chrono::NaiveDate,
    clock: Time = chrono::NaiveTime,
    timestamp: Timestamp = chrono::NaiveDateTime,
    seconds: Timestamp = Seconds,
}

#[cfg(any(feature = "postgres", feature = "mariadb"))]
ids!(uuids: Uuid = uuid::Uuid,);

#[cfg(any(feature = "mysql", feature = "mariadb"))]
ids! {
    unsigned_big_int: Unsigned<BigInt> = u64,
    datetime: Datetime = chrono::NaiveDateTime,
}

#[cfg(feature = "postgres")]
ids! {
    timestamptz: Timestamptz = chrono::DateTime<chrono::Utc>,
    interval: Interval = chrono::TimeDelta,
    inet: Inet = ipnetwork::IpNetwork,
    citext: Citext = String,
    level: Level = Label,
    integer_array: Array<Integer> = Vec<i32>,
}
