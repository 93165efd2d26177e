//! A feed token's payload: one byte for the kind, then MessagePack values.
//!
//! Clients keep these tokens for months, so none of this changes within a token version.
//! `docs/token-format.md` specifies each kind.

use rmp::{decode, encode};

use crate::value::{NIL, Position};

/// A place in a feed in commit order.
#[derive(Debug, Clone)]
pub(super) struct CommitCursor {
    /// The number in the feed's state table when the cursor was issued.
    pub epoch: i64,
    /// The copy needs no removal with a lower stamp, because its first sync began after those.
    pub floor: i64,
    /// A feed is ordered by stamp, then removals before rows, then by id.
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

impl CommitCursor {
    /// The lowest stamp of which the client has had nothing.
    pub(crate) fn frontier(&self) -> i64 {
        self.stamp.saturating_add(i64::from(!matches!(self.place, Place::Before)))
    }

    /// The lowest stamp of which the client has not had every removal.
    pub(crate) fn next_removal(&self) -> i64 {
        self.stamp.saturating_add(i64::from(matches!(self.place, Place::AfterRow(_))))
    }

    pub(crate) fn to_payload(&self) -> Vec<u8> {
        let (kind, ids) = match &self.place {
            Place::Before => (0, None),
            Place::AfterRemoval(ids) => (1, Some(ids)),
            Place::AfterRow(ids) => (2, Some(ids)),
        };
        let mut payload = vec![kind];
        for number in [self.epoch, if self.floor > self.stamp { self.floor } else { 0 }, self.stamp] {
            // Writing to a `Vec` cannot fail.
            let _ = encode::write_sint(&mut payload, number);
        }
        if let Some(ids) = ids {
            ids.write(&mut payload);
        }
        payload
    }

    pub(crate) fn from_payload(payload: &[u8]) -> Option<Self> {
        let (kind, mut rest) = payload.split_first()?;
        let mut number = || decode::read_int(&mut rest).ok();
        let (epoch, floor, stamp) = (number()?, number()?, number()?);
        let place = match kind {
            0 if rest.is_empty() => Place::Before,
            1 => Place::AfterRemoval(Position::read(rest)?),
            2 => Place::AfterRow(Position::read(rest)?),
            _ => return None,
        };
        Some(Self { epoch, floor, stamp, place })
    }
}

/// A place in a feed by update time.
#[derive(Debug, Clone, Default)]
pub(super) struct TimeCursor {
    /// The Unix time in milliseconds, on the database's clock, from which the copy may lack
    /// tombstones. A feed without a retention has none.
    pub since: Option<i64>,
    pub after: Option<Position>,
}

impl TimeCursor {
    pub(crate) fn to_payload(&self) -> Vec<u8> {
        let mut payload = vec![if self.after.is_some() { 4 } else { 3 }];
        match self.since {
            Some(since) => drop(encode::write_sint(&mut payload, since)),
            None => payload.extend_from_slice(NIL),
        }
        if let Some(after) = &self.after {
            after.write(&mut payload);
        }
        payload
    }

    pub(crate) fn from_payload(payload: &[u8]) -> Option<Self> {
        let (kind, mut rest) = payload.split_first()?;
        let since = match rest.strip_prefix(NIL) {
            Some(after_nil) => {
                rest = after_nil;
                None
            }
            None => Some(decode::read_int(&mut rest).ok()?),
        };
        match kind {
            3 if rest.is_empty() => Some(Self { since, after: None }),
            4 => Some(Self { since, after: Some(Position::read(rest)?) }),
            _ => None,
        }
    }
}
