//! The payload of a feed with a position column: one byte for the kind, then MessagePack values.
//!
//! Clients keep these tokens for months, so none of this changes within a token version.
//! `docs/token-format.md` specifies each kind. A cursor takes the lowest kind that holds it.

use super::wire::{Pen, Unread};
use crate::feed::witness::Witness;
use crate::value::Position;

/// A place in a feed with a stamp column.
#[derive(Debug, Clone)]
pub(super) struct CommitCursor {
    /// The number in the feed's state table when the cursor was issued.
    pub epoch: i64,
    /// The copy needs no removal with a lower stamp, because its first sync began after those.
    pub floor: i64,
    pub at: Spot,
    /// The stamps before that whose transactions were still open, ascending.
    pub running: Vec<i64>,
    /// How far one of those has been read since.
    pub late: Option<Spot>,
    pub witness: Option<Witness>,
}

/// A feed is ordered by stamp, then removals before rows, then by id.
#[derive(Debug, Clone)]
pub(super) struct Spot {
    pub stamp: i64,
    pub place: Place,
}

/// A place among the entries of one stamp. A position has the ids alone.
#[derive(Debug, Clone)]
pub(super) enum Place {
    Before,
    AfterRemoval(Position),
    AfterRow(Position),
}

impl Spot {
    /// The lowest stamp of which the client has had nothing.
    pub(crate) fn frontier(&self) -> i64 {
        self.stamp.saturating_add(i64::from(!matches!(self.place, Place::Before)))
    }

    /// The lowest stamp of which the client has not had every removal.
    pub(crate) fn next_removal(&self) -> i64 {
        self.stamp.saturating_add(i64::from(matches!(self.place, Place::AfterRow(_))))
    }

    fn kind(&self) -> (u8, Option<&Position>) {
        match &self.place {
            Place::Before => (0, None),
            Place::AfterRemoval(ids) => (1, Some(ids)),
            Place::AfterRow(ids) => (2, Some(ids)),
        }
    }

    fn of_kind(stamp: i64, kind: u8, ids: Option<Position>) -> Option<Self> {
        let place = match (kind, ids) {
            (0, None) => Place::Before,
            (1, Some(ids)) => Place::AfterRemoval(ids),
            (2, Some(ids)) => Place::AfterRow(ids),
            _ => return None,
        };
        Some(Self { stamp, place })
    }

    fn write(pen: &mut Pen, spot: &Self) {
        let (kind, ids) = spot.kind();
        pen.number(spot.stamp);
        pen.number(kind.into());
        pen.position(ids);
    }

    fn read(unread: &mut Unread<'_>) -> Option<Self> {
        Self::of_kind(unread.number()?, unread.number()?, unread.position()?)
    }
}

impl CommitCursor {
    pub(crate) fn first(epoch: i64, floor: i64) -> Self {
        let at = Spot { stamp: 0, place: Place::Before };
        Self { epoch, floor, at, running: Vec::new(), late: None, witness: None }
    }

    pub(crate) fn next_removal(&self) -> i64 {
        self.running.first().copied().unwrap_or(self.at.next_removal())
    }

    pub(crate) fn to_payload(&self) -> Vec<u8> {
        let is_plain = self.running.is_empty() && self.witness.is_none();
        let (kind, ids) = self.at.kind();
        let mut pen = Pen(vec![if is_plain { kind } else { 5 }]);
        pen.number(self.epoch);
        pen.number(if self.floor > self.running.first().copied().unwrap_or(self.at.stamp) {
            self.floor
        } else {
            0
        });
        if is_plain {
            pen.number(self.at.stamp);
            ids.inspect(|ids| ids.write(&mut pen.0));
        } else {
            Spot::write(&mut pen, &self.at);
            pen.differences(&self.running);
            pen.optional(self.late.as_ref(), Spot::write);
            pen.witness(self.witness);
        }
        pen.0
    }

    pub(crate) fn from_payload(payload: &[u8]) -> Option<Self> {
        let (&kind, rest) = payload.split_first()?;
        let unread = &mut Unread(rest);
        let first = Self::first(unread.number()?, unread.number()?);
        if kind == 5 {
            let (at, running) = (Spot::read(unread)?, unread.differences()?);
            let cursor =
                Self { at, running, late: unread.optional(Spot::read)?, witness: unread.witness()?, ..first };
            return unread.0.is_empty().then_some(cursor);
        }
        let stamp = unread.number()?;
        let ids = if unread.0.is_empty() { None } else { Some(Position::read(unread.0)?) };
        Some(Self { at: Spot::of_kind(stamp, kind, ids)?, ..first })
    }
}

/// A place in a feed by update time.
#[derive(Debug, Clone, Default)]
pub(super) struct TimeCursor {
    /// The Unix time in milliseconds, on the database's clock, from which the copy may lack
    /// tombstones. A feed without a retention has none.
    pub since: Option<i64>,
    pub after: Option<Position>,
    /// The last row that was delivered while its time was still to come.
    pub ahead: Option<Position>,
}

impl TimeCursor {
    pub(crate) fn to_payload(&self) -> Vec<u8> {
        let mut pen = Pen(vec![if self.ahead.is_some() { 6 } else { 3 + u8::from(self.after.is_some()) }]);
        pen.optional(self.since, Pen::number);
        if self.ahead.is_some() {
            [&self.after, &self.ahead].into_iter().for_each(|position| pen.position(position.as_ref()));
        } else if let Some(after) = &self.after {
            after.write(&mut pen.0);
        }
        pen.0
    }

    pub(crate) fn from_payload(payload: &[u8]) -> Option<Self> {
        let (kind, rest) = payload.split_first()?;
        let unread = &mut Unread(rest);
        let since = unread.optional(Unread::number)?;
        let (after, ahead) = match kind {
            3 => (None, None),
            4 => (Some(Position::read(std::mem::take(&mut unread.0))?), None),
            6 => (unread.position()?, unread.position()?),
            _ => return None,
        };
        unread.0.is_empty().then_some(Self { since, after, ahead })
    }
}
