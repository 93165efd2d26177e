//! A pull from a table with a stamp column.
//!
//! Two rules keep a copy right, and they need no common snapshot:
//!
//! 1. **The cursor passes only stamps that had been committed before they were read.** With those,
//!    entries can vanish, as their rows are written again, but none can appear. Whatever vanishes has
//!    a newer entry. The cursor lists the stamps that it has left open, and reads each once it ends.
//! 2. **Every change says what is true of its id when it is read.** A removal is passed over if
//!    the row is in the caller's scope again. On PostgreSQL the returned row may have the lower
//!    stamp, and a tombstone after it would erase it for good.

use super::Pulled;
use super::cursor::{CommitCursor, Place, Spot};
use super::state::{Inquiry, State, was_purged, was_reset};
use super::stretch::{Stretch, stamp};
use super::view::View;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;

pub(super) async fn pull<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    payload: Option<&[u8]>,
    size: usize,
) -> Result<Pulled> {
    let given = payload
        .map(|payload| CommitCursor::from_payload(payload).ok_or_else(Error::query_changed))
        .transpose()?;
    let inquiry = |cursor: Option<&CommitCursor>| Inquiry {
        view,
        running: cursor.map(|cursor| cursor.running.clone()).unwrap_or_default(),
        witness: cursor.and_then(|cursor| cursor.witness),
    };
    let state = State::read(executor, inquiry(given.as_ref())).await?;
    let given = given.unwrap_or_else(|| CommitCursor::first(state.epoch, state.horizon));
    let mut cursor = admit(&state, view, &given)?;
    let mut pulled =
        Pulled { entries: Vec::new(), payload: given.to_payload(), has_more: false, held_back: true };
    if state.present.end < cursor.at.frontier() {
        // This replica is behind the server that issued the cursor.
        return Ok(pulled);
    }
    pulled.held_back = false;

    // Transactions that have ended since the cursor passed them, starting with any that it is inside.
    let is_due = |stamp: &i64| state.present.sees(*stamp) && state.late.contains(stamp);
    cursor.running.retain(|stamp| !state.present.sees(*stamp) || is_due(stamp));
    cursor.late.take_if(|late| !is_due(&late.stamp));
    let read_late = cursor.running.iter().any(is_due);
    let next_late = |cursor: &mut CommitCursor| {
        let first = cursor.running.iter().copied().find(is_due);
        cursor.late.take().or(first.map(|stamp| Spot { stamp, place: Place::Before }))
    };
    while !pulled.has_more
        && let Some(from) = next_late(&mut cursor)
    {
        let stretch = Stretch { view, from: &from, is_late: true, rows: true, removals: true };
        match stretch.read(executor, &mut state.present.clone(), size, &mut pulled).await? {
            Some(spot) => cursor.late = Some(spot),
            None => cursor.running.retain(|&stamp| stamp != from.stamp),
        }
    }

    let (mut snapshot, from) = (state.present.clone(), cursor.at.clone());
    let stretch = Stretch {
        view,
        from: &from,
        is_late: false,
        rows: read_late || state.last_row >= Some(from.stamp),
        removals: state.last_logged >= Some(from.next_removal()),
    };
    if !pulled.has_more {
        let stop = stretch.read(executor, &mut snapshot, size, &mut pulled).await?;
        // Past the tenant's last entry, so that a narrowed caller never passes over the same rows
        // twice. No further: after a crash, PostgreSQL reuses ids that left no trace.
        let last = pulled.entries.iter().map(stamp).max().max(state.last_row).max(state.last_logged);
        let end = last.map_or(0, |last| last.saturating_add(1)).min(snapshot.end).max(from.frontier());
        cursor.at = stop.unwrap_or(Spot { stamp: end, place: Place::Before });
        let passed = from.frontier()..cursor.at.frontier();
        cursor.running.extend(snapshot.running.iter().filter(|stamp| passed.contains(stamp)));
    }
    if !pulled.entries.is_empty() {
        cursor.floor = cursor.floor.min(state.horizon);
    }

    if stretch.rows || stretch.removals {
        // A purge may have taken removals since the state was read, and a transaction that the
        // cursor has left open may have taken a row out of this batch.
        let after = State::read(executor, inquiry(Some(&cursor))).await?;
        admit(&after, view, &given)?;
        pulled.has_more |=
            after.late.iter().any(|&stamp| after.present.sees(stamp) && given.running.contains(&stamp));
        cursor.running.retain(|stamp| !after.present.sees(*stamp) || after.late.contains(stamp));
        cursor.late.take_if(|late| !cursor.running.contains(&late.stamp));
        cursor.witness = after.durability.witness(cursor.witness);
    }
    Ok(Pulled { payload: cursor.to_payload(), ..pulled })
}

/// Fails unless the feed still has every change that follows `cursor`.
fn admit<DB: Dialect>(state: &State, view: &View<DB>, cursor: &CommitCursor) -> Result<CommitCursor> {
    if cursor.epoch != state.epoch {
        return Err(was_reset());
    }
    let witness = state.durability.admit(cursor.witness)?;
    state.has_issued(cursor.at.frontier(), &view.layout)?;
    if state.purged >= Some(cursor.next_removal().max(cursor.floor)) {
        return Err(was_purged());
    }
    Ok(CommitCursor { witness, ..cursor.clone() })
}
