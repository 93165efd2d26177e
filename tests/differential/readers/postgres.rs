//! The readers that only PostgreSQL has. A type with no model has no Rust type that Diesel reads
//! and binds and that serde serializes.

use super::every::reader::prelude::*;
use crate::models::postgres::*;
use crate::models::uuids::uuids;
use crate::own_types::postgres::{Level, Pair, Positive, Timetz, Tsvector, Varbit};

pub fn of(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Timestamp => vec![model!(system_timestamp::system)],
        Declared::Timestamptz => {
            use timestamptz as zoned;
            nullable!(
                Timestamptz,
                zoned::naive,
                zoned::utc,
                zoned::local,
                zoned::primitive,
                zoned::offset,
                zoned::with_jiff
            )
        }
        Declared::Interval => nullable!(Interval, interval::with_chrono),
        Declared::Json => nullable!(Json, json::value),
        Declared::Jsonb => nullable!(Jsonb, jsonb::value),
        Declared::Uuid => nullable!(Uuid, uuids::plain),
        Declared::Oid => nullable!(Oid, oid::plain),
        Declared::Money => nullable!(Money),
        Declared::MacAddr => nullable!(MacAddr, mac_addr::bytes),
        Declared::MacAddr8 => nullable!(MacAddr8, mac_addr8::bytes),
        Declared::Inet => nullable!(Inet, inet::network, inet::net),
        Declared::Cidr => nullable!(Cidr, cidr::network, cidr::net),
        Declared::CChar => nullable!(CChar, c_char::plain),
        Declared::Citext => nullable!(Citext, citext::string),
        Declared::Bpchar => nullable!(Bpchar),
        Declared::PgLsn => nullable!(PgLsn),
        Declared::IntegerArray => nullable!(Array<Integer>, integer_array::list),
        Declared::NullableIntegerArray => nullable!(Array<Nullable<Integer>>, nullable_integer_array::list),
        Declared::TextArray => nullable!(Array<Text>, text_array::list),
        Declared::DoubleArray => nullable!(Array<Double>, double_array::list),
        Declared::NumericArray => nullable!(Array<Numeric>, numeric_array::list),
        Declared::TimeArray => nullable!(Array<Time>, time_array::list),
        Declared::LevelArray => nullable!(Array<Level>, level_array::list),
        Declared::Int4range => nullable!(Int4range, int4range::bounds),
        Declared::Int8range => nullable!(Int8range, int8range::bounds),
        Declared::Numrange => nullable!(Numrange, numrange::bounds),
        Declared::Daterange => nullable!(Daterange, daterange::bounds),
        Declared::Tsrange => nullable!(Tsrange, tsrange::bounds),
        Declared::Tstzrange => nullable!(Tstzrange, tstzrange::bounds),
        Declared::Int4multirange => nullable!(Int4multirange, int4multirange::list),
        Declared::Int8multirange => nullable!(Int8multirange, int8multirange::list),
        Declared::Nummultirange => nullable!(Nummultirange, nummultirange::list),
        Declared::Datemultirange => nullable!(Datemultirange, datemultirange::list),
        Declared::Tsmultirange => nullable!(Tsmultirange, tsmultirange::list),
        Declared::Tstzmultirange => nullable!(Tstzmultirange, tstzmultirange::list),
        Declared::Record => nullable!(Record<(Nullable<Integer>, Nullable<Text>)>),
        Declared::Pair => nullable!(Pair),
        Declared::Level => nullable!(Level, level::label),
        Declared::Positive => nullable!(Positive),
        Declared::Timetz => nullable!(Timetz),
        Declared::Varbit => nullable!(Varbit),
        Declared::Tsvector => nullable!(Tsvector),
        _ => Vec::new(),
    }
}

pub fn of_id(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Timestamptz => id!(timestamptz),
        Declared::Interval => id!(interval),
        Declared::Uuid => id!(uuids),
        Declared::Inet => id!(inet),
        Declared::Citext => id!(citext),
        Declared::Level => id!(level),
        Declared::IntegerArray => id!(integer_array),
        _ => Vec::new(),
    }
}
