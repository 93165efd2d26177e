//! The server: two tables with journals and two mutations, behind one route.

use axum::Router;
use axum::http::request::Parts;
use diesel::{ExpressionMethods, Insertable, QueryDsl, Queryable, Selectable, SqliteConnection};
use diesel_async::pooled_connection::AsyncDieselConnectionManager;
use diesel_async::pooled_connection::deadpool::Pool;
use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;
use diesel_async::{RunQueryDsl, SimpleAsyncConnection};
use pagination_runtime::feed::{AsyncRegistry, Watcher};
use pagination_runtime::prelude::*;
use pagination_runtime::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Outcome;

type Conn = SyncConnectionWrapper<SqliteConnection>;

diesel::table! { projects { id -> BigInt, org_id -> Integer, name -> Text } }
diesel::table! { cards { id -> BigInt, org_id -> Integer, project_id -> BigInt, title -> Text } }

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE projects (id INTEGER PRIMARY KEY, org_id INTEGER NOT NULL, name TEXT NOT NULL);
    CREATE TABLE cards (id INTEGER PRIMARY KEY, org_id INTEGER NOT NULL,
        project_id INTEGER NOT NULL REFERENCES projects, title TEXT NOT NULL)";

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
struct Project {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    name: String,
}

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
struct Card {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    project_id: i64,
    title: String,
}

struct User {
    id: i64,
    org_id: i32,
}

impl Access<User> for Project {
    fn grant(user: &User) -> Option<Grant<Self>> {
        Some(Grant::scope(user.org_id))
    }
}

impl Access<User> for Card {
    fn grant(user: &User) -> Option<Grant<Self>> {
        Some(Grant::scope(user.org_id))
    }
}

/// A real server verifies a session or a signed token here.
async fn authenticate(request: Parts) -> Result<Option<User>> {
    Ok(match request.headers.get("authorization").map(|value| value.as_bytes()) {
        Some(b"Bearer ann") => Some(User { id: 1, org_id: 1 }),
        Some(b"Bearer bo") => Some(User { id: 2, org_id: 2 }),
        _ => None,
    })
}

#[derive(Deserialize, Insertable)]
#[diesel(table_name = cards)]
struct NewCard {
    id: i64,
    project_id: i64,
    title: String,
}

/// The arguments come from the client, so the tenant is the caller's, and the project has to be in it.
async fn add_card(conn: &mut Conn, user: &User, card: NewCard) -> Result<()> {
    let project = projects::table.find(card.project_id).filter(projects::org_id.eq(user.org_id));
    project.select(projects::id).first::<i64>(conn).await?;
    diesel::insert_into(cards::table).values((card, cards::org_id.eq(user.org_id))).execute(conn).await?;
    Ok(())
}

#[derive(Deserialize)]
struct NewTitle {
    id: i64,
    title: String,
}

async fn rename_card(conn: &mut Conn, user: &User, edit: NewTitle) -> Result<()> {
    let card = cards::table.find(edit.id).filter(cards::org_id.eq(user.org_id));
    match diesel::update(card).set(cards::title.eq(edit.title)).execute(conn).await? {
        0 => Err(Error::custom(404, "no_such_card", "the card has been deleted")),
        _ => Ok(()),
    }
}

/// Creates the database, serves it on a free port, and returns the address that a client needs.
pub async fn start(database: &str) -> Outcome<String> {
    // A real server keeps its secret, or its clients' cursors end with each restart.
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
    let feeds = AsyncRegistry::<User, Conn>::new(&Paginator::new(&secret)?)
        .identify(|user: &User| user.id)
        .feed::<Project>()
        .feed::<Card>()
        .mutation("add_card", add_card)
        .mutation("rename_card", rename_card);

    let pool = Pool::builder(AsyncDieselConnectionManager::<Conn>::new(database)).build()?;
    let mut conn = pool.get().await?;
    conn.batch_execute(SCHEMA).await?;
    let journals = feeds.pending_sql(&mut conn).await?;
    conn.batch_execute(&journals).await?;

    let watcher = Watcher::new(feeds, move || {
        let pool = pool.clone();
        async move {
            let mut conn = pool.get().await.map_err(Error::other)?;
            // SQLite has one writer at a time, and would otherwise fail the others at once.
            conn.batch_execute("PRAGMA busy_timeout = 10000").await?;
            Ok::<_, Error>(conn)
        }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/changes", listener.local_addr()?);
    let router = Router::new().route("/changes", watcher.endpoint(authenticate));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}
