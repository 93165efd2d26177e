//! What the bookkeeping says of one scope, read in one statement.

use super::cursor::CommitCursor;
use super::view::View;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::fault::{Fault, resync};
use crate::feed::health::Health;
use crate::tree::Pieces;

pub(super) struct State {
    pub epoch: i64,
    /// No transaction can still commit with a lower stamp.
    pub horizon: i64,
    /// How far above the horizon the next stamp is. A replica does not know.
    headroom: Option<i64>,
    /// The highest stamp among the scope's purged removals.
    purged: Option<i64>,
    /// The highest stamp among the tenant's rows.
    pub last_row: Option<i64>,
    pub last_removal: Option<i64>,
}

impl State {
    pub(super) async fn read<DB: Dialect>(executor: &mut dyn Executor<DB>, view: &View<DB>) -> Result<Self> {
        let layout = &view.layout;
        let health = Health::new(layout, false);
        let mut sql = Pieces::new(health.select())
            .text(", s.epoch, ")
            .then(&view.horizon())
            .text(format!(
                ", {}, (SELECT max(stamp) FROM {} WHERE ",
                layout.engine.headroom(),
                layout.object("purged")
            ))
            .then(&view.in_scope(view.copies("purged"), true))
            .text(format!("), (SELECT max({}) FROM {} WHERE ", layout.position.quoted, layout.table))
            .then(&view.in_scope(view.originals(), false))
            .text(format!("), (SELECT max(stamp) FROM {} WHERE ", layout.object("removals")))
            .then(&view.in_scope(view.copies("removals"), false))
            .text(format!(") FROM {} s", layout.object("state")));
        match health.check(&executor.text_rows(&mut sql).await?, layout)?[..] {
            [Some(epoch), Some(horizon), headroom, purged, last_row, last_removal] => {
                Ok(Self { epoch, horizon, headroom, purged, last_row, last_removal })
            }
            _ => Err(Fault::Missing.error(layout)),
        }
    }

    /// Fails unless the feed still has every change that follows `cursor`.
    pub(crate) fn admit(&self, cursor: &CommitCursor) -> Result<()> {
        if cursor.epoch != self.epoch {
            Err(resync("the feed has been reset since the cursor was issued"))
        } else if self.headroom.is_some_and(|room| cursor.frontier() > self.horizon.saturating_add(room)) {
            Err(resync("the cursor is ahead of the database, which has been restored to an earlier state"))
        } else if self.purged.is_some_and(|purged| purged >= cursor.next_removal().max(cursor.floor)) {
            Err(resync("tombstones that follow the cursor have been purged"))
        } else {
            Ok(())
        }
    }
}
