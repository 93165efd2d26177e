//! MessagePack, which every value in a token is written in.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub(crate) const NIL: &[u8] = &[0xc0];

/// Appends `value` as MessagePack.
pub(crate) fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    // The serializer's own message could quote the value.
    rmp_serde::encode::write(out, value).map_err(|_| {
        Error::unsupported(format!("a value of `{}` could not be serialized", std::any::type_name::<T>()))
    })
}

/// `value` as MessagePack.
pub(crate) fn pack<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(24);
    encode(value, &mut out).map(|()| out)
}

/// Reads the value at the start of `bytes`.
pub(crate) fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Option<T> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut deserializer).ok()
}

/// Keeps recursion shallow whatever a payload holds.
const MAX_DEPTH: usize = 32;

pub(super) fn write_array<'v>(items: impl ExactSizeIterator<Item = &'v [u8]>, out: &mut Vec<u8>) {
    // Writing to a `Vec` cannot fail, and no ordering has 2^32 keys.
    let _ = rmp::encode::write_array_len(out, items.len() as u32);
    items.for_each(|item| out.extend_from_slice(item));
}

/// Takes one value off the front of `bytes`.
pub(super) fn split_value<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let start = *bytes;
    let mut deserializer = rmp_serde::Deserializer::new(&mut *bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    IgnoredAny::deserialize(&mut deserializer).ok()?;
    Some(&start[..start.len() - bytes.len()])
}
