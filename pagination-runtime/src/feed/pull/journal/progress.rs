//! How far a client has come in one table.

use super::values::ValueSet;
use crate::feed::snapshot::Snapshot;
use crate::feed::witness::Witness;
use crate::value::Position;

#[derive(Debug, Clone, Default)]
pub(in crate::feed) struct Headway {
    /// Hashes of the resource's name and of the tenant.
    pub name: u32,
    pub scope: u32,
    /// A hash of the journal's epoch and of its columns. Before the first round there is none.
    pub(super) lineage: Option<u32>,
    /// The program's own epoch when the rows were last walked.
    pub epoch: u32,
    /// The copy has every change of these values that `done` sees.
    pub(super) whole: ValueSet,
    pub(super) done: Snapshot,
    pub(super) round: Option<Round>,
    pub(super) losses: Vec<Loss>,
    /// The copy has no row that came into being after this.
    pub(super) seen: Sight,
    pub(super) witness: Option<Witness>,
}

/// The way from `done` to `to`.
#[derive(Debug, Clone)]
pub(super) struct Round {
    pub to: Snapshot,
    /// The values whose rows it walks.
    pub gain: ValueSet,
    pub stage: RoundStage,
}

#[derive(Debug, Clone)]
pub(super) enum RoundStage {
    /// After the row with this id.
    Walk(Option<Position>),
    Upserts(EntryPlace),
    Tombstones(EntryPlace),
}

/// After the entry with this stamp and this number.
pub(super) type EntryPlace = (i64, i64);

/// The entries that a pull could see: the snapshot's, and those up to a number that had no stamp yet.
#[derive(Debug, Clone, Default)]
pub(super) struct Sight {
    pub snapshot: Snapshot,
    pub unstamped: i64,
}

/// Values that the caller no longer has, and whose rows the copy may still hold.
#[derive(Debug, Clone)]
pub(super) struct Loss {
    pub values: ValueSet,
    /// A row that left them before this has had its tombstone.
    pub since: Snapshot,
    /// The last moment at which the caller is known to have had them.
    pub seen: Sight,
    pub stage: LossStage,
}

#[derive(Debug, Clone)]
pub(super) enum LossStage {
    /// The rows that are still there, after this id.
    Rows(Option<Position>),
    /// The rows that have left, after this entry.
    Departures(i64),
}

impl Headway {
    /// Whether it is of no more use: the copy has no row of the table.
    pub(crate) fn is_spent(&self) -> bool {
        self.held().is_empty() && self.losses.is_empty()
    }

    /// The values whose rows the copy keeps.
    pub(super) fn held(&self) -> ValueSet {
        self.round.as_ref().map_or_else(|| self.whole.clone(), |round| self.whole.with(&round.gain))
    }

    /// The latest snapshot that it rests on.
    pub(super) fn reach(&self) -> &Snapshot {
        self.round.as_ref().map_or(&self.done, |round| &round.to)
    }

    /// Gives up what lies outside the caller's grant, at once. What lies inside waits for a round.
    pub(super) fn confine_to(&mut self, grant: &ValueSet) {
        let gain = self.round.as_mut().map(|round| (&mut round.gain, &round.to));
        for (values, since) in [(&mut self.whole, &self.done)].into_iter().chain(gain) {
            let lost = values.without(grant);
            if !lost.is_empty() {
                *values = values.without(&lost);
                let (since, seen) = (since.clone(), self.seen.clone());
                self.losses.push(Loss { values: lost, since, seen, stage: LossStage::Rows(None) });
            }
        }
    }

    /// Each set of values, with the lowest stamp whose entries it still needs.
    pub(super) fn needs(&self) -> Vec<(ValueSet, i64)> {
        let gain = self.round.iter().map(|round| (&round.gain, &round.to));
        let losses = self.losses.iter().map(|loss| (&loss.values, &loss.since));
        let all = [(&self.whole, &self.done)].into_iter().chain(gain).chain(losses);
        all.filter(|(values, _)| !values.is_empty())
            .map(|(values, since)| (values.clone(), since.floor()))
            .collect()
    }
}
