//! What is particular to PostgreSQL: the horizon, restores, partitions and standbys.

use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

use super::db::{Conn, Database, Db, run};
use super::every::writers::{Writes, callers, wrong_rows};
use super::every::*;
use crate::meter::Meter;
use crate::orders::*;
use crate::support::{server_url, with_database};

/// A connection whose open transaction has an id, and so holds the horizon.
fn holder(database: &Database) -> Conn {
    let mut conn = database.connect();
    run(&mut conn, "SET application_name = 'slow report'; BEGIN; SELECT pg_current_xact_id()");
    conn
}

#[test]
fn a_writer_in_another_database_holds_back_only_a_purge_and_is_named() {
    let (_database, mut conn, mut client) = synced(1..=2);
    let database = Database::new();
    let mut holder = holder(&database);
    for (change, expected) in
        [("DELETE FROM orders WHERE id = 1", (1, None)), ("UPDATE orders SET total = 1", (2, Some(1)))]
    {
        run(&mut conn, change);
        let batch = batch(&mut conn, &client).unwrap();
        assert_eq!((client.apply(&batch), batch.is_caught_up()), (vec![expected], true));
    }
    assert_eq!(Order::sync_admin().purge(&mut conn, Duration::ZERO).unwrap(), 0);

    let process = number(&mut holder, "pg_backend_pid()::bigint") as i32;
    let blockers = Order::sync_admin().blockers(&mut conn).unwrap();
    let blocker = blockers.iter().find(|blocker| blocker.process_id == Some(process)).unwrap();
    assert_eq!(blocker.transaction_id, number(&mut holder, "pg_current_xact_id()::text::bigint") as u32);
    assert_eq!(
        [&blocker.database, &blocker.application, &blocker.state].map(Option::as_deref),
        [Some(&*database.name), Some("slow report"), Some("idle in transaction")]
    );
    assert!(blocker.open_for.is_some() && blockers.is_sorted_by_key(|blocker| blocker.transaction_id));

    run(&mut holder, "ROLLBACK");
    await_horizon(&mut conn);
    assert_eq!(Order::sync_admin().purge(&mut conn, Duration::ZERO).unwrap(), 1);
    assert_eq!(sync(&mut conn, &mut client), []);
}

#[test]
fn transactions_that_the_cursor_left_open_arrive_once_each_at_every_size() {
    let (database, mut conn, client) = synced(1..=6);
    let mut clients = [(LOADS[0], client), (LOADS[1], Client::owner(10))];
    sync_by(batch_of_all, &mut conn, &mut clients[1].1);
    let [mut first, mut second] = [(); 2].map(|()| holder(&database));
    run(&mut first, "UPDATE orders SET total = 1 WHERE id < 3; DELETE FROM orders WHERE id = 3");
    run(&mut second, "UPDATE orders SET total = 2 WHERE id IN (4, 5)");
    run(&mut conn, "UPDATE orders SET total = 3 WHERE id = 6");
    for (load, client) in &mut clients {
        assert_eq!(sync_by(*load, &mut conn, client), [(6, Some(3))]);
        client.size = 1;
    }
    run(&mut second, "COMMIT");
    for (load, client) in &mut clients {
        assert_eq!(client.apply(&load(&mut conn, client).unwrap()), [(4, Some(2))]);
    }
    run(&mut first, &format!("COMMIT; {}", insert([7])));
    for (size, (load, client)) in (1..=5).flat_map(|size| clients.iter().map(move |client| (size, client))) {
        let changes = sync_by(load, &mut conn, &mut Client { size, ..client.clone() });
        assert_eq!(sorted(changes), [(1, Some(1)), (2, Some(1)), (3, None), (5, Some(2)), (7, Some(0))]);
    }
}

#[test]
fn a_row_that_returns_with_a_lower_stamp_than_its_removal_stays() {
    let (database, mut conn, mut client) = synced(1..=2);
    let mut early = holder(&database);
    run(&mut conn, "UPDATE orders SET org = 2 WHERE id = 1; DELETE FROM orders WHERE id = 2");
    run(&mut early, &format!("UPDATE orders SET org = 1; {} COMMIT", insert([2])));
    client.size = 1;
    let changes = sync(&mut conn, &mut client);
    assert!(changes.len() >= 2 && changes.iter().all(|change| change.1 == Some(0)) && client.ids() == [1, 2]);
}

#[test]
fn a_transaction_does_not_see_its_own_writes() {
    let (_database, mut conn) = installed();
    conn.test_transaction(|conn| {
        run(conn, &insert([1]));
        LOADS.into_iter().try_for_each(|load| {
            load(conn, &Client::owner(10)).map(|batch| assert!(batch.changes.is_empty() && batch.held_back))
        })
    });
}

#[test]
fn a_writer_with_another_search_path_is_recorded() {
    let (database, mut conn, mut client) = synced(1..=2);
    run(&mut database.connect(), "SET search_path = ''; UPDATE public.orders SET id = 3 WHERE id = 1");
    assert_eq!(sync(&mut conn, &mut client), [(3, Some(0)), (1, None)]);
}

#[test]
fn uuids_a_zoned_time_and_a_deferred_constraint() {
    diesel::table! { files { id -> Uuid, owner -> Uuid, edited -> Timestamptz } }
    #[derive(Queryable, Selectable, Paginate)]
    #[sync(journal)]
    struct File {
        #[tiebreak]
        id: uuid::Uuid,
        #[tenant_scope]
        owner: uuid::Uuid,
        #[sync(updated_at)]
        edited: chrono::DateTime<chrono::Utc>,
    }
    let [owner, first, second] = [7, 1, 2].map(uuid::Uuid::from_u128);
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE files (id uuid PRIMARY KEY, owner uuid NOT NULL, edited timestamptz NOT NULL DEFAULT now(),
            parent uuid REFERENCES files DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO files (id, owner) VALUES ('{first}', '{owner}'), ('{second}', '{owner}')"
    ));
    conn.transaction(|conn| conn.batch_execute(&File::sync_migration::<Db>().up)).unwrap();
    let pull = |conn: &mut Conn, request: &SyncRequest| {
        File::changes(&crate::support::paginator(), request).scope(owner).load(conn).unwrap()
    };
    let mut request = SyncRequest::default().limit(1).cursor(pull(&mut conn, &SyncRequest::default()).cursor);
    run(&mut conn, "SET TIME ZONE 'Asia/Karachi'; UPDATE files SET edited = now()");
    write(&mut conn, &format!("DELETE FROM files WHERE id = '{first}'"));
    for expected in [(second, false), (first, true)] {
        let batch = pull(&mut conn, &request);
        let change = &batch.changes[0];
        assert_eq!((change.id, change.deleted), expected);
        assert!((chrono::Utc::now() - change.updated_at.unwrap()).num_minutes().abs() < 10);
        request = request.cursor(batch.cursor);
    }
}

/// A trigger that was made for another cluster is what a restored dump has.
#[test]
fn a_restored_dump_is_served_with_no_call_and_keeps_its_cursors_with_one() {
    let (_database, mut conn, mut client) = synced(1..=3);
    run(
        &mut conn,
        "CREATE OR REPLACE TRIGGER __journal_orders_record AFTER INSERT OR UPDATE OR DELETE ON orders
            FOR EACH ROW EXECUTE FUNCTION __journal_orders_record('0', '1');
         ALTER TABLE orders ENABLE ALWAYS TRIGGER __journal_orders_record;
         DELETE FROM orders WHERE id = 2",
    );
    assert_eq!(refusal(&mut conn, &client), "resync_required");
    assert_eq!(sync(&mut conn, &mut Client::owner(10)), fresh([1, 3]));
    Order::sync_admin().adopt_restore(&mut conn).unwrap();
    run(&mut conn, &insert([4]));
    assert_eq!(sync(&mut conn, &mut client), [(4, Some(0)), (2, None)]);
    assert_eq!(pending::apply::<Order>(&mut conn), "");
}

#[test]
fn open_transactions_hold_no_pull_back_however_many_and_an_idle_one_reads_none_of_their_entries() {
    let server = OwnServer::start(&["-c", "max_prepared_transactions=300"]);
    let (mut conn, mut other) = (writers::connect(&server.url), writers::connect(&server.url));
    run(&mut conn, SCHEMA);
    install::<Order>(&mut conn);
    let mut client = Client::owner(10);
    run(&mut other, "BEGIN; INSERT INTO orders (id) SELECT generate_series(100000, 130000)");
    run(&mut conn, &insert([1]));
    assert_eq!(sync(&mut conn, &mut client), fresh([1]));
    assert!(conn.rows_read(|conn| assert!(batch(conn, &client).unwrap().is_caught_up())) < 100);
    run(&mut other, "ROLLBACK");

    for id in 1_000..1_250 {
        run(&mut other, &format!("BEGIN; {} PREPARE TRANSACTION '{id}'", insert([id])));
    }
    run(&mut conn, &insert([2]));
    let held_up = batch(&mut conn, &client).unwrap();
    assert_eq!((client.apply(&held_up), held_up.is_caught_up()), (fresh([2]), true));
    // The first commits while the cursor cannot list them, and the second once it can again.
    run(&mut conn, "COMMIT PREPARED '1100'");
    sync(&mut conn, &mut client);
    (1_001..1_100).for_each(|id| run(&mut conn, &format!("ROLLBACK PREPARED '{id}'")));
    sync(&mut conn, &mut client);
    run(&mut conn, "COMMIT PREPARED '1000'");
    assert_eq!(sync(&mut conn, &mut client), fresh([1_000]));
    assert_eq!(client.ids(), [1, 2, 1_000, 1_100]);
}

/// A row that changes partition is deleted from one and inserted into another.
#[test]
fn a_partitioned_table_loses_no_row() {
    let partitions = (0..4).map(|n| {
        format!("CREATE TABLE orders_{n} PARTITION OF orders FOR VALUES WITH (MODULUS 4, REMAINDER {n});")
    });
    let schema = SCHEMA.replace(");", ") PARTITION BY HASH (id);") + &partitions.collect::<String>();
    let (database, mut conn) = Database::with(&schema);
    let migration = Order::sync_migration::<Db>();
    conn.batch_execute(&migration.up).unwrap();
    assert_eq!(wrong_rows((&database.url, 0), 1, Writes::Everything, &callers(), batch), 0);
    let mut client = Client::owner(100);
    sync_by(timed_batch, &mut conn, &mut client);
    assert_eq!(client.copy, oracle(&mut conn, &client.caller));
    conn.batch_execute(&migration.down).unwrap();
}

/// A connection to the standby, once that has the feed.
fn standby(database: &Database) -> Conn {
    let url = with_database(&server_url("POSTGRES_STANDBY_URL"), &database.name);
    wait_until(|| Conn::establish(&url).is_ok_and(|mut conn| Order::sync_admin().check(&mut conn).is_ok()));
    let mut conn = Conn::establish(&url).unwrap();
    assert_eq!(number(&mut conn, "pg_is_in_recovery()::int::bigint"), 1);
    conn
}

#[test]
fn a_standby_that_takes_turns_with_its_primary_loses_no_row() {
    for load in LOADS {
        let (database, _) = installed();
        let (mut standby, mut pulls, mut from_standby) = (standby(&database), 0, 0);
        let in_turn = |primary: &mut Conn, client: &Client| {
            pulls += 1;
            if pulls % 2 == 0 {
                return load(primary, client);
            }
            if pulls == 1 {
                wait_until(|| load(&mut standby, client).unwrap().has_more);
            }
            let mut batch = load(&mut standby, client)?;
            from_standby += batch.changes.len();
            // A standby knows nothing of what it has yet to replay, so the primary has the last word.
            batch.held_back = true;
            Ok(batch)
        };
        assert_eq!(wrong_rows((&database.url, 0), 2, Writes::Everything, &callers(), in_turn), 0);
        assert!(from_standby > 0);
    }
}

#[test]
fn a_standby_that_is_behind_the_cursor_keeps_it() {
    let (database, mut conn, mut client) = synced([1]);
    let mut standby = standby(&database);
    // An old snapshot stands for the lag, since pausing replay would stall other tests.
    run(&mut standby, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    run(&mut conn, &insert([2]));
    assert_eq!(sync(&mut conn, &mut client), fresh([2]));
    let behind = batch(&mut standby, &client).unwrap();
    assert_eq!((behind.changes.len(), behind.held_back, behind.cursor.as_str()), (0, true, &*client.cursor));
}

#[test]
fn a_feed_by_update_time_is_refused_on_a_standby_and_to_a_role_that_cannot_see_open_transactions() {
    let (database, mut conn, _) = synced([1]);
    let mut standby = standby(&database);
    wait_until(|| orders::table.count().get_result(&mut standby) == Ok(1));
    run(&mut conn, "SET ROLE pg_read_all_data");
    for (conn, cause) in [(&mut standby, "replica"), (&mut conn, "pg_read_all_stats")] {
        assert_unavailable(timed_batch(conn, &Client::owner(10)), cause);
        let changes = Timed::changes(&crate::support::paginator(), &SyncRequest::default()).scope(1);
        assert_eq!(changes.settle(Duration::from_secs(5)).load(conn).unwrap().changes.len(), 1);
    }
}
