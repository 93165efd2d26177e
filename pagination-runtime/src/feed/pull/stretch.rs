//! Merges the rows and the removals of a table with a stamp column.

use super::Pulled;
use super::cursor::{Place, Spot};
use super::entries::{self, Entry, Onset, Reading, Wanted};
use super::view::View;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::snapshot::Snapshot;
use crate::tree::Pieces;
use crate::value::{Position, Value, decode, pack};

/// The entries from one spot on: to the end of the feed, or of one late stamp.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'s, DB: Dialect> {
    pub view: &'s View<DB>,
    pub from: &'s Spot,
    pub is_late: bool,
    /// Whether each table may have any.
    pub rows: bool,
    pub removals: bool,
}

impl<DB: Dialect> Stretch<'_, DB> {
    /// Adds entries until the batch has `size`, and returns where it stopped if that was short of the end.
    ///
    /// On a server the rows' own statement says what had been committed. A snapshot from before it
    /// would never have the newest version of a row that is rewritten without pause.
    pub(super) async fn read(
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
pub(super) fn stamp(entry: &Entry) -> i64 {
    decode(&entry.position.values[0].typed).unwrap_or_default()
}

fn after(stamp: i64, ids: &Position) -> Result<Onset> {
    let values = [Value { typed: pack(&stamp)?, stored: None }].into_iter().chain(ids.values.iter().cloned());
    Ok(Onset::After(Position { values: values.collect(), typed_only: false }))
}
