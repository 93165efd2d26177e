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
use super::entries::{self, Entry, Onset, Reading, Wanted};
use super::state::{Inquiry, State, was_purged, was_reset};
use super::view::View;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::feed::snapshot::Snapshot;
use crate::tree::Pieces;
use crate::value::{Position, Value, decode, pack};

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

/// The entries from one spot on: to the end of the feed, or of one late stamp.
#[derive(Clone, Copy)]
struct Stretch<'s, DB: Dialect> {
    view: &'s View<DB>,
    from: &'s Spot,
    is_late: bool,
    /// Whether each table may have any.
    rows: bool,
    removals: bool,
}

impl<DB: Dialect> Stretch<'_, DB> {
    /// Adds entries until the batch has `size`, and returns where it stopped if that was short of the end.
    ///
    /// On a server the rows' own statement says what had been committed. A snapshot from before it
    /// would never have the newest version of a row that is rewritten without pause.
    async fn read(
        &self,
        executor: &mut dyn Executor<DB>,
        snapshot: &mut Snapshot,
        size: usize,
        pulled: &mut Pulled,
    ) -> Result<Option<Spot>> {
        let (room, before) = (size - pulled.entries.len(), snapshot.clone());
        let (mut rows, mut removals) = (Vec::new(), Vec::new());
        if self.rows {
            rows = entries::read(executor, self.view, self.new_rows(snapshot)?, room + 1).await?;
        }
        if let Some((horizon, transactions)) = rows.first().and_then(|row| row.note.as_ref()?.split_once(' '))
        {
            *snapshot = Snapshot::parse(horizon.parse().unwrap_or(before.floor()), Some(transactions));
        }
        if self.removals || *snapshot != before {
            let until = if self.is_late { self.from.stamp } else { rows.get(room).map_or(i64::MAX, stamp) };
            removals =
                entries::read(executor, self.view, self.new_removals(snapshot, until)?, room + 1).await?;
        }

        // What was committed after the rows were read is the next pull's, and holds nothing back.
        let is_held = |entry: &Entry| stamp(entry) >= snapshot.end;
        pulled.held_back |= rows.iter().any(is_held) || (*snapshot == before && removals.iter().any(is_held));
        let tagged = removals
            .into_iter()
            .map(|entry| (entry, false))
            .chain(rows.into_iter().map(|entry| (entry, true)));
        let mut entries: Vec<_> = tagged.filter(|(entry, _)| !is_held(entry)).collect();
        // Stable, so each table's ids stay in the database's order, which Rust cannot reproduce.
        entries.sort_by_cached_key(|(entry, is_row)| (stamp(entry), *is_row));
        pulled.has_more = entries.len() > room;
        entries.truncate(room);

        let stop = entries.last().map_or(self.from.clone(), |(entry, is_row)| {
            let ids = Position { values: entry.position.values[1..].to_vec(), typed_only: false };
            Spot {
                stamp: stamp(entry),
                place: if *is_row { Place::AfterRow(ids) } else { Place::AfterRemoval(ids) },
            }
        });
        pulled.entries.extend(entries.into_iter().map(|(entry, _)| entry));
        Ok(pulled.has_more.then_some(stop))
    }

    /// There is no `stamp < end` here: rows above it are read too, which is how a batch learns that it
    /// is incomplete.
    fn new_rows(&self, snapshot: &Snapshot) -> Result<Wanted<DB>> {
        let Self { view, from, .. } = *self;
        let onset = match &from.place {
            Place::AfterRow(ids) => after(from.stamp, ids)?,
            _ => Onset::AtStamp(from.stamp),
        };
        let (engine, mut wanted) = (view.layout.engine, Wanted::rows(view, onset));
        let mut filter = Pieces::new("").then(&view.has_reached(snapshot.end));
        if self.is_late {
            filter =
                filter.text(format!(" AND {} <= ", view.layout.stamp())).then(&DB::bind_count(from.stamp));
        } else if engine.has_reached().is_some() {
            let note = Pieces::new("(SELECT concat(").then(&view.horizon());
            wanted.note = note.text(format!(", ' ', coalesce({}, '')))", engine.transactions())).shared();
        }
        Ok(Wanted { filter: filter.shared(), ..wanted })
    }

    /// The removals whose rows are still gone. `stamp <= until` ends the read where this batch's rows
    /// end, or every batch would go through the same long run of removals that are passed over.
    fn new_removals(&self, snapshot: &Snapshot, until: i64) -> Result<Wanted<DB>> {
        let Self { view, from, .. } = *self;
        let onset = match &from.place {
            Place::AfterRemoval(ids) => after(from.stamp, ids)?,
            _ => Onset::AtStamp(from.next_removal()),
        };
        let removals = view.layout.object("removals");
        let mut is_back = view.has_id(|id| format!("{removals}.{}", id.copy));
        if let Some(narrowing) = view.confine(view.originals(), true).narrowing {
            is_back = is_back.text(" AND ").then(&narrowing);
        }
        // Not `NOT EXISTS`, for which a planner may hash the whole tenant.
        let filter = (Pieces::new(" AND stamp <= ").then(&DB::bind_count(until)))
            .text(" AND NOT (")
            .then(&view.is_among("stamp", &snapshot.running))
            .text(format!(") AND (SELECT 1 FROM {} WHERE ", view.layout.table))
            .then(&is_back.shared())
            .text(" LIMIT 1) IS NULL")
            .then(&view.has_reached(snapshot.end));
        let confine = view.confine(view.copies("removals"), true);
        Ok(Wanted {
            reading: Reading::Removals,
            confine,
            filter: filter.shared(),
            ..Wanted::rows(view, onset)
        })
    }
}

/// The derive has checked that the field is an `i64`.
fn stamp(entry: &Entry) -> i64 {
    decode(&entry.position.values[0].typed).unwrap_or_default()
}

fn after(stamp: i64, ids: &Position) -> Result<Onset> {
    let values = [Value { typed: pack(&stamp)?, stored: None }].into_iter().chain(ids.values.iter().cloned());
    Ok(Onset::After(Position { values: values.collect(), typed_only: false }))
}
