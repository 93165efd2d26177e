//! A place in an ordering: the value of each key.

use serde::{Deserialize, Serialize};

use super::packing::{decode, encode, split_array, write_array};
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
        let values = split_array(&mut &*bytes).ok_or_else(Error::query_changed)?;
        let values = values.into_iter().map(|typed| Value { typed: typed.to_vec(), stored: None });
        Ok(Self { values: values.collect(), typed_only: true })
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
