//! What one table's journal delivers.

use super::*;

#[test]
fn installing_writes_no_row_and_a_first_sync_has_no_old_tombstone() {
    let (_database, mut conn) = Database::with(&format!("{SCHEMA} {}", insert(1..=9)));
    let migration = Order::sync_migration::<Db>();
    conn.batch_execute(&migration.up).unwrap();
    Order::sync_admin().check(&mut conn).unwrap();
    assert_eq!(number(&mut conn, "(SELECT count(*) FROM __journal_orders_entries)"), 0);
    run(
        &mut conn,
        "DELETE FROM orders WHERE id IN (2, 9); UPDATE orders SET deleted_at = updated_at WHERE id = 5",
    );
    for size in 1..=7 {
        let mut client = Client::owner(size);
        assert_eq!(sync(&mut conn, &mut client), fresh([1, 3, 4, 6, 7, 8]), "by {size}");
        assert_eq!(sync(&mut conn, &mut client), []);
    }
    conn.batch_execute(&migration.down).unwrap();
    run(&mut conn, "DELETE FROM orders");
    assert_unavailable(batch(&mut conn, &Client::owner(1)), "sync_migration");
}

#[test]
fn every_way_of_leaving_is_a_tombstone_and_every_change_arrives_once_at_every_size() {
    let (_database, mut conn, owner) = synced(1..=9);
    let mut clerk = Client::new(Caller::Clerk(1, vec![1]), 10);
    sync(&mut conn, &mut clerk);
    let upsert = match KIND {
        Kind::Postgres => "INSERT INTO orders (id, org) VALUES (8, 2) ON CONFLICT (id) DO UPDATE SET org = 2",
        _ => "REPLACE INTO orders (id, org) VALUES (8, 2)",
    };
    run(
        &mut conn,
        &format!(
            "UPDATE orders SET total = 5 WHERE id = 1; DELETE FROM orders WHERE id = 2;
            UPDATE orders SET deleted_at = updated_at WHERE id = 3; UPDATE orders SET org = 2 WHERE id = 4;
            UPDATE orders SET branch = 2 WHERE id = 5; UPDATE orders SET id = 60 WHERE id = 6;
            {upsert}"
        ),
    );
    run(&mut conn, "BEGIN; DELETE FROM orders WHERE id = 7; ROLLBACK");
    for (client, fifth) in [(owner, Some(0)), (clerk, None)] {
        let expected =
            [(1, Some(5)), (2, None), (3, None), (4, None), (5, fifth), (6, None), (8, None), (60, Some(0))];
        for size in 1..=9 {
            let mut changes = sorted(sync(&mut conn, &mut Client { size, ..client.clone() }));
            // Several entries of one write can fall on either side of a batch's end.
            changes.dedup();
            assert_eq!(changes, expected, "by {size}");
        }
        assert_eq!(sorted(sync(&mut conn, &mut client.clone())), expected);
    }
    assert_eq!(sync(&mut conn, &mut Client::new(Caller::Owner(2), 10)), fresh([4, 8]));
}

#[test]
fn a_tombstone_has_its_time_and_a_row_that_stays_deleted_has_no_second_one() {
    let (_database, mut conn, mut client) = synced(1..=2);
    run(&mut conn, "UPDATE orders SET deleted_at = updated_at WHERE id = 1; DELETE FROM orders WHERE id = 2");
    let batch = batch(&mut conn, &client).unwrap();
    let [soft, hard] = [0, 1].map(|at| batch.changes[at].updated_at.unwrap());
    assert_eq!(soft.to_string(), "2024-03-01 10:00:00");
    assert!((chrono::Utc::now().naive_utc() - hard).num_minutes().abs() < 10, "{hard}");
    client.apply(&batch);
    run(&mut conn, "UPDATE orders SET total = 1; DELETE FROM orders");
    assert_eq!(sync(&mut conn, &mut client), []);
}

#[test]
fn a_row_with_many_entries_is_one_change_in_one_pull() {
    let (_database, mut conn, mut client) = synced(1..=2);
    let updates = "UPDATE orders SET total = total + 1 WHERE id = 1;".repeat(300);
    run(&mut conn, &format!("BEGIN; {updates} DELETE FROM orders WHERE id = 2; COMMIT"));
    let first = batch(&mut conn, &client).unwrap();
    assert_eq!((client.apply(&first), first.is_caught_up()), (vec![(1, Some(300)), (2, None)], true));
    let log = record(&mut conn);
    assert!(batch(&mut conn, &client).unwrap().changes.is_empty());
    assert_eq!(log.lock().unwrap().len(), 1);
}

#[test]
fn a_client_becomes_complete_when_the_rows_that_are_written_between_pulls_fit_in_a_batch() {
    let (_database, mut conn, _) = synced(1..=51);
    let writes = |rows: i32, times: usize| {
        format!("UPDATE orders SET total = total + 1 WHERE id <= {rows};").repeat(times)
    };
    for (burst, steady) in
        [(writes(51, 1), writes(26, 1)), (writes(26, 3), writes(26, 3)), (writes(51, 4), writes(49, 5))]
    {
        for load in LOADS {
            let mut client = Client::owner(50);
            sync_by(load, &mut conn, &mut client);
            run(&mut conn, &burst);
            let is_complete = (0..12).any(|_| {
                let batch = load(&mut conn, &client).unwrap();
                client.apply(&batch);
                if !batch.is_caught_up() {
                    run(&mut conn, &steady);
                }
                batch.is_caught_up()
            });
            assert!(is_complete && client.copy == oracle(&mut conn, &client.caller), "{steady}");
        }
    }
}

#[test]
fn a_purge_compacts_and_resets_only_those_who_missed_a_tombstone() {
    let (_database, mut conn, behind) = synced(1..=4);
    run(&mut conn, "INSERT INTO orders (id, org, branch) VALUES (6, 2, 1), (7, 1, 2)");
    let mut quiet = [Caller::Owner(2), Caller::Clerk(1, vec![2])].map(|caller| Client::new(caller, 10));
    quiet.iter_mut().for_each(|client| drop(sync(&mut conn, client)));
    run(&mut conn, &"UPDATE orders SET total = total + 1;".repeat(5));
    write(&mut conn, "DELETE FROM orders WHERE id IN (3, 4)");
    let mut caught_up = behind.clone();
    sync(&mut conn, &mut caught_up);

    assert_eq!(Order::sync_admin().purge(&mut conn, Duration::from_secs(3_600)).unwrap(), 0);
    // Each row's arrival, and its last update or its departure.
    assert_eq!(number(&mut conn, "(SELECT count(*) FROM __journal_orders_entries)"), 12);
    assert!(batch(&mut conn, &behind).is_ok());
    assert_eq!([(); 2].map(|()| Order::sync_admin().purge(&mut conn, Duration::ZERO).unwrap()), [2, 0]);
    assert_eq!(batch(&mut conn, &behind).unwrap_err().code(), "resync_required");
    run(&mut conn, &insert([8]));
    for mut client in quiet.into_iter().chain([caught_up, Client::owner(1)]) {
        sync(&mut conn, &mut client);
        assert_eq!(client.copy, oracle(&mut conn, &client.caller));
    }
}

#[test]
fn a_new_epoch_or_other_access_starts_a_client_again() {
    let (_database, mut conn, client) = synced([1]);
    let mut code = |caller| batch(&mut conn, &Client { caller, ..client.clone() }).unwrap_err().code();
    assert_eq!(
        [code(Caller::Clerk(1, vec![1])), code(Caller::Owner(2))],
        ["resync_required", "invalid_signature"]
    );
    Order::sync_admin().adopt_restore(&mut conn).unwrap();
    assert!(batch(&mut conn, &client).unwrap().is_caught_up());
    Order::sync_admin().new_epoch(&mut conn).unwrap();
    assert_eq!(batch(&mut conn, &client).unwrap_err().code(), "resync_required");
}

#[test]
fn a_rolling_deploy_that_raises_the_epoch_resets_a_client_once() {
    let (_database, mut conn, _) = synced([1]);
    macro_rules! at_epoch {
        ($model:ty) => {
            |conn: &mut Conn, client: &Client, epoch| {
                let changes = <$model>::changes(&paginator(), &client.request()).scope(1).epoch(epoch);
                changes.load(conn).map(|batch| batch.map(|order| order.total))
            }
        };
    }
    type AtEpoch = fn(&mut Conn, &Client, u32) -> Result<Totals>;
    let forms: [AtEpoch; 2] = [at_epoch!(Order), at_epoch!(Timed)];
    // A feed by update time has no room to note that an older version has answered.
    for (load, expected) in forms.into_iter().zip([1, 3]) {
        let (mut client, mut resets) = (Client::owner(10), 0);
        for epoch in [0, 3, 0, 3, 0, 3] {
            let batch = load(&mut conn, &client, epoch).or_else(|error| {
                assert_eq!(error.code(), "resync_required");
                (client, resets) = (Client::owner(10), resets + 1);
                load(&mut conn, &client, epoch)
            });
            assert!(batch.as_ref().unwrap().is_caught_up());
            client.apply(&batch.unwrap());
        }
        assert_eq!((resets, client.ids()), (expected, vec![1]));
    }
}

#[test]
fn a_databases_error_is_reported_as_that_and_kept_as_the_source() {
    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[diesel(table_name = orders)]
    #[sync(journal)]
    struct Faulty {
        #[tiebreak]
        id: i64,
        #[tenant_scope]
        org: i32,
        #[narrowing]
        branch: i32,
        #[diesel(select_expression = diesel::dsl::sql::<diesel::sql_types::BigInt>(FAILS))]
        #[diesel(select_expression_type = diesel::expression::SqlLiteral<diesel::sql_types::BigInt>)]
        total: i64,
        #[soft_delete]
        deleted_at: Option<chrono::NaiveDateTime>,
    }
    const FAILS: &str = "abs(-9223372036854775807 - total - 1)";
    let (_database, mut conn, _) = synced(1..=2);
    let error = Faulty::changes(&paginator(), &SyncRequest::default()).scope(1).load(&mut conn).unwrap_err();
    assert!(error.code() == "database_error" && error.database_error().is_some(), "{error:?}");
    run(&mut conn, "DROP TABLE __journal_orders_purged");
    let missing = batch(&mut conn, &Client::owner(1)).unwrap_err();
    assert!(missing.code() == "feed_unavailable" && std::error::Error::source(&missing).is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn pulls_and_operations_run_async() {
    let (database, mut conn, mut client) = synced(1..=2);
    write(&mut conn, "DELETE FROM orders WHERE id = 1; INSERT INTO orders (id, org) VALUES (3, 2)");
    let (mut conn, request) = (database.connect_async().await, client.request());
    let task = tokio::spawn(async move {
        let (admin, conn) = (Order::sync_admin(), &mut conn);
        admin.check_async(conn).await?;
        let batch = Order::changes(&paginator(), &request).scope(1).load_async(conn).await?;
        Result::<_>::Ok((
            batch,
            admin.stamp_async(conn).await?,
            admin.purge_async(conn, Duration::ZERO).await?,
        ))
    });
    let (batch, stamped, purged) = task.await.unwrap().unwrap();
    assert_eq!(client.apply(&batch.map(|order| order.total)), [(1, None)]);
    assert_eq!((stamped, purged), (usize::from(IS_MYSQL), 1));
}
