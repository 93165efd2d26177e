//! The limits of a batch and of a cursor, and a client that has to finish within them.

use serde::Serialize;

use super::*;

diesel::table! { files { id -> BigInt, folder -> Text, body -> Text } }

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[paginate(max_size = 1000)]
#[sync(journal)]
struct File {
    #[tiebreak]
    id: i64,
    #[narrowing]
    folder: String,
    body: String,
}

impl Access<Vec<String>> for File {
    fn grant(folders: &Vec<String>) -> Option<Grant<Self>> {
        Some(Grant::scope(()).narrow(folders))
    }
}

fn with_files(rows: impl Iterator<Item = (i64, String, String)>) -> (Database, Conn) {
    let (database, mut conn) = Database::with(
        "CREATE TABLE files (id BIGINT PRIMARY KEY, folder VARCHAR(36) NOT NULL, body TEXT NOT NULL)",
    );
    install::<File>(&mut conn);
    let rows: Vec<_> = rows.map(|(id, folder, body)| format!("({id}, '{folder}', '{body}')")).collect();
    run(&mut conn, &format!("INSERT INTO files VALUES {}", rows.join(", ")));
    (database, conn)
}

#[test]
fn a_batch_ends_with_the_row_that_reaches_its_bytes_and_no_statement_reads_far_past_that() {
    let (_database, mut conn) = with_files((0..100).map(|id| (id, String::new(), "x".repeat(10_000))));
    let feeds = Registry::<Vec<String>, Conn>::new(&paginator()).batch_bytes(250_000).feed::<File>();
    let mut request = SyncRequest::default();
    for _ in ["the backfill", "the entries"] {
        let (log, mut sizes) = (record(&mut conn), Vec::new());
        loop {
            let batch = feeds.pull_all(&vec![String::new()], &request, &mut conn).unwrap();
            sizes.push(batch.changes.len());
            request = SyncRequest::default().cursor(&batch.cursor);
            if batch.is_caught_up() {
                break;
            }
        }
        assert_eq!(sizes, [25; 4]);
        assert!(log.lock().unwrap().iter().all(|statement| !statement.contains("501]")));
        run(&mut conn, "UPDATE files SET body = replace(body, 'x', 'y')");
    }
    let one = File::changes(&paginator(), &SyncRequest::default()).max_bytes(1).load(&mut conn).unwrap();
    assert_eq!((one.changes.len(), one.has_more), (1, true));
}

#[test]
fn a_grant_of_a_hundred_uuids_as_text_changes_by_its_difference() {
    let folder = |id: i64| uuid::Uuid::from_u128((id as u128).wrapping_mul(u128::MAX / 977)).to_string();
    let (_database, mut conn) = with_files((0..=100).map(|id| (id, folder(id), String::new())));
    let feeds = Registry::<Vec<String>, Conn>::new(&paginator()).identify(|_| 1).feed::<File>();
    let first = feeds.pull_all(&(0..100).map(folder).collect(), &SyncRequest::default(), &mut conn).unwrap();
    let request = SyncRequest::default().cursor(first.cursor);
    let next = feeds.pull_all(&(1..=100).map(folder).collect(), &request, &mut conn).unwrap();
    let changes: Vec<_> = next.changes.iter().map(|change| (change.id.get(), change.deleted)).collect();
    assert_eq!(changes, [("100", false), ("0", true)]);
}

/// Runs `between` after each pull, and returns how many pulls it took to be complete.
fn pulls_to_finish(conn: &mut Conn, client: &mut Client, between: &str) -> usize {
    (1..100)
        .find(|_| {
            let batch = batch_of_all(conn, client).unwrap();
            client.apply(&batch);
            assert!(!batch.is_caught_up() || client.copy == oracle(conn, &client.caller));
            run(conn, between);
            batch.is_caught_up()
        })
        .expect("the client finishes")
}

#[test]
fn a_client_that_takes_rows_faster_than_they_are_written_finishes() {
    let (_database, mut conn, _) = synced(1..=200);
    let mut client = Client::owner(20);
    sync_by(batch_of_all, &mut conn, &mut client);
    for (burst, rows, times) in [(21, 11, 1), (0, 11, 3), (200, 15, 1), (200, 19, 4)] {
        run(&mut conn, &format!("UPDATE orders SET total = total + 1 WHERE id <= {burst}"));
        let between = format!("UPDATE orders SET total = total + 1 WHERE id > 200 - {rows};").repeat(times);
        run(&mut conn, &between);
        assert!(pulls_to_finish(&mut conn, &mut client, &between) <= 2 + burst / 5);
    }
}
