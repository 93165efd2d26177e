//! A whole query in batches, for jobs and exports.
//!
//! Each batch is a page whose cursor never leaves the process, so nothing is signed. Only the last
//! row's keys are kept between batches, and memory does not grow with the list.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use diesel::connection::LoadConnection;

use super::executor::{Blocking, Executor, finish};
use super::fetch::Reader;
use super::prepared::Prepared;
use super::source::Decodes;
use super::{Checkpoint, Listing, Loads};
use crate::model::{HasScope, declared_ordering};
use crate::plan::Travel;
use crate::position::{Bookmark, Position};
use crate::request::TypedAnchor;
use crate::{Cursor, Dialect, Paginate, PaginateOn, Result};

/// The mode of a [`Listing`] that is walked in batches.
#[derive(Debug, Clone)]
pub struct Batches {
    size: u32,
    resume: Option<Resume>,
}

#[derive(Debug, Clone)]
enum Resume {
    Cursor(TypedAnchor),
    Checkpoint(Checkpoint),
}

impl Batches {
    pub(crate) fn new(size: u32) -> Self {
        Self { size, resume: None }
    }
}

/// Some rows of a walk, never none.
#[derive(Debug, Clone)]
pub struct Batch<R> {
    /// The rows, in order.
    pub items: Vec<R>,
    checkpoint: Checkpoint,
    ordering: (TypeId, Option<usize>),
}

impl<R> Batch<R> {
    /// Where this batch ends. Save it to [`resume`](Listing::resume) from, in any ordering.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Where this batch ends, as a typed cursor, or `None` if `C` is of another ordering.
    pub fn cursor<C: Cursor>(&self) -> Option<C> {
        let wanted = (TypeId::of::<C::Model>(), Some(declared_ordering::<C>()));
        (self.ordering == wanted).then(|| self.checkpoint.position.to_cursor())?
    }
}

crate::page::iterate_items!(Batch);

/// A walk that borrows the connection only while it loads a batch, so that the job can use the
/// connection in between, or take another from its pool. `ST` is the SQL type of its rows.
pub struct Walk<'a, DB: Dialect, R, ST> {
    state: State<'a, DB>,
    rows: PhantomData<fn() -> (R, ST)>,
}

struct State<'a, DB: Dialect> {
    prepared: Prepared<'a, DB>,
    size: usize,
    digest: [u8; 8],
    /// `None` once the last row has been read.
    from: Option<Bookmark>,
}

impl<DB: Dialect> State<'_, DB> {
    async fn next<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
    ) -> Result<Option<Batch<R>>> {
        let Self { prepared, size, digest, from: Some(from) } = self else { return Ok(None) };
        prepared.settle(executor, from).await?;
        let mut reader = Reader::new(&prepared.shape, *size + 1);
        let seek = prepared.seek(from, None)?;
        prepared.fetch(executor, &seek, *size + 1, &mut reader).await?;
        let more = reader.overflows(0, *size)?;
        let (mut items, keys) = reader.finish();
        items.truncate(*size);
        let last = items.len().checked_sub(1).map(|last| keys.position(last)).transpose()?;
        let batch = |position: Position| Batch {
            items,
            checkpoint: Checkpoint { digest: *digest, position },
            ordering: (prepared.model, prepared.declared),
        };
        let batch = last.clone().map(batch);
        self.from = last.filter(|_| more).map(|last| Bookmark::past(last, Travel::Forward));
        Ok(batch)
    }
}

impl<'a, DB: Dialect, R: Send + 'static, ST: Decodes<DB, R>> Walk<'a, DB, R, ST> {
    /// Loads the next batch, or returns `None` at the end. After an error, calling it again
    /// retries the same batch.
    ///
    /// # Errors
    /// `duplicate_key`, `unsupported_query` or the database's.
    pub fn next_batch<C: LoadConnection<Backend = DB>>(&mut self, conn: &mut C) -> Result<Option<Batch<R>>> {
        finish(self.state.next(&mut Blocking::<C, ST>::new(conn)))
    }

    /// Loads the next batch through diesel-async.
    ///
    /// # Errors
    /// As for [`next_batch`](Self::next_batch).
    #[cfg(feature = "async")]
    pub fn next_batch_async<'f, C>(&'f mut self, conn: &'f mut C) -> crate::Loading<'f, Option<Batch<R>>>
    where
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
    {
        let (state, mut executor) = (&mut self.state, super::executor::NonBlocking::<C, ST>::new(conn));
        crate::Loading::new(async move { state.next(&mut executor).await })
    }
}

impl<DB: Dialect, R, ST> fmt::Debug for Walk<'_, DB, R, ST> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").field("size", &self.state.size).finish_non_exhaustive()
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, S> Listing<'a, Q, M, DB, Batches, S> {
    /// Starts after a saved typed cursor.
    pub fn resume_after<C: Cursor<Model = M>>(mut self, cursor: &C) -> Self {
        self.mode.resume = Some(Resume::Cursor(TypedAnchor::new(cursor)));
        self
    }

    /// Starts after the batch that gave `checkpoint`, or at the beginning for `None`. A checkpoint
    /// of another resource, tenant, ordering or filter is refused with `query_changed`.
    pub fn resume<'c>(mut self, checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        self.mode.resume = checkpoint.into().cloned().map(Resume::Checkpoint);
        self
    }

    /// The walk, to be given a connection for each batch.
    ///
    /// # Errors
    /// `unsupported_query`, or `query_changed` for another walk's checkpoint.
    pub fn walk<R>(self) -> Result<Walk<'a, DB, R, Q::SqlType>>
    where
        S: HasScope<M>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
    {
        let (prepared, binding, Batches { size, resume }) = self.prepare()?;
        let digest = Checkpoint::digest(&binding);
        let position = match resume {
            None => None,
            Some(Resume::Cursor(anchor)) => Some(prepared.typed_position(&anchor)?),
            Some(Resume::Checkpoint(checkpoint)) => Some(checkpoint.position_for(digest)?),
        };
        let size = if size == 0 { M::INFO.default_size } else { size } as usize;
        let from = Some(Bookmark { travel: Travel::Forward, inclusive: false, position });
        Ok(Walk { state: State { prepared, size, digest, from }, rows: PhantomData })
    }

    /// The batches, as an iterator that ends after its first error.
    pub fn iter<'f, R, C>(self, conn: &'f mut C) -> Box<dyn Iterator<Item = Result<Batch<R>>> + Send + 'f>
    where
        'a: 'f,
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let mut rest = Some(self.walk());
        Box::new(std::iter::from_fn(move || {
            let next = rest.take()?.and_then(|mut walk| {
                let batch = walk.next_batch(conn)?;
                rest = Some(Ok(walk));
                Ok(batch)
            });
            next.transpose()
        }))
    }

    /// The batches, as a stream that ends after its first error.
    #[cfg(feature = "async")]
    pub fn stream<'f, R, C>(self, conn: &'f mut C) -> futures_util::stream::BoxStream<'f, Result<Batch<R>>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let executor = super::executor::NonBlocking::<C, Q::SqlType>::new(conn);
        let start = (self.walk().map(|walk| walk.state), executor);
        Box::pin(futures_util::stream::try_unfold(start, |(state, mut executor)| {
            crate::Loading::new(async move {
                let mut state = state?;
                let batch = state.next(&mut executor).await?;
                Ok(batch.map(|batch| (batch, (Ok(state), executor))))
            })
        }))
    }
}
