//! A place in an ordering: the value of each key.

use rmp::decode::read_array_len;
use serde::{Deserialize, Serialize};

use super::packing::{decode, encode, split_value, write_array};
use crate::error::{Error, Result};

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

impl Position {
    /// The values of a typed cursor.
    pub(crate) fn typed(cursor: &impl Serialize) -> Result<Self> {
        let mut bytes = Vec::new();
        encode(cursor, &mut bytes)?;
        Ok(Self { values: read_typed(&mut &*bytes).ok_or_else(Error::query_changed)?, typed_only: true })
    }

    /// Reads the typed forms as a typed cursor.
    pub(crate) fn to_cursor<C: for<'de> Deserialize<'de>>(&self) -> Option<C> {
        let mut bytes = Vec::new();
        write_array(self.values.iter().map(|value| &*value.typed), &mut bytes);
        decode(&bytes)
    }

    /// Whether the two are one place. Where either lacks a stored form, the typed forms decide.
    pub(crate) fn is_at(&self, other: &Self) -> bool {
        self.values.iter().zip(&other.values).all(|(a, b)| match (&a.stored, &b.stored) {
            (Some(a), Some(b)) => a == b,
            _ => a.typed == b.typed,
        })
    }

    /// The index of the key that takes the most room.
    pub(crate) fn largest(&self) -> usize {
        let size = |value: &Value| value.typed.len() + value.stored.as_ref().map_or(0, Vec::len);
        (0..self.values.len()).max_by_key(|&i| size(&self.values[i])).unwrap_or(0)
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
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
    pub(crate) fn read(mut bytes: &[u8]) -> Option<Self> {
        let mut values = read_typed(&mut bytes)?;
        if !bytes.is_empty() {
            read_array_len(&mut bytes).ok().filter(|&len| len as usize == values.len())?;
            for Value { typed, stored } in &mut values {
                *stored = match bytes.strip_prefix(SAME) {
                    Some(rest) => {
                        bytes = rest;
                        Some(typed.clone())
                    }
                    None => Some(split_value(&mut bytes)?).filter(|&form| form != ABSENT).map(<[u8]>::to_vec),
                };
            }
        }
        bytes.is_empty().then_some(Self { values, typed_only: false })
    }
}

/// Takes the array of typed forms off the front of `bytes`.
fn read_typed(bytes: &mut &[u8]) -> Option<Vec<Value>> {
    let len = read_array_len(bytes).ok()? as usize;
    let mut values = Vec::with_capacity(len.min(8));
    for _ in 0..len {
        values.push(Value { typed: split_value(bytes)?.to_vec(), stored: None });
    }
    Some(values)
}
