//! What is particular to SQLite.

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use pagination_runtime::prelude::*;

use super::db::{Database, Db, run};
use super::every::*;
use crate::orders::*;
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
    assert_eq!(sync(&mut conn, &mut client), [(1, None), (2, Some(4))]);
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
    diesel::table! { notes { id -> Integer, owner -> Text, seq -> BigInt } }
    #[derive(Debug, Queryable, Selectable, Paginate)]
    struct Note {
        #[tiebreak]
        id: i32,
        #[tenant_scope]
        owner: String,
        #[sync(commit_order)]
        seq: i64,
    }
    let (_database, mut conn) = Database::with(
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, owner TEXT NOT NULL COLLATE NOCASE, seq BIGINT NOT NULL DEFAULT 0);
         INSERT INTO notes (id, owner) VALUES (1, 'Ann')",
    );
    let migration = Note::sync_migration::<Db>();
    let changes = || Note::changes(&paginator(), &SyncRequest::default()).scope("ann");
    conn.batch_execute(&migration.up).unwrap();
    assert_unavailable(changes().load(&mut conn), "COLLATE");

    let edited = migration.up.replace("scope_1 TEXT", "scope_1 TEXT COLLATE NOCASE");
    conn.batch_execute(&format!("{}{edited} DELETE FROM notes", migration.down)).unwrap();
    assert!(changes().load(&mut conn).unwrap().changes[0].deleted);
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
