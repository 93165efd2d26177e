//! Keeps a local SQLite copy in step with a source that changes.
//!
//!     cargo run --example offline_sync
//!
//! The server and the client share nothing but a query string and JSON, as they would over HTTP.
//! After each round the copy is compared with the source.

use std::error::Error;
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error>>;

mod server {
    use diesel::sqlite::Sqlite;
    use pagination_runtime::prelude::*;

    use super::*;

    diesel::table! {
        orders {
            id -> BigInt,
            org_id -> Integer,
            branch_id -> Integer,
            item -> Text,
            deleted -> Bool,
            change_seq -> BigInt,
        }
    }

    #[derive(Queryable, Selectable, serde::Serialize, Paginate)]
    struct Order {
        #[tiebreak]
        id: i64,
        #[tenant_scope]
        org_id: i32,
        #[narrowing]
        branch_id: i32,
        item: String,
        #[soft_delete]
        deleted: bool,
        #[sync(commit_order)]
        change_seq: i64,
    }

    /// What a real server reads from the caller's credential.
    pub struct Clerk {
        pub org_id: i32,
        pub branches: Vec<i32>,
    }

    impl Access<Clerk> for Order {
        fn grant(clerk: &Clerk) -> Option<Grant<Self>> {
            Some(Grant::scope(clerk.org_id).narrow(&clerk.branches))
        }
    }

    pub struct Server {
        pub conn: SqliteConnection,
        paginator: Paginator,
    }

    impl Server {
        pub fn start() -> Outcome<Self> {
            let mut conn = SqliteConnection::establish(":memory:")?;
            conn.batch_execute(
                "CREATE TABLE orders (
                    id INTEGER PRIMARY KEY,
                    org_id INTEGER NOT NULL,
                    branch_id INTEGER NOT NULL,
                    item TEXT NOT NULL,
                    deleted BOOLEAN NOT NULL DEFAULT FALSE,
                    change_seq BIGINT NOT NULL DEFAULT 0
                )",
            )?;
            conn.batch_execute(&Order::sync_migration::<Sqlite>().up)?;
            // A real server keeps its secret, or its clients' tokens end with each restart.
            let mut secret = [0; 32];
            getrandom::fill(&mut secret).map_err(|error| error.to_string())?;
            Ok(Self { conn, paginator: Paginator::new(&secret)? })
        }

        /// `GET /sync/orders?{query}`: the status and the body.
        pub fn get(&mut self, clerk: &Clerk, query: &str) -> Outcome<(u16, String)> {
            let request: SyncRequest = serde_urlencoded::from_str(query)?;
            let changes = Order::changes(&self.paginator, &request).access(clerk);
            match changes.and_then(|changes| changes.load(&mut self.conn)) {
                Ok(batch) => Ok((200, serde_json::to_string(&batch)?)),
                Err(error) if error.is_client_error() => Ok((error.status(), error.to_string())),
                Err(error) => Err(error.into()),
            }
        }

        /// The nightly job, which would keep some weeks of tombstones.
        pub fn purge(&mut self) -> Outcome<usize> {
            Ok(Order::sync_admin().purge(&mut self.conn, Duration::ZERO)?)
        }

        /// What the clerk's copy should hold.
        pub fn truth(&mut self, clerk: &Clerk) -> QueryResult<Vec<(i64, String)>> {
            let live =
                orders::table.filter(orders::org_id.eq(clerk.org_id)).filter(orders::deleted.eq(false));
            let visible = live.filter(orders::branch_id.eq_any(&clerk.branches));
            visible.select((orders::id, orders::item)).order(orders::id).load(&mut self.conn)
        }
    }
}

mod client {
    use pagination_runtime::SyncBatch;

    use super::*;

    diesel::table! { orders { id -> BigInt, item -> Text } }
    diesel::table! { cursors (resource) { resource -> Text, token -> Text } }

    #[derive(serde::Deserialize, Insertable)]
    struct Order {
        id: i64,
        item: String,
    }

    pub struct Client(SqliteConnection);

    impl Client {
        pub fn open() -> Outcome<Self> {
            let mut conn = SqliteConnection::establish(":memory:")?;
            conn.batch_execute(
                "CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT NOT NULL);
                 CREATE TABLE cursors (resource TEXT PRIMARY KEY, token TEXT NOT NULL);
                 INSERT INTO cursors VALUES ('orders', '')",
            )?;
            Ok(Self(conn))
        }

        /// Pulls until nothing more is ready.
        pub fn sync(&mut self, mut get: impl FnMut(&str) -> Outcome<(u16, String)>) -> Outcome<()> {
            loop {
                let token: String =
                    cursors::table.find("orders").select(cursors::token).first(&mut self.0)?;
                match get(&format!("limit=3&cursor={token}"))? {
                    (200, body) => {
                        let batch: SyncBatch<Order, i64, ()> = serde_json::from_str(&body)?;
                        self.apply(&batch)?;
                        if !batch.has_more {
                            return Ok(());
                        }
                    }
                    (410, reason) => {
                        println!("  410: {reason}");
                        self.0.transaction(|conn| {
                            diesel::delete(orders::table).execute(conn)?;
                            diesel::update(cursors::table.find("orders"))
                                .set(cursors::token.eq(""))
                                .execute(conn)
                        })?;
                    }
                    (status, reason) => return Err(format!("{status}: {reason}").into()),
                }
            }
        }

        /// The changes and the cursor are saved together, so a crash loses neither.
        fn apply(&mut self, batch: &SyncBatch<Order, i64, ()>) -> QueryResult<usize> {
            let signed = |change: &pagination_runtime::Change<_, _, _>| {
                format!("{}{}", if change.deleted { '-' } else { '+' }, change.id)
            };
            println!("  batch: [{}]", batch.changes.iter().map(signed).collect::<Vec<_>>().join(" "));
            self.0.transaction(|conn| {
                for change in &batch.changes {
                    match &change.data {
                        Some(order) => diesel::replace_into(orders::table).values(order).execute(conn)?,
                        None => diesel::delete(orders::table.find(change.id)).execute(conn)?,
                    };
                }
                diesel::update(cursors::table.find("orders"))
                    .set(cursors::token.eq(&*batch.cursor))
                    .execute(conn)
            })
        }

        pub fn orders(&mut self) -> QueryResult<Vec<(i64, String)>> {
            orders::table.order(orders::id).load(&mut self.0)
        }
    }
}

fn main() -> Outcome<()> {
    let (mut server, mut client) = (server::Server::start()?, client::Client::open()?);
    let mut clerk = server::Clerk { org_id: 1, branches: vec![10] };
    let mut round = |title: &str, server: &mut server::Server, clerk: &server::Clerk| {
        println!("{title}");
        client.sync(|query| server.get(clerk, query))?;
        let copy = client.orders()?;
        println!("  copy: {copy:?}");
        if copy == server.truth(clerk)? {
            Outcome::Ok(())
        } else {
            Err("the copy differs from the source".into())
        }
    };

    server.conn.batch_execute(
        "INSERT INTO orders (id, org_id, branch_id, item) VALUES
            (1, 1, 10, 'rope'), (2, 1, 10, 'nails'), (3, 1, 10, 'tar'), (4, 1, 10, 'canvas'),
            (5, 1, 10, 'oars'), (6, 1, 10, 'lamp'), (7, 1, 20, 'anchor'), (8, 2, 10, 'another tenant')",
    )?;
    round("A first sync", &mut server, &clerk)?;
    round("Nothing has changed", &mut server, &clerk)?;

    server.conn.batch_execute(
        "UPDATE orders SET item = 'more rope' WHERE id = 1;
         UPDATE orders SET deleted = TRUE WHERE id = 2;
         DELETE FROM orders WHERE id = 3;
         UPDATE orders SET branch_id = 20 WHERE id = 4;
         UPDATE orders SET id = 50 WHERE id = 5",
    )?;
    round("An edit, a soft and a hard delete, a move to another branch and a new key", &mut server, &clerk)?;

    server.conn.batch_execute("DELETE FROM orders WHERE id = 6")?;
    let purged = server.purge()?;
    round(
        &format!("A delete, and {purged} tombstones purged while the client was away"),
        &mut server,
        &clerk,
    )?;

    clerk.branches.push(20);
    round("The clerk gains a branch", &mut server, &clerk)
}
