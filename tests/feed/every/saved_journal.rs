//! A journal that was installed with the migration of layout 1, and cursors that were issued for it.
//! Both are saved as text in `tests/feed/saved/journal`, and never change.

use std::collections::BTreeMap;

use super::*;
use crate::saved::{Golden, saved};

/// The writes that the saved cursors stand among, one transaction each.
const HISTORY: [&str; 3] = [
    "INSERT INTO orders (id, org, branch) VALUES (1, 1, 1), (2, 1, 1), (3, 1, 2), (4, 1, 1), (5, 1, 1), (20, 2, 1)",
    "DELETE FROM orders WHERE id = 2; UPDATE orders SET total = 1 WHERE id = 1; DELETE FROM orders WHERE id = 3;
     INSERT INTO orders (id, org, branch) VALUES (6, 1, 2); UPDATE orders SET deleted_at = updated_at WHERE id = 4",
    "UPDATE orders SET branch = 2 WHERE id = 1; UPDATE orders SET total = 2 WHERE id = 5",
];

pub fn install_layout_1(conn: &mut Conn) {
    conn.batch_execute(&saved("feed/saved/journal/{}/up.sql", KIND)).unwrap();
}

fn installed_as_saved() -> (Database, Conn) {
    let (database, mut conn) = Database::with(SCHEMA);
    install_layout_1(&mut conn);
    // The migration draws the epoch at random, and a cursor holds its hash.
    run(&mut conn, "UPDATE __journal_orders_state SET epoch = 123456789012");
    (database, conn)
}

/// On PostgreSQL, moves the stamps that are given out from now on, as a restore into another cluster does.
fn shift_offset(conn: &mut Conn, by: i64) {
    run(
        conn,
        &format!(
            "UPDATE __journal_orders_state SET stamp_offset = stamp_offset + {by};
            DO $$ BEGIN EXECUTE (
                SELECT regexp_replace(replace(pg_get_triggerdef(oid), 'CREATE', 'CREATE OR REPLACE'),
                    '''[0-9]+''', quote_literal(stamp_offset))
                FROM pg_trigger, __journal_orders_state WHERE tgname = '__journal_orders_record');
            END $$;
            ALTER TABLE orders ENABLE ALWAYS TRIGGER __journal_orders_record"
        ),
    );
}

/// Runs one step of [`HISTORY`], so that its entries are the same in every run.
///
/// On PostgreSQL a stamp is the transaction's id plus an offset, so the transaction first sets the
/// offset that gives it the stamp 2^40 for the first step, twice that for the second, and so on.
fn replay(conn: &mut Conn, step: usize) {
    run(conn, "BEGIN");
    if KIND == Kind::Postgres {
        let stamp = "(SELECT pg_current_xact_id()::text::bigint + stamp_offset FROM __journal_orders_state)";
        let distance = ((step as i64 + 1) << 40) - number(conn, stamp);
        shift_offset(conn, distance);
    }
    let time = if KIND == Kind::Sqlite { "2460000.5" } else { "'2024-03-01 10:00:00'" };
    write(
        conn,
        &format!("{}; UPDATE __journal_orders_entries SET written_at = {time}; COMMIT", HISTORY[step]),
    );
    if IS_MYSQL {
        // As layout 1 was stamped: each tenant's counter goes up by one.
        run(
            conn,
            "INSERT INTO __journal_orders_counters (slot, scope_1, stamp)
                SELECT DISTINCT 0, scope_1, 2 FROM __journal_orders_entries WHERE stamp IS NULL
                ON DUPLICATE KEY UPDATE __journal_orders_counters.stamp = __journal_orders_counters.stamp + 1;
             UPDATE __journal_orders_entries e JOIN __journal_orders_counters c USING (scope_1)
                SET e.stamp = c.stamp WHERE e.stamp IS NULL",
        );
    }
}

/// Each saved client, with the way in which it pulls.
fn saved_clients() -> Vec<(String, Client, Load)> {
    let saved = Golden::read("feed/saved/journal/{}/cursors.txt", KIND);
    let client = |(name, text): (&str, &str)| {
        let (cursor, rows) = text.split_once(' ').unwrap_or((text, ""));
        let rows = rows.split_whitespace().map(|row| row.split_once('=').unwrap());
        let copy: BTreeMap<_, _> =
            rows.map(|(id, total)| (id.parse().unwrap(), total.parse().unwrap())).collect();
        let caller =
            if name.contains("narrowed") { Caller::Clerk(1, vec![300, 1]) } else { Caller::Owner(1) };
        let load = LOADS[usize::from(name.starts_with("all"))];
        (name.to_owned(), Client { cursor: cursor.to_owned(), copy, ..Client::new(caller, 2) }, load)
    };
    saved.lines().map(client).collect()
}

fn assert_every_saved_cursor_goes_on(conn: &mut Conn) {
    Order::sync_admin().check(conn).unwrap();
    run(conn, &insert([7]));
    let clients = saved_clients();
    assert!(clients.len() >= 20);
    for (name, mut client, load) in clients {
        sync_by(load, conn, &mut client);
        assert_eq!(client.copy, oracle(conn, &client.caller), "{name}");
    }
}

#[test]
fn every_saved_cursor_goes_on_after_the_upgrade() {
    let (_database, mut conn) = installed_as_saved();
    (0..HISTORY.len()).for_each(|step| replay(&mut conn, step));
    let (_, client, load) = saved_clients().remove(0);
    assert_unavailable(load(&mut conn, &client), "pending_sql");
    assert_unavailable(Order::sync_admin().purge(&mut conn, Duration::ZERO), "pending_sql");
    assert_eq!(Order::sync_admin().pending_sql(&mut conn).unwrap(), pending::apply::<Order>(&mut conn));
    assert_every_saved_cursor_goes_on(&mut conn);
}

#[test]
fn the_saved_down_migration_makes_room_for_todays() {
    let (_database, mut conn) = installed_as_saved();
    replay(&mut conn, 0);
    conn.batch_execute(&saved("feed/saved/journal/{}/down.sql", KIND)).unwrap();
    install::<Order>(&mut conn);
    assert_eq!(sync(&mut conn, &mut Client::owner(10)), fresh(1..=5));
}
