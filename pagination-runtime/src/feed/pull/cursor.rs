//! A feed token's payload and fingerprint.
//!
//! Clients keep these tokens for months, so none of this changes within a token version. The
//! envelope is a list's, with the purpose byte 1 and never an expiry.
//!
//! # Payload
//!
//! One byte for the kind, then MessagePack values.
//!
//! | Kind | Feed | Place | Values |
//! |---|---|---|---|
//! | 0 | `commit_order` | before everything with this stamp | `epoch` `floor` `stamp` |
//! | 1 | `commit_order` | after the removal with this stamp and id | `epoch` `floor` `stamp` `keys` |
//! | 2 | `commit_order` | after the row with this stamp and id | `epoch` `floor` `stamp` `keys` |
//! | 3 | `updated_at` | the beginning | `since` |
//! | 4 | `updated_at` | after the row with this time and id | `since` `keys` |
//!
//! - `epoch` is the integer in the feed's state table.
//! - `floor` is an integer: the copy needs no removal with a lower stamp, because its first sync
//!   began after those. It is 0 once the cursor has passed it.
//! - `stamp` is an integer. A feed is ordered by stamp, then removals before rows, then by id.
//! - `since` is the Unix time in milliseconds, on the database's clock, from which the copy may lack
//!   tombstones. It is nil for a feed without a retention.
//! - `keys` is a position as in a list's token: the array of typed values, then the array of stored
//!   forms if any key has one. In kinds 1 and 2 it has the tiebreaks, in field order. In kind 4 it
//!   has the update time and then the tiebreaks.
//!
//! # Fingerprint
//!
//! It is taken over these MessagePack values, and holds no SQL:
//!
//! 1. The ordering, as in a list's token: the position's column and then the tiebreaks, all ascending.
//! 2. The integer given to `Changes::epoch`, or 0.
//! 3. Only for a narrowed caller, an array of two: the column's name, and the array of the distinct
//!    values, sorted by their bytes.
//!
//! Where a list answers `query_changed`, a feed answers `resync_required`.

use rmp::{decode, encode};

use crate::position::{NIL, Position};

/// A place in a feed in commit order.
#[derive(Debug, Clone)]
pub(super) struct CommitCursor {
    pub epoch: i64,
    pub floor: i64,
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
    pub fn frontier(&self) -> i64 {
        self.stamp.saturating_add(i64::from(!matches!(self.place, Place::Before)))
    }

    /// The lowest stamp of which the client has not had every removal.
    pub fn next_removal(&self) -> i64 {
        self.stamp.saturating_add(i64::from(matches!(self.place, Place::AfterRow(_))))
    }

    pub fn to_payload(&self) -> Vec<u8> {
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

    pub fn from_payload(payload: &[u8]) -> Option<Self> {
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
    pub since: Option<i64>,
    pub after: Option<Position>,
}

impl TimeCursor {
    pub fn to_payload(&self) -> Vec<u8> {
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

    pub fn from_payload(payload: &[u8]) -> Option<Self> {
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
