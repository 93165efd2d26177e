//! A feed that was installed with the migration of layout 1, and cursors that the first release
//! issued for it. Both are saved as text in `tests/feed/release`, and never change.

use super::*;
use crate::saved::{Golden, saved};

const EPOCH: i64 = 123_456_789_012;

/// The writes that the saved cursors stand among, one transaction each.
const HISTORY: [&str; 4] = [
    "INSERT INTO orders (id, org, branch) VALUES (1, 1, 1), (2, 1, 1), (3, 1, 2), (4, 1, 1), (20, 2, 1)",
    "UPDATE orders SET total = 1 WHERE id = 1",
    "DELETE FROM orders WHERE id = 2; DELETE FROM orders WHERE id = 3",
    "INSERT INTO orders (id, org, branch) VALUES (5, 1, 1), (6, 1, 2)",
];

fn installed_by_the_release() -> (Database, Conn) {
    let (database, mut conn) = Database::with(SCHEMA);
    conn.batch_execute(&saved("feed/release/{}/up.sql", KIND)).unwrap();
    // The migration draws the epoch at random, and a cursor holds it.
    run(&mut conn, &format!("UPDATE {} SET epoch = {EPOCH}", kept("state")));
    (database, conn)
}

/// Runs one step of [`HISTORY`], so that its stamps are the same in every run.
///
/// The counters of SQLite and MySQL see to that themselves. On PostgreSQL a stamp is the
/// transaction's id plus an offset, so the transaction first sets the offset that gives it the stamp
/// 2^40 for the first step, twice that for the second, and so on.
fn replay(conn: &mut Conn, step: usize) {
    run(conn, "BEGIN");
    if KIND == Kind::Postgres {
        let stamp =
            format!("(SELECT pg_current_xact_id()::text::bigint + stamp_offset FROM {})", kept("state"));
        let distance = ((step as i64 + 1) << 40) - number(conn, &stamp);
        shift(conn, distance);
    }
    write(conn, &format!("{}; COMMIT", HISTORY[step]));
}

fn with_its_history() -> (Database, Conn) {
    let (database, mut conn) = installed_by_the_release();
    (0..HISTORY.len()).for_each(|step| replay(&mut conn, step));
    (database, conn)
}

fn golden() -> Golden {
    Golden::read("feed/release/{}/cursors.txt", KIND)
}

fn clerk() -> Caller {
    Caller::Clerk(1, vec![300, 1])
}

/// A client that holds the saved cursor with this name.
fn holding(name: &str) -> Client {
    let caller = if name == "narrowed" { clerk() } else { Caller::Owner(1) };
    Client { cursor: golden().get(name).to_owned(), ..Client::new(caller, 2) }
}

#[test]
fn each_saved_cursor_is_accepted_and_continues_at_the_next_change() {
    let (_database, mut conn) = with_its_history();
    let changes = [(3, None), (5, Some(0)), (6, Some(0))];
    let mut rest = |name| sync(&mut conn, &mut holding(name));
    assert_eq!(rest("in a first sync"), [&[(4, Some(0)), (1, Some(1)), (2, None)], &changes[..]].concat());
    assert_eq!(rest("caught up"), [&[(2, None)], &changes[..]].concat());
    assert_eq!(rest("after a removal"), changes);
    assert_eq!(rest("after a row"), changes[2..]);
    assert_eq!(rest("narrowed"), [(2, None), (5, Some(0))]);
}

#[test]
fn each_saved_cursor_is_still_issued() {
    let (_database, mut conn) = installed_by_the_release();
    let (mut owner, mut narrowed) = (Client::owner(2), Client::new(clerk(), 10));
    let mut issued = Vec::new();
    let mut keep = |name: &str, client: &Client| issued.push((name.to_owned(), client.cursor.clone()));

    replay(&mut conn, 0);
    assert_eq!(pull(&mut conn, &mut owner), fresh([1, 2]));
    // This cursor holds the horizon, which on PostgreSQL moves with every write in the cluster.
    if KIND != Kind::Postgres {
        keep("in a first sync", &owner);
    }
    sync(&mut conn, &mut narrowed);

    replay(&mut conn, 1);
    sync(&mut conn, &mut owner);
    keep("caught up", &owner);
    sync(&mut conn, &mut narrowed);
    keep("narrowed", &narrowed);

    replay(&mut conn, 2);
    owner.size = 1;
    assert_eq!(pull(&mut conn, &mut owner), [(2, None)]);
    keep("after a removal", &owner);

    replay(&mut conn, 3);
    owner.size = 2;
    assert_eq!(pull(&mut conn, &mut owner), [(3, None), (5, Some(0))]);
    keep("after a row", &owner);
    golden().assert_has(&issued);
}

#[test]
fn the_feed_is_checked_served_and_purged() {
    let (_database, mut conn) = with_its_history();
    let admin = Order::sync_admin;
    admin().check(&mut conn).unwrap();
    admin().lock_scope(&mut conn, 1).unwrap();
    admin().adopt_restore(&mut conn).unwrap();

    await_horizon(&mut conn);
    assert_eq!(admin().purge(&mut conn, Duration::from_secs(3_600)).unwrap(), 0);
    assert_eq!(admin().purge(&mut conn, Duration::ZERO).unwrap(), 2);
    for name in ["in a first sync", "caught up", "after a removal", "narrowed"] {
        assert_eq!(refusal(&mut conn, &holding(name)), "resync_required", "{name}");
    }

    let mut client = holding("after a row");
    write(&mut conn, "UPDATE orders SET org = 2 WHERE id = 4");
    write(&mut conn, "UPDATE orders SET total = 9 WHERE id = 1");
    write(&mut conn, "UPDATE orders SET deleted_at = updated_at WHERE id = 5");
    assert_eq!(sync(&mut conn, &mut client), [(6, Some(0)), (4, None), (1, Some(9)), (5, None)]);

    let mut newcomer = Client::owner(2);
    sync(&mut conn, &mut newcomer);
    assert_eq!(newcomer.copy, oracle(&mut conn, &newcomer.caller));

    admin().new_epoch(&mut conn).unwrap();
    admin().check(&mut conn).unwrap();
    assert_eq!(refusal(&mut conn, &client), "resync_required");
}

#[test]
fn the_saved_down_migration_makes_room_for_todays_feed() {
    let (_database, mut conn) = with_its_history();
    conn.batch_execute(&saved("feed/release/{}/down.sql", KIND)).unwrap();
    assert_unavailable(Order::sync_admin().check(&mut conn), "sync_migration");
    run(&mut conn, "DELETE FROM orders WHERE id = 4");

    conn.batch_execute(&Order::sync_migration::<Db>().up).unwrap();
    Order::sync_admin().check(&mut conn).unwrap();
    assert_eq!(refusal(&mut conn, &holding("after a row")), "resync_required");
    assert_eq!(sync(&mut conn, &mut Client::owner(10)), [(1, Some(1)), (5, Some(0)), (6, Some(0))]);
}
