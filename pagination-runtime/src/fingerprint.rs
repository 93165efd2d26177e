//! The bytes that a list token's fingerprint is taken over: the ordering, then the filter.
//!
//! They hold what the user declared and wrote. They hold no SQL of ours, no page size and no
//! select list, so a change to any of those leaves tokens valid.

use serde::Serialize;

use crate::Result;
use crate::model::{FieldInfo, ModelInfo, short_type_name};
use crate::ordering::Direction;
use crate::position::{NIL, encode};
use crate::sql::Outline;
use crate::token::{Binding, Purpose};

/// Starts the description of an ordering of `keys` keys.
pub(crate) fn start(keys: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    // Writing to a `Vec` cannot fail.
    let _ = rmp::encode::write_array_len(&mut out, keys as u32);
    out
}

pub(crate) fn write_key(source: &str, sql_type: &str, direction: Direction, out: &mut Vec<u8>) {
    let nulls = match direction.nulls_first {
        None => 0,
        Some(true) => 2,
        Some(false) => 4,
    };
    let _ = rmp::encode::write_array_len(out, 3);
    let _ = rmp::encode::write_str(out, source);
    let _ = rmp::encode::write_str(out, sql_type);
    out.push(u8::from(direction.descending) | nulls);
}

pub(crate) fn write_field(field: &FieldInfo, direction: Direction, out: &mut Vec<u8>) {
    write_key(field.source, short_type_name((field.sql_type)()), direction, out);
}

/// The description of one of a model's declared orderings.
pub(crate) fn declared(info: &ModelInfo, ordering: usize) -> Vec<u8> {
    let keys = info.orderings[ordering];
    let mut out = start(keys.len());
    for key in keys {
        write_field(&info.fields[key.field], key.direction, &mut out);
    }
    out
}

/// The byte that says how the filter is described.
pub(crate) enum Filter {
    Key = 0,
    Rendered = 1,
}

impl Filter {
    pub fn write_key(key: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Result<()> {
        out.push(Self::Key as u8);
        encode(key, out)
    }

    pub fn write_query(query: &Outline, out: &mut Vec<u8>) {
        if query.is_bare_table() {
            out.push(Self::Key as u8);
            out.extend_from_slice(NIL);
        } else {
            out.push(Self::Rendered as u8);
            query.write_filter(out);
        }
    }
}

pub(crate) fn binding(info: &ModelInfo, scope: &impl Serialize, query: Vec<u8>) -> Result<Binding> {
    // Through serde, never `Debug`: a tenant's `Debug` may hide the value.
    let mut encoded = Vec::with_capacity(24);
    encode(scope, &mut encoded)?;
    Ok(Binding {
        purpose: Purpose::List,
        resource: info.resource,
        scope: encoded,
        query,
        confidential: info.confidential,
    })
}
