//! The readers that every database has.

use super::reader::prelude::*;

pub fn of(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Bool => nullable!(Bool, boolean::plain),
        Declared::SmallInt => nullable!(SmallInt, small_int::plain),
        Declared::Integer => nullable!(Integer, integer::plain),
        Declared::BigInt => nullable!(BigInt, big_int::plain),
        Declared::Float => nullable!(Float, float::plain),
        Declared::Double => nullable!(Double, double::plain),
        Declared::OwnDouble => vec![model!(double::rounded)],
        Declared::Numeric => nullable!(Numeric, numeric::big_decimal),
        Declared::Text => nullable!(Text, text::string),
        Declared::OwnText => vec![model!(text::boxed), model!(text::folded), model!(text::trimmed)],
        Declared::Binary => nullable!(Binary, binary::bytes),
        Declared::Date => nullable!(Date, date::with_chrono, date::with_time, date::with_jiff),
        Declared::Time => nullable!(Time, clock::with_chrono, clock::with_time, clock::with_jiff),
        Declared::Timestamp => {
            nullable!(Timestamp, timestamp::with_chrono, timestamp::with_time, timestamp::with_jiff)
        }
        Declared::OwnTimestamp => vec![model!(timestamp::seconds)],
        Declared::NotNullBigInt => vec![bare!(BigInt), model!(not_null_big_int::plain)],
        Declared::NotNullDouble => vec![bare!(Double), model!(not_null_double::plain)],
        Declared::NotNullText => vec![bare!(Text), model!(not_null_text::string)],
        Declared::NotNullTimestamp => vec![bare!(Timestamp), model!(not_null_timestamp::with_chrono)],
        _ => Vec::new(),
    }
}

pub fn of_aggregate(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::BigInt => vec![grouped!(Nullable<BigInt>)],
        Declared::Double => vec![grouped!(Nullable<Double>)],
        Declared::Numeric => vec![grouped!(Nullable<Numeric>)],
        Declared::Text => vec![grouped!(Nullable<Text>)],
        Declared::Timestamp => vec![grouped!(Nullable<Timestamp>)],
        _ => Vec::new(),
    }
}

pub fn of_id(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Integer => id!(integer),
        Declared::BigInt => id!(big_int),
        Declared::Float => id!(float),
        Declared::Double => id!(double),
        Declared::OwnDouble => id!(rounded),
        Declared::Numeric => id!(numeric),
        Declared::Text => id!(text),
        Declared::OwnText => id!(folded),
        Declared::Binary => id!(binary),
        Declared::Date => id!(date),
        Declared::Time => id!(clock),
        Declared::Timestamp => id!(timestamp),
        Declared::OwnTimestamp => id!(seconds),
        _ => Vec::new(),
    }
}
