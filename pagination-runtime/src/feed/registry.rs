//! Discovery: which feeds a caller may sync, and a pull of one by its name or of all at once.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use diesel::connection::LoadConnection;
use serde::Serialize;
use serde_json::Value;

#[cfg(feature = "async")]
use super::app::LendsAsync;
use super::app::{AppPull, Attended, Lender, Lends, no_json};
use super::roster::Feeds;
use super::{AppBatch, Change, Changes, FeedOn, SyncBatch, SyncRequest};
use crate::access::Access;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::Result;
#[cfg(feature = "async")]
use crate::exec::Loading;
use crate::exec::finish;

/// A batch of any resource. It serializes to the same JSON as the model's own.
pub type JsonBatch = SyncBatch<Value, Value, Value>;

/// The feeds of a service, behind one endpoint. `Caller` is what their [`Access`] takes, and `C` is
/// the connection. Make one at start-up.
pub struct Registry<Caller: ?Sized, C>(Feeds<Caller, BlockingPull<Caller, C>, dyn Lends<C>>);

type BlockingPull<Caller, C> =
    dyn Fn(&Paginator, &Caller, &SyncRequest, &mut C) -> Result<JsonBatch> + Send + Sync;

/// A [`Registry`] for a diesel-async connection.
#[cfg(feature = "async")]
pub struct AsyncRegistry<Caller: ?Sized, C>(Feeds<Caller, AsyncPull<Caller, C>, dyn LendsAsync<C>>);

#[cfg(feature = "async")]
type AsyncPull<Caller, C> = dyn for<'c> Fn(&Paginator, &Caller, &SyncRequest, &'c mut C) -> Result<Loading<'c, JsonBatch>>
    + Send
    + Sync;

/// What the two registries have in common.
macro_rules! registry {
    ($registry:ident, $($connection:tt)*) => {
        impl<Caller: ?Sized, C> $registry<Caller, C> {
            /// A registry with no feeds, that signs with `paginator`.
            pub fn new(paginator: &Paginator) -> Self {
                Self(Feeds { paginator: paginator.clone(), resources: Vec::new(), sizes: (500, 1_000) })
            }

            /// Replaces the default and the maximum size of a batch of [`pull_all`](Self::pull_all),
            /// which are 500 and 1,000. A copy becomes complete once the changes since its last pull
            /// fit in one batch.
            #[must_use]
            pub fn batch_sizes(mut self, default: u32, max: u32) -> Self {
                self.0.sizes = (default, max);
                self
            }

            /// The names of the resources that `caller` may sync, in the order that they were added.
            pub fn resources(&self, caller: &Caller) -> Vec<&'static str> {
                let permitted = self.0.resources.iter().filter(|resource| (resource.permits)(caller));
                permitted.map(|resource| resource.name).collect()
            }
        }

        impl<Caller: ?Sized, C: $($connection)*<Backend = DB>, DB: Dialect> $registry<Caller, C> {
            /// Adds the feed of the model `M`, under its resource's name. Add a table after those
            /// that its foreign keys point to, as [`pull_all`](Self::pull_all) delivers in this order.
            ///
            /// # Panics
            /// If a feed has that name already.
            #[must_use]
            pub fn feed<M>(self) -> Self
            where
                M: FeedOn<DB> + Access<Caller> + Serialize,
                M::Id: Serialize,
                M::UpdatedAt: Serialize,
            {
                self.feed_with::<M>(|changes| changes)
            }
        }

        impl<Caller: ?Sized, C> fmt::Debug for $registry<Caller, C> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let names: Vec<_> = self.0.resources.iter().map(|resource| resource.name).collect();
                f.debug_struct(stringify!($registry)).field("resources", &names).finish_non_exhaustive()
            }
        }
    };
}

registry!(Registry, LoadConnection);
#[cfg(feature = "async")]
registry!(AsyncRegistry, diesel_async::AsyncConnectionCore);

impl<Caller: ?Sized, C: LoadConnection<Backend = DB>, DB: Dialect> Registry<Caller, C> {
    /// Like [`feed`](Self::feed), with settings for each pull: `|changes| changes.max_size(1000)`.
    #[must_use]
    pub fn feed_with<M>(
        mut self,
        configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
    ) -> Self
    where
        M: FeedOn<DB> + Access<Caller> + Serialize,
        M::Id: Serialize,
        M::UpdatedAt: Serialize,
    {
        let configure = Arc::new(configure);
        self.0.add::<M, DB>(
            configure.clone(),
            Box::new(move |paginator, caller, request, conn| {
                to_json(configure(Changes::new(paginator, request).access(caller)?).load(conn)?)
            }),
            Box::new(Lender::<M>(PhantomData)),
        );
        self
    }

    /// Pulls from every feed that `caller` may read, under one cursor. When the batch
    /// [is caught up](AppBatch::is_caught_up), the copy equals the database at one moment.
    ///
    /// If the caller's grants have changed, the batches have the difference.
    ///
    /// # Errors
    /// `unsupported_query` if a feed is not a journal, `forbidden` if the caller may read none, or any
    /// error of [`Changes::load`].
    pub fn pull_all(&self, caller: &Caller, request: &SyncRequest, conn: &mut C) -> Result<AppBatch> {
        finish(AppPull::run(self.0.plan(caller, request), &mut self.0.attend(conn)))
    }

    /// Pulls from the feed named `resource`, in any letter case, what `caller` may read.
    ///
    /// # Errors
    /// `unknown_resource`, `forbidden`, or any error of [`Changes::load`].
    pub fn pull(
        &self,
        resource: &str,
        caller: &Caller,
        request: &SyncRequest,
        conn: &mut C,
    ) -> Result<JsonBatch> {
        self.0.find(resource)?(&self.0.paginator, caller, request, conn)
    }
}

#[cfg(feature = "async")]
impl<Caller: ?Sized, C: diesel_async::AsyncConnectionCore<Backend = DB>, DB: Dialect>
    AsyncRegistry<Caller, C>
{
    /// Like [`feed`](Self::feed), with settings for each pull: `|changes| changes.max_size(1000)`.
    #[must_use]
    pub fn feed_with<M>(
        mut self,
        configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
    ) -> Self
    where
        M: FeedOn<DB> + Access<Caller> + Serialize,
        M::Id: Serialize,
        M::UpdatedAt: Serialize,
    {
        let configure = Arc::new(configure);
        self.0.add::<M, DB>(
            configure.clone(),
            Box::new(move |paginator, caller, request, conn| {
                let loading = configure(Changes::new(paginator, request).access(caller)?).load_async(conn);
                Ok(Loading::new(async move { to_json(loading.await?) }))
            }),
            Box::new(Lender::<M>(PhantomData)),
        );
        self
    }

    /// [`Registry::pull_all`] through diesel-async. It reads inside a transaction, so a connection whose
    /// pull was dropped half-way must not be used again. diesel-async's pools see to that.
    ///
    /// # Errors
    /// As for that.
    pub fn pull_all<'c>(
        &'c self,
        caller: &Caller,
        request: &SyncRequest,
        conn: &'c mut C,
    ) -> Loading<'c, AppBatch>
    where
        C: diesel_async::AsyncConnection,
    {
        let (pull, mut session) = (self.plan(caller, request), self.attend(conn));
        Loading::new(async move { AppPull::run(pull, &mut session).await })
    }

    pub(super) fn plan(&self, caller: &Caller, request: &SyncRequest) -> Result<AppPull<DB>> {
        self.0.plan(caller, request)
    }

    pub(super) fn attend<'c>(&'c self, conn: &'c mut C) -> Attended<'c, C, dyn LendsAsync<C>> {
        self.0.attend(conn)
    }

    /// Pulls from the feed named `resource`, in any letter case, what `caller` may read.
    ///
    /// # Errors
    /// `unknown_resource`, `forbidden`, or any error of [`Changes::load`].
    pub fn pull<'c>(
        &self,
        resource: &str,
        caller: &Caller,
        request: &SyncRequest,
        conn: &'c mut C,
    ) -> Loading<'c, JsonBatch> {
        let loading = self.0.find(resource).and_then(|pull| pull(&self.0.paginator, caller, request, conn));
        loading.unwrap_or_else(|error| Loading::new(std::future::ready(Err(error))))
    }
}

fn to_json<T: Serialize, Id: Serialize, Time: Serialize>(batch: SyncBatch<T, Id, Time>) -> Result<JsonBatch> {
    fn value<V: Serialize>(value: V) -> Result<Value> {
        serde_json::to_value(value).map_err(|_| no_json::<V>())
    }
    let SyncBatch { changes, cursor, has_more, held_back } = batch;
    let changes = changes.into_iter().map(|Change { id, deleted, updated_at, data }| {
        let (updated_at, data) = (updated_at.map(value).transpose()?, data.map(value).transpose()?);
        Ok(Change { id: value(id)?, deleted, updated_at, data })
    });
    Ok(SyncBatch { changes: changes.collect::<Result<_>>()?, cursor, has_more, held_back })
}
