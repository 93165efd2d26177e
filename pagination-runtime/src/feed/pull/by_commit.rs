//! A pull in commit order.
//!
//! Two rules keep a copy right, and they need no common snapshot:
//!
//! 1. **The cursor stays below a horizon that was read first.** Below it, entries can vanish, as
//!    their rows are written again, but none can appear. Whatever vanishes has a newer entry.
//! 2. **Every change says what is true of its id when it is read.** A removal is passed over if
//!    the row is in the caller's scope again. On PostgreSQL the returned row may have the lower
//!    stamp, and a tombstone after it would erase it for good.

use super::cursor::{CommitCursor, Place};
use super::source::{Entry, Source, Start};
use super::{Job, Pulled};
use crate::feed::engine::Fault;
use crate::feed::sql::Sql;
use crate::model::Fragment;
use crate::position::{Position, Value, decode, encode};
use crate::query::executor::Executor;
use crate::{Dialect, Error, Result};

impl<DB: Dialect> Job<DB> {
    pub(super) async fn by_commit<M: Send + 'static>(
        &self,
        executor: &mut dyn Executor<DB, M>,
    ) -> Result<Pulled<M>> {
        let cursor = self.payload.as_deref().map(CommitCursor::from_payload);
        let cursor = cursor.map(|cursor| cursor.ok_or_else(Error::query_changed)).transpose()?;
        let state = self.state(executor).await?;
        let (epoch, horizon) = (state.epoch, state.horizon);
        let mut cursor =
            cursor.unwrap_or(CommitCursor { epoch, floor: horizon, stamp: 0, place: Place::Before });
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

        let (mut rows, mut removals) = (Vec::new(), Vec::new());
        if state.last_row >= Some(cursor.stamp) {
            rows = self
                .read(executor, self.rows(&cursor, horizon)?)
                .await
                .map_err(|error| self.lagging(error))?;
        }
        if state.last_removal >= Some(cursor.next_removal()) {
            let until = rows.get(self.size).map_or(i64::MAX, stamp);
            let source = self.removals(&cursor, horizon, until)?;
            removals = self.read(executor, source).await.map_err(|error| self.lagging(error))?;
            // A purge may have taken some since the state was read.
            self.state(executor).await?.admit(&cursor)?;
        }

        let held_back = rows.iter().chain(&removals).any(|entry| entry.held);
        let tagged = removals
            .into_iter()
            .map(|entry| (entry, false))
            .chain(rows.into_iter().map(|entry| (entry, true)));
        let mut entries: Vec<_> = tagged.filter(|(entry, _)| !entry.held).collect();
        // Stable, so each table's ids stay in the database's order, which Rust cannot reproduce.
        entries.sort_by_cached_key(|(entry, is_row)| (stamp(entry), *is_row));
        let has_more = entries.len() > self.size;
        entries.truncate(self.size);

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

    /// The horizon is no bound of the scan. The entries above it are how a batch knows that it is
    /// incomplete, even of a row that moved there a moment ago.
    fn rows(&self, cursor: &CommitCursor, horizon: i64) -> Result<Source<DB>> {
        let start = match &cursor.place {
            Place::AfterRow(ids) => after(cursor.stamp, ids)?,
            _ => Start::AtStamp(cursor.stamp),
        };
        let held = Sql::new(format!("{} >= ", self.layout.position.quoted)).then(&DB::bind_count(horizon));
        Ok(Source { removals: false, held: held.shared(), filter: self.has_reached(horizon), start })
    }

    /// `until` keeps a long run of removals that are passed over from being read by every batch.
    fn removals(&self, cursor: &CommitCursor, horizon: i64, until: i64) -> Result<Source<DB>> {
        let start = match &cursor.place {
            Place::AfterRemoval(ids) => after(cursor.stamp, ids)?,
            _ => Start::AtStamp(cursor.next_removal()),
        };
        let (layout, removals) = (&self.layout, self.layout.object("removals"));
        // Not `NOT EXISTS`, for which a planner may hash the whole tenant.
        let mut filter = Sql::new(" AND stamp <= ")
            .then(&DB::bind_count(until))
            .text(format!(" AND (SELECT 1 FROM {} WHERE ", layout.table))
            .then(&self.in_scope(self.originals(), true));
        for id in &layout.ids {
            let (row, removal) =
                (format!("{}.{}", layout.table, id.quoted), format!("{removals}.{}", id.copy));
            filter = filter.text(format!(" AND {row} = {removal}"));
            if id.is_text() {
                filter = filter.text(format!(
                    " AND {} = {}",
                    layout.engine.bytewise(&row),
                    layout.engine.bytewise(&removal)
                ));
            }
        }
        let filter = filter.text(" LIMIT 1) IS NULL").then(&self.has_reached(horizon)).shared();
        let held = Sql::new("stamp >= ").then(&DB::bind_count(horizon)).shared();
        Ok(Source { removals: true, held, filter, start })
    }

    /// A condition that fails the statement on a server whose own horizon is lower. A proxy may send
    /// each statement to another replica, and an empty answer would look like no changes.
    fn has_reached(&self, horizon: i64) -> Fragment<'static, DB> {
        if !self.layout.engine.has_replicas() {
            return Sql::new("").shared();
        }
        Sql::new(" AND (SELECT 1 FROM (SELECT 0 AS behind UNION ALL SELECT 1) twice WHERE behind = 0 OR ")
            .then(&self.horizon())
            .text(" < ")
            .then(&DB::bind_count(horizon))
            .text(") = 1")
            .shared()
    }

    /// Names the cause when [`has_reached`](Self::has_reached) fails.
    fn lagging(&self, error: Error) -> Error {
        let message = error.database_error().map(ToString::to_string).unwrap_or_default();
        let is_ours = ["more than one row", "more than 1 row"].iter().any(|words| message.contains(words));
        if is_ours { Fault::Lagging.error(&self.layout) } else { error }
    }
}

/// The derive has checked that the field is an `i64`.
fn stamp<M>(entry: &Entry<M>) -> i64 {
    decode(&entry.position.values[0].typed).unwrap_or_default()
}

fn after(stamp: i64, ids: &Position) -> Result<Start> {
    let mut typed = Vec::new();
    encode(&stamp, &mut typed)?;
    let values = [Value { typed, stored: None }].into_iter().chain(ids.values.iter().cloned());
    Ok(Start::After(Position { values: values.collect(), typed_only: false }))
}
