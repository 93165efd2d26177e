//! `pending_sql`, and the registry's other calls for all its feeds.

use pagination_runtime::feed::AsyncRegistry;
use serde::Serialize;

use super::super::db::AsyncConn;
use super::*;

/// The same table as [`Order`], with no narrowing or soft delete.
#[derive(Queryable, Selectable, Serialize, Paginate)]
#[diesel(table_name = orders)]
#[paginate(resource = "plain")]
#[sync(journal)]
struct Plain {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
}

diesel::table! {
    sales {
        id -> BigInt,
        org -> Integer,
    }
}

/// The same, once the table has been renamed.
#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
struct Sale {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
}

impl Access<Caller> for Plain {
    fn grant(_: &Caller) -> Option<Grant<Self>> {
        Some(Grant::scope(1))
    }
}

impl Access<Caller> for Sale {
    fn grant(_: &Caller) -> Option<Grant<Self>> {
        Some(Grant::scope(1))
    }
}

pub fn registry<M: FeedOn<Db> + Access<Caller> + Serialize>() -> Registry<Caller, Conn> {
    Registry::new(&paginator()).feed::<M>()
}

/// Runs what is pending for one model, and returns it.
#[track_caller]
pub fn apply<M: FeedOn<Db> + Access<Caller> + Serialize>(conn: &mut Conn) -> String {
    apply_all(&registry::<M>(), conn)
}

#[track_caller]
fn apply_all(feeds: &Registry<Caller, Conn>, conn: &mut Conn) -> String {
    let sql = feeds.pending_sql(conn).unwrap();
    if !sql.is_empty() {
        conn.batch_execute(&sql).unwrap_or_else(|error| panic!("{error}\n{sql}"));
    }
    assert_eq!(feeds.pending_sql(conn).unwrap(), "");
    feeds.check(conn).unwrap();
    sql
}

fn has_table(conn: &mut Conn, table: &str) -> bool {
    conn.batch_execute(&format!("DELETE FROM {table} WHERE 1 = 0")).is_ok()
}

#[test]
fn an_empty_database_needs_each_feeds_migration_once() {
    let feeds = registry::<Order>().feed::<Timed>();
    let expected = Order::sync_migration::<Db>().up + &Timed::sync_migration::<Db>().up;
    let (_database, mut conn) = Database::with("CREATE TABLE other (id INTEGER)");
    assert_eq!(feeds.pending_sql(&mut conn).unwrap(), expected, "before the table exists");
    run(&mut conn, SCHEMA);
    assert_unavailable(feeds.check(&mut conn), "missing");
    assert_eq!(apply_all(&feeds, &mut conn), expected);
}

#[test]
fn a_journal_that_cannot_have_every_change_is_replaced() {
    let on_table = if KIND == Kind::Postgres { " ON orders" } else { "" };
    let trigger = kept(if KIND == Kind::Postgres { "record" } else { "update" });
    let mut damage = vec![
        format!("DROP TRIGGER {trigger}{on_table}"),
        format!("DROP TABLE {}", kept("purged")),
        format!("DELETE FROM {}", kept("state")),
    ];
    if KIND == Kind::Postgres {
        damage.push("ALTER TABLE orders DISABLE TRIGGER USER".to_owned());
    }
    let (_database, mut conn, _) = synced([0]);
    for (id, statement) in (1..).zip(damage) {
        let mut client = Client::owner(10);
        sync(&mut conn, &mut client);
        run(&mut conn, &statement);
        apply::<Order>(&mut conn);
        assert_eq!(refusal(&mut conn, &client), "resync_required", "{statement}");
        let mut client = Client::owner(10);
        sync(&mut conn, &mut client);
        run(&mut conn, &insert([id]));
        assert_eq!(sync(&mut conn, &mut client), fresh([id]));
    }
}

#[test]
fn a_journal_of_other_columns_is_replaced_and_two_that_disagree_are_refused() {
    let (_database, mut conn) = installed();
    assert_eq!(apply::<Order>(&mut conn), "");
    assert_ne!(apply::<Plain>(&mut conn), "");
    let error = registry::<Order>().feed::<Plain>().pending_sql(&mut conn).unwrap_err();
    assert!(
        error.code() == "unsupported_query" && error.to_string().contains("`Order` and `Plain`"),
        "{error}"
    );
}

#[test]
fn a_renamed_table_takes_its_journal_along() {
    let (_database, mut conn) = installed();
    run(&mut conn, "ALTER TABLE orders RENAME TO sales");
    apply::<Sale>(&mut conn);
    run(&mut conn, "INSERT INTO sales (id) VALUES (1)");
    assert!(!has_table(&mut conn, &kept("entries")));
    assert_eq!(number(&mut conn, "(SELECT count(*) FROM __journal_sales_entries)"), 1);
}

#[test]
fn a_new_table_can_take_the_name_of_one_that_was_renamed() {
    let (_database, mut conn) = installed();
    run(&mut conn, &format!("ALTER TABLE orders RENAME TO sales; {SCHEMA}"));
    apply_all(&registry::<Order>().feed::<Sale>(), &mut conn);
    let mut client = Client::owner(10);
    sync(&mut conn, &mut client);
    run(&mut conn, &format!("INSERT INTO sales (id) VALUES (1); {}", insert([2])));
    assert_eq!(sync(&mut conn, &mut client), fresh([2]));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_async_registry_installs_checks_and_purges() {
    let (database, mut conn) = Database::with(SCHEMA);
    let feeds = AsyncRegistry::<Caller, AsyncConn>::new(&paginator()).feed::<Order>().feed::<Timed>();
    let mut async_conn = database.connect_async().await;
    conn.batch_execute(&feeds.pending_sql(&mut async_conn).await.unwrap()).unwrap();
    assert_eq!(feeds.pending_sql(&mut async_conn).await.unwrap(), "");
    feeds.check(&mut async_conn).await.unwrap();
    write(&mut conn, &format!("{} DELETE FROM orders WHERE id < 3", insert(1..=3)));
    assert_eq!(feeds.purge(&mut async_conn, Duration::ZERO).await.unwrap(), 2);
    write(&mut conn, "DELETE FROM orders");
    assert_eq!(registry::<Order>().purge(&mut conn, Duration::ZERO).unwrap(), 1);
}
