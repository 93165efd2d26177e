//! One request's part of a walk over all the caller's rows.

use pagination_sync_protocol::{AppBatch, AppChange, Grouping, Token};

use crate::error::{Error, ErrorKind, Result};
use crate::exec::Pending;

/// How much one request reads. Each answer of `compare` has a sum for every group, so a repair's cost in
/// bytes rises as these fall.
const MOST_ROWS: usize = 50_000;
const MOST_BYTES: usize = 32 << 20;

/// Pulls from every feed, for one caller and on one connection.
pub(in crate::sync) trait Puller: Send {
    fn pull<'p>(&'p mut self, cursor: Option<&'p Token>) -> Pending<'p, AppBatch>;
}

/// Counts what a request has read or kept.
#[derive(Default)]
pub(super) struct Volume {
    pub rows: usize,
    pub bytes: usize,
}

impl Volume {
    pub(super) fn add(&mut self, change: &AppChange) {
        self.rows += 1;
        self.bytes += change.id.get().len() + change.data.as_ref().map_or(0, |data| data.get().len());
    }
}

/// Is shown a walk's changes.
pub(super) trait Visitor: Send {
    fn visit(&mut self, change: AppChange);

    /// Whether the answer can take no more.
    fn is_full(&self) -> bool {
        false
    }
}

/// Shows `visitor` the changes that follow `cursor`, and returns the last batch without its changes.
pub(super) async fn walk(
    puller: &mut dyn Puller,
    mut cursor: Option<Token>,
    visitor: &mut dyn Visitor,
) -> Result<AppBatch> {
    let mut read = Volume::default();
    loop {
        let mut batch = puller.pull(cursor.as_ref()).await?;
        // A batch with no changes was work too, and a request must not make any number of them.
        let was_empty = batch.changes.is_empty();
        for change in batch.changes.drain(..) {
            read.add(&change);
            visitor.visit(change);
        }
        let has_read_enough = was_empty || read.rows >= MOST_ROWS || read.bytes >= MOST_BYTES;
        if !batch.has_more || has_read_enough || visitor.is_full() {
            return Ok(batch);
        }
        cursor = Some(batch.cursor);
    }
}

/// The number of groups, if it is one that a client may ask for.
pub(super) fn group_count(grouping: Grouping) -> Result<usize> {
    if (1..=Grouping::MAX_GROUPS).contains(&grouping.groups) {
        return Ok(grouping.groups as usize);
    }
    Err(Error::new(
        ErrorKind::InvalidRequest,
        format!("`groups` has to be from 1 to {}", Grouping::MAX_GROUPS),
    ))
}
