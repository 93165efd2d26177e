//! Setting a feed up, and keeping it running.

mod migration;
mod operations;
mod purge;

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use diesel::connection::LoadConnection;

pub use migration::SyncMigration;

use super::fault::explain;
use super::pull::View;
use super::{ByCommitOrder, FeedOn};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Blocking, finish};
#[cfg(feature = "async")]
use crate::exec::{Loading, NonBlocking};
use crate::model::{IntoScope, without_async};

/// The operations on a feed in commit order, from [`sync_admin`](super::FeedDsl::sync_admin).
///
/// Run them on the primary. Each has a twin for diesel-async, whose name ends in `_async`.
#[must_use]
pub struct FeedAdmin<M>(PhantomData<fn() -> M>);

/// An open PostgreSQL transaction that has written. The oldest one holds back `purge`, and every pull
/// from a standby.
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
            let (mut view, mut executor) = (View::new(M::erased_feed(), Vec::new(), None), Blocking::<C, M::SqlType, M>::new(conn));
            finish(operations::$name(&mut view, &mut executor $(, $erased)?)).map_err(|error| explain(error, [&view.layout]))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") through diesel-async.")]
        #[cfg(feature = "async")]
        pub fn $twin<C, DB>(self, conn: &mut C $(, $argument: $type)?) -> Loading<'_, $output>
        where
            C: diesel_async::AsyncConnectionCore<Backend = DB>,
            DB: Dialect,
            M: FeedOn<DB>,
        {
            let (mut view, mut executor) = (View::new(M::erased_feed(), Vec::new(), None), NonBlocking::<C, M::SqlType, M>::new(conn));
            $(#[allow(clippy::redundant_locals)] let $argument = $erased;)?
            Loading::new(async move {
                operations::$name(&mut view, &mut executor $(, $argument)?).await.map_err(|error| explain(error, [&view.layout]))
            })
        }

        without_async!(fn $twin<C>(self, _: &mut C $(, _: $type)?));
    )*};
}

impl<M: ByCommitOrder> FeedAdmin<M> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    operations! {
        /// Checks the triggers and the bookkeeping, for start-up or a test.
        ///
        /// It also looks for whatever would bypass or break them, which `docs/feed-operations.md` lists.
        /// A pull makes only the cheap ones of these checks.
        ///
        /// # Errors
        /// `feed_unavailable`, with the cause and the remedy.
        fn check, check_async() -> ();

        /// Forgets the hard deletes, key changes and moves that are at least `older_than` old, in
        /// every tenant, and returns how many. A client that has not had one of its own scope's
        /// gets `resync_required`.
        ///
        /// A journal counts a soft delete among those. It also drops, at any age, the entries that
        /// later ones stand for, which no client notices.
        ///
        /// It never touches your table. Delete old soft-deleted rows yourself.
        fn purge, purge_async(older_than: Duration = older_than) -> usize;

        /// Puts a journal's new entries in order on MySQL and MariaDB, in every tenant, and returns how
        /// many. Elsewhere it does nothing.
        ///
        /// A pull does this for its own tenant, unless it runs on a replica or inside a transaction.
        /// If all of your pulls do, run this on the primary every second or so.
        fn stamp, stamp_async() -> usize;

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

        /// The transactions that can hold a standby or a purge back, oldest first. Only PostgreSQL has any.
        fn blockers, blockers_async() -> Vec<Blocker>;

        /// For a stamp column on MySQL and MariaDB, locks a tenant's counter until the transaction
        /// ends. Elsewhere, and for a journal, it does nothing.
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
