//! What only a database with concurrent writers and replicas can do wrong.

use std::time::{Duration, Instant};

use pagination_runtime::prelude::*;

use super::db::{Conn, KIND, run};
use super::every::writers::connect;
use super::every::*;
use crate::orders::*;
use crate::support::Kind;

#[test]
fn a_transaction_that_commits_late_is_not_lost() {
    let (database, mut conn, mut client) = synced([1]);
    let mut slow = database.connect();
    run(&mut slow, &format!("BEGIN; {}", insert([2])));
    run(&mut conn, &insert([3]));
    assert_eq!(sync(&mut conn, &mut client), fresh([3]));
    run(&mut slow, "COMMIT");
    assert_eq!(sync(&mut conn, &mut client), fresh([2]));
}

#[test]
fn the_retention_counts_from_the_start_of_a_soft_delete_that_was_still_open() {
    let (database, mut conn) = by_time::indexed(1..=2);
    let mut slow = database.connect();
    run(&mut slow, "BEGIN; UPDATE orders SET deleted_at = updated_at WHERE id = 1");
    std::thread::sleep(Duration::from_secs(4));
    let mut pull = |cursor: &str, seconds| {
        let changes = Timed::changes(&crate::support::paginator(), &SyncRequest::default().cursor(cursor));
        changes.scope(1).retention(Duration::from_secs(seconds)).load(&mut conn)
    };
    let cursor = pull("", 3_600).unwrap().cursor;
    assert_eq!(pull(&cursor, 3).unwrap_err().code(), "resync_required");
}

/// A statement that writes every row anew, and adds no column that the model shows.
fn rewrite(column: u32) -> String {
    match KIND {
        Kind::Postgres => format!("ALTER TABLE orders ADD token_{column} uuid DEFAULT gen_random_uuid()"),
        _ => format!("ALTER TABLE orders ADD token_{column} INTEGER, ALGORITHM = COPY"),
    }
}

/// Whether another session of this database waits for a table's lock.
fn is_any_waiting(conn: &mut Conn) -> bool {
    let sessions = match KIND {
        Kind::Postgres => {
            "pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        }
        _ => {
            "information_schema.processlist WHERE db = DATABASE() AND state = 'Waiting for table metadata lock'"
        }
    };
    number(conn, &format!("(SELECT count(*) FROM {sessions})")) > 0
}

/// The rewrite starts before each of a pull's statements in turn, and commits once either waits for the other.
#[test]
fn a_pull_during_a_rewrite_of_its_table_has_the_rows() {
    let (database, mut conn, _) = synced(1..=3);
    let mut known = Client::owner(10);
    sync_by(batch_of_all, &mut conn, &mut known);
    run(&mut conn, "UPDATE orders SET total = 1 WHERE id = 1");
    for (column, (statement, mut client)) in
        (0..).zip((1..=12).flat_map(|n| [(n, Client::owner(10)), (n, known.clone())]))
    {
        let (url, (sender, started)) = (database.url.clone(), std::sync::mpsc::channel());
        before_statement(&mut conn, statement, move || {
            let (mut altering, mut watching) = (connect(&url), connect(&url));
            let (has_lock, locked) = std::sync::mpsc::channel();
            let thread = std::thread::spawn(move || {
                run(&mut altering, &format!("BEGIN; {}", rewrite(column)));
                let _ = has_lock.send(());
                // Long enough for the pull to have come to the table, on any machine that is not very busy.
                let deadline = Instant::now() + Duration::from_millis(300);
                wait_until(|| IS_MYSQL || is_any_waiting(&mut altering) || Instant::now() > deadline);
                run(&mut altering, "COMMIT");
            });
            wait_until(|| locked.try_recv().is_ok() || is_any_waiting(&mut watching));
            sender.send(thread).unwrap();
        });
        sync_by(batch_of_all, &mut conn, &mut client);
        before_statement(&mut conn, 0, || ());
        started.try_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(client.copy, oracle(&mut conn, &client.caller), "before statement {statement}");
    }
}

#[test]
fn a_pull_in_a_snapshot_that_is_older_than_a_rewrite_is_never_complete() {
    let (database, mut conn, _) = synced(1..=3);
    let begin = if IS_MYSQL {
        "START TRANSACTION WITH CONSISTENT SNAPSHOT"
    } else {
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
    };
    run(&mut conn, begin);
    run(&mut database.connect(), &rewrite(0));
    match batch_of_all(&mut conn, &Client::owner(10)) {
        Ok(batch) => assert!(batch.held_back && batch.changes.is_empty()),
        Err(error) => assert!(IS_MYSQL && error.code() == "database_error", "{error:?}"),
    }
}

#[test]
fn one_tenants_open_transaction_does_not_block_another_tenants_writer() {
    let (database, mut conn, _) = synced([1]);
    let mut slow = database.connect();
    run(&mut slow, "BEGIN; UPDATE orders SET total = 1 WHERE id = 1");
    run(&mut conn, "INSERT INTO orders (id, org) VALUES (2, 2)");
    run(&mut slow, "COMMIT");
    assert_eq!(sync(&mut conn, &mut Client::new(Caller::Owner(2), 10)), fresh([2]));
}

/// A wait for any lock would end in an error, and so fail the test.
fn impatient(conn: &mut Conn) -> &mut Conn {
    run(conn, if IS_MYSQL { "SET innodb_lock_wait_timeout = 1" } else { "SET lock_timeout = '1s'" });
    conn
}

#[test]
fn no_writer_pull_or_purge_waits_for_an_open_transaction() {
    let (database, mut conn, mut client) = synced(1..=6);
    write(&mut conn, "DELETE FROM orders WHERE id = 6");
    let mut slow = [(); 2].map(|()| database.connect());
    // Open entries lie between and after the committed ones.
    for (id, slow) in (1..).zip(&mut slow) {
        run(impatient(&mut conn), &format!("UPDATE orders SET total = 1 WHERE id = {}", id + 2));
        run(impatient(slow), &format!("BEGIN; DELETE FROM orders WHERE id = {id}"));
    }
    assert_eq!(sorted(sync(&mut conn, &mut client)), [(3, Some(1)), (4, Some(1)), (6, None)]);
    assert_eq!(Order::sync_admin().purge(&mut conn, Duration::ZERO).unwrap(), 1);
    slow.iter_mut().rev().for_each(|slow| run(slow, "COMMIT"));
    assert_eq!(sorted(sync(&mut conn, &mut client)), [(1, None), (2, None)]);
}

#[test]
fn every_first_sync_has_a_row_that_is_rewritten_before_each_statement() {
    let (database, mut conn, _) = synced(1..=3);
    let mut other = database.connect();
    diesel::Connection::set_instrumentation(
        &mut conn,
        move |_: diesel::connection::InstrumentationEvent<'_>| {
            run(&mut other, "UPDATE orders SET total = total + 1 WHERE id = 2");
        },
    );
    for load in LOADS {
        let mut client = Client::owner(10);
        let first = load(&mut conn, &client).unwrap();
        client.apply(&first);
        assert!(first.is_caught_up() && client.ids() == [1, 2, 3]);
    }
}

#[test]
fn a_feed_by_update_time_is_refused_in_a_snapshot_that_may_be_old() {
    let (_database, mut conn) = by_time::indexed([1]);
    run(&mut conn, if IS_MYSQL { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ" });
    assert_unavailable(timed_batch(&mut conn, &Client::owner(10)), "READ COMMITTED");
}
