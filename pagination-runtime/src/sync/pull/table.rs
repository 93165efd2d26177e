//! One table's part in a pull.

use pagination_sync_protocol::ResyncReason;

use super::backfill::{Delivery, Walk};
use super::builder::{BatchBuilder, Read};
use super::cursor::{Round, RoundStage, TableProgress, ValueSet, short_hash};
use super::log::{LogRange, LogScan, Pass};
use super::revocation::RevocationScan;
use super::state::State;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::sync::engine::{self, LogPosition, StateQuery};
use crate::sync::fault::unavailable;
use crate::sync::layout::join;
use crate::sync::sql::sql;
use crate::sync::view::{PURGED, View};
use crate::sync::visibility::Visibility;

pub(in crate::sync) struct TablePull<DB: Dialect> {
    /// Its place among the pull's feeds, which its changes are given.
    pub feed: usize,
    pub view: View<DB>,
    /// The tenant, as MessagePack.
    #[cfg(feature = "wait")]
    pub scope: Vec<u8>,
    pub(super) grant: ValueSet,
    /// The program's own epoch.
    epoch: u32,
    pub(super) progress: TableProgress,
    /// What the cursor needed of the journal when the pull began.
    needs: Vec<(ValueSet, i64)>,
}

impl<DB: Dialect> TablePull<DB> {
    /// `known` is what the request's cursor has for the table.
    pub(super) fn new(
        feed: usize,
        view: View<DB>,
        scope: Vec<u8>,
        grant: ValueSet,
        epoch: u32,
        known: Option<TableProgress>,
    ) -> Self {
        let mut progress = known.unwrap_or_else(|| TableProgress {
            name: short_hash(view.feed.model.info.resource),
            scope: short_hash(&scope),
            epoch,
            ..TableProgress::default()
        });
        progress.confine_to(&grant);
        let needs = progress.needs();
        Self {
            feed,
            view,
            #[cfg(feature = "wait")]
            scope,
            grant,
            epoch,
            progress,
            needs,
        }
    }

    /// Whether a later version of the program issued the cursor. Its rows have fields that this one lacks.
    pub(super) fn is_from_later_epoch(&self) -> bool {
        self.progress.epoch > self.epoch
    }

    pub(super) fn stage(&self) -> Option<&RoundStage> {
        self.progress.round.as_ref().map(|round| &round.stage)
    }

    pub(super) fn state_query(&self, locks_table: bool) -> StateQuery<'_, DB> {
        let TableProgress { synced_to, round, durability, .. } = &self.progress;
        let running = synced_to.running.iter().chain(round.iter().flat_map(|round| &round.target.running));
        let marked = durability.map_or(0, |mark| mark.position);
        StateQuery { view: &self.view, running: running.copied().collect(), marked, locks_table }
    }

    fn lineage(&self, state: &State) -> u32 {
        let types = join(self.view.layout.recorded(), " ", |column| column.sql_type.to_owned());
        short_hash(format!("{} {} {types}", state.epoch, self.view.layout.hash()))
    }

    /// Fails unless the journal is the one that the cursor came from, and has every entry that it needs.
    pub(super) async fn verify(&mut self, executor: &mut dyn Executor<DB>, state: &State) -> Result<()> {
        if self.progress.lineage.is_some_and(|known| known != self.lineage(state)) {
            return Err(Error::resync(
                ResyncReason::TableChanged,
                "the feed has been reset since the cursor was issued",
            ));
        }
        self.progress.durability = state.durability.verify(self.progress.durability)?;
        if let Some(next_stamp) = state.next_stamp {
            if self.progress.latest().end > next_stamp {
                return Err(Error::resync(
                    ResyncReason::HistoryLost,
                    "the cursor is ahead of the database, which has been restored to an earlier state",
                ));
            }
            if let Some(cause) =
                engine::of::<DB>().foreign_stamps().filter(|_| state.last_stamp > Some(next_stamp))
            {
                return Err(unavailable(&self.view.layout, cause));
            }
        }
        // The state has the tenant's last purge, which may have been of other values than the cursor's.
        for (values, floor) in self.needs.iter().filter(|(_, floor)| state.last_purged >= Some(*floor)) {
            let mut missed = sql![
                format!("SELECT 1 FROM {} WHERE ", self.view.layout.object("purged")),
                self.view.in_tenant(PURGED),
                " AND ",
                values.condition(&self.view, PURGED)?,
                " AND stamp >= ",
                *floor,
                " LIMIT 1",
            ];
            if !executor.text_rows(&mut missed).await?.is_empty() {
                return Err(Error::resync(
                    ResyncReason::Purged,
                    "tombstones that follow the cursor have been purged",
                ));
            }
        }
        Ok(())
    }

    /// Whether this connection lacks commits that the cursor has, or sees writes of its own that may yet
    /// be rolled back.
    pub(super) fn is_ahead_of(&self, state: &State) -> bool {
        state.committed.end < self.progress.latest().end
            || state.late.iter().any(|&stamp| !state.committed.sees(stamp))
    }

    /// The values that the next round backfills.
    fn gained(&self) -> ValueSet {
        if self.progress.epoch < self.epoch {
            self.grant.clone()
        } else {
            self.grant.without(&self.progress.synced)
        }
    }

    /// Where the next round ends: just past the tenant's last entry, so that a quiet tenant's cursor
    /// has none of the transactions that are open elsewhere.
    fn next_end(&self, state: &State) -> i64 {
        let last = state.last_stamp.max(state.last_purged).map_or(0, |last| last.saturating_add(1));
        last.min(state.committed.end).max(self.progress.synced_to.end)
    }

    /// Whether a round would have anything to do.
    pub(super) fn has_news(&self, state: &State) -> bool {
        let TableProgress { synced_to, round, revocations, .. } = &self.progress;
        let has_entries =
            self.next_end(state) > synced_to.end || state.late.iter().any(|&stamp| !synced_to.sees(stamp));
        round.is_some()
            || !revocations.is_empty()
            || !self.gained().is_empty()
            || (has_entries && !self.grant.is_empty())
    }

    /// With no news, forgets the transactions that have ended without writing here.
    pub(super) fn forget_ended_transactions(&mut self, state: &State) {
        self.progress.synced_to.running.retain(|&stamp| !state.committed.sees(stamp));
    }

    /// Remembers the newest state that the batch may have anything from.
    pub(super) fn raise_watermark(&mut self, state: &State) {
        let end = state.last_stamp.map_or(0, |last| last.saturating_add(1));
        // A standby shows rows above its horizon, and cannot say which.
        let seen = Visibility { end, ..state.committed.until(end) };
        let TableProgress { watermark, durability, .. } = &mut self.progress;
        watermark.stamped = watermark.stamped.union(&seen);
        watermark.unstamped = watermark.unstamped.max(state.last_unstamped.unwrap_or(0));
        *durability = state.durability.mark().or(*durability);
    }

    pub(super) fn begin_round(&mut self, state: &State) {
        let target = state.committed.until(self.next_end(state));
        self.progress.round =
            Some(Round { target, gained: self.gained(), stage: RoundStage::Backfill(None) });
        self.progress.epoch = self.epoch;
        self.progress.lineage = Some(self.lineage(state));
    }

    /// The first half of a round: the backfill, and the rows that its entries name.
    pub(super) async fn read_upserts(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        batch: &mut BatchBuilder,
    ) -> Result<Read> {
        if let Some(Round { gained, stage, .. }) = &mut self.progress.round
            && let RoundStage::Backfill(after) = stage
        {
            if !gained.is_empty() {
                let walk = Walk {
                    feed: self.feed,
                    view: &self.view,
                    values: gained,
                    filter: sql![],
                    delivery: Delivery::Upserts,
                };
                if walk.read(executor, after, batch).await? == Read::Paused {
                    return Ok(Read::Paused);
                }
            }
            *stage = RoundStage::Upserts(LogPosition::default());
        }
        if let Some(RoundStage::Upserts(_)) = self.stage() {
            if self.read_log(executor, state, batch).await? == Read::Paused {
                return Ok(Read::Paused);
            }
            if let Some(round) = &mut self.progress.round {
                round.stage = RoundStage::Tombstones(LogPosition::default());
            }
        }
        Ok(Read::Finished)
    }

    /// The second half: the entries whose rows are gone, and the rows that the caller has lost.
    pub(super) async fn read_tombstones(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        batch: &mut BatchBuilder,
    ) -> Result<Read> {
        if self.read_log(executor, state, batch).await? == Read::Paused {
            return Ok(Read::Paused);
        }
        let scan = RevocationScan { feed: self.feed, view: &self.view, held: &self.progress.held() };
        while let Some(revocation) = self.progress.revocations.first_mut() {
            if scan.read(executor, revocation, batch).await? == Read::Paused {
                return Ok(Read::Paused);
            }
            self.progress.revocations.remove(0);
        }
        self.progress.end_round();
        Ok(Read::Finished)
    }

    /// Reads the round's entries for its present stage: those of the transactions that the last round left
    /// open, and then those from its end on.
    async fn read_log(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        batch: &mut BatchBuilder,
    ) -> Result<Read> {
        let held = self.progress.held();
        let TableProgress { synced, synced_to, round, .. } = &mut self.progress;
        let (target, pass, position) = match round {
            _ if synced.is_empty() => return Ok(Read::Finished),
            Some(Round { target, stage: RoundStage::Upserts(position), .. }) => {
                (target, Pass::Upserts, position)
            }
            Some(Round { target, stage: RoundStage::Tombstones(position), .. }) => {
                (target, Pass::Tombstones, position)
            }
            _ => return Ok(Read::Finished),
        };
        let scan = LogScan { feed: self.feed, view: &self.view, synced, held: &held, pass };
        let is_due =
            |stamp: &&i64| **stamp < synced_to.end && !synced_to.sees(**stamp) && target.sees(**stamp);
        let late = state.late.iter().filter(is_due).map(|&stamp| stamp..stamp + 1);
        let ranges: Vec<_> = late.chain(std::iter::once(synced_to.end..target.end)).collect();
        for stamps in ranges {
            if stamps.is_empty() || position.stamp >= stamps.end {
                continue;
            }
            *position = LogPosition { stamp: stamps.start, entry: 0 }.max(*position);
            let range = LogRange::Stamped { end: stamps.end, running: &target.running };
            if scan.read(executor, range, position, batch).await? == Read::Paused {
                return Ok(Read::Paused);
            }
        }
        Ok(Read::Finished)
    }

    /// Reads the entries that have no stamp yet. The cursor does not pass them, so they come once more.
    pub(super) async fn read_unstamped(
        &self,
        executor: &mut dyn Executor<DB>,
        batch: &mut BatchBuilder,
    ) -> Result<Read> {
        let synced = &self.progress.synced;
        let scan = LogScan { feed: self.feed, view: &self.view, synced, held: synced, pass: Pass::Both };
        scan.read(executor, LogRange::Unstamped, &mut LogPosition::default(), batch).await
    }
}
