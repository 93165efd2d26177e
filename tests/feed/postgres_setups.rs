//! Tables, roles and settings of PostgreSQL that bypass or break triggers.

use pagination_runtime::prelude::*;

use super::db::{Database, Db, run};
use super::every::*;
use crate::orders::*;

#[test]
fn check_names_what_would_lose_changes() {
    for (change, cause) in [
        ("ALTER TABLE orders SET UNLOGGED", "UNLOGGED"),
        ("CREATE TABLE heir () INHERITS (orders)", "inherits"),
        ("ALTER TABLE orders DISABLE TRIGGER USER", "disabled"),
    ] {
        let (_database, mut conn, client) = journaled([1]);
        install::<Order>(&mut conn);
        run(&mut conn, change);
        assert_unavailable(logged_batch(&mut conn, &client), cause);
        assert_unavailable(Order::sync_admin().check(&mut conn), cause);
    }
    let (_database, mut conn, _) = synced([1]);
    run(&mut conn, "ALTER FUNCTION __sync_orders_remove() SET search_path = \"$user\"");
    assert_unavailable(Order::sync_admin().check(&mut conn), "search path");
    run(
        &mut conn,
        "ALTER FUNCTION __sync_orders_remove() SET search_path = \"$user\", public; DROP INDEX __sync_orders_index",
    );
    assert_unavailable(Order::sync_admin().check(&mut conn), "sync_index");
}

#[test]
fn the_index_of_a_stamp_column_can_be_made_beforehand() {
    let (_database, mut conn) = Database::with(SCHEMA);
    run(&mut conn, &Order::sync_index::<Db>().replace("INDEX", "INDEX CONCURRENTLY"));
    install::<Order>(&mut conn);
    Order::sync_admin().check(&mut conn).unwrap();
}

#[test]
fn a_column_that_is_rewritten_by_a_new_type_needs_a_new_epoch() {
    let (_database, mut conn, client) = journaled([1]);
    run(&mut conn, "ALTER TABLE orders ADD note text");
    assert!(logged_batch(&mut conn, &client).unwrap().is_caught_up());
    run(&mut conn, "ALTER TABLE orders ALTER change_seq TYPE integer USING 7");
    assert_unavailable(logged_batch(&mut conn, &client), "new_epoch");
    Logged::sync_admin().new_epoch(&mut conn).unwrap();
    assert_eq!(logged_batch(&mut conn, &client).unwrap_err().code(), "resync_required");
    run(&mut conn, "ALTER TABLE orders ALTER org TYPE bigint");
    Logged::sync_admin().new_epoch(&mut conn).unwrap();
    assert_unavailable(Logged::sync_admin().check(&mut conn), "its copies");
}

#[test]
fn a_journal_records_a_replication_session_and_no_update_that_changes_nothing() {
    let (_database, mut conn, mut client) = journaled(1..=2);
    run(&mut conn, "SET session_replication_role = replica; UPDATE orders SET total = id - 1");
    assert_eq!(follow(&mut conn, &mut client), [(2, Some(1))]);
}

#[test]
fn a_change_of_partitions_resets_a_journals_clients() {
    let schema = SCHEMA.replace(");", ") PARTITION BY RANGE (id);")
        + "CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10);
           CREATE TABLE high PARTITION OF orders FOR VALUES FROM (10) TO (20);
           CREATE TABLE loose (LIKE orders INCLUDING ALL); INSERT INTO loose (id) VALUES (25)";
    let (_database, mut conn, mut client) = journaled_in(&schema, [1, 2, 11]);
    Logged::sync_admin().check(&mut conn).unwrap();
    run(&mut conn, "UPDATE orders SET id = 12 WHERE id = 2");
    assert_eq!(follow(&mut conn, &mut client), [(2, None), (12, Some(0))]);
    for change in [
        "TRUNCATE low",
        "ALTER TABLE orders ATTACH PARTITION loose DEFAULT",
        "DROP TABLE high",
        "TRUNCATE orders",
    ] {
        run(&mut conn, change);
        assert_eq!(logged_batch(&mut conn, &client).unwrap_err().code(), "resync_required", "{change}");
        client = Client::owner(10);
        follow(&mut conn, &mut client);
    }
    run(&mut conn, "ALTER TABLE low DISABLE TRIGGER USER");
    assert_unavailable(logged_batch(&mut conn, &client), "disabled");
}

#[test]
fn another_role_writes_a_table_in_its_owners_schema_and_is_told_what_it_lacks() {
    // Every server has this role, and it may do nothing to these tables until it is told to.
    let role = "pg_monitor";
    let (_database, mut conn, mut client) =
        journaled_in(&format!("CREATE SCHEMA AUTHORIZATION CURRENT_USER; {SCHEMA}"), 1..=2);
    install::<Order>(&mut conn);
    follow(&mut conn, &mut client);
    run(
        &mut conn,
        &format!(
            "GRANT USAGE ON SCHEMA postgres TO {role}; GRANT ALL ON orders, __sync_orders_removals TO {role};
             SET ROLE {role}; DELETE FROM postgres.orders WHERE id = 1; SET search_path = postgres"
        ),
    );
    assert_unavailable(Logged::sync_admin().check(&mut conn), "privilege");
    run(
        &mut conn,
        &format!("RESET ROLE; GRANT SELECT ON ALL TABLES IN SCHEMA postgres TO {role}; SET ROLE {role}"),
    );
    Logged::sync_admin().check(&mut conn).unwrap();
    assert_eq!(follow(&mut conn, &mut client), [(1, None)]);
    run(&mut conn, &format!("RESET ROLE; ALTER TABLE orders ENABLE ROW LEVEL SECURITY; SET ROLE {role}"));
    assert_unavailable(Logged::sync_admin().check(&mut conn), "row security");
}

/// What logical replication leaves on a clone: stamps that the clone's own transactions have not reached.
#[test]
fn stamps_from_another_server_are_noticed_and_adopted() {
    let (_database, mut conn, _) = synced(1..=3);
    run(
        &mut conn,
        "SET session_replication_role = replica; UPDATE orders SET change_seq = 1 << 30 WHERE id > 1",
    );
    run(&mut conn, "RESET session_replication_role");
    assert_unavailable(batch(&mut conn, &Client::owner(10)), "adopt_restore");
    assert_unavailable(Order::sync_admin().check(&mut conn), "adopt_restore");
    Order::sync_admin().new_epoch(&mut conn).unwrap();
    assert_eq!(sorted(sync(&mut conn, &mut Client::owner(10))), fresh(1..=3));
}

#[test]
fn a_restored_journal_is_adopted_with_its_cursors() {
    let (_database, mut conn, mut client) = journaled(1..=2);
    run(&mut conn, "UPDATE __journal_orders_state SET cluster = 1");
    run(&mut conn, "DELETE FROM orders WHERE id = 1");
    assert_unavailable(logged_batch(&mut conn, &client), "adopt_restore");
    Logged::sync_admin().adopt_restore(&mut conn).unwrap();
    Logged::sync_admin().check(&mut conn).unwrap();
    run(&mut conn, &insert([3]));
    assert_eq!(follow(&mut conn, &mut client), [(1, None), (3, Some(0))]);
}
