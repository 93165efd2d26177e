//! A locking walk loses no row whose key stays the same, whatever happens while it waits.

use std::time::{Duration, Instant};

use diesel::sql_types::BigInt;

use super::*;

/// Waits until a statement on this database is waiting for a row's lock.
fn await_waiter(conn: &mut Conn) {
    let waiting = match KIND {
        Kind::Postgres => "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
        _ => {
            "information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id \
             WHERE db = DATABASE() AND trx_state = 'LOCK WAIT'"
        }
    };
    let (start, count) = (Instant::now(), format!("(SELECT count(*) FROM {waiting})"));
    while diesel::select(sql::<BigInt>(&count)).get_result::<i64>(conn).unwrap() == 0 {
        assert!(start.elapsed() < Duration::from_secs(40), "the walk never waited");
        // InnoDB refreshes its table only after it has gone unread for 100 ms.
        std::thread::sleep(Duration::from_millis(250));
    }
}

/// The ids of a walk by priority, with a transaction for each step.
fn locking_walk(conn: &mut Conn, sort: ItemSort, in_batches: bool) -> Vec<i64> {
    if !in_batches {
        let mut load = |request: &PageRequest| {
            conn.transaction(|conn| Ok(list(request).sort(sort).for_update().load(conn)?.map(|item| item.id)))
        };
        return forwards(2, &mut load).concat();
    }
    let query = items::table.select(Item::as_select());
    let mut walk = query.in_batches::<Item>(2).scope(1).sort(sort).for_update().walk::<Item>().unwrap();
    std::iter::from_fn(|| conn.transaction(|conn| walk.next_batch(conn)).unwrap())
        .flatten()
        .map(|item| item.id)
        .collect()
}

#[test]
fn a_row_that_moves_during_the_wait_takes_no_others_with_it() {
    let rows: Vec<String> = (1..=6).map(|id| format!("({id}, {0}, {0})", id * 10)).collect();
    let insert =
        format!("DELETE FROM items; INSERT INTO items (id, priority, due) VALUES {}", rows.join(", "));
    let (database, mut writer) = Database::with(&format!("{SCHEMA} {insert}"));
    let (mut reader, mut watcher) = (database.connect(), database.connect());
    if KIND == Kind::Sqlite {
        let error = list(&PageRequest::default()).for_update().load::<Item, _>(&mut reader).unwrap_err();
        assert!(error.code() == "unsupported_query" && error.to_string().contains("`FOR UPDATE`"), "{error}");
        return;
    }
    let changes: [(&[i64], &str); 7] = [
        (&[2], "UPDATE items SET priority = 55, due = 55 WHERE id = 2"),
        (&[2], "UPDATE items SET priority = 5, due = 5 WHERE id = 2"),
        (&[4], "UPDATE items SET priority = 5, due = 5 WHERE id = 4"),
        (&[2, 3], "UPDATE items SET priority = priority + 35, due = due + 35 WHERE id IN (2, 3)"),
        (&[2], "UPDATE items SET priority = 99, due = NULL WHERE id = 2"),
        (&[2], "DELETE FROM items WHERE id = 2"),
        (&[], "UPDATE items SET label = 'edited' WHERE id = 2"),
    ];
    for (turn, (moved, change)) in changes.into_iter().enumerate() {
        for (sort, in_batches) in [(ItemSort::Default, turn % 2 == 0), (ItemSort::DueLast, turn % 2 == 1)] {
            run(&mut writer, &insert);
            run(&mut writer, &format!("BEGIN; {change}"));
            let mut seen = std::thread::scope(|scope| {
                let walk = scope.spawn(|| locking_walk(&mut reader, sort, in_batches));
                await_waiter(&mut watcher);
                run(&mut writer, "COMMIT");
                walk.join().unwrap()
            });
            seen.retain(|id| !moved.contains(id));
            let unchanged: Vec<i64> = (1..=6).filter(|id| !moved.contains(id)).collect();
            assert_eq!(seen, unchanged, "{sort}, in batches: {in_batches}, after {change}");
        }
    }
}
