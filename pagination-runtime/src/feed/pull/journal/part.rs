//! One table's part in a pull.

use sha2::{Digest, Sha256};

use super::progress::{Headway, Round, RoundStage, Sight};
use super::window::{Entries, Pass, Window};
use super::{Basket, ValueSet, loss, walk};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::layout::join;
use crate::feed::pull::state::{Inquiry, State, was_purged, was_reset};
use crate::feed::pull::view::View;
use crate::feed::snapshot::Snapshot;
use crate::tree::Pieces;

/// A short hash, by which a cursor knows a thing again.
pub(in crate::feed) fn tag(bytes: impl AsRef<[u8]>) -> u32 {
    let hash = Sha256::digest(bytes);
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}

pub(in crate::feed) struct Part<DB: Dialect> {
    /// The number that its changes are given.
    pub table: usize,
    pub view: View<DB>,
    /// The tenant, as MessagePack.
    #[cfg_attr(not(feature = "wait"), allow(dead_code))]
    pub scope: Vec<u8>,
    pub grant: ValueSet,
    /// The program's own epoch.
    pub epoch: u32,
    pub progress: Headway,
    /// What the cursor needed when the pull began.
    needs: Vec<(ValueSet, i64)>,
}

impl<DB: Dialect> Part<DB> {
    pub(crate) fn new(
        table: usize,
        view: View<DB>,
        scope: &[u8],
        grant: ValueSet,
        epoch: u32,
        known: Option<Headway>,
    ) -> Self {
        let name = tag(view.feed.model.info.resource);
        let mut progress = known.unwrap_or(Headway { name, scope: tag(scope), epoch, ..Headway::default() });
        progress.confine_to(&grant);
        Self { table, view, scope: scope.to_vec(), grant, epoch, needs: progress.needs(), progress }
    }

    pub(super) fn inquiry(&self) -> Inquiry<'_, DB> {
        let Headway { done, round, witness, .. } = &self.progress;
        let running = done.running.iter().chain(round.iter().flat_map(|round| &round.to.running));
        Inquiry { view: &self.view, running: running.copied().collect(), witness: *witness }
    }

    fn lineage(&self, state: &State) -> u32 {
        let types = join(self.view.layout.recorded(), " ", |column| column.sql_type.to_owned());
        tag(format!("{} {} {types}", state.epoch, self.view.layout.hash()))
    }

    /// Fails unless the journal still has every entry that the cursor needs. Returns whether this
    /// connection sees all that the cursor has, and no write of its own that may yet be rolled back.
    pub(super) async fn admit(&mut self, executor: &mut dyn Executor<DB>, state: &State) -> Result<bool> {
        if self.progress.lineage.is_some_and(|known| known != self.lineage(state)) {
            return Err(was_reset());
        }
        let (view, progress) = (&self.view, &mut self.progress);
        progress.witness = state.durability.admit(progress.witness)?;
        state.has_issued(progress.reach().end, &view.layout)?;
        for (values, floor) in self.needs.iter().filter(|(_, floor)| state.purged >= Some(*floor)) {
            let marks = Pieces::new(format!("SELECT 1 FROM {} WHERE ", view.layout.object("purged")));
            let mut missed = (marks.then(&view.in_scope(view.copies("purged"), false)).text(" AND "))
                .then(&values.test(view, view.copies("purged"))?)
                .text(" AND stamp >= ")
                .then(&DB::bind_count(*floor))
                .text(" LIMIT 1");
            if !executor.text_rows(&mut missed).await?.is_empty() {
                return Err(was_purged());
            }
        }
        Ok(state.present.end >= progress.reach().end
            && state.late.iter().all(|&stamp| state.present.sees(stamp)))
    }

    /// Whether the cursor has any set of values but the caller's present grant.
    pub(crate) fn is_changing(&self) -> bool {
        self.progress.needs().iter().any(|(values, _)| *values != self.grant)
    }

    /// Whether the next round begins with a walk.
    pub(super) fn has_gained(&self) -> bool {
        !self.gain().is_empty()
    }

    fn gain(&self) -> ValueSet {
        if self.progress.epoch < self.epoch {
            self.grant.clone()
        } else {
            self.grant.without(&self.progress.whole)
        }
    }

    /// Where the next round ends: just past the tenant's last entry, so that a quiet tenant's cursor
    /// has none of the transactions that are open elsewhere.
    fn next_end(&self, state: &State) -> i64 {
        let last = state.last_logged.max(state.purged).map_or(0, |last| last.saturating_add(1));
        last.min(state.present.end).max(self.progress.done.end)
    }

    pub(super) fn has_news(&self, state: &State) -> bool {
        let Headway { done, round, losses, .. } = &self.progress;
        let has_entries =
            self.next_end(state) > done.end || state.late.iter().any(|&stamp| !done.sees(stamp));
        round.is_some() || !losses.is_empty() || self.has_gained() || (has_entries && !self.grant.is_empty())
    }

    /// With no news, forgets the transactions that have ended without writing here.
    pub(super) fn rest(&mut self, state: &State) {
        self.progress.done.running.retain(|&stamp| !state.present.sees(stamp));
    }

    /// Remembers the newest state that the batch may have anything from.
    pub(super) fn note(&mut self, state: &State) {
        let end = state.last_logged.map_or(0, |last| last.saturating_add(1));
        let Headway { seen, witness, .. } = &mut self.progress;
        // A standby shows rows above its horizon, and cannot say which.
        seen.snapshot = seen.snapshot.with(&Snapshot { end, ..state.present.until(end) });
        seen.unstamped = seen.unstamped.max(state.unstamped.unwrap_or(0));
        *witness = state.durability.witness(*witness);
    }

    /// Forgets what only a change of grant needs, for a pull that answers one with a resync.
    pub(crate) fn forget_sight(&mut self) {
        self.progress.seen = Sight::default();
    }

    pub(super) fn begin_round(&mut self, state: &State) {
        let (to, gain) = (state.present.until(self.next_end(state)), self.gain());
        self.progress.round = Some(Round { to, gain, stage: RoundStage::Walk(None) });
        (self.progress.epoch, self.progress.lineage) = (self.epoch, Some(self.lineage(state)));
    }

    /// Reads the walk and the first pass over the entries. Like the methods below, it returns false if
    /// the batch was full before the end.
    pub(super) async fn read_upserts(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        pass: Pass,
        basket: &mut Basket,
    ) -> Result<bool> {
        let Some(Round { to, gain, stage }) = &mut self.progress.round else { return Ok(true) };
        if let RoundStage::Walk(after) = stage {
            if !gain.is_empty()
                && !walk::rows(executor, (self.table, &self.view), gain, to.end, after, basket).await?
            {
                return Ok(false);
            }
            *stage = RoundStage::Upserts((0, 0));
        }
        if matches!(stage, RoundStage::Upserts(_)) {
            if !self.read_entries(executor, state, pass, basket).await? {
                return Ok(false);
            }
            match (&mut self.progress.round, pass) {
                (Some(round), Pass::Upserts) => round.stage = RoundStage::Tombstones((0, 0)),
                _ => self.close_round(),
            }
        }
        Ok(true)
    }

    pub(super) async fn read_tombstones(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        basket: &mut Basket,
    ) -> Result<bool> {
        if !self.read_entries(executor, state, Pass::Tombstones, basket).await? {
            return Ok(false);
        }
        let held = self.progress.held();
        while let Some(first) = self.progress.losses.first_mut() {
            if !loss::read(executor, (self.table, &self.view), first, &held, basket).await? {
                return Ok(false);
            }
            self.progress.losses.remove(0);
        }
        self.close_round();
        Ok(true)
    }

    fn close_round(&mut self) {
        self.progress.whole = self.progress.held();
        if let Some(round) = self.progress.round.take() {
            self.progress.done = round.to;
        }
    }

    /// Reads the entries of the transactions that `done` left open, and then those from its end on.
    async fn read_entries(
        &mut self,
        executor: &mut dyn Executor<DB>,
        state: &State,
        pass: Pass,
        basket: &mut Basket,
    ) -> Result<bool> {
        let held = self.progress.held();
        let Headway { whole, done, round, .. } = &mut self.progress;
        let Some(Round { to, stage: RoundStage::Upserts(mark) | RoundStage::Tombstones(mark), .. }) = round
        else {
            return Ok(true);
        };
        let window = Window { table: self.table, view: &self.view, whole, held: &held, pass, end: to.end };
        let late =
            state.late.iter().filter(|&&stamp| stamp < done.end && !done.sees(stamp) && to.sees(stamp));
        let spans: Vec<_> = late.map(|&stamp| (stamp, stamp + 1)).chain([(done.end, to.end)]).collect();
        for (start, end) in spans {
            if whole.is_empty() || start >= end || mark.0 >= end {
                continue;
            }
            *mark = (start, 0).max(*mark);
            if !window.read(executor, Entries::Below(end, &to.running), mark, basket).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) async fn read_unstamped(
        &self,
        executor: &mut dyn Executor<DB>,
        basket: &mut Basket,
    ) -> Result<bool> {
        let Headway { whole, done, .. } = &self.progress;
        let window = Window {
            table: self.table,
            view: &self.view,
            whole,
            held: whole,
            pass: Pass::Both,
            end: done.end,
        };
        window.read(executor, Entries::Unstamped, &mut (0, 0), basket).await
    }
}
