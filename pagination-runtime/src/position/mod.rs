//! A place in an ordering, and its form as a token's payload.
//!
//! A key travels in up to two forms. The *typed* form is the model's Rust value, through serde; it
//! is what a typed cursor holds. The *stored* form is the value as the database returned it. The
//! database compares what it stores, and a Rust value need not bind back to the same thing: SQLite
//! keeps dates in whatever spelling they came in, and a decimal type may round. So the stored form
//! is the one that is bound, and it is left out only where the typed form is known to be exact.

mod stored;
mod table;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

pub use stored::Stored;
pub use table::{KeyTable, TypedColumn};

use crate::plan::Travel;
use crate::{Error, Result};

const BACKWARD: u8 = 1;
const INCLUSIVE: u8 = 2;
const TYPED_ONLY: u8 = 4;

pub(crate) const NIL: &[u8] = &[0xc0];
/// In the list of stored forms: there is none, so the typed form is bound.
const ABSENT: &[u8] = &[0xc2];
/// In the list of stored forms: it has the same bytes as the typed form.
const SAME: &[u8] = &[0xc3];

/// One key's value. Both forms are MessagePack.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Value {
    /// Nil for a key that has no Rust type.
    pub typed: Vec<u8>,
    pub stored: Option<Vec<u8>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Position {
    pub values: Vec<Value>,
    /// The values came from a typed cursor, so nothing is known of how they are stored.
    pub typed_only: bool,
}

/// Where a page starts and which way it runs: the content of a token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Bookmark {
    pub travel: Travel,
    /// Whether a row at the position belongs to the page.
    pub inclusive: bool,
    /// `None` is the end of the list that `travel` leads away from.
    pub position: Option<Position>,
}

impl Position {
    /// The values of a typed cursor.
    pub fn typed(cursor: &impl Serialize) -> Result<Self> {
        let mut bytes = Vec::new();
        encode(cursor, &mut bytes)?;
        let values = split_array(&mut &*bytes).ok_or_else(Error::query_changed)?;
        let values = values.into_iter().map(|typed| Value { typed: typed.to_vec(), stored: None });
        Ok(Self { values: values.collect(), typed_only: true })
    }

    /// Reads the typed forms as a typed cursor.
    pub fn to_cursor<C: for<'de> Deserialize<'de>>(&self) -> Option<C> {
        let mut bytes = Vec::new();
        write_array(self.values.iter().map(|value| &*value.typed), &mut bytes);
        decode(&bytes)
    }

    /// The index of the key that takes the most room.
    pub fn largest(&self) -> usize {
        let size = |value: &Value| value.typed.len() + value.stored.as_ref().map_or(0, Vec::len);
        (0..self.values.len()).max_by_key(|&i| size(&self.values[i])).unwrap_or(0)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        write_array(self.values.iter().map(|value| &*value.typed), out);
        if self.values.iter().any(|value| value.stored.is_some()) {
            let stored = self.values.iter().map(|value| match &value.stored {
                None => ABSENT,
                Some(stored) if *stored == value.typed => SAME,
                Some(stored) => stored,
            });
            write_array(stored, out);
        }
    }

    /// Reads what [`write`](Self::write) wrote, to the end of `bytes`.
    pub fn read(mut bytes: &[u8]) -> Option<Self> {
        let typed = split_array(&mut bytes)?;
        let stored = if bytes.is_empty() { vec![ABSENT; typed.len()] } else { split_array(&mut bytes)? };
        if !bytes.is_empty() || stored.len() != typed.len() {
            return None;
        }
        let values = typed.into_iter().zip(stored).map(|(typed, stored)| Value {
            typed: typed.to_vec(),
            stored: match stored {
                ABSENT => None,
                SAME => Some(typed.to_vec()),
                _ => Some(stored.to_vec()),
            },
        });
        Some(Self { values: values.collect(), typed_only: false })
    }
}

impl Bookmark {
    /// The rows past `position`.
    pub fn past(position: Position, travel: Travel) -> Self {
        Self { travel, inclusive: false, position: Some(position) }
    }

    /// The whole list, from the end that `travel` leads away from.
    pub fn whole(travel: Travel) -> Self {
        Self { travel, inclusive: false, position: None }
    }

    /// Exactly the rows that this bookmark leaves out.
    pub fn complement(self) -> Self {
        Self { travel: self.travel.reverse(), inclusive: !self.inclusive, ..self }
    }

    pub fn to_payload(&self) -> Vec<u8> {
        let typed_only = self.position.as_ref().is_some_and(|position| position.typed_only);
        let mut payload = Vec::with_capacity(64);
        payload.push(
            (u8::from(self.travel == Travel::Backward) * BACKWARD)
                | (u8::from(self.inclusive) * INCLUSIVE)
                | (u8::from(typed_only) * TYPED_ONLY),
        );
        if let Some(position) = &self.position {
            position.write(&mut payload);
        }
        payload
    }

    pub fn from_payload(payload: &[u8]) -> Option<Self> {
        let (&mode, rest) = payload.split_first()?;
        if mode & !(BACKWARD | INCLUSIVE | TYPED_ONLY) != 0 {
            return None;
        }
        let position = match rest {
            [] => None,
            _ => Some(Position { typed_only: mode & TYPED_ONLY != 0, ..Position::read(rest)? }),
        };
        let travel = if mode & BACKWARD == 0 { Travel::Forward } else { Travel::Backward };
        Some(Self { travel, inclusive: mode & INCLUSIVE != 0, position })
    }

    /// The payload for the rows after a typed cursor, without taking the cursor apart.
    pub fn typed_payload(cursor: &impl Serialize) -> Result<Vec<u8>> {
        let mut payload = Vec::with_capacity(64);
        payload.push(TYPED_ONLY);
        encode(cursor, &mut payload)?;
        Ok(payload)
    }

    /// The typed cursor in a payload.
    pub fn typed_cursor<C: for<'de> Deserialize<'de>>(payload: &[u8]) -> Option<C> {
        decode(payload.get(1..)?)
    }
}

/// Appends `value` as MessagePack.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    // The serializer's own message could quote the value.
    rmp_serde::encode::write(out, value).map_err(|_| {
        Error::unsupported(format!("a value of `{}` could not be serialized", std::any::type_name::<T>()))
    })
}

/// Reads the value at the start of `bytes`.
pub(crate) fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Option<T> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut deserializer).ok()
}

/// Keeps recursion shallow whatever a payload holds.
const MAX_DEPTH: usize = 32;

fn write_array<'v>(items: impl ExactSizeIterator<Item = &'v [u8]>, out: &mut Vec<u8>) {
    // Writing to a `Vec` cannot fail, and no ordering has 2^32 keys.
    let _ = rmp::encode::write_array_len(out, items.len() as u32);
    items.for_each(|item| out.extend_from_slice(item));
}

/// Takes one array off the front of `bytes`, and returns the bytes of each element.
fn split_array<'b>(bytes: &mut &'b [u8]) -> Option<Vec<&'b [u8]>> {
    let len = rmp::decode::read_array_len(bytes).ok()?;
    (0..len)
        .map(|_| {
            let start = *bytes;
            let mut deserializer = rmp_serde::Deserializer::new(&mut *bytes);
            deserializer.set_max_depth(MAX_DEPTH);
            IgnoredAny::deserialize(&mut deserializer).ok()?;
            Some(&start[..start.len() - bytes.len()])
        })
        .collect()
}
