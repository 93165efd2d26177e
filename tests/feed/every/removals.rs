//! Nothing leaves silently.

use super::*;

#[test]
fn a_row_that_is_updated_and_then_deleted_is_one_tombstone() {
    let (_database, mut conn, mut client) = synced(1..=3);
    run(&mut conn, "UPDATE orders SET total = 5");
    run(&mut conn, "UPDATE orders SET deleted_at = updated_at WHERE id = 1");
    write(&mut conn, "DELETE FROM orders WHERE id = 2");
    assert_eq!(sync(&mut conn, &mut client), [(3, Some(5)), (1, None), (2, None)]);

    let list =
        orders::table.select(Order::as_select()).paginate::<Order>(&paginator(), &PageRequest::default());
    assert_eq!(list.scope(1).load(&mut conn).unwrap().map(|order| order.id).items, [3]);
}

#[test]
fn the_tombstone_of_a_hard_delete_has_the_time_of_the_delete() {
    let (_database, mut conn, client) = synced([1]);
    write(&mut conn, "DELETE FROM orders");
    let time = batch(&mut conn, &client).unwrap().changes[0].updated_at.unwrap();
    assert!((chrono::Utc::now().naive_utc() - time).num_minutes().abs() < 10, "{time}");
}

#[test]
fn a_restored_row_arrives_again() {
    let (_database, mut conn, mut client) = synced(1..=2);
    run(&mut conn, "UPDATE orders SET deleted_at = updated_at WHERE id = 1");
    run(&mut conn, "DELETE FROM orders WHERE id = 2");
    assert_eq!(sync(&mut conn, &mut client), [(1, None), (2, None)]);
    run(&mut conn, &format!("UPDATE orders SET deleted_at = NULL; {}", insert([2])));
    assert_eq!(sync(&mut conn, &mut client), fresh(1..=2));
}

#[test]
fn a_changed_key_is_a_tombstone_and_a_new_row() {
    let (_database, mut conn, mut client) = synced(1..=2);
    run(&mut conn, "UPDATE orders SET id = 9 WHERE id = 1");
    assert_eq!(sorted(sync(&mut conn, &mut client)), [(1, None), (9, Some(0))]);
    assert_eq!(client.ids(), [2, 9]);
}

#[test]
fn a_move_to_another_tenant_is_a_tombstone_there_and_a_row_here() {
    let (_database, mut conn, mut loser) = synced(1..=2);
    let [mut winner, mut bystander] = [2, 3].map(|org| Client::new(Caller::Owner(org), 10));
    assert_eq!(sync(&mut conn, &mut winner), []);
    run(&mut conn, "UPDATE orders SET org = 2, total = 7 WHERE id = 1");
    assert_eq!(sync(&mut conn, &mut loser), [(1, None)]);
    assert_eq!(sync(&mut conn, &mut winner), [(1, Some(7))]);
    assert_eq!(sync(&mut conn, &mut bystander), []);
}

#[test]
fn a_move_to_another_branch_is_a_tombstone_only_for_those_who_lose_the_row() {
    let (_database, mut conn, owner) = synced([1]);
    let clerks =
        [vec![1], vec![2], vec![1, 2], vec![3]].map(|branches| Client::new(Caller::Clerk(1, branches), 10));
    let mut clients = [&[owner][..], &clerks].concat();
    clients.iter_mut().for_each(|client| drop(sync(&mut conn, client)));
    run(&mut conn, "UPDATE orders SET branch = 2");
    let changes: Vec<_> = clients.iter_mut().map(|client| sync(&mut conn, client)).collect();
    assert_eq!(changes, [fresh([1]), vec![(1, None)], fresh([1]), fresh([1]), vec![]]);
}

#[test]
fn a_row_that_left_and_came_back_has_no_tombstone() {
    let (_database, mut conn, mut client) = synced(1..=2);
    client.size = 1;
    run(&mut conn, "UPDATE orders SET org = 2 WHERE id = 1; UPDATE orders SET org = 1 WHERE id = 1");
    write(&mut conn, &format!("DELETE FROM orders WHERE id = 2; {}", insert([2])));
    let mut changes = sync(&mut conn, &mut client);
    changes.dedup();
    assert_eq!(changes, fresh(1..=2));
}

#[test]
fn a_row_that_left_twice_is_in_a_batch_once() {
    let (_database, mut conn, mut client) = synced([1]);
    write(
        &mut conn,
        "BEGIN; UPDATE orders SET branch = 2; UPDATE orders SET branch = 3; DELETE FROM orders; COMMIT",
    );
    let mut slow = Client { size: 1, ..client.clone() };
    assert_eq!(sync(&mut conn, &mut client), [(1, None)]);
    sync(&mut conn, &mut slow);
    assert!(slow.copy.is_empty());
}

#[test]
fn an_upsert_into_another_tenant_is_a_tombstone() {
    let (_database, mut conn, mut client) = synced(1..=3);
    run(
        &mut conn,
        match KIND {
            Kind::Postgres => {
                "INSERT INTO orders (id, org) VALUES (1, 2), (2, 1) ON CONFLICT (id) DO UPDATE SET org = excluded.org;
                 INSERT INTO orders (id, org) VALUES (3, 2) ON CONFLICT DO NOTHING"
            }
            Kind::Sqlite => {
                "REPLACE INTO orders (id, org) VALUES (1, 2), (2, 1); INSERT OR IGNORE INTO orders (id, org) VALUES (3, 2)"
            }
            _ => "REPLACE INTO orders (id, org) VALUES (1, 2), (2, 1); INSERT IGNORE INTO orders (id, org) VALUES (3, 2)",
        },
    );
    let changes = sorted(sync(&mut conn, &mut client));
    // PostgreSQL records no write that changes nothing.
    assert_eq!(changes[0], (1, None));
    assert!(changes[1..].iter().all(|change| change.1 == Some(0)) && client.ids() == [2, 3]);
}

#[test]
fn emptying_the_table_reaches_the_client() {
    let (_database, mut conn, mut client) = synced(1..=2);
    if KIND == Kind::Sqlite {
        run(&mut conn, "DELETE FROM orders");
        return assert_eq!(sync(&mut conn, &mut client), [(1, None), (2, None)]);
    }
    run(&mut conn, "TRUNCATE orders");
    assert_eq!(refusal(&mut conn, &client), "resync_required");
}

#[test]
fn a_cascade_is_a_tombstone_or_fails_the_check() {
    let (_database, mut conn) = Database::with(&format!(
        "CREATE TABLE branches (id INTEGER PRIMARY KEY); INSERT INTO branches VALUES (1); {}",
        SCHEMA.replace(");", ", FOREIGN KEY (branch) REFERENCES branches (id) ON DELETE CASCADE);")
    ));
    conn.batch_execute(&Order::sync_migration::<Db>().up).unwrap();
    if matches!(KIND, Kind::Mysql | Kind::Mariadb) {
        return assert_unavailable(Order::sync_admin().check(&mut conn), "CASCADE");
    }
    Order::sync_admin().check(&mut conn).unwrap();
    let mut client = Client::owner(10);
    run(
        &mut conn,
        &format!("{} {}", if KIND == Kind::Sqlite { "PRAGMA foreign_keys = ON;" } else { "" }, insert([1])),
    );
    assert_eq!(sync(&mut conn, &mut client), fresh([1]));
    run(&mut conn, "DELETE FROM branches");
    assert_eq!(sync(&mut conn, &mut client), [(1, None)]);
}
