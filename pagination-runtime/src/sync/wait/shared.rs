//! What the waiters of one process share: the feeds, the connections and the poller.

use std::collections::BTreeMap;
use std::ops::DerefMut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use diesel_async::AsyncConnection;
use pagination_sync_protocol::{Answer, Command};

use super::notifier::Notifier;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Pending;
use crate::sync::registry::{AppBatch, AppPull, AsyncRegistry};

/// The pause between two looks at the journals, and after one that failed.
const TICK: Duration = Duration::from_millis(120);
const BACK_OFF: Duration = Duration::from_secs(2);

/// A connection from the user's pool.
pub(super) type Pooled<C> = Box<dyn DerefMut<Target = C> + Send>;

pub(super) struct Shared<Caller, C: AsyncConnection<Backend: Dialect>> {
    pub registry: AsyncRegistry<Caller, C>,
    pub connect: Box<dyn Fn() -> Pending<'static, Pooled<C>> + Send + Sync>,
    pub notifier: Arc<Notifier<C::Backend>>,
    /// How many pulls have asked for a connection, and how many of those have one.
    pub asking: AtomicUsize,
    pub running: AtomicUsize,
}

/// Counts for as long as it lives, so also for a future that is dropped.
struct CountGuard<'t>(&'t AtomicUsize);

impl<'t> CountGuard<'t> {
    fn new(count: &'t AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for CountGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Tells the notifier if the poller is dropped in mid-work.
struct PollerGuard<'b, DB: Dialect>(Option<&'b Notifier<DB>>);

impl<DB: Dialect> Drop for PollerGuard<'_, DB> {
    fn drop(&mut self) {
        self.0.inspect(|notifier| notifier.abandon());
    }
}

impl<Caller, C: AsyncConnection<Backend = DB>, DB: Dialect> Shared<Caller, C> {
    /// Holds a connection for the length of one pull.
    pub(crate) async fn run(&self, pull: AppPull<DB>) -> Result<AppBatch> {
        let _asking = CountGuard::new(&self.asking);
        let mut conn = (self.connect)().await?;
        let _running = CountGuard::new(&self.running);
        self.registry.0.run_all(Ok(pull), &mut conn).await
    }

    /// Holds a connection for the length of one command.
    pub(crate) async fn answer(&self, caller: &Caller, command: &Command) -> Result<Answer>
    where
        Caller: Sync,
    {
        let _asking = CountGuard::new(&self.asking);
        let mut conn = (self.connect)().await?;
        let _running = CountGuard::new(&self.running);
        self.registry.answer(caller, command, &mut conn).await
    }

    /// Looks at the journals until nobody waits.
    ///
    /// It keeps its connection, since a pool may test each one that it hands out with a statement of
    /// its own. It gives that back if pulls are getting none, as in a pool of one.
    pub(crate) async fn poll(self: Arc<Self>) {
        let mut guard = PollerGuard(Some(&*self.notifier));
        let mut tails = BTreeMap::new();
        let mut kept = None;
        while self.notifier.is_needed() {
            let look = async {
                let mut conn = match kept.take() {
                    Some(conn) => conn,
                    None => (self.connect)().await?,
                };
                // The statements load no row, so any feed's executor serves.
                self.notifier
                    .poll(&mut *(self.registry.0.drivers[0].executor)(&mut conn), &mut tails)
                    .await?;
                Result::<_>::Ok(conn)
            };
            kept = look.await.ok();
            if kept.is_none() {
                // Each waiter's own pull meets the fault, and reports it.
                tails.clear();
                self.notifier.notify(|_| true);
                tokio::time::sleep(BACK_OFF).await;
            }
            tokio::time::sleep(TICK).await;
            kept.take_if(|_| {
                self.asking.load(Ordering::Relaxed) > 0 && self.running.load(Ordering::Relaxed) == 0
            });
        }
        guard.0 = None;
    }
}
