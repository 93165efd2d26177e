//! A fresh, empty database for each test, on each backend that the build has a feature for.
//!
//! Every backend's module has the same names, so that a test is written once. A server whose URL
//! is not set fails its tests.

#![allow(dead_code, unused_imports, unused_macros, reason = "each test binary uses a part of this")]

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use diesel::connection::{Connection, InstrumentationEvent};
use pagination_runtime::{Page, PageRequest, Paginator, Result};

pub const SECRET: &[u8] = b"a secret for the tests and nothing else";

pub fn paginator() -> Paginator {
    Paginator::new(SECRET).unwrap()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sqlite,
    Postgres,
    Mysql,
    Mariadb,
}

pub fn server_url(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run this through scripts/with-databases"))
}

fn unique_name() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!(
        "pagination_{}_{}_{:x}",
        std::process::id(),
        NEXT.fetch_add(1, Ordering::Relaxed),
        fastrand::u32(..)
    )
}

/// Records the statements that a connection runs, with their values.
pub fn record(conn: &mut impl Connection) -> Arc<Mutex<Vec<String>>> {
    let log = Arc::new(Mutex::new(Vec::new()));
    let writer = Arc::clone(&log);
    conn.set_instrumentation(move |event: InstrumentationEvent<'_>| {
        if let InstrumentationEvent::StartQuery { query, .. } = event {
            writer.lock().unwrap().push(query.to_string());
        }
    });
    log
}

/// The pages from the first on, following `next_cursor`.
pub fn forwards<R>(size: u32, load: impl FnMut(&PageRequest) -> Result<Page<R>>) -> Vec<Vec<R>> {
    follow(PageRequest::default().limit(size), false, load)
}

/// The pages from the last on, following `prev_cursor`.
pub fn backwards<R>(size: u32, load: impl FnMut(&PageRequest) -> Result<Page<R>>) -> Vec<Vec<R>> {
    follow(PageRequest::last().limit(size), true, load)
}

fn follow<R>(
    mut request: PageRequest,
    back: bool,
    mut load: impl FnMut(&PageRequest) -> Result<Page<R>>,
) -> Vec<Vec<R>> {
    let mut pages = Vec::new();
    loop {
        let page = load(&request).unwrap();
        let (onward, opposite) =
            if back { (page.prev_cursor, page.next_cursor) } else { (page.next_cursor, page.prev_cursor) };
        assert_eq!(opposite.is_some(), !pages.is_empty(), "only the starting page has nothing behind it");
        pages.push(page.items);
        assert!(pages.len() < 5_000, "the walk does not end");
        match onward {
            Some(token) => request = request.cursor(token),
            None => return pages,
        }
    }
}

/// Walks both ways at each size. Every page but the walk's last has to be full, and none empty.
#[track_caller]
pub fn assert_walks<R: PartialEq + std::fmt::Debug>(
    expected: &[R],
    sizes: &[u32],
    mut load: impl FnMut(&PageRequest) -> Result<Page<R>>,
) {
    assert!(!expected.is_empty() && !sizes.is_empty(), "a walk that returns nothing would pass");
    for &size in sizes {
        assert_eq!(
            forwards(size, &mut load),
            expected.chunks(size as usize).collect::<Vec<_>>(),
            "forwards by {size}"
        );
        assert_eq!(
            backwards(size, &mut load),
            expected.rchunks(size as usize).collect::<Vec<_>>(),
            "backwards by {size}"
        );
    }
}

/// From either end, the list is one page with no rows.
#[track_caller]
pub fn assert_empty<R: std::fmt::Debug>(mut load: impl FnMut(&PageRequest) -> Result<Page<R>>) {
    for pages in [forwards(2, &mut load), backwards(2, &mut load)] {
        assert!(matches!(&pages[..], [page] if page.is_empty()), "{pages:?}");
    }
}

/// What every backend's module has beside its `Database`.
macro_rules! common {
    () => {
        use diesel::connection::{Connection, SimpleConnection};

        impl Database {
            /// A new database, with `schema` run in it. See [`sql`].
            pub fn with(schema: &str) -> (Self, Conn) {
                let database = Self::new();
                let mut conn = database.connect();
                run(&mut conn, schema);
                (database, conn)
            }

            pub fn connect(&self) -> Conn {
                Conn::establish(&self.url).unwrap()
            }

            pub async fn connect_async(&self) -> AsyncConn {
                <AsyncConn as diesel_async::AsyncConnection>::establish(&self.url).await.unwrap()
            }
        }

        /// Spells the types `DATETIME`, `BYTES`, `STRING` and `FLOAT32` as this database does.
        pub fn sql(text: &str) -> String {
            ["DATETIME", "BYTES", "STRING", "FLOAT32"]
                .iter()
                .zip(TYPES)
                .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
        }

        /// Brings the planner's statistics up to date.
        pub fn analyze(conn: &mut Conn, table: &str) {
            let is_mysql = matches!(KIND, super::Kind::Mysql | super::Kind::Mariadb);
            run(conn, &format!("ANALYZE {}{table}", if is_mysql { "TABLE " } else { "" }));
        }

        /// Runs statements. See [`sql`].
        #[track_caller]
        pub fn run(conn: &mut Conn, text: &str) {
            conn.batch_execute(&sql(text)).unwrap_or_else(|error| panic!("{error}: {text:.300}"));
        }
    };
}

pub mod sqlite {
    pub type Db = diesel::sqlite::Sqlite;
    pub type Conn = diesel::SqliteConnection;
    pub type AsyncConn = diesel_async::sync_connection_wrapper::SyncConnectionWrapper<Conn>;
    pub type UuidSql = diesel::sql_types::Binary;
    pub type Uuid = Vec<u8>;
    pub const KIND: super::Kind = super::Kind::Sqlite;
    const TYPES: [&str; 4] = ["TIMESTAMP", "BLOB", "TEXT", "REAL"];

    pub struct Database {
        pub url: String,
        folder: tempfile::TempDir,
    }

    impl Database {
        pub fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let database = Self { url: folder.path().join("test.sqlite").display().to_string(), folder };
            run(&mut database.connect(), "PRAGMA journal_mode = WAL");
            database
        }
    }

    common!();
}

/// A database on a server, dropped with the value.
macro_rules! server_database {
    ($variable:literal, $drop:literal) => {
        pub struct Database {
            pub url: String,
            pub name: String,
        }

        impl Database {
            pub fn new() -> Self {
                let name = super::unique_name();
                run(
                    &mut Conn::establish(&super::server_url($variable)).unwrap(),
                    &format!("CREATE DATABASE {name}"),
                );
                Self { url: super::with_database(&super::server_url($variable), &name), name }
            }
        }

        impl Drop for Database {
            fn drop(&mut self) {
                if let Ok(mut conn) = Conn::establish(&super::server_url($variable)) {
                    let _ = conn.batch_execute(&format!($drop, self.name));
                }
            }
        }

        common!();
    };
}

/// The same server's URL, for another database on it.
pub fn with_database(url: &str, name: &str) -> String {
    let (address, options) = url.split_at(url.find('?').unwrap_or(url.len()));
    let host = address.find("://").map_or(0, |scheme| scheme + 3);
    let server = address[host..].find('/').map_or(address, |path| &address[..host + path]);
    format!("{server}/{name}{options}")
}

#[cfg(feature = "postgres")]
pub mod postgres {
    pub type Db = diesel::pg::Pg;
    pub type Conn = diesel::PgConnection;
    pub type AsyncConn = diesel_async::AsyncPgConnection;
    pub type UuidSql = diesel::sql_types::Uuid;
    pub type Uuid = uuid::Uuid;
    pub const KIND: super::Kind = super::Kind::Postgres;
    const TYPES: [&str; 4] = ["TIMESTAMP", "BYTEA", "TEXT", "REAL"];

    server_database!("POSTGRES_URL", "DROP DATABASE {} WITH (FORCE)");
}

#[cfg(feature = "mysql")]
pub mod mysql {
    pub type Db = diesel::mysql::Mysql;
    pub type Conn = diesel::MysqlConnection;
    pub type AsyncConn = diesel_async::AsyncMysqlConnection;
    pub type UuidSql = diesel::sql_types::Binary;
    pub type Uuid = Vec<u8>;
    pub const KIND: super::Kind = super::Kind::Mysql;
    const TYPES: [&str; 4] = ["DATETIME(6)", "VARBINARY(200)", "VARCHAR(200)", "FLOAT"];

    server_database!("MYSQL_URL", "SET lock_wait_timeout = 2; DROP DATABASE {}");
}

#[cfg(feature = "mariadb")]
pub mod mariadb {
    pub type Db = diesel::mariadb::Mariadb;
    pub type Conn = diesel::mariadb::MariadbConnection;
    pub type AsyncConn = diesel_async::AsyncMariadbConnection;
    pub type UuidSql = diesel::sql_types::Binary;
    pub type Uuid = Vec<u8>;
    pub const KIND: super::Kind = super::Kind::Mariadb;
    const TYPES: [&str; 4] = ["DATETIME(6)", "VARBINARY(200)", "VARCHAR(200)", "FLOAT"];

    server_database!("MARIADB_URL", "SET lock_wait_timeout = 2; DROP DATABASE {}");
}
