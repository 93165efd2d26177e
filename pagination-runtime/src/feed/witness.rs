//! Notices a crash that lost commits which a client has had.
//!
//! The stamps of lost commits are given out again, so a cursor alone would pass over their new rows.

use super::fault::resync;
use crate::dialect::TextRow;
use crate::error::Result;

/// How far the database had written when a cursor was issued, if not all of that was on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Witness {
    /// A number that a crash changes.
    pub life: i64,
    pub position: i64,
}

/// What a server says of its writes. A replica says nothing.
pub(super) struct Durability {
    /// What the `life` of the cursor's witness is if nothing has been lost.
    expected: Option<i64>,
    life: Option<i64>,
    written: Option<i64>,
    flushed: Option<i64>,
}

impl Durability {
    /// Reads the four columns from `first` on.
    pub(crate) fn parse(row: &TextRow, first: usize) -> Self {
        let [expected, life, written, flushed] = std::array::from_fn(|at| row.number(first + at));
        Self { expected, life, written, flushed }
    }

    /// The cursor's witness, unless what it stands for has reached the disk.
    pub(crate) fn admit(&self, witness: Option<Witness>) -> Result<Option<Witness>> {
        let Some((known, expected)) = witness.zip(self.expected) else { return Ok(witness) };
        if known.life != expected {
            return Err(resync(
                "the database has crashed or been replaced, and may have lost commits that the copy has",
            ));
        }
        Ok(witness.filter(|_| self.flushed < Some(known.position)))
    }

    /// The witness of everything that has been read so far. `older` stays where there is no new one.
    pub(crate) fn witness(&self, older: Option<Witness>) -> Option<Witness> {
        let now = self.life.zip(self.written).filter(|_| self.flushed < self.written);
        now.map(|(life, position)| Witness { life, position }).or(older)
    }
}
