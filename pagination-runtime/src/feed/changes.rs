//! The builder of a pull.

use std::fmt;
use std::time::Duration;

use diesel::connection::LoadConnection;

use super::pull::{Pull, Settings, unpack};
use super::{ByUpdateTime, Feed, FeedOn, SyncBatch, SyncRequest};
use crate::access::{Access, Grant, Narrowing, Narrows};
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Blocking, finish};
#[cfg(feature = "async")]
use crate::exec::{Loading, NonBlocking};
use crate::model::{HasScope, IntoScope, Paginate, Scoped, without_async};
use crate::request::SizePolicy;

/// A pull from the feed of the model `M`, made by [`changes`](super::FeedDsl::changes).
///
/// `S` is [`Unscoped`](crate::Unscoped) until a model with a tenant is given its
/// [`scope`](Self::scope) or its [`access`](Self::access).
#[must_use = "a pull does nothing until it is loaded"]
pub struct Changes<M: Narrows, S = Scoped<<M as Paginate>::Scope>> {
    scope: S,
    narrowing: Option<Vec<M::Narrowing>>,
    settings: Settings,
}

impl<M: Feed> Changes<M, M::Start> {
    pub(super) fn new(paginator: &Paginator, request: &SyncRequest) -> Self {
        let settings = Settings {
            paginator: paginator.clone(),
            request: request.clone(),
            sizes: SizePolicy::of(M::INFO),
            epoch: 0,
            settle: None,
            retention: None,
        };
        Self { scope: M::Start::default(), narrowing: None, settings }
    }
}

impl<M: Feed, S> Changes<M, S> {
    /// Confines the feed to one tenant. Take it from the caller's credential, never from a
    /// parameter.
    pub fn scope(self, scope: impl IntoScope<M::Scope>) -> Changes<M> {
        Changes { scope: Scoped(scope.into_scope()), narrowing: self.narrowing, settings: self.settings }
    }

    /// Confines the feed to the rows that the model's [`Access`] grants to `caller`. It takes the
    /// place of [`scope`](Self::scope).
    ///
    /// # Errors
    /// `forbidden` if it grants nothing.
    pub fn access<Caller: ?Sized>(self, caller: &Caller) -> Result<Changes<M>>
    where
        M: Access<Caller>,
    {
        let Grant { scope, narrowing } = Grant::<M>::of(caller)?;
        Ok(Changes { scope: Scoped(scope), narrowing, settings: self.settings })
    }

    /// Replaces the model's default size for the batch. The maximum still applies to it.
    pub fn default_size(mut self, size: u32) -> Self {
        self.settings.sizes.default = size;
        self
    }

    /// Replaces the model's maximum size for the batch. A larger `limit` is clamped to it.
    pub fn max_size(mut self, size: u32) -> Self {
        self.settings.sizes.max = size;
        self
    }

    /// Answers every token that was issued under a lower number with `resync_required`. The default
    /// is 0. A token from a higher number gets an empty batch that is `held_back`, so that a rolling
    /// deploy resets each client once. Never lower it, and raise it by at most 100 at a time.
    ///
    /// Raise it when the rows gain a field that every copy needs, and after restoring the database
    /// of a feed by `updated_at`, which has no epoch of its own.
    pub fn epoch(mut self, epoch: u32) -> Self {
        self.settings.epoch = epoch;
        self
    }

    /// Holds back rows until their update time is `delay` old on the database's clock.
    ///
    /// A transaction that commits later than that after the time that it wrote is still lost. Only
    /// a feed in commit order rules that out.
    pub fn settle(mut self, delay: Duration) -> Self
    where
        M: ByUpdateTime,
    {
        self.settings.settle = Some(delay);
        self
    }

    /// Answers `resync_required` to a client that has not reached the end of the feed for longer
    /// than `period`. Soft-deleted rows that are older than that can then be deleted for good.
    pub fn retention(mut self, period: Duration) -> Self
    where
        M: ByUpdateTime,
    {
        self.settings.retention = Some(period);
        self
    }

    /// Loads the batch.
    ///
    /// # Errors
    /// A bad request or token fails before any SQL runs. `resync_required` tells the client to
    /// start again, and `feed_unavailable` says what the database lacks.
    pub fn load<C, DB>(self, conn: &mut C) -> Result<SyncBatch<M>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        DB: Dialect,
        M: FeedOn<DB>,
    {
        let mut executor = Blocking::<C, M::SqlType, M>::new(conn);
        unpack(finish(Pull::run(self.pull(), (M::INFO, M::FEED), &mut executor))?, executor.loaded)
    }

    /// Loads the batch through diesel-async.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    #[cfg(feature = "async")]
    pub fn load_async<C, DB>(self, conn: &mut C) -> Loading<'_, SyncBatch<M>>
    where
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        DB: Dialect,
        M: FeedOn<DB>,
    {
        let (pull, mut executor) = (self.pull(), NonBlocking::<C, M::SqlType, M>::new(conn));
        Loading::new(async move {
            unpack(Pull::run(pull, (M::INFO, M::FEED), &mut executor).await?, executor.loaded)
        })
    }

    without_async!(fn load_async<C>(self, _: &mut C));

    fn pull<DB: Dialect>(self) -> Result<Pull<DB>>
    where
        S: HasScope<M>,
        M: FeedOn<DB>,
    {
        let (narrowing, tenant) = (Narrowing::new::<M>(self.narrowing), M::tenant(self.scope.into_scope()));
        Pull::new(self.settings, M::erased_feed(), narrowing, tenant)
    }
}

#[cfg(feature = "registry")]
impl<M: Feed> Changes<M> {
    pub(super) fn granted<DB: Dialect>(self) -> Result<super::app::Granted<DB>>
    where
        M: FeedOn<DB>,
    {
        let (narrowing, tenant) = (Narrowing::new::<M>(self.narrowing)?, M::tenant(self.scope.0)?);
        Ok(super::app::Granted { settings: self.settings, narrowing, tenant })
    }
}

impl<M: Feed, S> fmt::Debug for Changes<M, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").field("model", &M::INFO.name).finish_non_exhaustive()
    }
}
