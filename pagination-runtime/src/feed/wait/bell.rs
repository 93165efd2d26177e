//! Who waits for which tenant of which table, and the one look at the journals that serves them all.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use super::tail::{News, Tail};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::layout::{Layout, Tracked, copies};
use crate::feed::pull::journal::Part;
use crate::feed::statement::series;
use crate::tree::{Fragment, Pieces, verbatim};

/// How many tenants one statement tells apart.
const LOT: usize = 1_000;

/// A table's number, and a tenant as MessagePack.
type TopicKey = (usize, Vec<u8>);

struct Topic<DB: Dialect> {
    /// The condition that an entry is the tenant's.
    test: Fragment<'static, DB>,
    /// By their addresses.
    waiters: HashMap<usize, Arc<Notify>>,
}

struct Roll<DB: Dialect> {
    topics: BTreeMap<TopicKey, Topic<DB>>,
    layouts: BTreeMap<usize, Arc<Layout>>,
    waiters: usize,
    is_polled: bool,
}

pub(super) struct Bell<DB: Dialect>(Mutex<Roll<DB>>);

impl<DB: Dialect> Bell<DB> {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(Roll {
            topics: BTreeMap::new(),
            layouts: BTreeMap::new(),
            waiters: 0,
            is_polled: false,
        }))
    }

    fn roll(&self) -> MutexGuard<'_, Roll<DB>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn waiters(&self) -> usize {
        self.roll().waiters
    }

    /// Wakes the waiters of the topics that pass `test`.
    pub(crate) fn ring(&self, test: impl Fn(&TopicKey) -> bool) {
        let roll = self.roll();
        let topics = roll.topics.iter().filter(|(key, _)| test(key));
        topics.flat_map(|(_, topic)| topic.waiters.values()).for_each(|waiter| waiter.notify_one());
    }

    /// Whether the poller has to go on. If not, the next waiter starts another.
    pub(crate) fn is_needed(&self) -> bool {
        let mut roll = self.roll();
        roll.is_polled = roll.waiters > 0;
        roll.is_polled
    }

    /// For a poller that ends before it is told to, as it does with its runtime.
    pub(crate) fn abandon(&self) {
        self.roll().is_polled = false;
    }

    /// Looks at every journal that has waiters, in one statement, and wakes those whom a change concerns.
    pub(crate) async fn look(
        &self,
        executor: &mut dyn Executor<DB>,
        tails: &mut BTreeMap<usize, Tail>,
    ) -> Result<()> {
        let layouts = self.roll().layouts.clone();
        let mut sql = Pieces::new("");
        for (at, (&table, layout)) in layouts.iter().enumerate() {
            let query = tails.entry(table).or_default().query(table, layout);
            sql = sql.text(if at == 0 { "" } else { " UNION ALL " }).then(&query.shared());
        }
        let rows = executor.text_rows(&mut sql).await?;
        for (&table, layout) in &layouts {
            let of_table = rows.iter().filter(|row| row.number(0) == Some(table));
            let numbers: Vec<_> = of_table.filter_map(|row| row.number(1).zip(row.number(2))).collect();
            match tails.entry(table).or_default().advance(&numbers) {
                News::Nobody => {}
                News::Everybody => self.ring(|key| key.0 == table),
                News::Some(entries) => self.ring_tenants(executor, table, layout, entries).await?,
            }
        }
        Ok(())
    }

    /// Only the database can say whose the entries are, as it alone knows how tenants compare.
    async fn ring_tenants(
        &self,
        executor: &mut dyn Executor<DB>,
        table: usize,
        layout: &Layout,
        entries: Fragment<'static, DB>,
    ) -> Result<()> {
        let topics: Vec<_> = {
            let roll = self.roll();
            let topics = roll.topics.iter().filter(|(key, _)| key.0 == table);
            topics.map(|(key, topic)| (key.clone(), topic.test.clone())).collect()
        };
        for lot in topics.chunks(LOT) {
            let case = |order: &mut dyn Iterator<Item = usize>| {
                let when =
                    |at: usize| Pieces::new("WHEN ").then(&lot[at].1).text(format!(" THEN {at}")).shared();
                Pieces::new("CASE ").then(&series(order.map(when), " ")).text(" END").shared()
            };
            let mut sql = Pieces::new("SELECT ").then(&case(&mut (0..lot.len())));
            // Two spellings of one tenant may both match, so text is also matched from the other end.
            if layout.tenants.iter().any(Tracked::is_text) {
                sql = sql.text(", ").then(&case(&mut (0..lot.len()).rev()));
            }
            let (tenants, table) = (copies(&layout.tenants), layout.object("entries"));
            let from = format!(" FROM (SELECT DISTINCT {tenants}1 AS one FROM {table} WHERE ");
            let rows = executor.text_rows(&mut sql.text(from).then(&entries).text(") changed")).await?;
            let places =
                rows.iter().flat_map(|row| [0, 1].map(|column| row.number::<usize>(column))).flatten();
            let changed: BTreeSet<_> = places.filter_map(|at| Some(&lot.get(at)?.0)).collect();
            self.ring(|key| changed.contains(key));
        }
        Ok(())
    }
}

/// One waiter's place. Dropping it frees that.
pub(super) struct Subscription<DB: Dialect> {
    bell: Arc<Bell<DB>>,
    pub woken: Arc<Notify>,
    keys: Vec<TopicKey>,
}

impl<DB: Dialect> Subscription<DB> {
    pub(crate) fn new(bell: &Arc<Bell<DB>>) -> Self {
        bell.roll().waiters += 1;
        Self { bell: bell.clone(), woken: Arc::default(), keys: Vec::new() }
    }

    /// Waits for these tables' tenants, and no others. Returns whether a poller has to be started.
    pub(crate) fn follow(&mut self, parts: &[Part<DB>]) -> bool {
        let (mut roll, address) = (self.bell.roll(), Arc::as_ptr(&self.woken).addr());
        for key in self.keys.drain(..) {
            if roll
                .topics
                .get_mut(&key)
                .is_some_and(|topic| topic.waiters.remove(&address).is_some() && topic.waiters.is_empty())
            {
                roll.topics.remove(&key);
            }
        }
        for Part { table, view, scope, .. } in parts {
            roll.layouts.entry(*table).or_insert_with(|| Arc::new(Layout::of(&view.feed)));
            let test = || view.in_scope(|column| verbatim(&column.copy), false);
            let topic = roll
                .topics
                .entry((*table, scope.clone()))
                .or_insert_with(|| Topic { test: test(), waiters: HashMap::new() });
            topic.waiters.insert(address, self.woken.clone());
            self.keys.push((*table, scope.clone()));
        }
        !parts.is_empty() && !std::mem::replace(&mut roll.is_polled, true)
    }
}

impl<DB: Dialect> Drop for Subscription<DB> {
    fn drop(&mut self) {
        self.follow(&[]);
        self.bell.roll().waiters -= 1;
    }
}
