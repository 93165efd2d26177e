//! A server that answers commands and pulls, through either kind of connection.

use std::sync::atomic::{AtomicU32, Ordering};

use diesel_async::SimpleAsyncConnection;
use pagination_runtime::Error;
use pagination_runtime::feed::{Answer, AppBatch, AsyncRegistry, Command};
use serde::Deserialize;

use super::super::db::AsyncConn;
use super::*;
use crate::boards::*;

#[derive(Debug, Clone, Copy)]
pub enum Form {
    Blocking,
    Async,
}

pub const FORMS: [Form; 2] = [Form::Blocking, Form::Async];

/// The arguments of the mutation `run`.
#[derive(Deserialize)]
struct Script {
    sql: String,
    /// The status of the error to return after the SQL has run.
    fail: Option<u16>,
    /// Only this many calls fail, if it is set.
    times: Option<u32>,
}

impl Script {
    fn outcome(&self, failures: &AtomicU32) -> Result<()> {
        match self.fail {
            Some(status)
                if self.times.is_none_or(|times| failures.fetch_add(1, Ordering::Relaxed) < times) =>
            {
                Err(Error::custom(status, "scripted", "the handler said no \u{1F645}"))
            }
            _ => Ok(()),
        }
    }
}

pub fn blocking_feeds() -> Registry<Member, Conn> {
    let failures = AtomicU32::new(0);
    // The mutation is added between the feeds, whose order it must not disturb.
    Registry::new(&paginator())
        .identify(|member: &Member| member.id)
        .feed::<Board>()
        .mutation("run", move |conn: &mut Conn, _, script: Script| {
            conn.batch_execute(&script.sql)?;
            script.outcome(&failures)
        })
        .feed::<Card>()
        .feed::<Note>()
}

pub fn async_feeds() -> AsyncRegistry<Member, AsyncConn> {
    let failures = std::sync::Arc::new(AtomicU32::new(0));
    AsyncRegistry::new(&paginator())
        .identify(|member: &Member| member.id)
        .feed::<Board>()
        .mutation("run", async move |conn: &mut AsyncConn, _: &Member, script: Script| {
            conn.batch_execute(&script.sql).await?;
            script.outcome(&failures)
        })
        .mutation("hang", hang)
        .feed::<Card>()
        .feed::<Note>()
}

/// Runs SQL, and never returns.
async fn hang(conn: &mut AsyncConn, _: &Member, sql: String) -> Result<()> {
    conn.batch_execute(&sql).await?;
    std::future::pending().await
}

/// A database with the boards' tables, their journals and the table of clients.
pub fn writable() -> (Database, Conn) {
    let (database, mut conn) = Database::with(&schema());
    let sql = blocking_feeds().pending_sql(&mut conn).unwrap();
    conn.batch_execute(&sql).unwrap_or_else(|error| panic!("{error}\n{sql}"));
    (database, conn)
}

#[allow(clippy::large_enum_variant, reason = "a test has one or two, and the sizes differ by database")]
pub enum Server {
    Blocking(Registry<Member, Conn>, Conn),
    Async(AsyncRegistry<Member, AsyncConn>, AsyncConn, tokio::runtime::Runtime),
}

impl Server {
    pub fn new(database: &Database, form: Form) -> Self {
        let setup = if KIND == Kind::Sqlite {
            "PRAGMA busy_timeout = 60000; PRAGMA foreign_keys = ON"
        } else {
            "BEGIN; COMMIT"
        };
        match form {
            Form::Blocking => {
                let mut conn = database.connect();
                run(&mut conn, setup);
                Self::Blocking(blocking_feeds(), conn)
            }
            Form::Async => {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
                let mut conn = runtime.block_on(database.connect_async());
                runtime.block_on(conn.batch_execute(setup)).unwrap();
                Self::Async(async_feeds(), conn, runtime)
            }
        }
    }

    /// The command goes through its JSON, as it does from a client.
    pub fn answer(&mut self, member: &Member, command: Command) -> Result<Answer> {
        let command = Command::from_json(command.to_json().as_bytes())?;
        match self {
            Self::Blocking(feeds, conn) => feeds.answer(member, &command, conn),
            Self::Async(feeds, conn, runtime) => runtime.block_on(feeds.answer(member, &command, conn)),
        }
    }

    pub fn pull(&mut self, member: &Member, request: &SyncRequest) -> Result<AppBatch> {
        match self {
            Self::Blocking(feeds, conn) => feeds.pull_all(member, request, conn),
            Self::Async(feeds, conn, runtime) => runtime.block_on(feeds.pull_all(member, request, conn)),
        }
    }

    /// Applies batches until one is complete, and returns them. `ask` adds to each request.
    pub fn catch_up(
        &mut self,
        device: &mut Device,
        ask: impl Fn(SyncRequest) -> SyncRequest,
    ) -> Vec<AppBatch> {
        let mut batches = Vec::new();
        while !batches.last().is_some_and(AppBatch::is_caught_up) {
            let batch = self.pull(&device.member, &ask(device.request())).unwrap();
            device.apply(&batch);
            batches.push(batch);
            assert!(batches.len() < 10_000, "the sync does not end");
        }
        batches
    }

    pub fn forget_clients(&mut self, idle: Duration) -> usize {
        match self {
            Self::Blocking(feeds, conn) => feeds.forget_clients(conn, idle).unwrap(),
            Self::Async(feeds, conn, runtime) => runtime.block_on(feeds.forget_clients(conn, idle)).unwrap(),
        }
    }

    pub fn pending_sql(&mut self) -> String {
        match self {
            Self::Blocking(feeds, conn) => feeds.pending_sql(conn).unwrap(),
            Self::Async(feeds, conn, runtime) => runtime.block_on(feeds.pending_sql(conn)).unwrap(),
        }
    }
}

/// What the member's copy should hold, from plain queries.
pub fn readable(conn: &mut Conn, member: &Member) -> Rows {
    use diesel::sql_types::{BigInt, Integer};

    let mut rows = Rows::new();
    for (table, name) in TABLES.into_iter().enumerate().filter(|(_, name)| *name != member.denied) {
        let query = format!("SELECT id, team, parent, amount FROM {name} WHERE org = {}", member.org);
        let query = diesel::dsl::sql::<(BigInt, Integer, BigInt, BigInt)>(&query);
        for (id, team, parent, amount) in query.load::<(i64, i32, i64, i64)>(conn).unwrap() {
            if member.teams.as_ref().is_none_or(|teams| teams.contains(&team)) {
                rows.insert((table, id), (parent, amount));
            }
        }
    }
    rows
}
