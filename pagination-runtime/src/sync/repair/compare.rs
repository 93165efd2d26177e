//! The first step of a repair: for each group, the sum of its rows' hashes.
//!
//! A row that is written during the walk comes twice, or comes and then has a tombstone. Every change is
//! added, so such a group matches no copy, and is fetched. A group that does match had each of its rows once,
//! and is therefore right as of the walk's last cursor.

use pagination_sync_protocol::{AppChange, Compare, Grouping, Sums};

use super::walk::{Puller, Visitor, group_count, walk};
use crate::error::Result;

pub(in crate::sync) async fn compare(puller: &mut dyn Puller, request: &Compare) -> Result<Sums> {
    let mut adder = Adder { grouping: request.grouping, sums: vec![0; group_count(request.grouping)?] };
    let last = walk(puller, request.cursor.clone(), &mut adder).await?;
    let mut sums = Sums::new(adder.sums, last.cursor);
    sums.has_more = last.has_more;
    sums.held_back = last.held_back;
    Ok(sums)
}

struct Adder {
    grouping: Grouping,
    sums: Vec<u32>,
}

impl Visitor for Adder {
    fn visit(&mut self, change: AppChange) {
        let (resource, id) = (&change.resource, change.id.get());
        let data = change.data.as_ref().map_or("null", |data| data.get());
        let sum = &mut self.sums[self.grouping.group(resource, id) as usize];
        *sum = sum.wrapping_add(self.grouping.hash(resource, id, data));
    }
}
