//! The feeds of a service: which a caller may sync, and a pull of one by its name or of all at once.

mod admin;
mod feeds;
mod json;

use std::fmt;
use std::time::Duration;

use diesel::connection::LoadConnection;
#[cfg(feature = "async")]
use diesel_async::AsyncConnection;
use serde::Serialize;

use feeds::Feeds;
pub use json::JsonBatch;
pub use pagination_sync_protocol::{AppBatch, AppChange};

use super::changes::Changes;
use super::model::FeedOn;
use super::request::SyncRequest;
use super::session::Driver;
use crate::access::Access;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::Result;
#[cfg(feature = "async")]
use crate::exec::Loading;
use crate::exec::finish;

/// The feeds of a service, behind one endpoint. `Caller` is what their [`Access`] takes, and `C` is
/// the connection. Make one at start-up.
pub struct Registry<Caller: ?Sized, C: LoadConnection<Backend: Dialect>>(Feeds<Caller, C, C::Backend>);

/// A [`Registry`] for a diesel-async connection.
#[cfg(feature = "async")]
pub struct AsyncRegistry<Caller: ?Sized, C: AsyncConnection<Backend: Dialect>>(
    pub(super) Feeds<Caller, C, C::Backend>,
);

/// What the two registries have in common.
macro_rules! registry {
    ($registry:ident, $connection:ident, $driver:ident) => {
        impl<Caller: ?Sized, C: $connection<Backend = DB>, DB: Dialect> $registry<Caller, C> {
            /// A registry with no feeds, that signs with `paginator`.
            pub fn new(paginator: &Paginator) -> Self {
                Self(Feeds::new(paginator))
            }

            /// Says who a caller is, by any value that is that person's alone and never changes:
            /// `.identify(|user: &User| user.id)`.
            ///
            /// A cursor of [`pull_all`](Self::pull_all) is then refused for anyone else. That makes it safe
            /// to answer a lost grant with a tombstone for each row. Without an identity, or with `None` for
            /// one, a lost grant is `resync_required`, as the cursor could be borrowed to learn those ids.
            #[must_use]
            pub fn identify<I: Serialize>(
                mut self,
                identify: impl Fn(&Caller) -> I + Send + Sync + 'static,
            ) -> Self {
                self.0.identify(identify);
                self
            }

            /// Adds the feed of the model `M`, under its resource's name. Add a table after those
            /// that its foreign keys point to, as [`pull_all`](Self::pull_all) delivers in this order.
            ///
            /// # Panics
            /// If a feed has that name already, or if a cursor of so many tables would be longer than the
            /// paginator allows. The default takes about 100.
            #[must_use]
            pub fn feed<M: FeedOn<DB> + Access<Caller> + Serialize>(self) -> Self {
                self.feed_with::<M>(|changes| changes)
            }

            /// Like [`feed`](Self::feed), with settings for each pull: `|changes| changes.epoch(2)`. Its sizes
            /// hold for [`pull`](Self::pull) alone.
            #[must_use]
            pub fn feed_with<M: FeedOn<DB> + Access<Caller> + Serialize>(
                mut self,
                configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
            ) -> Self {
                self.0.add(configure, Driver::$driver::<M>());
                self
            }

            /// Replaces the default and the maximum size of a batch of [`pull_all`](Self::pull_all),
            /// which are 500 and 1,000. A copy becomes complete only if a batch has room for more
            /// rows than are written between two pulls.
            #[must_use]
            pub fn batch_sizes(mut self, default: u32, max: u32) -> Self {
                self.0.default_size = default;
                self.0.max_size = max;
                self
            }

            /// Replaces the most bytes of rows in a batch of [`pull_all`](Self::pull_all), which are 4 MiB. A
            /// batch ends with the row that reaches them, so a row of any size is delivered.
            #[must_use]
            pub fn batch_bytes(mut self, max: usize) -> Self {
                self.0.max_bytes = max;
                self
            }

            /// The names of the resources that `caller` may sync, in the order that they were added.
            pub fn resources(&self, caller: &Caller) -> Vec<&'static str> {
                self.0.permitted(caller)
            }
        }

        impl<Caller: ?Sized, C: $connection<Backend: Dialect>> fmt::Debug for $registry<Caller, C> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($registry))
                    .field("resources", &self.0.names())
                    .finish_non_exhaustive()
            }
        }
    };
}

registry!(Registry, LoadConnection, blocking);
#[cfg(feature = "async")]
registry!(AsyncRegistry, AsyncConnection, non_blocking);

impl<Caller: ?Sized, C: LoadConnection<Backend = DB>, DB: Dialect> Registry<Caller, C> {
    /// Pulls from every feed that `caller` may read, under one cursor. When the batch
    /// [is caught up](AppBatch::is_caught_up), the copy equals the database at one moment.
    ///
    /// If the caller's grants have changed, the batches have the difference. For a grant that was lost,
    /// that needs [`identify`](Self::identify).
    ///
    /// # Errors
    /// `unsupported_query` if a feed is not a journal, `forbidden` if the caller may read none, or any
    /// error of [`Changes::load`].
    pub fn pull_all(&self, caller: &Caller, request: &SyncRequest, conn: &mut C) -> Result<AppBatch> {
        finish(self.0.run_all(self.0.plan_all(caller, request), conn))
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
        finish(self.0.plan_one(resource, caller, request)?.run(conn))
    }

    /// The SQL that brings the database from whatever is installed to what the feeds need, for
    /// `batch_execute` or to save as a migration. It is empty when nothing is to do.
    ///
    /// Cursors go on after an upgrade from an earlier layout, a renamed table and a widened column. If the
    /// journal lacks a trigger, or was made for other columns, its clients load that table again.
    ///
    /// # Errors
    /// `feed_unavailable` if the user may not inspect a journal, and `unsupported_query` if two feeds of one
    /// table need different journals.
    pub fn pending_sql(&self, conn: &mut C) -> Result<String> {
        finish(admin::pending_sql(self.0.models(), conn))
    }

    /// Runs [`FeedAdmin::check`](super::admin::FeedAdmin::check) on every journal.
    ///
    /// # Errors
    /// `feed_unavailable` for the first that has a fault, with the cause and the remedy.
    pub fn check(&self, conn: &mut C) -> Result<()> {
        finish(admin::check(self.0.models(), conn))
    }

    /// Runs [`FeedAdmin::purge`](super::admin::FeedAdmin::purge) on every journal, and returns the sum.
    ///
    /// # Errors
    /// The first that a purge gives. The journals before it stay purged.
    pub fn purge(&self, conn: &mut C, older_than: Duration) -> Result<usize> {
        finish(admin::purge(self.0.models(), conn, older_than))
    }
}

#[cfg(feature = "async")]
impl<Caller: ?Sized, C: AsyncConnection<Backend = DB>, DB: Dialect> AsyncRegistry<Caller, C> {
    /// [`Registry::pull_all`] through diesel-async. If it is dropped half-way, it sends a rollback, and
    /// diesel-async's pools then replace the connection.
    ///
    /// # Errors
    /// As for that.
    pub fn pull_all<'c>(
        &'c self,
        caller: &Caller,
        request: &SyncRequest,
        conn: &'c mut C,
    ) -> Loading<'c, AppBatch> {
        Loading::new(self.0.run_all(self.0.plan_all(caller, request), conn))
    }

    /// [`Registry::pull`] through diesel-async.
    ///
    /// # Errors
    /// As for that.
    pub fn pull<'c>(
        &self,
        resource: &str,
        caller: &Caller,
        request: &SyncRequest,
        conn: &'c mut C,
    ) -> Loading<'c, JsonBatch> {
        let pull = self.0.plan_one(resource, caller, request);
        Loading::new(async move { pull?.run(conn).await })
    }

    /// [`Registry::pending_sql`] through diesel-async.
    ///
    /// # Errors
    /// As for that.
    pub fn pending_sql<'c>(&self, conn: &'c mut C) -> Loading<'c, String> {
        Loading::new(admin::pending_sql(self.0.models(), conn))
    }

    /// [`Registry::check`] through diesel-async.
    ///
    /// # Errors
    /// As for that.
    pub fn check<'c>(&self, conn: &'c mut C) -> Loading<'c, ()> {
        Loading::new(admin::check(self.0.models(), conn))
    }

    /// [`Registry::purge`] through diesel-async.
    ///
    /// # Errors
    /// As for that.
    pub fn purge<'c>(&self, conn: &'c mut C, older_than: Duration) -> Loading<'c, usize> {
        Loading::new(admin::purge(self.0.models(), conn, older_than))
    }
}
