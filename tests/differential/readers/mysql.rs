//! The readers that MySQL and MariaDB share.

use super::every::reader::prelude::*;
use crate::models::mysql::*;

pub fn of(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::TinyInt => nullable!(TinyInt, tiny_int::plain),
        Declared::UnsignedTinyInt => nullable!(Unsigned<TinyInt>, unsigned_tiny_int::plain),
        Declared::UnsignedSmallInt => nullable!(Unsigned<SmallInt>, unsigned_small_int::plain),
        Declared::UnsignedInteger => nullable!(Unsigned<Integer>, unsigned_integer::plain),
        Declared::UnsignedBigInt => nullable!(Unsigned<BigInt>, unsigned_big_int::plain),
        Declared::Datetime => {
            nullable!(
                Datetime,
                datetime::with_chrono,
                datetime::with_time,
                datetime::offset,
                datetime::with_jiff
            )
        }
        Declared::Timestamp => vec![model!(offset_timestamp::offset)],
        Declared::Json => nullable!(Json, json::value),
        _ => Vec::new(),
    }
}

pub fn of_id(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::UnsignedBigInt => id!(unsigned_big_int),
        Declared::Datetime => id!(datetime),
        _ => Vec::new(),
    }
}
