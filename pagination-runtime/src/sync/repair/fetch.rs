//! The second step of a repair: the rows of the groups that differ.

use pagination_sync_protocol::{AppChange, Fetch, Fetched, Grouping};

use super::walk::{Puller, Visitor, Volume, group_count, walk};
use crate::error::{Error, ErrorKind, Result};

/// An answer is full with this much. It can have two batches more.
const MOST_ROWS: usize = 1_000;
const MOST_BYTES: usize = 1 << 20;

pub(in crate::sync) async fn fetch(puller: &mut dyn Puller, request: &Fetch) -> Result<Fetched> {
    let mut selector = Selector::new(request)?;
    let last = walk(puller, request.cursor.clone(), &mut selector).await?;
    let mut fetched = Fetched::new(selector.changes, last.cursor);
    fetched.has_more = last.has_more;
    fetched.held_back = last.held_back;
    if !fetched.is_last() {
        return Ok(fetched);
    }

    // The other groups are as of `since`, so the client has to go on from there. The wanted groups are newer,
    // and that cursor knows nothing of them: it would notice neither a restore that undid their commits, nor the
    // loss of a grant that was gained in between. One pull here, on the same connection and with the same
    // grants as the end of the walk, gives a cursor that covers both.
    let bridge = puller.pull(Some(&request.since)).await?;
    if bridge.held_back {
        fetched.held_back = true;
    } else {
        fetched.changes.extend(bridge.changes);
        fetched.cursor = bridge.cursor;
    }
    Ok(fetched)
}

struct Selector {
    grouping: Grouping,
    /// For each group.
    is_wanted: Vec<bool>,
    changes: Vec<AppChange>,
    kept: Volume,
}

impl Selector {
    fn new(request: &Fetch) -> Result<Self> {
        let mut is_wanted = vec![false; group_count(request.grouping)?];
        for &group in &request.wanted {
            let unknown = || Error::new(ErrorKind::InvalidRequest, format!("there is no group {group}"));
            *is_wanted.get_mut(group as usize).ok_or_else(unknown)? = true;
        }
        Ok(Self { grouping: request.grouping, is_wanted, changes: Vec::new(), kept: Volume::default() })
    }
}

impl Visitor for Selector {
    fn visit(&mut self, change: AppChange) {
        if self.is_wanted[self.grouping.group(&change.resource, change.id.get()) as usize] {
            self.kept.add(&change);
            self.changes.push(change);
        }
    }

    fn is_full(&self) -> bool {
        self.kept.rows >= MOST_ROWS || self.kept.bytes >= MOST_BYTES
    }
}
