//! What is particular to SQLite.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

use super::db::{Database, Db, KIND, run};
use super::every::*;
use crate::boards::{Device, Member, TABLES};
use crate::orders::*;
use crate::saved::Golden;
use crate::support::paginator;

#[test]
fn a_restored_backup_is_noticed() {
    let (_database, mut conn, mut client) = synced(1..=20);
    let backup = Database::new();
    let path = format!("{}-backup", backup.url);
    run(&mut conn, &format!("VACUUM INTO '{path}'; {}", insert(21..=50)));
    sync(&mut conn, &mut client);

    let mut restored = SqliteConnection::establish(&path).unwrap();
    run(&mut restored, &insert(51..=55));
    assert_eq!(refusal(&mut restored, &client), "resync_required");
    Order::sync_admin().new_epoch(&mut restored).unwrap();
    run(&mut restored, &insert(56..=200));
    assert_eq!(refusal(&mut restored, &client), "resync_required");
}

#[test]
fn recursive_triggers_end_and_see_what_replace_deletes_through_another_index() {
    let (_database, mut conn, mut client) = synced([1]);
    run(&mut conn, "PRAGMA recursive_triggers = ON; CREATE UNIQUE INDEX one_total ON orders (total)");
    run(&mut conn, "REPLACE INTO orders (id) VALUES (2); UPDATE orders SET total = 4");
    assert_eq!(sync(&mut conn, &mut client), [(2, Some(4)), (1, None)]);
}

#[test]
fn the_applications_own_trigger_may_write_the_row_again() {
    let (_database, mut conn, mut client) = synced([1]);
    run(
        &mut conn,
        "CREATE TRIGGER touch AFTER UPDATE ON orders WHEN NEW.updated_at IS OLD.updated_at BEGIN
            UPDATE orders SET updated_at = CURRENT_TIMESTAMP WHERE id = NEW.id;
        END",
    );
    for total in 1..=3 {
        run(&mut conn, &format!("UPDATE orders SET total = {total}"));
        assert_eq!(pull(&mut conn, &mut client), [(1, Some(total))]);
    }
}

#[test]
fn a_tenant_that_ignores_case_needs_that_in_the_bookkeeping_too() {
    diesel::table! { notes { id -> Integer, owner -> Text } }
    #[derive(Debug, Queryable, Selectable, Paginate)]
    #[sync(journal)]
    struct Note {
        #[tiebreak]
        id: i32,
        #[tenant_scope]
        owner: String,
    }
    let (_database, mut conn) = Database::with(
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, owner TEXT NOT NULL COLLATE NOCASE);
         INSERT INTO notes (id, owner) VALUES (1, 'Ann')",
    );
    let migration = Note::sync_migration::<Db>();
    let changes = || Note::changes(&paginator(), &SyncRequest::default()).scope("ann");
    conn.batch_execute(&migration.up).unwrap();
    assert_unavailable(changes().load(&mut conn), "COLLATE");

    let edited = migration.up.replace("scope_1 TEXT", "scope_1 TEXT COLLATE NOCASE");
    conn.batch_execute(&(migration.down + &edited)).unwrap();
    let request = SyncRequest::default().cursor(changes().load(&mut conn).unwrap().cursor);
    run(&mut conn, "DELETE FROM notes");
    assert!(Note::changes(&paginator(), &request).scope("ann").load(&mut conn).unwrap().changes[0].deleted);
}

#[test]
fn every_spelling_of_an_update_time_walks_and_settles() {
    for spelling in
        ["datetime(?)", "strftime('%Y-%m-%dT%H:%M:%fZ', ?)", "datetime(?) || '+00:00'", "julianday(?)"]
    {
        let (_database, mut conn) = Database::with(&format!("{SCHEMA} {}", insert(1..=5)));
        let time = spelling.replace('?', "'now', CASE id WHEN 2 THEN '-1 minute' ELSE '-1 hour' END");
        run(&mut conn, &format!("UPDATE orders SET updated_at = {time}"));
        assert_eq!(
            sync_by(timed_batch, &mut conn, &mut Client::owner(1)),
            fresh([1, 3, 4, 5, 2]),
            "{spelling}"
        );
        let changes = Timed::changes(&paginator(), &SyncRequest::default()).scope(1);
        let batch = changes.settle(std::time::Duration::from_secs(1_800)).load(&mut conn).unwrap();
        assert_eq!((batch.changes.len(), batch.held_back), (4, true), "{spelling}");
    }
}

#[test]
fn a_journal_leaves_a_full_text_index_and_the_applications_triggers_alone() {
    let schema = format!(
        "{SCHEMA} CREATE VIRTUAL TABLE search USING fts5(total, content = orders, content_rowid = id);
        CREATE TRIGGER added AFTER INSERT ON orders BEGIN INSERT INTO search (rowid, total) VALUES (NEW.id, NEW.total); END;
        CREATE TRIGGER edited AFTER UPDATE ON orders BEGIN
            INSERT INTO search (search, rowid, total) VALUES ('delete', OLD.id, OLD.total);
            INSERT INTO search (rowid, total) VALUES (NEW.id, NEW.total);
        END"
    );
    let (_database, mut conn, mut client) = synced_in(&schema, [1]);
    run(
        &mut conn,
        "UPDATE orders SET total = 5; INSERT INTO search (search, rank) VALUES ('integrity-check', 1)",
    );
    assert_eq!(sync(&mut conn, &mut client), [(1, Some(5))]);
    Order::sync_admin().check(&mut conn).unwrap();
}

#[test]
fn check_names_what_would_lose_changes() {
    for (change, cause) in [
        (format!("ALTER TABLE orders RENAME TO former; {SCHEMA}"), "triggers"),
        ("CREATE UNIQUE INDEX one_total ON orders (total)".to_owned(), "recursive_triggers"),
        ("CREATE TRIGGER own AFTER DELETE ON orders BEGIN SELECT RAISE (IGNORE); END".to_owned(), "RAISE"),
    ] {
        let (_database, mut conn, client) = synced([1]);
        run(&mut conn, &change);
        assert_unavailable(Order::sync_admin().check(&mut conn), cause);
        assert_unavailable(batch(&mut conn, &client), cause);
    }
}

#[test]
fn a_journal_sees_the_row_that_update_or_replace_deletes() {
    let (_database, mut conn, mut client) = synced([1]);
    run(
        &mut conn,
        "INSERT INTO orders (id, org) VALUES (2, 2); UPDATE OR REPLACE orders SET id = 1 WHERE id = 2",
    );
    assert_eq!(sync(&mut conn, &mut client), [(1, None)]);

    let (_database, mut conn, mut client) = synced_in(&SCHEMA.replace("id BIGINT", "id INTEGER"), [1]);
    run(&mut conn, "UPDATE orders SET rowid = 2");
    assert_eq!(sorted(sync(&mut conn, &mut client)), [(1, None), (2, Some(0))]);
}

#[test]
fn a_generated_tenant_needs_a_trigger_on_every_update() {
    let (_database, mut conn) =
        Database::with(&SCHEMA.replace("org INTEGER NOT NULL DEFAULT 1", "org INTEGER AS (total + 1)"));
    let (migration, mut client) = (Order::sync_migration::<Db>(), Client::owner(10));
    run(&mut conn, &(insert([1]) + &migration.up));
    assert_unavailable(batch(&mut conn, &client), "generated");
    let columns = "OF `org`, `branch`, `id`, `deleted_at`, rowid, oid, _rowid_";
    run(&mut conn, &(migration.down + &migration.up.replace(columns, "")));
    assert_eq!(sync(&mut conn, &mut client), fresh([1]));
    run(&mut conn, "UPDATE orders SET total = 1");
    assert_eq!(sync(&mut conn, &mut client), [(1, None)]);
}

#[test]
fn a_journal_notices_lost_commits_even_after_new_writes_have_passed_the_cursor() {
    let (database, mut conn, mut client) = synced([1]);
    let path = format!("{}-backup", database.url);
    run(&mut conn, &format!("VACUUM INTO '{path}'; {}", insert([2])));
    sync(&mut conn, &mut client);
    let mut restored = SqliteConnection::establish(&path).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(3));
    run(&mut restored, &insert(3..=9));
    assert_eq!(batch(&mut restored, &client).unwrap_err().code(), "resync_required");
}

/// Clients hold such tokens, so the saved ones never change. Only here are stamps the same in every run.
#[test]
fn saved_cursors_of_three_tables_go_on_unless_they_would_name_lost_rows() {
    let (_database, mut conn) = app::with_families(&[(1, 1), (2, 2)]);
    for table in TABLES {
        let name = format!("__journal_{table}");
        run(
            &mut conn,
            &format!("UPDATE {name}_state SET epoch = 77; UPDATE {name}_entries SET written_at = 2460000.5"),
        );
    }
    let (feeds, saved) = (app::feeds(), Golden::read("feed/saved/journal/{}/boards.txt", KIND));
    let request = SyncRequest::default().cursor(saved.get("one table"));
    assert_eq!(feeds.pull("cards", &Member::owner(1), &request, &mut conn).unwrap().changes[0].id, 2);

    let mut next = |name, team| {
        let mut device = Device { cursor: saved.get(name).to_owned(), ..Device::new(Member::of([team]), 9) };
        app::pull_all(&feeds, &mut conn, &device)
            .map(|batch| device.apply(&batch))
            .map_err(|error| error.code())
    };
    assert_eq!(next("walking", 1).unwrap(), ["+notes 1"]);
    assert!(next("complete", 1).unwrap().is_empty() && next("changed", 2).unwrap().is_empty());
    assert_eq!([next("gaining", 2), next("losing", 2)], [Err("resync_required"), Err("resync_required")]);
}
