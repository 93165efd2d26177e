//! A token always carries the stored form, as the client library returned it.

use std::io::Write;

use diesel::deserialize::FromSql;
use diesel::mysql_like::data_types::{MysqlTime, MysqlTimestampType};
use diesel::mysql_like::sql_types::{Datetime, Unsigned};
use diesel::mysql_like::{MysqlLikeBackend, MysqlType, MysqlValue};
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{BigInt, Binary, Double, Float, HasSqlType, Numeric, Text};

use super::type_guard::Kind;
use super::{for_both, labels};
use crate::dialect::{KeyType, Labels, Unsortable, Values};
use crate::tree::{Bind, Digits, Pieces, Trust, bind};
use crate::value::{KeyTable, Stored};

/// The protocol's number for DECIMAL, whose wire format is its digits.
const DECIMAL: u32 = 246;
/// Its number for ENUM, whose wire format is its label. A SET is kept under it too.
const ENUM: u32 = 247;

#[derive(Debug)]
struct DecimalText(Vec<u8>);

impl<DB: MysqlLikeBackend> ToSql<Numeric, DB> for DecimalText {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, DB>) -> serialize::Result {
        out.write_all(&self.0)?;
        Ok(IsNull::No)
    }
}

macro_rules! values {
    ($backend:ty, $is_mariadb:literal) => {
        impl Values for $backend {
            const COPIES_TYPED_KEYS: bool = true;
            const LABELS: Option<Labels<Self>> = Some(labels::lookup::<_, $is_mariadb>());
            const REMEDY: &'static str = "sort by a plain number or text that is cast from it or kept in a column, \
                on a connection with `time_zone = '+00:00'`, the character set utf8mb4 and the default SQL mode";

            #[inline]
            fn store(value: &mut MysqlValue<'_>, _: &KeyType<Self>, out: &mut KeyTable) -> Result<(), Unsortable> {
                if matches!(value.value_type(), MysqlType::Enum | MysqlType::Set) {
                    out.push(Stored::Wire(ENUM, value.as_bytes()), false);
                    return Ok(());
                }
                read::<Self, _>(value, |stored| out.push(stored, false))
                    .ok_or(Unsortable("has a value that the client library cannot read"))
            }

            fn bind_stored(value: Stored<'_>, key: &KeyType<Self>) -> Option<Bind<Self>> {
                Some(match value {
                    Stored::Int(value) => bind::<BigInt, _, _>(value),
                    Stored::Uint(value) => bind::<Unsigned<BigInt>, _, _>(value),
                    Stored::Float(value) => bind::<Float, _, _>(value),
                    Stored::Double(value) => bind::<Double, _, _>(value),
                    // Compared with text, a JSON value is never the number or the array that it spells.
                    Stored::Text(value) if key.name == "Json" && !$is_mariadb => {
                        Pieces::new("CAST(").then(&bind::<Text, _, _>(value.to_owned())).text(" AS JSON)").shared()
                    }
                    Stored::Text(value) => bind::<Text, _, _>(value.to_owned()),
                    Stored::Bytes(value) => bind::<Binary, _, _>(value.to_vec()),
                    Stored::Wire(ENUM, label) => match str::from_utf8(label) {
                        Ok(label) => bind::<Text, _, _>(label.to_owned()),
                        Err(_) => bind::<Binary, _, _>(label.to_vec()),
                    },
                    Stored::Wire(DECIMAL, digits) => bind::<Numeric, _, _>(DecimalText(digits.to_vec())),
                    // As a date, so that a column of text is not sought with it. Parsing it from text would
                    // be a thirtieth of MariaDB's work.
                    Stored::Wire(DATETIME, bytes) if is_real_date(bytes) && $is_mariadb => {
                        bind::<Datetime, _, _>(unpack(bytes)?)
                    }
                    // MySQL gives a placeholder its column's type, so there it takes a cast. That would
                    // turn a date such as 0000-00-00 into NULL.
                    Stored::Wire(DATETIME, bytes) if is_real_date(bytes) => {
                        Pieces::new("CAST(").then(&bind::<Text, _, _>(literal(DATETIME, bytes)?)).text(" AS DATETIME(6))").shared()
                    }
                    Stored::Wire(kind @ (TIME | DATETIME), bytes) => bind::<Text, _, _>(literal(kind, bytes)?),
                    _ => return None,
                })
            }

            fn converts_text<ST>() -> bool
            where
                Self: HasSqlType<ST>,
            {
                let bound_as = <Self as HasSqlType<ST>>::metadata(&mut ());
                !matches!(bound_as, MysqlType::String | MysqlType::Blob | MysqlType::Enum | MysqlType::Set)
            }

            fn bind_count(count: i64) -> Bind<Self> {
                bind::<BigInt, _, _>(count)
            }

            /// Diesel caches a statement by its text alone, and MySQL keeps the types of its first
            /// values. After a typed date, a token's date would lose its fraction.
            fn bind_typed(value: Bind<Self>) -> Bind<Self> {
                Pieces::new("(").then(&value).text(")").shared()
            }

            fn trust(stored: Option<Stored<'_>>, key: &KeyType<Self>, expression: Option<&str>) -> Trust {
                trust(stored, Kind::of(key.name), expression)
            }

            #[cfg(feature = "sync")]
            fn with_bytes<T>(value: MysqlValue<'_>, then: impl FnOnce(&[u8]) -> T) -> T {
                // A time comes as a C struct, whose padding is not part of it.
                let time = read::<Self, _>(&value, |stored| match stored {
                    Stored::Wire(TIME | DATETIME, fields) => Some(fields.to_vec()),
                    _ => None,
                });
                then(time.flatten().as_deref().unwrap_or(value.as_bytes()))
            }

            fn display(value: MysqlValue<'_>) -> String {
                let text = read::<Self, _>(&value, |stored| match stored {
                    Stored::Null => String::new(),
                    Stored::Int(value) => value.to_string(),
                    Stored::Uint(value) => value.to_string(),
                    Stored::Float(value) => value.to_string(),
                    Stored::Double(value) => value.to_string(),
                    Stored::Text(value) => value.to_owned(),
                    Stored::Bytes(value) | Stored::Wire(_, value) => String::from_utf8_lossy(value).into_owned(),
                });
                text.unwrap_or_default()
            }
        }
    };
}

for_both!(values);

/// A value is proven if it has the kind that was declared, which the type guard then confirms.
fn trust(stored: Option<Stored<'_>>, declared: Kind, expression: Option<&str>) -> Trust {
    // MariaDB sorts what a JSON function returns with its quotes, and compares it without.
    let mentions_json = |sql: &str| sql.as_bytes().windows(5).any(|word| word.eq_ignore_ascii_case(b"json_"));
    match (stored, declared) {
        // Until its number is looked up.
        (Some(Stored::Wire(ENUM, _)), _) => Trust::Incomparable,
        (_, Kind::Other) => Trust::Doubtful,
        (Some(Stored::Wire(DECIMAL, digits)), Kind::Decimal | Kind::Integer | Kind::Float) => {
            let whole = digits.iter().position(|&byte| byte == b'.').unwrap_or(digits.len());
            Trust::Rounded(Digits { whole: whole as u8, scale: digits.len().saturating_sub(whole + 1) as u8 })
        }
        (Some(Stored::Text(_)), _) if expression.is_some_and(mentions_json) => Trust::Doubtful,
        (Some(Stored::Wire(DATETIME, bytes)), _) if !is_real_date(bytes) => Trust::Doubtful,
        (Some(Stored::Text(text)), Kind::Uuid) if is_uuid(text) => Trust::Proven,
        (None, Kind::Uuid) => Trust::Doubtful,
        (None, _)
        | (Some(Stored::Int(_) | Stored::Uint(_)), Kind::Integer)
        | (Some(Stored::Float(_) | Stored::Double(_)), Kind::Float)
        | (Some(Stored::Wire(DATETIME, _)), Kind::Date | Kind::Instant)
        | (Some(Stored::Wire(TIME, _)), Kind::Time)
        | (Some(Stored::Text(_)), Kind::Text | Kind::Bytes)
        | (Some(Stored::Bytes(_)), Kind::Bytes) => Trust::Proven,
        _ => Trust::Doubtful,
    }
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// Whether a packed date is in the calendar. These servers can store 2023-02-30 and 0000-00-00.
fn is_real_date(packed: &[u8]) -> bool {
    let [_, y0, y1, month, day, ..] = *packed else { return false };
    let year = u16::from_be_bytes([y0, y1]);
    let days = match month {
        2 => 28 + u8::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    year > 0 && (1..=days).contains(&day)
}

fn read<DB: MysqlLikeBackend, T>(value: &MysqlValue<'_>, then: impl FnOnce(Stored<'_>) -> T) -> Option<T> {
    let bytes = value.as_bytes();
    let time;
    Some(then(match value.value_type() {
        MysqlType::Tiny => Stored::Int(i8::from_ne_bytes(*bytes.first_chunk()?).into()),
        MysqlType::Short => Stored::Int(i16::from_ne_bytes(*bytes.first_chunk()?).into()),
        MysqlType::Long => Stored::Int(i32::from_ne_bytes(*bytes.first_chunk()?).into()),
        MysqlType::LongLong => Stored::Int(i64::from_ne_bytes(*bytes.first_chunk()?)),
        MysqlType::UnsignedTiny => Stored::Uint((*bytes.first()?).into()),
        MysqlType::UnsignedShort => Stored::Uint(u16::from_ne_bytes(*bytes.first_chunk()?).into()),
        MysqlType::UnsignedLong => Stored::Uint(u32::from_ne_bytes(*bytes.first_chunk()?).into()),
        MysqlType::UnsignedLongLong => Stored::Uint(u64::from_ne_bytes(*bytes.first_chunk()?)),
        MysqlType::Bit => Stored::Uint(bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))),
        MysqlType::Float => Stored::Float(f32::from_ne_bytes(*bytes.first_chunk()?)),
        MysqlType::Double => Stored::Double(f64::from_ne_bytes(*bytes.first_chunk()?)),
        MysqlType::Numeric => Stored::Wire(DECIMAL, bytes),
        kind @ (MysqlType::Date | MysqlType::Time | MysqlType::DateTime | MysqlType::Timestamp) => {
            time = pack(
                &<MysqlTime as FromSql<Datetime, DB>>::from_sql(value.clone()).ok()?,
                kind == MysqlType::Time,
            );
            Stored::Wire(if kind == MysqlType::Time { TIME } else { DATETIME }, &time)
        }
        // Text in a binary collation arrives as bytes. Bound as text it keeps the column's
        // collation, and a column of real bytes compares with it bytewise all the same.
        _ => str::from_utf8(bytes).map_or(Stored::Bytes(bytes), Stored::Text),
    }))
}

/// The protocol's numbers for the two kinds of time. A date is a DATETIME at midnight.
const TIME: u32 = 11;
const DATETIME: u32 = 12;

/// `0000-00-00 00:00:00`, packed.
pub(super) const ZERO_DATE: [u8; 13] = [0; 13];

/// `sign:1 year:2 month:1 day:1 hour:2 minute:1 second:1 microsecond:4`, big-endian. The two
/// client libraries disagree on whether a long TIME has days, so its days go into its hours.
fn pack(time: &MysqlTime, is_duration: bool) -> [u8; 13] {
    let (day, hour) = if is_duration { (0, time.day * 24 + time.hour) } else { (time.day, time.hour) };
    let ([y0, y1], [h0, h1]) = ((time.year as u16).to_be_bytes(), (hour as u16).to_be_bytes());
    let [u0, u1, u2, u3] = (time.second_part as u32).to_be_bytes();
    [
        time.neg.into(),
        y0,
        y1,
        time.month as u8,
        day as u8,
        h0,
        h1,
        time.minute as u8,
        time.second as u8,
        u0,
        u1,
        u2,
        u3,
    ]
}

fn unpack(bytes: &[u8]) -> Option<MysqlTime> {
    let [negative, y0, y1, month, day, h0, h1, minute, second, u0, u1, u2, u3] = bytes.try_into().ok()?;
    Some(MysqlTime::new(
        u16::from_be_bytes([y0, y1]).into(),
        month.into(),
        day.into(),
        u16::from_be_bytes([h0, h1]).into(),
        minute.into(),
        second.into(),
        u32::from_be_bytes([u0, u1, u2, u3]).into(),
        negative != 0,
        MysqlTimestampType::MYSQL_TIMESTAMP_DATETIME,
        0,
    ))
}

/// The time as an SQL literal's text, which both servers convert to the column's type.
fn literal(kind: u32, bytes: &[u8]) -> Option<String> {
    let MysqlTime { year, month, day, hour, minute, second, second_part, neg, .. } = unpack(bytes)?;
    let clock = format!("{hour:02}:{minute:02}:{second:02}.{second_part:06}");
    Some(match kind {
        DATETIME => format!("{year:04}-{month:02}-{day:02} {clock}"),
        _ if neg => format!("-{clock}"),
        _ => clock,
    })
}
