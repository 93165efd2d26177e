//! A key's value as the database returned it.

use std::fmt;

use rmp::encode;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// A database value in a form that binds back exactly.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stored<'v> {
    Null,
    Int(i64),
    /// Only for values above `i64::MAX`, once it has been through a token.
    Uint(u64),
    Float(f32),
    Double(f64),
    Text(&'v str),
    Bytes(&'v [u8]),
    /// Bytes in the database's wire format, with its number for their type.
    Wire(u32, &'v [u8]),
}

impl<'v> Stored<'v> {
    /// The value with its text or bytes left empty, and those.
    #[inline]
    pub(super) fn split(self) -> (Stored<'static>, &'v [u8]) {
        match self {
            Self::Null => (Stored::Null, &[]),
            Self::Int(value) => (Stored::Int(value), &[]),
            Self::Uint(value) => (Stored::Uint(value), &[]),
            Self::Float(value) => (Stored::Float(value), &[]),
            Self::Double(value) => (Stored::Double(value), &[]),
            Self::Text(text) => (Stored::Text(""), text.as_bytes()),
            Self::Bytes(bytes) => (Stored::Bytes(&[]), bytes),
            Self::Wire(sql_type, bytes) => (Stored::Wire(sql_type, &[]), bytes),
        }
    }

    /// Whether the two are one value. Unlike `==`, it holds for NaN, and for an integer of either sign.
    #[inline]
    pub(super) fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Int(int), Self::Uint(uint)) | (Self::Uint(uint), Self::Int(int)) => {
                u64::try_from(int) == Ok(uint)
            }
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Double(a), Self::Double(b)) => a == b || (a.is_nan() && b.is_nan()),
            _ => self == other,
        }
    }

    /// What [`split`](Self::split) gave, as one MessagePack value.
    pub(super) fn encode(self, bytes: &[u8]) -> Vec<u8> {
        let mut buffer = Vec::with_capacity(bytes.len() + 12);
        let out = &mut buffer;
        // Writing to a `Vec` cannot fail, and no database returns a value of 4 GB.
        match self {
            Self::Null => drop(encode::write_nil(out)),
            Self::Int(value) => drop(encode::write_sint(out, value)),
            Self::Uint(value) => drop(encode::write_uint(out, value)),
            Self::Float(value) => drop(encode::write_f32(out, value)),
            Self::Double(value) => drop(encode::write_f64(out, value)),
            Self::Text(_) => drop(encode::write_str_len(out, bytes.len() as u32)),
            Self::Bytes(_) => drop(encode::write_bin_len(out, bytes.len() as u32)),
            Self::Wire(sql_type, _) => {
                drop(encode::write_array_len(out, 2));
                drop(encode::write_uint(out, sql_type.into()));
                drop(encode::write_bin_len(out, bytes.len() as u32));
            }
        }
        buffer.extend_from_slice(bytes);
        buffer
    }
}

impl<'de> Deserialize<'de> for Stored<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StoredVisitor)
    }
}

struct StoredVisitor;

impl<'de> Visitor<'de> for StoredVisitor {
    type Value = Stored<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a stored value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Stored::Null)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Stored::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self::Value, E> {
        Ok(i64::try_from(value).map_or(Stored::Uint(value), Stored::Int))
    }

    fn visit_f32<E>(self, value: f32) -> Result<Self::Value, E> {
        Ok(Stored::Float(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Stored::Double(value))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Self::Value, E> {
        Ok(Stored::Text(value))
    }

    fn visit_borrowed_bytes<E>(self, value: &'de [u8]) -> Result<Self::Value, E> {
        Ok(Stored::Bytes(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
        match (seq.next_element()?, seq.next_element()?) {
            (Some(sql_type), Some(bytes)) => Ok(Stored::Wire(sql_type, bytes)),
            _ => Err(A::Error::invalid_length(1, &self)),
        }
    }
}
