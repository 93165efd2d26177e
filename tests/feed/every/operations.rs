//! Purges, epochs, restores and a feed that is not in working order.

use super::*;

fn purge(conn: &mut Conn) -> usize {
    await_horizon(conn);
    Order::sync_admin().purge(conn, Duration::ZERO).unwrap()
}

fn rows_in(conn: &mut Conn, table: &str) -> i64 {
    number(conn, &format!("(SELECT count(*) FROM {})", kept(table)))
}

#[test]
fn only_a_client_that_missed_a_purged_tombstone_starts_again() {
    let (_database, mut conn, behind) = synced(1..=5);
    run(&mut conn, "INSERT INTO orders (id, org, branch) VALUES (6, 2, 1), (7, 1, 2)");
    let mut quiet_tenant = Client::new(Caller::Owner(2), 10);
    let mut quiet_branch = Client::new(Caller::Clerk(1, vec![2]), 10);
    let mut caught_up = behind.clone();
    sync(&mut conn, &mut quiet_tenant);
    sync(&mut conn, &mut quiet_branch);
    write(&mut conn, "DELETE FROM orders WHERE id IN (4, 5)");
    sync(&mut conn, &mut caught_up);
    let mut starting = Client::owner(1);
    assert_eq!(pull(&mut conn, &mut starting), fresh([1]));

    assert_eq!(Order::sync_admin().purge(&mut conn, Duration::from_secs(3_600)).unwrap(), 0);
    assert!(batch(&mut conn, &behind).is_ok());
    assert_eq!(purge(&mut conn), 2);
    let error = batch(&mut conn, &behind).unwrap_err();
    assert_eq!((error.code(), error.status()), ("resync_required", 410));
    for mut client in [quiet_tenant, quiet_branch, caught_up, starting, Client::owner(1)] {
        sync(&mut conn, &mut client);
        assert_eq!(client.copy, oracle(&mut conn, &client.caller));
    }
}

#[test]
fn a_first_sync_starts_again_if_a_row_that_it_holds_is_deleted_and_purged() {
    let (_database, mut conn, _) = synced(1..=3);
    let mut client = Client::owner(1);
    assert_eq!(pull(&mut conn, &mut client), fresh([1]));
    run(&mut conn, "DELETE FROM orders WHERE id = 1");
    purge(&mut conn);
    assert_eq!(refusal(&mut conn, &client), "resync_required");
}

#[test]
fn a_client_part_way_through_the_purged_tombstones_starts_again() {
    let (_database, mut conn, mut client) = synced(1..=3);
    write(&mut conn, "DELETE FROM orders");
    client.size = 2;
    assert_eq!(pull(&mut conn, &mut client).len(), 2);
    purge(&mut conn);
    assert_eq!(refusal(&mut conn, &client), "resync_required");
}

#[test]
fn a_purge_before_any_statement_of_a_pull_is_noticed_or_harmless() {
    let (database, mut conn, _) = synced(1..=16);
    let mut resyncs = 0;
    for statement in 1..=16 {
        let mut client = Client::owner(20);
        sync(&mut conn, &mut client);
        write(&mut conn, &format!("DELETE FROM orders WHERE id = {statement}"));
        let mut other = database.connect();
        before_statement(&mut conn, statement, move || assert!(purge(&mut other) <= 16));
        match batch(&mut conn, &client) {
            Ok(batch) => assert_eq!(client.apply(&batch), [(statement.into(), None)]),
            Err(error) => {
                assert_eq!(error.code(), "resync_required");
                resyncs += 1;
            }
        }
        before_statement(&mut conn, 0, || ());
    }
    assert!((1..16).contains(&resyncs));
}

#[test]
fn purges_leave_one_mark_for_each_scope_and_no_stamp_is_given_twice() {
    let (_database, mut conn, mut client) = synced(1..=3);
    for id in 1..=3 {
        run(&mut conn, &format!("DELETE FROM orders WHERE id = {id}"));
        assert_eq!(sync(&mut conn, &mut client), [(id, None)]);
        assert_eq!(purge(&mut conn), 1);
    }
    // The tenant's newest entry stays, for cursors to find their place by.
    assert_eq!([rows_in(&mut conn, "entries"), rows_in(&mut conn, "purged WHERE stamp >= 0")], [1, 1]);
    run(&mut conn, &insert([4]));
    assert_eq!(sync(&mut conn, &mut client), fresh([4]));
}

#[test]
fn a_new_epoch_starts_every_client_again() {
    let (_database, mut conn, client) = synced(1..=2);
    Order::sync_admin().adopt_restore(&mut conn).unwrap();
    assert!(batch(&mut conn, &client).unwrap().changes.is_empty());
    let other_setting = Order::changes(&paginator(), &client.request()).scope(1).epoch(1).load(&mut conn);
    assert_eq!(other_setting.unwrap_err().code(), "resync_required");
    Order::sync_admin().new_epoch(&mut conn).unwrap();
    assert_eq!(refusal(&mut conn, &client), "resync_required");
    assert_eq!(sync(&mut conn, &mut Client::owner(10)), fresh(1..=2));
}

#[test]
fn a_pull_with_nothing_new_is_one_statement() {
    let (_database, mut conn, client) = synced(1..=3);
    let log = record(&mut conn);
    assert!(batch(&mut conn, &client).unwrap().is_caught_up());
    assert_eq!(log.lock().unwrap().len(), 1);
}

#[test]
fn a_feed_that_was_never_installed_says_so() {
    let (_database, mut conn) = Database::with(SCHEMA);
    assert_unavailable(batch(&mut conn, &Client::owner(1)), "sync_migration");
    assert_unavailable(Order::sync_admin().check(&mut conn), "sync_migration");
    assert_unavailable(Order::sync_admin().purge(&mut conn, Duration::ZERO), "sync_migration");
}

#[test]
fn a_feed_without_its_triggers_says_so() {
    let (_database, mut conn, client) = synced([1]);
    Order::sync_admin().check(&mut conn).unwrap();
    run(
        &mut conn,
        if KIND == Kind::Postgres {
            "DROP TRIGGER __journal_orders_record ON orders"
        } else {
            "DROP TRIGGER __journal_orders_delete"
        },
    );
    assert_unavailable(Order::sync_admin().check(&mut conn), "triggers");
    assert_unavailable(batch(&mut conn, &client), "triggers");
    let migration = Order::sync_migration::<Db>();
    conn.batch_execute(&(migration.down + &migration.up)).unwrap();
    assert_eq!(refusal(&mut conn, &client), "resync_required");
    assert_eq!(sync(&mut conn, &mut Client::owner(1)), fresh([1]));
}

#[test]
fn a_model_that_the_triggers_were_not_made_for_is_refused() {
    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[diesel(table_name = orders)]
    #[sync(journal)]
    struct ByBranch {
        #[tiebreak]
        id: i64,
        #[tenant_scope]
        branch: i32,
    }
    let (_database, mut conn, _) = synced([1]);
    let changes = ByBranch::changes(&paginator(), &SyncRequest::default()).scope(1);
    assert_unavailable(changes.load(&mut conn), "made for another tenant");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_operation_runs_async() {
    let (database, mut conn, client) = synced(1..=2);
    write(&mut conn, "DELETE FROM orders WHERE id = 1");
    let mut async_conn = database.connect_async().await;
    let task = tokio::spawn(async move {
        let (admin, conn) = (Order::sync_admin(), &mut async_conn);
        admin.check_async(conn).await?;
        admin.blockers_async(conn).await?;
        admin.adopt_restore_async(conn).await?;
        admin.new_epoch_async(conn).await?;
        admin.purge_async(conn, Duration::ZERO).await
    });
    assert_eq!(task.await.unwrap().unwrap(), 1);
    assert!(batch(&mut conn, &client).unwrap_err().to_string().contains("has been reset"));
}
