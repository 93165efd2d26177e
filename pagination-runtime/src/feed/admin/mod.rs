//! Setting a feed up, and keeping it running.

mod migration;
mod operations;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use diesel::connection::LoadConnection;

pub use migration::SyncMigration;

use super::fault::explain;
use super::layout::Layout;
use super::{ByCommitOrder, FeedOn};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Blocking, finish};
#[cfg(feature = "async")]
use crate::exec::{Loading, NonBlocking};
use crate::model::IntoScope;

/// The operations on a feed in commit order, from [`sync_admin`](super::FeedDsl::sync_admin).
///
/// Run them on the primary. Each has a twin for diesel-async, whose name ends in `_async`.
#[must_use]
pub struct FeedAdmin<M>(PhantomData<fn() -> M>);

/// An open PostgreSQL transaction that has written. The oldest one holds every feed in the cluster
/// back.
///
/// The server hides some of this about other users' sessions from a role without
/// `pg_read_all_stats`.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Blocker {
    /// As in `pg_stat_activity.backend_xid`.
    pub transaction_id: u32,
    /// For `pg_terminate_backend`. A prepared transaction has none.
    pub process_id: Option<i32>,
    /// The database that it is connected to.
    pub database: Option<String>,
    /// The role that it logged in as.
    pub user: Option<String>,
    /// The session's `application_name`.
    pub application: Option<String>,
    /// Such as `idle in transaction`.
    pub state: Option<String>,
    /// For `ROLLBACK PREPARED`.
    pub prepared_as: Option<String>,
    /// The time since it began, or since it was prepared.
    pub open_for: Option<Duration>,
}

/// Writes each operation for both kinds of connection. After `=` is what its argument becomes.
macro_rules! operations {
    ($($(#[$doc:meta])* fn $name:ident, $twin:ident($($argument:ident: $type:ty = $erased:expr)?) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name<C, DB>(self, conn: &mut C $(, $argument: $type)?) -> Result<$output>
        where
            C: LoadConnection<Backend = DB>,
            DB: Dialect,
            M: FeedOn<DB>,
        {
            let (layout, mut executor) = (Layout::of(&M::erased_feed()), Blocking::<C, M::SqlType, M>::new(conn));
            finish(operations::$name(&layout, &mut executor $(, $erased)?)).map_err(|error| explain(error, &layout))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") through diesel-async.")]
        #[cfg(feature = "async")]
        pub fn $twin<C, DB>(self, conn: &mut C $(, $argument: $type)?) -> Loading<'_, $output>
        where
            C: diesel_async::AsyncConnectionCore<Backend = DB>,
            DB: Dialect,
            M: FeedOn<DB>,
        {
            let (layout, mut executor) = (Layout::of(&M::erased_feed()), NonBlocking::<C, M::SqlType, M>::new(conn));
            $(#[allow(clippy::redundant_locals)] let $argument = $erased;)?
            Loading::new(async move {
                operations::$name(&layout, &mut executor $(, $argument)?).await.map_err(|error| explain(error, &layout))
            })
        }
    )*};
}

impl<M: ByCommitOrder> FeedAdmin<M> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    operations! {
        /// Checks the triggers and the bookkeeping, for start-up or a test.
        ///
        /// Every pull makes these checks too, but for two on MySQL and MariaDB: that the triggers
        /// exist, which only a user with the `TRIGGER` privilege can see, and that no foreign key
        /// cascades into the table.
        ///
        /// # Errors
        /// `feed_unavailable`, with the cause and the remedy.
        fn check, check_async() -> ();

        /// Forgets the hard deletes, key changes and moves that are at least `older_than` old, in
        /// every tenant, and returns how many. A client that has not had one of its own scope's
        /// gets `resync_required`.
        ///
        /// It never touches your table. Delete old soft-deleted rows yourself: that is a hard delete
        /// like any other.
        fn purge, purge_async(older_than: Duration = older_than) -> usize;

        /// Answers every token issued so far with `resync_required`.
        ///
        /// Run it, before the feed is served again, after anything that lost commits or changed rows
        /// behind the triggers' back: a restore from a backup, a failover to a replica that lagged,
        /// or `TRUNCATE` on MySQL.
        fn new_epoch, new_epoch_async() -> ();

        /// Takes a PostgreSQL database into use after it was dumped and restored **with every
        /// commit**, and keeps the clients' tokens valid. If commits were lost, run
        /// [`new_epoch`](Self::new_epoch) instead.
        ///
        /// It does nothing to a database that was not restored, or on the other backends, whose
        /// counters travel with a dump.
        fn adopt_restore, adopt_restore_async() -> ();

        /// The transactions that can hold the feed back, oldest first. Only PostgreSQL has any.
        fn blockers, blockers_async() -> Vec<Blocker>;

        /// On MySQL and MariaDB, locks a tenant's counter until the transaction ends. Elsewhere it
        /// does nothing.
        ///
        /// The triggers take that lock after the row's, so two transactions that each write several
        /// rows can deadlock. They cannot if each starts with this.
        fn lock_scope, lock_scope_async(scope: impl IntoScope<M::Scope> = M::tenant(scope.into_scope())) -> ();
    }
}

impl<M> Clone for FeedAdmin<M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for FeedAdmin<M> {}

impl<M: ByCommitOrder> fmt::Debug for FeedAdmin<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FeedAdmin").field("model", &M::INFO.name).finish()
    }
}
