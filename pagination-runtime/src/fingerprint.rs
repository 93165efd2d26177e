//! The description that a token's fingerprint is taken over: the ordering, then the filter.
//!
//! It holds what the user declared and wrote. It holds no SQL of ours, no page size and no select
//! list, so a change to any of those leaves tokens valid. `docs/token-format.md` has its bytes.

use serde::Serialize;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::model::{FieldInfo, ModelInfo, Tenant};
use crate::ordering::Ordering;
use crate::plan::Direction;
use crate::scan::{Outline, Rendered};
use crate::token::{FingerprintInput, TokenContext, TokenKind};
use crate::value::{NIL, encode};

/// The bytes that say how the filter is described.
const FILTER_KEY: u8 = 0;
const FILTER_SQL: u8 = 1;
const FILTER_SQL_AND_VALUES: u8 = 2;

/// Starts the description of an ordering of `keys` keys.
fn start(keys: usize) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    // Writing to a `Vec` cannot fail.
    let _ = rmp::encode::write_array_len(&mut out, keys as u32);
    out
}

/// A key is the array of its source, its type and its direction.
fn start_key(out: &mut Vec<u8>) {
    let _ = rmp::encode::write_array_len(out, 3);
}

fn end_key(sql_type: &str, direction: Direction, out: &mut Vec<u8>) {
    // The direction is one byte: 1 for descending, plus 2 for NULLs first or 4 for NULLs last.
    let nulls = match direction.nulls_first {
        None => 0,
        Some(true) => 2,
        Some(false) => 4,
    };
    let _ = rmp::encode::write_str(out, sql_type);
    out.push(u8::from(direction.descending) | nulls);
}

/// Appends an expression that the user gave as a key, or as the column of some parents.
pub(crate) fn write_expression(expression: &Rendered, out: &mut FingerprintInput) {
    let issued = |out: &mut Vec<u8>| write_sql_and_values(expression, out);
    if !expression.has_values() {
        return out.append(issued);
    }
    let debug_text = expression.with_binds().clone();
    out.append_each(issued, move |out| drop(rmp::encode::write_str(out, &debug_text)));
}

fn write_sql_and_values(expression: &Rendered, out: &mut Vec<u8>) {
    if !expression.has_values() {
        return drop(rmp::encode::write_str(out, expression.with_binds()));
    }
    // An array where the other form has a string, so that no `Debug` text can spell it.
    let _ = rmp::encode::write_array_len(out, 2);
    let _ = rmp::encode::write_str(out, expression.text());
    expression.values().write_array(expression.values().all(), out);
}

pub(crate) fn of_ordering<DB: Dialect>(ordering: &Ordering<'_, DB>) -> FingerprintInput {
    let mut out = FingerprintInput::from(start(ordering.keys.len()));
    for key in &ordering.keys {
        out.append(start_key);
        match key.field.map(|field| &ordering.info.fields[field]) {
            Some(field) => {
                out.append(|out| drop(rmp::encode::write_str(out, field.source)));
                // The source of a `select_expression` is code, which may give other SQL or values each time.
                if !field.is_column {
                    out.append_values(|out| write_sql_and_values(&key.sql, out));
                }
            }
            None => write_expression(&key.sql, &mut out),
        }
        out.append(|out| end_key(key.column.sql_type.name, key.direction, out));
    }
    out
}

/// Appends the tenant as the database is given it, if two tenants of its type might serialize alike.
pub(crate) fn write_tenant<DB: Dialect>(tenant: &Tenant<DB>, out: &mut FingerprintInput) -> Result<()> {
    if tenant.is_trusted {
        return Ok(());
    }
    for value in &tenant.values {
        match value {
            Some(value) => {
                let bound = DB::bound_values(&**value)?;
                out.append_values(|out| bound.write_array(bound.all(), out));
            }
            None => out.append_values(|out| out.extend(NIL)),
        }
    }
    Ok(())
}

/// The same bytes for an ordering of fields, where there is no database to make its SQL for.
pub(crate) fn of_fields(keys: &[(&FieldInfo, Direction)]) -> Vec<u8> {
    let mut out = start(keys.len());
    for &(field, direction) in keys {
        start_key(&mut out);
        let _ = rmp::encode::write_str(&mut out, field.source);
        end_key((field.sql_type)(), direction, &mut out);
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
pub(crate) fn write_filter(query: &Outline, out: &mut FingerprintInput) {
    if query.is_bare_table() {
        out.extend([FILTER_KEY]);
        out.extend(NIL);
    } else if query.filter_has_values() {
        write_filter_with_values(query, out);
    } else {
        out.extend([FILTER_SQL]);
        out.append(|out| query.write_filter(out));
    }
}

/// The two forms start with different bytes, so that no `Debug` text can spell the issued one.
fn write_filter_with_values(query: &Outline, out: &mut FingerprintInput) {
    out.append_each(|out| out.push(FILTER_SQL_AND_VALUES), |out| out.push(FILTER_SQL));
    out.append(|out| query.write_filter(out));
    let debug_text = query.filter_debug_text();
    out.append_each(
        |out| query.write_filter_values(out),
        move |out| out.extend_from_slice(debug_text.as_str().as_bytes()),
    );
}

/// What a list's tokens are bound to. `scope` is the tenant, as MessagePack.
pub(crate) fn binding(info: &ModelInfo, scope: Vec<u8>, input: impl Into<FingerprintInput>) -> TokenContext {
    TokenContext {
        purpose: TokenKind::List,
        resource: info.resource,
        scope,
        description: input.into(),
        confidential: info.confidential,
    }
}
