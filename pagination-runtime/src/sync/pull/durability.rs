//! Notices a crash that lost commits which a client has had.
//!
//! The stamps of lost commits are given out again, so a cursor alone would pass over their new rows.

use pagination_sync_protocol::ResyncReason;

use crate::dialect::TextRow;
use crate::error::{Error, Result};
use crate::sync::sql::NamedColumns;

/// How far the database had written when a cursor was issued, if not all of that was on disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct DurabilityMark {
    /// A number that a crash changes.
    pub incarnation: i64,
    pub position: i64,
}

/// What a server says of its writes. A replica says nothing.
pub(super) struct Durability {
    /// What the incarnation of the cursor's mark is if nothing has been lost.
    marked_incarnation: Option<i64>,
    incarnation: Option<i64>,
    written: Option<i64>,
    flushed: Option<i64>,
}

impl Durability {
    pub(super) fn parse(row: &TextRow) -> Self {
        Self {
            marked_incarnation: row.get("marked_incarnation"),
            incarnation: row.get("incarnation"),
            written: row.get("written"),
            flushed: row.get("flushed"),
        }
    }

    /// The cursor's mark, unless what it stands for has reached the disk.
    pub(super) fn verify(&self, mark: Option<DurabilityMark>) -> Result<Option<DurabilityMark>> {
        let Some((known, expected)) = mark.zip(self.marked_incarnation) else { return Ok(mark) };
        if known.incarnation != expected {
            return Err(Error::resync(
                ResyncReason::HistoryLost,
                "the database has crashed or been replaced, and may have lost commits that the copy has",
            ));
        }
        Ok(mark.filter(|_| self.flushed < Some(known.position)))
    }

    /// The mark of everything that has been read so far, if any of that is not on disk.
    pub(super) fn mark(&self) -> Option<DurabilityMark> {
        let (incarnation, position) = self.incarnation.zip(self.written)?;
        (self.flushed < self.written).then_some(DurabilityMark { incarnation, position })
    }
}
