//! A whole query in batches, for jobs and exports.
//!
//! Each batch is a page whose cursor never leaves the process, so nothing is signed. Only the last
//! row's keys are kept between batches, and memory does not grow with the list.

use super::distinct;
use super::prepare::ScopedList;
use crate::cursor::{Checkpoint, ErasedCursor, lookup};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::fetch::Span;
use crate::exec::{Executor, Reader, Trace, fetch};
use crate::ordering::OrderingId;
use crate::plan::ScanDirection;
use crate::sql::Relation;
use crate::value::DirectedPosition;

/// The mode of a [`Listing`](crate::Listing) that is walked in batches.
#[derive(Debug, Clone)]
pub struct Batches {
    pub(super) size: u32,
    pub(super) resume: Option<Resume>,
}

#[derive(Debug, Clone)]
pub(super) enum Resume {
    Cursor(ErasedCursor),
    Checkpoint(Checkpoint),
}

/// Reads one batch after another, and remembers how far it has come.
pub(super) struct BatchReader<'a, DB: Dialect> {
    relation: Relation<'a, DB>,
    pub size: usize,
    digest: [u8; 8],
    /// `None` once the last row has been read.
    from: Option<DirectedPosition>,
}

/// A batch whose rows are still in the executor.
pub(super) struct BatchRows {
    pub numbers: Vec<usize>,
    pub checkpoint: Checkpoint,
    pub ordering: OrderingId,
}

impl<'a, DB: Dialect> BatchReader<'a, DB> {
    pub(super) fn new(list: ScopedList<'a, DB>, Batches { size, resume }: Batches) -> Result<Self> {
        let ScopedList { relation, context, .. } = list;
        let digest = Checkpoint::digest(&context);
        let position = match resume {
            None => None,
            Some(Resume::Cursor(anchor)) => Some(anchor.position_in(&relation.ordering)?),
            Some(Resume::Checkpoint(checkpoint)) => Some(checkpoint.position_for(&context)?),
        };
        let size = if size == 0 { relation.ordering.info.default_size } else { size } as usize;
        let from = Some(DirectedPosition { direction: ScanDirection::Forward, inclusive: false, position });
        Ok(Self { relation, size, digest, from })
    }

    pub(super) async fn next(&mut self, executor: &mut dyn Executor<DB>) -> Result<Option<BatchRows>> {
        if self.from.is_none() {
            return Ok(None);
        }
        let trace = Trace::page(self.relation.ordering.info.resource);
        trace.ordering(&self.relation.ordering);
        let rows = |batch: &Option<BatchRows>| batch.as_ref().map_or(0, |batch| batch.numbers.len());
        trace.run(self.read(trace.counting(executor).executor()), rows).await
    }

    async fn read(&mut self, executor: &mut dyn Executor<DB>) -> Result<Option<BatchRows>> {
        let Self { relation, size, digest, from: Some(from) } = self else { return Ok(None) };
        let begins = from.begins_a_walk();
        if begins {
            distinct::check(executor, relation).await?;
        }
        lookup::use_stored_values(executor, relation, from).await?;

        // One row more than the batch shows whether another follows, which spares an empty last read.
        let span = Span { from, until: None, limit: *size + 1, begins };
        let mut reader = Reader::new(&relation.ordering, span.limit);
        fetch::span(executor, relation, span, &mut reader).await?;
        let has_more = reader.overflows(0, *size)?;
        let (mut numbers, keys) = reader.finish();
        numbers.truncate(*size);
        if numbers.is_empty() {
            self.from = None;
            return Ok(None);
        }

        // The walk moves on only after the last step that can fail, so that a batch can be retried.
        let last = keys.position(numbers.len() - 1)?;
        let checkpoint = Checkpoint { digest: *digest, position: last.clone() };
        let batch = BatchRows { numbers, checkpoint, ordering: relation.ordering.id };
        self.from = has_more.then(|| DirectedPosition::past(last, ScanDirection::Forward));
        Ok(Some(batch))
    }
}
