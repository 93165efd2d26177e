//! A pull in commit order.
//!
//! Two rules keep a copy right, and they need no common snapshot:
//!
//! 1. **The cursor stays below a horizon that was read first.** Below it, entries can vanish, as
//!    their rows are written again, but none can appear. Whatever vanishes has a newer entry.
//! 2. **Every change says what is true of its id when it is read.** A removal is passed over if
//!    the row is in the caller's scope again. On PostgreSQL the returned row may have the lower
//!    stamp, and a tombstone after it would erase it for good.

use super::Pulled;
use super::cursor::{CommitCursor, Place};
use super::entries::{self, Entry, Onset, Wanted};
use super::state::State;
use super::view::View;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::feed::fault::Fault;
use crate::feed::layout::Layout;
use crate::tree::{Fragment, Pieces};
use crate::value::{Position, Value, decode, pack};

pub(super) async fn pull<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    payload: Option<&[u8]>,
    size: usize,
) -> Result<Pulled> {
    let cursor = payload.map(CommitCursor::from_payload);
    let cursor = cursor.map(|cursor| cursor.ok_or_else(Error::query_changed)).transpose()?;
    let state = State::read(executor, view).await?;
    let (epoch, horizon) = (state.epoch, state.horizon);
    let mut cursor = cursor.unwrap_or(CommitCursor { epoch, floor: horizon, stamp: 0, place: Place::Before });
    state.admit(&cursor)?;
    if cursor.frontier() > horizon {
        // This replica is behind the server that issued the cursor.
        return Ok(Pulled {
            entries: Vec::new(),
            payload: cursor.to_payload(),
            has_more: false,
            held_back: true,
        });
    }

    let lagging = |error| name_lag(error, &view.layout);
    let (mut rows, mut removals) = (Vec::new(), Vec::new());
    if state.last_row >= Some(cursor.stamp) {
        rows = entries::read(executor, view, new_rows(view, &cursor, horizon)?, size + 1)
            .await
            .map_err(lagging)?;
    }
    if state.last_removal >= Some(cursor.next_removal()) {
        let until = rows.get(size).map_or(i64::MAX, stamp);
        let wanted = new_removals(view, &cursor, horizon, until)?;
        removals = entries::read(executor, view, wanted, size + 1).await.map_err(lagging)?;
        // A purge may have taken some since the state was read.
        State::read(executor, view).await?.admit(&cursor)?;
    }

    let held_back = rows.iter().chain(&removals).any(|entry| entry.held);
    let tagged =
        removals.into_iter().map(|entry| (entry, false)).chain(rows.into_iter().map(|entry| (entry, true)));
    let mut entries: Vec<_> = tagged.filter(|(entry, _)| !entry.held).collect();
    // Stable, so each table's ids stay in the database's order, which Rust cannot reproduce.
    entries.sort_by_cached_key(|(entry, is_row)| (stamp(entry), *is_row));
    let has_more = entries.len() > size;
    entries.truncate(size);

    if !entries.is_empty() {
        cursor.floor = cursor.floor.min(horizon);
    }
    (cursor.stamp, cursor.place) = match entries.last().filter(|_| has_more) {
        Some((entry, is_row)) => {
            let ids = Position { values: entry.position.values[1..].to_vec(), typed_only: false };
            (stamp(entry), if *is_row { Place::AfterRow(ids) } else { Place::AfterRemoval(ids) })
        }
        // Past the tenant's last entry, so that a narrowed caller never passes over the same
        // rows twice. Not up to the horizon: after a crash, PostgreSQL reuses ids that left no trace.
        None => {
            let end = state.last_row.max(state.last_removal).map_or(0, |last| last.saturating_add(1));
            (end.min(horizon).max(cursor.frontier()), Place::Before)
        }
    };
    let entries = entries.into_iter().map(|(entry, _)| entry).collect();
    Ok(Pulled { entries, payload: cursor.to_payload(), has_more, held_back })
}

/// The rows past the cursor. There is no `stamp < horizon` here: rows above it are read and marked
/// as held, which is how a batch learns that it is incomplete.
fn new_rows<DB: Dialect>(view: &View<DB>, cursor: &CommitCursor, horizon: i64) -> Result<Wanted<DB>> {
    let onset = match &cursor.place {
        Place::AfterRow(ids) => after(cursor.stamp, ids)?,
        _ => Onset::AtStamp(cursor.stamp),
    };
    let held = Pieces::new(format!("{} >= ", view.layout.position.quoted)).then(&DB::bind_count(horizon));
    Ok(Wanted { removals: false, held: held.shared(), filter: has_reached(view, horizon), onset })
}

/// The removals past the cursor whose rows are still gone. `stamp <= until` ends the read where this
/// batch's rows end, or every batch would go through the same long run of removals that are passed over.
fn new_removals<DB: Dialect>(
    view: &View<DB>,
    cursor: &CommitCursor,
    horizon: i64,
    until: i64,
) -> Result<Wanted<DB>> {
    let onset = match &cursor.place {
        Place::AfterRemoval(ids) => after(cursor.stamp, ids)?,
        _ => Onset::AtStamp(cursor.next_removal()),
    };
    let (layout, removals) = (&view.layout, view.layout.object("removals"));
    // Not `NOT EXISTS`, for which a planner may hash the whole tenant.
    let mut filter = Pieces::new(" AND stamp <= ")
        .then(&DB::bind_count(until))
        .text(format!(" AND (SELECT 1 FROM {} WHERE ", layout.table))
        .then(&view.in_scope(view.originals(), true));
    for id in &layout.ids {
        let (row, removal) = (format!("{}.{}", layout.table, id.quoted), format!("{removals}.{}", id.copy));
        filter = filter.text(format!(" AND {row} = {removal}"));
        if id.is_text() {
            filter = filter.text(format!(
                " AND {} = {}",
                layout.engine.bytewise(&row),
                layout.engine.bytewise(&removal)
            ));
        }
    }
    let filter = filter.text(" LIMIT 1) IS NULL").then(&has_reached(view, horizon)).shared();
    let held = Pieces::new("stamp >= ").then(&DB::bind_count(horizon)).shared();
    Ok(Wanted { removals: true, held, filter, onset })
}

/// A condition that fails the statement on a server whose own horizon is lower. A proxy may send
/// each statement to another replica, and an empty answer would look like no changes. SQL has no way
/// to raise an error, so on such a server a scalar subquery returns two rows.
fn has_reached<DB: Dialect>(view: &View<DB>, horizon: i64) -> Fragment<'static, DB> {
    if !view.layout.engine.has_replicas() {
        return Pieces::new("").shared();
    }
    Pieces::new(" AND (SELECT 1 FROM (SELECT 0 AS behind UNION ALL SELECT 1) twice WHERE behind = 0 OR ")
        .then(&view.horizon())
        .text(" < ")
        .then(&DB::bind_count(horizon))
        .text(") = 1")
        .shared()
}

/// Names the cause when [`has_reached`] fails.
fn name_lag(error: Error, layout: &Layout) -> Error {
    let message = error.database_error().map(ToString::to_string).unwrap_or_default();
    let is_ours = ["more than one row", "more than 1 row"].iter().any(|words| message.contains(words));
    if is_ours { Fault::Lagging.error(layout) } else { error }
}

/// The derive has checked that the field is an `i64`.
fn stamp(entry: &Entry) -> i64 {
    decode(&entry.position.values[0].typed).unwrap_or_default()
}

fn after(stamp: i64, ids: &Position) -> Result<Onset> {
    let values = [Value { typed: pack(&stamp)?, stored: None }].into_iter().chain(ids.values.iter().cloned());
    Ok(Onset::After(Position { values: values.collect(), typed_only: false }))
}
