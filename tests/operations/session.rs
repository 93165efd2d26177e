//! A connection to any of the databases, with the library's calls on it. The rest of the test is compiled once.

use std::collections::HashMap;
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::Result;
use pagination_runtime::feed::{AppBatch, Registry};
use pagination_runtime::prelude::*;

use crate::models::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sqlite,
    Postgres,
    Mysql,
    Mariadb,
}

impl Kind {
    pub fn is_mysql_or_mariadb(self) -> bool {
        matches!(self, Self::Mysql | Self::Mariadb)
    }
}

pub trait Session: Send {
    fn kind(&self) -> Kind;
    fn try_run(&mut self, sql: &str) -> QueryResult<()>;
    /// The values of the query's column `line`.
    fn try_lines(&mut self, sql: &str) -> QueryResult<Vec<String>>;
    fn pull(&mut self, release: Release, caller: &Caller, request: &SyncRequest) -> Result<AppBatch>;
    fn pending_sql(&mut self, release: Release) -> Result<String>;
    fn check(&mut self, release: Release) -> Result<()>;
    fn purge(&mut self, release: Release, older_than: Duration) -> Result<usize>;
    /// The ids on a page of the caller's notes, which are sorted by title.
    fn list_notes(&mut self, caller: &Caller, request: &PageRequest) -> Result<Page<i64>>;

    #[track_caller]
    fn run(&mut self, sql: &str) {
        if let Err(error) = self.try_run(sql) {
            panic!("{error}: {sql:.600}");
        }
    }

    #[track_caller]
    fn lines(&mut self, sql: &str) -> Vec<String> {
        match self.try_lines(sql) {
            Ok(lines) => lines,
            Err(error) => panic!("{error}: {sql:.600}"),
        }
    }

    /// The value of a condition.
    #[track_caller]
    fn holds(&mut self, condition: &str) -> bool {
        self.lines(&format!("SELECT CASE WHEN {condition} THEN 'yes' ELSE 'no' END AS line")) == ["yes"]
    }
}

/// Where a database is. It can be sent to another thread.
#[derive(Debug, Clone)]
pub struct Address {
    pub kind: Kind,
    pub url: String,
}

impl Address {
    pub fn try_connect(&self) -> ConnectionResult<Box<dyn Session>> {
        let mut session: Box<dyn Session> = match self.kind {
            Kind::Sqlite => Box::new(Connected::<SqliteConnection>::to(&self.url)?),
            #[cfg(feature = "postgres")]
            Kind::Postgres => Box::new(Connected::<PgConnection>::to(&self.url)?),
            #[cfg(feature = "mysql")]
            Kind::Mysql => Box::new(Connected::<MysqlConnection>::to(&self.url)?),
            #[cfg(feature = "mariadb")]
            Kind::Mariadb => Box::new(Connected::<diesel::mariadb::MariadbConnection>::to(&self.url)?),
            #[allow(unreachable_patterns, reason = "a build may have every feature")]
            kind => panic!("this build has no {kind:?}"),
        };
        if self.kind == Kind::Sqlite {
            session.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON");
        }
        Ok(session)
    }

    #[track_caller]
    pub fn connect(&self) -> Box<dyn Session> {
        self.try_connect().unwrap()
    }
}

struct Connected<C: diesel::connection::LoadConnection<Backend: pagination_runtime::Dialect>> {
    conn: C,
    /// A registry lasts, as it does in a server, so that the test meets whatever it remembers.
    registries: HashMap<Release, Registry<Caller, C>>,
}

impl<C: diesel::connection::LoadConnection<Backend: pagination_runtime::Dialect>> Connected<C> {
    fn to(url: &str) -> ConnectionResult<Self> {
        Ok(Self { conn: C::establish(url)?, registries: HashMap::new() })
    }
}

#[derive(QueryableByName)]
struct Line {
    #[diesel(sql_type = diesel::sql_types::Text)]
    line: String,
}

fn paginator() -> Paginator {
    Paginator::new(b"a secret for the tests and nothing else").unwrap()
}

macro_rules! session {
    ($connection:ty, $kind:expr) => {
        impl Connected<$connection> {
            fn registry(release: Release) -> Registry<Caller, $connection> {
                let [boards, cards, notes, labels] = release.epochs;
                let feeds = Registry::new(&paginator())
                    .identify(|caller: &Caller| caller.id)
                    .feed_with::<Board>(move |changes| changes.epoch(boards));
                let feeds = if release.cards_have_rating {
                    feeds.feed_with::<RatedCard>(move |changes| changes.epoch(cards))
                } else {
                    feeds.feed_with::<Card>(move |changes| changes.epoch(cards))
                };
                let feeds = feeds.feed_with::<Note>(move |changes| changes.epoch(notes));
                if !release.serves_labels {
                    feeds
                } else if release.labels_are_renamed {
                    feeds.feed_with::<Tag>(move |changes| changes.epoch(labels))
                } else {
                    feeds.feed_with::<Label>(move |changes| changes.epoch(labels))
                }
            }

            fn parts(&mut self, release: Release) -> (&Registry<Caller, $connection>, &mut $connection) {
                (self.registries.entry(release).or_insert_with(|| Self::registry(release)), &mut self.conn)
            }
        }

        impl Session for Connected<$connection> {
            fn kind(&self) -> Kind {
                $kind
            }

            fn try_run(&mut self, sql: &str) -> QueryResult<()> {
                self.conn.batch_execute(sql)
            }

            fn try_lines(&mut self, sql: &str) -> QueryResult<Vec<String>> {
                let rows: Vec<Line> = diesel::sql_query(sql).load(&mut self.conn)?;
                Ok(rows.into_iter().map(|row| row.line).collect())
            }

            fn pull(&mut self, release: Release, caller: &Caller, request: &SyncRequest) -> Result<AppBatch> {
                let (feeds, conn) = self.parts(release);
                feeds.pull_all(caller, request, conn)
            }

            fn pending_sql(&mut self, release: Release) -> Result<String> {
                let (feeds, conn) = self.parts(release);
                feeds.pending_sql(conn)
            }

            fn check(&mut self, release: Release) -> Result<()> {
                let (feeds, conn) = self.parts(release);
                feeds.check(conn)
            }

            fn purge(&mut self, release: Release, older_than: Duration) -> Result<usize> {
                let (feeds, conn) = self.parts(release);
                feeds.purge(conn, older_than)
            }

            fn list_notes(&mut self, caller: &Caller, request: &PageRequest) -> Result<Page<i64>> {
                let list = notes::table.select(Note::as_select()).paginate::<Note>(&paginator(), request);
                let page: Page<Note> = list.access(caller)?.load(&mut self.conn)?;
                Ok(page.map(|note| note.id))
            }
        }
    };
}

session!(SqliteConnection, Kind::Sqlite);
#[cfg(feature = "postgres")]
session!(PgConnection, Kind::Postgres);
#[cfg(feature = "mysql")]
session!(MysqlConnection, Kind::Mysql);
#[cfg(feature = "mariadb")]
session!(diesel::mariadb::MariadbConnection, Kind::Mariadb);
