//! The pending writes, laid over the copy.

use std::collections::BTreeMap;

use diesel::prelude::*;
use serde_json::Value;

use super::schema::{sync_overlay, sync_shown};
use super::{copy, outbox};
use crate::effect::{Effect, RowKey};

/// Rows by name. `None` is a row that does not exist.
type Rows = BTreeMap<RowKey, Option<Value>>;

/// The JSON of each row of a resource that is on show.
pub(crate) fn shown(conn: &mut SqliteConnection, resource: &str) -> QueryResult<Vec<String>> {
    let rows = sync_shown::table.filter(sync_shown::resource.eq(resource)).order(sync_shown::id);
    rows.select(sync_shown::data).load(conn)
}

/// Lays a new write's effects over what is shown, and returns the rows that look different for it.
pub(super) fn extend(conn: &mut SqliteConnection, effects: &[Effect]) -> QueryResult<Vec<RowKey>> {
    let mut changed = Vec::new();
    for Effect { row, action } in effects {
        let stored = sync_shown::table.find((&row.resource, &row.id)).select(sync_shown::data);
        let before = parse(stored.first(conn).optional()?);
        let after = action.apply(before.clone());
        put(conn, row, after.as_ref())?;
        if after != before {
            changed.push(row.clone());
        }
    }
    Ok(changed)
}

/// Lays this user's outbox, or nobody's, over a copy in which the rows `changed` are new. Returns the rows that
/// look different.
pub(super) fn rebuild(
    conn: &mut SqliteConnection,
    user: Option<&str>,
    mut changed: Vec<RowKey>,
) -> QueryResult<Vec<RowKey>> {
    let stored: Vec<(String, String, Option<String>)> = sync_overlay::table.load(conn)?;
    let old: Rows =
        stored.into_iter().map(|(resource, id, data)| (RowKey { resource, id }, parse(data))).collect();

    let mut new = Rows::new();
    let effects = user.map(|user| outbox::effects(conn, user)).transpose()?;
    for Effect { row, action } in effects.into_iter().flatten() {
        let before = match new.remove(&row) {
            Some(overlaid) => overlaid,
            None => parse(copy::find(conn, &row)?),
        };
        new.insert(row, action.apply(before));
    }

    // A row that was overlaid looks different only if its overlay does. So when the server confirms a forecast,
    // the application hears nothing.
    changed.retain(|row| !old.contains_key(row));
    for (row, before) in old.iter().filter(|(row, _)| !new.contains_key(row)) {
        diesel::delete(sync_overlay::table.find((&row.resource, &row.id))).execute(conn)?;
        if parse(copy::find(conn, row)?) != *before {
            changed.push(row.clone());
        }
    }
    for (row, after) in new {
        if old.get(&row) != Some(&after) {
            put(conn, &row, after.as_ref())?;
            changed.push(row);
        }
    }
    Ok(changed)
}

fn put(conn: &mut SqliteConnection, row: &RowKey, data: Option<&Value>) -> QueryResult<()> {
    let values = (
        sync_overlay::resource.eq(&row.resource),
        sync_overlay::id.eq(&row.id),
        sync_overlay::data.eq(data.map(Value::to_string)),
    );
    diesel::replace_into(sync_overlay::table).values(values).execute(conn).map(drop)
}

/// A row that has been damaged counts as missing until it is repaired.
fn parse(data: Option<String>) -> Option<Value> {
    serde_json::from_str(&data?).ok()
}
