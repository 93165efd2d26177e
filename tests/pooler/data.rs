//! The table that the clients read, and what each of them should get.

use diesel::connection::SimpleConnection;
use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{Bool, Text};
use pagination_runtime::prelude::*;

use crate::support::postgres::{Conn, Database, Db};

diesel::table! {
    tasks { id -> BigInt, org -> Integer, rank -> Integer, size -> Integer, change_seq -> BigInt }
}

#[derive(Debug, Queryable, Selectable, Paginate)]
#[paginate(order(rank_down, by(rank desc)), order(size, by(size)), order(size_down, by(size desc)))]
pub struct Task {
    #[tiebreak]
    pub id: i64,
    #[tenant_scope]
    pub org: i32,
    #[sort]
    pub rank: i32,
    pub size: i32,
    #[sync(commit_order)]
    pub change_seq: i64,
}

/// Their statements take values of the same types, so PostgreSQL runs one in place of another
/// without complaint.
pub const ORDERINGS: [(TaskSort, &str); 4] = [
    (TaskSort::Default, "rank, id"),
    (TaskSort::RankDown, "rank DESC, id DESC"),
    (TaskSort::Size, "size, id"),
    (TaskSort::SizeDown, "size DESC, id DESC"),
];

/// The rows that each of the two tenants has.
pub const ROWS: usize = 100;

/// A database with the feed installed, whose every change can be delivered.
pub fn database() -> (Database, Conn) {
    let (database, mut conn) = Database::with(
        "CREATE TABLE tasks (id BIGINT PRIMARY KEY, org INTEGER NOT NULL, rank INTEGER NOT NULL,
             size INTEGER NOT NULL, change_seq BIGINT NOT NULL DEFAULT 0)",
    );
    conn.batch_execute(&Task::sync_migration::<Db>().up).unwrap();
    let fill = "INSERT INTO tasks SELECT n, n % 2, n * 7 % 11, n * 5 % 13 FROM generate_series";
    conn.batch_execute(&format!("{fill}(1, {}) n", 2 * ROWS)).unwrap();
    await_horizon(&mut conn);
    (database, conn)
}

/// Waits until the feed holds back nothing that has been committed. Any writer in the cluster holds
/// it back, another test included.
pub fn await_horizon(conn: &mut Conn) {
    let end = sql::<Text>("pg_snapshot_xmax(pg_current_snapshot())::text");
    let end: String = diesel::select(end).get_result(conn).unwrap();
    let passed = diesel::select(sql::<Bool>(&format!("pg_snapshot_xmin(pg_current_snapshot()) >= '{end}'")));
    let in_time = (0..30_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        passed.clone().get_result(conn).unwrap()
    });
    assert!(in_time, "waited for five minutes");
}

/// A tenant's ids, from one plain query.
pub fn oracle(conn: &mut Conn, org: i32, order: &str) -> Vec<i64> {
    tasks::table.filter(tasks::org.eq(org)).order(sql::<Text>(order)).select(tasks::id).load(conn).unwrap()
}
