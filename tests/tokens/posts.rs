//! The table that these tests page.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chrono::NaiveDateTime;
use diesel::prelude::*;
use pagination_runtime::Result;
use pagination_runtime::prelude::*;

use crate::support::sqlite::{Conn, run};

diesel::table! {
    posts { id -> BigInt, org_id -> Integer, created_at -> Timestamp, title -> Text }
}

#[derive(Debug, Queryable, Selectable, Paginate)]
#[paginate(order(title, by(title)))]
pub struct Post {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org_id: i32,
    #[sort(desc)]
    pub created_at: NaiveDateTime,
    pub title: String,
}

pub const ORG: i32 = 42;

/// The ids 1 to 9, a day apart, so the default ordering is 9 to 1. Id 7 is at [`cursor`].
pub fn connect() -> Conn {
    let mut conn = Conn::establish(":memory:").unwrap();
    run(
        &mut conn,
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, org_id INTEGER, created_at TIMESTAMP, title TEXT);
         WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 9)
         INSERT INTO posts
         SELECT id, 42, datetime('2024-03-01 10:00:00', (id - 7) || ' days'), 'private title ' || id FROM n",
    );
    conn
}

pub fn cursor() -> PostCursor {
    PostCursor { created_at: "2024-03-01T10:00:00".parse().unwrap(), id: 7 }
}

/// Two rows from `token` on.
pub fn page(conn: &mut Conn, paginator: &Paginator, token: &str) -> Result<Page<Post>> {
    let request = PageRequest::default().limit(2).cursor(token);
    posts::table.paginate::<Post>(paginator, &request).scope(ORG).load(conn)
}

pub fn ids(page: &Page<Post>) -> Vec<i64> {
    page.iter().map(|post| post.id).collect()
}

/// Walks the list, with each page served by the next of `servers`.
pub fn walk(servers: &[&Paginator]) -> Result<Vec<i64>> {
    let (mut conn, mut token, mut seen) = (connect(), String::new(), Vec::new());
    for paginator in servers.iter().cycle().take(10) {
        let page = page(&mut conn, paginator, &token)?;
        seen.extend(ids(&page));
        let Some(next) = page.next_cursor else { break };
        token = next.into();
    }
    Ok(seen)
}

pub const EVERY_ID: [i64; 9] = [9, 8, 7, 6, 5, 4, 3, 2, 1];

pub fn decode(token: &str) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(token).unwrap()
}

pub fn encode(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// A clock that moves only when it is set.
#[derive(Clone)]
pub struct Clock(Arc<AtomicU64>);

impl Clock {
    pub fn at_millis(millis: u64) -> Self {
        Self(Arc::new(millis.into()))
    }

    pub fn set_millis(&self, millis: u64) {
        self.0.store(millis, Ordering::Relaxed);
    }

    pub fn drive(&self, paginator: Paginator) -> Paginator {
        let millis = Arc::clone(&self.0);
        paginator
            .clock(move || SystemTime::UNIX_EPOCH + Duration::from_millis(millis.load(Ordering::Relaxed)))
    }
}

/// Plain, expiring, encrypted, and both.
pub fn every_mode() -> [Paginator; 4] {
    let plain = crate::support::paginator();
    let expiring = plain.clone().expire_after(Duration::from_secs(3600));
    [plain.clone(), expiring.clone(), plain.encrypt(), expiring.encrypt()]
}

/// The same table as a feed.
#[derive(Debug, Queryable, Selectable, Paginate)]
#[diesel(table_name = posts)]
pub struct SyncedPost {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org_id: i32,
    #[sync(updated_at)]
    pub created_at: NaiveDateTime,
}
