//! The bank's HTTP server on loopback, with a blocking registry and a connection for each request at once.

use std::sync::{Arc, Mutex, RwLock, RwLockWriteGuard};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::feed::{Answer, AppBatch, Command, Registry};
use pagination_runtime::prelude::*;
use pagination_runtime::{Error, Result};

use super::bank::{self, Account, Deposit, Entry, Label, Teller, accounts, ledger};
use crate::session::{Address, Kind};

/// The registry's calls on a connection to any of the databases.
pub trait Feeds: Send {
    fn pull(&mut self, teller: &Teller, request: &SyncRequest) -> Result<AppBatch>;
    fn answer(&mut self, teller: &Teller, command: &Command) -> Result<Answer>;
    fn pending_sql(&mut self) -> Result<String>;
    fn purge(&mut self) -> Result<usize>;
    fn forget_clients(&mut self) -> Result<usize>;
}

macro_rules! feeds {
    ($connection:ty, $url:expr, $setup:expr) => {{
        fn deposit(conn: &mut $connection, teller: &Teller, deposit: Deposit) -> Result<()> {
            let Deposit { serial, account, amount } = deposit;
            let change =
                (accounts::balance.eq(accounts::balance + amount), accounts::note.eq(serial.to_string()));
            diesel::update(accounts::table.find(account)).set(change).execute(conn)?;
            let entry = (
                ledger::org.eq(bank::ORG),
                ledger::device.eq(teller.0),
                ledger::serial.eq(serial),
                ledger::amount.eq(amount),
            );
            diesel::insert_into(ledger::table).values(entry).execute(conn)?;
            if bank::is_refused(serial) {
                return Err(Error::custom(422, "unlucky", "this serial is refused"));
            }
            if fastrand::u8(..25) == 0 {
                return Err(Error::custom(503, "passing_fault", "try again"));
            }
            Ok(())
        }

        struct Connected(Registry<Teller, $connection>, $connection);

        impl Feeds for Connected {
            fn pull(&mut self, teller: &Teller, request: &SyncRequest) -> Result<AppBatch> {
                self.0.pull_all(teller, request, &mut self.1)
            }

            fn answer(&mut self, teller: &Teller, command: &Command) -> Result<Answer> {
                self.0.answer(teller, command, &mut self.1)
            }

            fn pending_sql(&mut self) -> Result<String> {
                self.0.pending_sql(&mut self.1)
            }

            fn purge(&mut self) -> Result<usize> {
                self.0.purge(&mut self.1, Duration::ZERO)
            }

            fn forget_clients(&mut self) -> Result<usize> {
                self.0.forget_clients(&mut self.1, Duration::ZERO)
            }
        }

        let mut conn = <$connection>::establish($url).unwrap();
        conn.batch_execute($setup).unwrap();
        let registry = Registry::<Teller, $connection>::new(&Paginator::new(SECRET).unwrap())
            .identify(|teller: &Teller| teller.0)
            .feed::<Account>()
            .feed::<Entry>()
            .feed::<Label>()
            .mutation("deposit", deposit);
        Box::new(Connected(registry, conn))
    }};
}

const SECRET: &[u8] = b"a secret for the tests and nothing else";

pub fn connect(Address { kind, url }: &Address) -> Box<dyn Feeds> {
    match kind {
        Kind::Sqlite => {
            feeds!(SqliteConnection, url, "PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF")
        }
        #[cfg(feature = "postgres")]
        Kind::Postgres => feeds!(PgConnection, url, "SELECT 1"),
        #[cfg(feature = "mysql")]
        Kind::Mysql => feeds!(MysqlConnection, url, "DO 1"),
        #[cfg(feature = "mariadb")]
        Kind::Mariadb => feeds!(diesel::mariadb::MariadbConnection, url, "DO 1"),
        #[allow(unreachable_patterns, reason = "a build may have every feature")]
        kind => panic!("this build has no {kind:?}"),
    }
}

struct Pool {
    address: Address,
    idle: Mutex<Vec<Box<dyn Feeds>>>,
    /// Each request holds it for reading.
    gate: RwLock<()>,
}

pub struct Service {
    pub url: String,
    pool: Arc<Pool>,
    _runtime: tokio::runtime::Runtime,
}

impl Service {
    pub fn start(address: Address) -> Self {
        let pool = Arc::new(Pool { address, idle: Mutex::default(), gate: RwLock::default() });
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/changes", listener.local_addr().unwrap());
        let router = Router::new().route("/changes", get(pull).post(answer)).with_state(Arc::clone(&pool));
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, pool, _runtime: runtime }
    }

    /// Waits for the requests that are running, closes every connection, and holds up new requests.
    pub fn pause(&self) -> RwLockWriteGuard<'_, ()> {
        let gate = self.pool.gate.write().unwrap();
        self.pool.idle.lock().unwrap().clear();
        gate
    }
}

async fn pull(State(pool): State<Arc<Pool>>, headers: HeaderMap, request: SyncRequest) -> Response {
    serve(pool, &headers, move |feeds, teller| feeds.pull(teller, &request)).await.into_response()
}

async fn answer(State(pool): State<Arc<Pool>>, headers: HeaderMap, body: Bytes) -> Response {
    let answer =
        serve(pool, &headers, move |feeds, teller| feeds.answer(teller, &Command::from_json(&body)?));
    answer.await.map(Json).into_response()
}

/// The call runs to its end even if its client is killed meanwhile, and so races that client's next process.
async fn serve<T: Send + 'static>(
    pool: Arc<Pool>,
    headers: &HeaderMap,
    call: impl FnOnce(&mut dyn Feeds, &Teller) -> Result<T> + Send + 'static,
) -> Result<T> {
    let teller = Teller(headers["authorization"].to_str().unwrap().parse().unwrap());
    let task = tokio::task::spawn_blocking(move || {
        let _running = pool.gate.read().unwrap();
        let idle = pool.idle.lock().unwrap().pop();
        let mut feeds = idle.unwrap_or_else(|| connect(&pool.address));
        let answer = call(&mut *feeds, &teller);
        pool.idle.lock().unwrap().push(feeds);
        answer
    });
    task.await.map_err(Error::other)?
}
