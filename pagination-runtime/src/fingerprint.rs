//! The description that a token's fingerprint is taken over: the ordering, then the filter.
//!
//! It holds what the user declared and wrote. It holds no SQL of ours, no page size and no select
//! list, so a change to any of those leaves tokens valid. `docs/token-format.md` has its bytes.

use serde::Serialize;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::model::{FieldInfo, ModelInfo};
use crate::ordering::Ordering;
use crate::plan::Direction;
use crate::scan::Outline;
use crate::token::{Binding, Purpose};
use crate::value::{NIL, encode};

/// The bytes that say how the filter is described.
const FILTER_KEY: u8 = 0;
const FILTER_SQL: u8 = 1;

/// Starts the description of an ordering of `keys` keys.
fn start(keys: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    // Writing to a `Vec` cannot fail.
    let _ = rmp::encode::write_array_len(&mut out, keys as u32);
    out
}

fn write_key(source: &str, sql_type: &str, direction: Direction, out: &mut Vec<u8>) {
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

pub(crate) fn of_ordering<DB: Dialect>(ordering: &Ordering<'_, DB>) -> Vec<u8> {
    let mut out = start(ordering.keys.len());
    for key in &ordering.keys {
        let source = key.field.map_or(&**key.sql.with_binds(), |field| ordering.info.fields[field].source);
        write_key(source, key.column.sql_type.name, key.direction, &mut out);
    }
    out
}

/// The same bytes for an ordering of fields, where there is no database to make its SQL for.
pub(crate) fn of_fields(keys: &[(&FieldInfo, Direction)]) -> Vec<u8> {
    let mut out = start(keys.len());
    for &(field, direction) in keys {
        write_key(field.source, (field.sql_type)(), direction, &mut out);
    }
    out
}

/// The same for one of a model's declared orderings.
pub(crate) fn of_declared(info: &ModelInfo, ordering: usize) -> Vec<u8> {
    let keys = info.orderings[ordering].iter().map(|key| (&info.fields[key.field], key.direction));
    of_fields(&keys.collect::<Vec<_>>())
}

/// Appends the filter as the user's `filter_key` describes it.
pub(crate) fn write_filter_key(key: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> Result<()> {
    out.push(FILTER_KEY);
    encode(key, out)
}

/// Appends the filter as its SQL and values. A bare table is the same as the key `()`.
pub(crate) fn write_filter(query: &Outline, out: &mut Vec<u8>) {
    if query.is_bare_table() {
        out.push(FILTER_KEY);
        out.extend_from_slice(NIL);
    } else {
        out.push(FILTER_SQL);
        query.write_filter(out);
    }
}

/// What a list's tokens are bound to. `scope` is the tenant, as MessagePack.
pub(crate) fn binding(info: &ModelInfo, scope: Vec<u8>, description: Vec<u8>) -> Binding {
    Binding {
        purpose: Purpose::List,
        resource: info.resource,
        scope,
        description,
        confidential: info.confidential,
    }
}
