//! Walks in batches, for jobs and exports.

use pagination_runtime::{Batch, Checkpoint};

use super::*;

fn batch_ids(batches: impl Iterator<Item = Result<Batch<Item>>>) -> Vec<Vec<i64>> {
    batches.map(|batch| batch.unwrap().into_iter().map(|item| item.id).collect()).collect()
}

#[test]
fn batches_equal_one_order_by_and_ignore_the_page_maximum() {
    let (_database, mut conn) = random(51, 250);
    for (sort, order) in ORDERINGS {
        let all = oracle(&mut conn, order);
        for size in [7, 120, all.len()] {
            let batches = items::table.in_batches::<Item>(size as u32).scope(1).sort(sort).iter(&mut conn);
            assert_eq!(batch_ids(batches), all.chunks(size).collect::<Vec<_>>(), "{sort} by {size}");
        }
    }
    assert_eq!(batch_ids(items::table.in_batches::<Item>(5).scope(3).iter(&mut conn)), [[0; 0]; 0]);
}

#[test]
fn a_walk_resumes_from_a_saved_cursor_or_checkpoint() {
    let (_database, mut conn) = random(52, 40);
    let all = oracle(&mut conn, "priority DESC, created, id");
    let job = |org| items::table.in_batches::<Item>(6).scope(org).sort(ItemSort::Mixed);
    let batch: Batch<Item> = job(1).iter(&mut conn).nth(1).unwrap().unwrap();

    let saved = serde_json::to_string(&batch.cursor::<ItemMixedCursor>().unwrap()).unwrap();
    let cursor: ItemMixedCursor = serde_json::from_str(&saved).unwrap();
    assert_eq!(batch_ids(job(1).resume_after(&cursor).iter(&mut conn)).concat(), all[12..]);

    let checkpoint: Checkpoint = format!("{}\n", batch.checkpoint()).parse().unwrap();
    run(&mut conn, &format!("DELETE FROM items WHERE id = {}", all[11]));
    assert_eq!(batch_ids(job(1).resume(&checkpoint).iter(&mut conn)).concat(), all[12..]);

    let foreign: Vec<Result<Batch<Item>>> = job(2).resume(&checkpoint).iter(&mut conn).collect();
    assert!(matches!(&foreign[..], [Err(error)] if error.code() == "query_changed"));
}

#[test]
fn a_job_writes_between_batches() {
    let (_database, mut conn) = counted(25);
    let mut walk =
        items::table.filter(items::due.is_null()).in_batches::<Item>(4).scope(1).walk::<Item>().unwrap();
    let mut done = 0;
    while let Some(batch) = walk.next_batch(&mut conn).unwrap() {
        let rows = items::table.filter(items::id.eq_any(batch.items.iter().map(|item| item.id)));
        done += diesel::update(rows).set(items::due.eq(1)).execute(&mut conn).unwrap();
    }
    assert_eq!(done, 25);
}

#[test]
fn a_walk_in_one_snapshot_sees_no_later_write() {
    let (database, mut conn) = random(53, 60);
    let (before, mut writer) = (oracle(&mut conn, "priority, id"), database.connect());
    let mut walk_while_keys_change = |conn: &mut Conn| {
        let batches = items::table.in_batches::<Item>(5).scope(1).iter(conn).take(100);
        batch_ids(batches.inspect(|_| run(&mut writer, "UPDATE items SET priority = 2 - priority"))).concat()
    };
    run(&mut conn, if KIND == Kind::Postgres { "BEGIN ISOLATION LEVEL REPEATABLE READ" } else { "BEGIN" });
    assert_eq!(walk_while_keys_change(&mut conn), before);
    run(&mut conn, "COMMIT");
    assert_ne!(walk_while_keys_change(&mut conn).len(), before.len(), "without the snapshot the writes show");
}
