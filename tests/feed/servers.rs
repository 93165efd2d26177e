//! What only a database with concurrent writers and replicas can do wrong.

use std::time::Duration;

use pagination_runtime::prelude::*;

use super::db::{Conn, KIND, run};
use super::every::*;
use crate::orders::*;
use crate::support::Kind;

/// On MySQL the second writer waits for the first one's lock on the counter.
#[test]
fn a_transaction_that_commits_late_is_not_lost() {
    let (database, mut conn, mut client) = synced([1]);
    let (mut slow, mut quick) = (database.connect(), database.connect());
    run(&mut slow, &format!("BEGIN; {}", insert([2])));
    let quick = std::thread::spawn(move || run(&mut quick, &insert([3])));
    wait_until(|| quick.is_finished() || is_waiting(&mut conn));
    let early = pull(&mut conn, &mut client);
    assert_eq!(early, fresh((KIND == Kind::Postgres).then_some(3)));
    run(&mut slow, "COMMIT");
    quick.join().unwrap();
    assert_eq!(sorted([early, sync(&mut conn, &mut client)].concat()), fresh([2, 3]));
}

/// Whether another session of this database is waiting for the counter.
fn is_waiting(conn: &mut Conn) -> bool {
    let sessions = "(SELECT count(*) FROM information_schema.processlist
        WHERE db = DATABASE() AND info LIKE 'INSERT INTO%')";
    KIND != Kind::Postgres && number(conn, sessions) > 0
}

/// Without the lock, the second writer would hold row 2 while it waits for the counter.
#[test]
fn writers_that_lock_the_scope_first_do_not_deadlock() {
    let (database, mut conn, mut client) = synced(1..=2);
    let begin = |conn: &mut Conn| {
        run(conn, "BEGIN");
        Order::sync_admin().lock_scope(conn, 1).unwrap();
    };
    let (mut first, mut second) = (database.connect(), database.connect());
    begin(&mut first);
    run(&mut first, "UPDATE orders SET total = total + 1 WHERE id = 1");
    let second = std::thread::spawn(move || {
        begin(&mut second);
        run(&mut second, "UPDATE orders SET total = total + 1 WHERE id = 2; COMMIT");
    });
    wait_until(|| second.is_finished() || is_waiting(&mut conn));
    run(&mut first, "UPDATE orders SET total = total + 1 WHERE id = 2; COMMIT");
    second.join().unwrap();
    assert_eq!(sync(&mut conn, &mut client), [(1, Some(1)), (2, Some(2))]);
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

#[test]
fn a_pull_whose_later_statements_reach_a_lagging_server_fails() {
    let (database, mut conn, client) = synced([1]);
    shift(&mut conn, 1 << 32);
    write(&mut conn, &insert([2]));
    let mut other = database.connect();
    before_statement(&mut conn, 2, move || {
        shift(&mut other, -(1 << 32));
        run(&mut other, "UPDATE orders SET org = 2");
    });
    assert_unavailable(batch(&mut conn, &client), "inside a transaction");
}

/// A wait for any lock would end in an error, and so fail the test.
fn impatient(conn: &mut Conn) -> &mut Conn {
    run(conn, if IS_MYSQL { "SET innodb_lock_wait_timeout = 1" } else { "SET lock_timeout = '1s'" });
    conn
}

#[test]
fn with_a_journal_no_writer_pull_or_purge_waits_for_an_open_transaction() {
    let (database, mut conn, mut client) = journaled(1..=6);
    write(&mut conn, "DELETE FROM orders WHERE id = 6");
    let mut slow = [(); 2].map(|()| database.connect());
    // Open entries lie between and after the committed ones.
    for (id, slow) in (1..).zip(&mut slow) {
        run(impatient(&mut conn), &format!("UPDATE orders SET total = 1 WHERE id = {}", id + 2));
        run(impatient(slow), &format!("BEGIN; DELETE FROM orders WHERE id = {id}"));
    }
    assert_eq!(sorted(follow(&mut conn, &mut client)), [(3, Some(1)), (4, Some(1)), (6, None)]);
    assert_eq!(Logged::sync_admin().purge(&mut conn, Duration::ZERO).unwrap(), 1);
    slow.iter_mut().rev().for_each(|slow| run(slow, "COMMIT"));
    assert_eq!(sorted(follow(&mut conn, &mut client)), [(1, None), (2, None)]);
}

#[test]
fn a_purge_of_a_stamp_column_does_not_wait_for_an_open_delete() {
    let (database, mut conn, _) = synced(1..=2);
    write(&mut conn, "INSERT INTO orders (id, org) VALUES (3, 2); DELETE FROM orders WHERE id = 1");
    let mut slow = database.connect();
    run(&mut slow, "BEGIN; DELETE FROM orders WHERE id = 3");
    assert_eq!(Order::sync_admin().purge(impatient(&mut conn), Duration::ZERO).unwrap(), 1);
}

#[test]
fn every_first_sync_has_a_row_that_is_rewritten_before_each_statement() {
    let (database, mut conn, _) = synced(1..=3);
    install::<Logged>(&mut conn);
    let mut other = database.connect();
    diesel::Connection::set_instrumentation(
        &mut conn,
        move |_: diesel::connection::InstrumentationEvent<'_>| {
            run(&mut other, "UPDATE orders SET total = total + 1 WHERE id = 2");
        },
    );
    for load in [batch, logged_batch] {
        let mut client = Client::owner(10);
        let first = load(&mut conn, &client).unwrap();
        client.apply(&first);
        assert!(first.is_caught_up() && client.ids() == [1, 2, 3]);
    }
}
