//! The table `samples` for each SQL type, and a model of it for each Rust type that reads it.

/// `module: SqlType { module: RustType, .. }`.
macro_rules! models {
    ($($table:ident: $sql_type:ty { $($model:ident: $rust:ty),* })*) => {$(
        pub mod $table {
            use super::*;

            pub type Val = $sql_type;

            diesel::table! {
                use diesel::sql_types::Integer;
                use super::Val;

                samples { id -> Integer, grp -> Integer, val -> Val }
            }

            $(pub mod $model {
                use super::*;

                #[derive(diesel::Queryable, pagination_runtime::Paginate)]
                #[diesel(table_name = samples)]
                pub struct Model {
                    #[tiebreak]
                    pub id: i32,
                    #[sort]
                    pub val: $rust,
                }
            })*
        }
    )*};
}

/// The same, for a nullable column.
macro_rules! nullable_models {
    ($($table:ident: $sql_type:ty { $($model:ident: $rust:ty),* })*) => {
        models!($($table: Nullable<$sql_type> { $($model: Option<$rust>),* })*);
    };
}

/// The table for a key that is a bare expression, which needs no column.
pub mod bare {
    diesel::table! {
        samples { id -> Integer, grp -> Integer }
    }

    diesel::table! {
        parts (sample_id) { sample_id -> Integer }
    }

    diesel::allow_tables_to_appear_in_same_query!(samples, parts);

    #[derive(pagination_runtime::Paginate)]
    #[diesel(table_name = samples)]
    pub struct Model {
        #[tiebreak]
        id: i32,
    }
}

pub mod common {
    use diesel::sql_types::*;

    use crate::own_types::{Folded, Rounded, Seconds, Trimmed};

    nullable_models! {
        boolean: Bool { plain: bool }
        small_int: SmallInt { plain: i16 }
        integer: Integer { plain: i32 }
        big_int: BigInt { plain: i64 }
        float: Float { plain: f32 }
        double: Double { plain: f64, rounded: Rounded }
        numeric: Numeric { big_decimal: bigdecimal::BigDecimal }
        text: Text { string: String, boxed: Box<str>, folded: Folded, trimmed: Trimmed }
        binary: Binary { bytes: Vec<u8> }
        date: Date { with_chrono: chrono::NaiveDate, with_time: time::Date, with_jiff: jiff::civil::Date, string: String }
        clock: Time { with_chrono: chrono::NaiveTime, with_time: time::Time, with_jiff: jiff::civil::Time, string: String }
        timestamp: Timestamp {
            with_chrono: chrono::NaiveDateTime, with_time: time::PrimitiveDateTime,
            with_jiff: jiff::civil::DateTime, seconds: Seconds, string: String
        }
        json: Json { value: serde_json::Value }
        jsonb: Jsonb { value: serde_json::Value }
        sqlite_timestamptz: TimestamptzSqlite {
            naive: chrono::NaiveDateTime, utc: chrono::DateTime<chrono::Utc>,
            local: chrono::DateTime<chrono::Local>, primitive: time::PrimitiveDateTime,
            offset: time::OffsetDateTime
        }
    }

    models! {
        not_null_big_int: BigInt { plain: i64 }
        not_null_double: Double { plain: f64 }
        not_null_text: Text { string: String }
        not_null_timestamp: Timestamp { with_chrono: chrono::NaiveDateTime }
    }
}

#[cfg(any(feature = "postgres", feature = "mariadb"))]
pub mod uuids {
    use diesel::sql_types::*;

    nullable_models!(uuids: Uuid { plain: uuid::Uuid });
}

#[cfg(any(feature = "mysql", feature = "mariadb"))]
pub mod mysql {
    use diesel::sql_types::*;

    nullable_models! {
        tiny_int: TinyInt { plain: i8 }
        unsigned_tiny_int: Unsigned<TinyInt> { plain: u8 }
        unsigned_small_int: Unsigned<SmallInt> { plain: u16 }
        unsigned_integer: Unsigned<Integer> { plain: u32 }
        unsigned_big_int: Unsigned<BigInt> { plain: u64 }
        datetime: Datetime {
            with_chrono: chrono::NaiveDateTime, with_time: time::PrimitiveDateTime,
            offset: time::OffsetDateTime, with_jiff: jiff::civil::DateTime
        }
        offset_timestamp: Timestamp { offset: time::OffsetDateTime }
    }
}

#[cfg(feature = "postgres")]
pub mod postgres {
    use bigdecimal::BigDecimal;
    use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
    use diesel::sql_types::*;

    use crate::own_types::postgres::{Label, Level};

    type Bounds<T> = (std::ops::Bound<T>, std::ops::Bound<T>);

    nullable_models! {
        system_timestamp: Timestamp { system: std::time::SystemTime }
        timestamptz: Timestamptz {
            naive: NaiveDateTime, utc: DateTime<Utc>, local: DateTime<chrono::Local>,
            primitive: time::PrimitiveDateTime, offset: time::OffsetDateTime, with_jiff: jiff::Timestamp
        }
        interval: Interval { with_chrono: chrono::TimeDelta }
        oid: Oid { plain: u32 }
        mac_addr: MacAddr { bytes: [u8; 6] }
        mac_addr8: MacAddr8 { bytes: [u8; 8] }
        inet: Inet { network: ipnetwork::IpNetwork, net: ipnet::IpNet }
        cidr: Cidr { network: ipnetwork::IpNetwork, net: ipnet::IpNet }
        c_char: CChar { plain: u8 }
        citext: Citext { string: String }
        level: Level { label: Label }
        integer_array: Array<Integer> { list: Vec<i32> }
        nullable_integer_array: Array<Nullable<Integer>> { list: Vec<Option<i32>> }
        text_array: Array<Text> { list: Vec<String> }
        double_array: Array<Double> { list: Vec<f64> }
        numeric_array: Array<Numeric> { list: Vec<BigDecimal> }
        time_array: Array<Time> { list: Vec<chrono::NaiveTime> }
        level_array: Array<Level> { list: Vec<Label> }
        int4range: Int4range { bounds: Bounds<i32> }
        int8range: Int8range { bounds: Bounds<i64> }
        numrange: Numrange { bounds: Bounds<BigDecimal> }
        daterange: Daterange { bounds: Bounds<NaiveDate> }
        tsrange: Tsrange { bounds: Bounds<NaiveDateTime> }
        tstzrange: Tstzrange { bounds: Bounds<DateTime<Utc>> }
        int4multirange: Int4multirange { list: Vec<Bounds<i32>> }
        int8multirange: Int8multirange { list: Vec<Bounds<i64>> }
        nummultirange: Nummultirange { list: Vec<Bounds<BigDecimal>> }
        datemultirange: Datemultirange { list: Vec<Bounds<NaiveDate>> }
        tsmultirange: Tsmultirange { list: Vec<Bounds<NaiveDateTime>> }
        tstzmultirange: Tstzmultirange { list: Vec<Bounds<DateTime<Utc>>> }
    }
}
