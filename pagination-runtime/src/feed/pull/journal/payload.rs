//! The payload of a journal's cursor, which `docs/token-format.md` specifies as kind 7.
//!
//! Tables share their lists of open transactions and their sets of values, so each is written once.

use sha2::{Digest, Sha256};

use super::ValueSet;
use super::progress::{Headway, Loss, LossStage, Round, RoundStage, Sight};
use crate::feed::pull::wire::{Pen, Unread};
use crate::feed::snapshot::Snapshot;
use crate::value::{decode, pack};

const KIND: u8 = 7;

/// How a set that is the caller's present grant is written.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::feed) enum Spelling {
    InFull,
    /// As a hash, which is short but serves only while the grant stays as it is.
    Hashed,
}

/// A set's first number: a list of integers or of other values, or a hash. Adding 1 makes it "all but".
const INTEGERS: i64 = 0;
const VALUES: i64 = 2;
const HASH: i64 = 4;

#[derive(Default)]
pub(in crate::feed) struct JournalCursor {
    pub tables: Vec<Headway>,
    /// Whether its batch left the copy of a whole application complete.
    pub is_complete: bool,
}

impl JournalCursor {
    /// `grant` finds the caller's present grant by a table's [`Headway::name`].
    pub(crate) fn to_payload<'g>(
        &self,
        spelling: Spelling,
        grant: impl Fn(u32) -> Option<&'g ValueSet>,
    ) -> Vec<u8> {
        let mut snapshots: Vec<_> = self.tables.iter().flat_map(snapshots).collect();
        snapshots.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.running.len()));
        let mut lists = Vec::new();
        for snapshot in snapshots {
            if list_of(snapshot, &lists).is_none() {
                lists.push(&*snapshot.running);
            }
        }
        let (mut pen, mut sets) = (Pen(vec![KIND, self.is_complete.into()]), Vec::<Vec<u8>>::new());
        pen.count(lists.len());
        lists.iter().for_each(|list| pen.differences(list));

        let snapshot = |pen: &mut Pen, snapshot: &Snapshot| {
            pen.number(snapshot.end);
            pen.count(list_of(snapshot, &lists).unwrap_or_default());
        };
        let sight = |pen: &mut Pen, sight: &Sight| {
            snapshot(pen, &sight.snapshot);
            pen.number(sight.unstamped);
        };
        pen.count(self.tables.len());
        for table in &self.tables {
            let mut set = |pen: &mut Pen, set: &ValueSet| {
                let is_hashed =
                    spelling == Spelling::Hashed && set.listed.len() > 1 && grant(table.name) == Some(set);
                let bytes = if is_hashed { hashed(set) } else { spelled(set) };
                let known = sets.iter().position(|known| *known == bytes);
                pen.count(known.unwrap_or(sets.len()));
                if known.is_none() {
                    pen.bytes(&bytes);
                    sets.push(bytes);
                }
            };
            [table.name, table.scope, table.epoch].into_iter().for_each(|number| pen.number(number.into()));
            pen.optional(table.lineage.map(i64::from), Pen::number);
            set(&mut pen, &table.whole);
            snapshot(&mut pen, &table.done);
            sight(&mut pen, &table.seen);
            pen.witness(table.witness);
            pen.optional(table.round.as_ref(), |pen, round| {
                snapshot(pen, &round.to);
                set(pen, &round.gain);
                match &round.stage {
                    RoundStage::Walk(after) => {
                        pen.number(0);
                        pen.position(after.as_ref());
                    }
                    RoundStage::Upserts((stamp, entry)) => {
                        [1, *stamp, *entry].into_iter().for_each(|n| pen.number(n))
                    }
                    RoundStage::Tombstones((stamp, entry)) => {
                        [2, *stamp, *entry].into_iter().for_each(|n| pen.number(n))
                    }
                }
            });
            pen.count(table.losses.len());
            for loss in &table.losses {
                set(&mut pen, &loss.values);
                snapshot(&mut pen, &loss.since);
                sight(&mut pen, &loss.seen);
                match &loss.stage {
                    LossStage::Rows(after) => {
                        pen.number(0);
                        pen.position(after.as_ref());
                    }
                    LossStage::Departures(entry) => [1, *entry].into_iter().for_each(|n| pen.number(n)),
                }
            }
        }
        pen.0
    }

    /// `None` also if it has the hash of a grant that has changed since.
    pub(crate) fn from_payload<'g>(
        payload: &[u8],
        grant: impl Fn(u32) -> Option<&'g ValueSet>,
    ) -> Option<Self> {
        let unread = &mut Unread(payload.strip_prefix(&[KIND])?);
        let is_complete = unread.number::<u8>()? == 1;
        let (lists, mut sets) = (unread.each(Unread::differences)?, Vec::<Vec<u8>>::new());
        let snapshot = |unread: &mut Unread<'_>| {
            let end = unread.number()?;
            Some(Snapshot { end, running: lists.get(unread.number::<usize>()?)?.clone() }.until(end))
        };
        let sight = |unread: &mut Unread<'_>| {
            Some(Sight { snapshot: snapshot(unread)?, unstamped: unread.number()? })
        };
        let tables = unread.each(|unread| {
            let (name, scope, epoch) = (unread.number()?, unread.number()?, unread.number()?);
            let mut set = |unread: &mut Unread<'_>| {
                let at = unread.number::<usize>()?;
                if at == sets.len() {
                    sets.push(unread.bytes()?.to_vec());
                }
                let bytes = sets.get(at)?;
                read_set(bytes).or_else(|| grant(name).filter(|grant| hashed(grant) == *bytes).cloned())
            };
            let (lineage, whole) = (unread.optional(Unread::number)?, set(unread)?);
            let (done, seen, witness) = (snapshot(unread)?, sight(unread)?, unread.witness()?);
            let round = unread.optional(|unread| {
                let (to, gain) = (snapshot(unread)?, set(unread)?);
                let stage = match unread.number::<u8>()? {
                    0 => RoundStage::Walk(unread.position()?),
                    1 => RoundStage::Upserts((unread.number()?, unread.number()?)),
                    2 => RoundStage::Tombstones((unread.number()?, unread.number()?)),
                    _ => return None,
                };
                Some(Round { to, gain, stage })
            })?;
            let losses = unread.each(|unread| {
                let (values, since, seen) = (set(unread)?, snapshot(unread)?, sight(unread)?);
                let stage = match unread.number::<u8>()? {
                    0 => LossStage::Rows(unread.position()?),
                    1 => LossStage::Departures(unread.number()?),
                    _ => return None,
                };
                Some(Loss { values, since, seen, stage })
            })?;
            Some(Headway { name, scope, lineage, epoch, whole, done, round, losses, seen, witness })
        })?;
        unread.0.is_empty().then_some(Self { tables, is_complete })
    }
}

fn snapshots(table: &Headway) -> impl Iterator<Item = &Snapshot> {
    let losses = table.losses.iter().flat_map(|loss| [&loss.since, &loss.seen.snapshot]);
    [&table.done, &table.seen.snapshot, table.reach()].into_iter().chain(losses)
}

/// A list whose part below the snapshot's end is the snapshot's.
fn list_of(snapshot: &Snapshot, lists: &[&[i64]]) -> Option<usize> {
    lists.iter().position(|list| list.iter().take_while(|&&stamp| stamp < snapshot.end).eq(&snapshot.running))
}

fn spelled(set: &ValueSet) -> Vec<u8> {
    let integer = |value: &Vec<u8>| {
        decode::<i64>(value).filter(|number| pack(number).is_ok_and(|packed| packed == *value))
    };
    let mut pen = Pen(Vec::new());
    if let Some(integers) = set.listed.iter().map(integer).collect::<Option<Vec<_>>>() {
        pen.number(INTEGERS + i64::from(set.all_but));
        pen.differences(&integers);
    } else {
        pen.number(VALUES + i64::from(set.all_but));
        pen.count(set.listed.len());
        set.listed.iter().for_each(|value| pen.bytes(value));
    }
    pen.0
}

fn hashed(set: &ValueSet) -> Vec<u8> {
    [&[HASH as u8], &Sha256::digest(spelled(set))[..12]].concat()
}

fn read_set(bytes: &[u8]) -> Option<ValueSet> {
    let unread = &mut Unread(bytes);
    let form = unread.number::<i64>()?;
    let listed = match form & !1 {
        INTEGERS => unread.differences()?.iter().map(|number| pack(number).ok()).collect::<Option<_>>()?,
        VALUES => unread.each(|unread| unread.bytes().map(<[u8]>::to_vec))?.into_iter().collect(),
        _ => return None,
    };
    Some(ValueSet { all_but: form & 1 == 1, listed })
}
