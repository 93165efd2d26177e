//! Writers that keep an invariant across tables, and clients of all of them at once.
//!
//! A board's amount is the sum of its cards', and a card's the sum of its notes'. A family stays in
//! one team, so that holds in any caller's part too.

use std::collections::BTreeSet;
use std::thread;

use fastrand::Rng;

use super::app::{catch_up, feeds, pull_all, with_families};
use super::writers::{connect, seeds};
use super::*;
use crate::boards::*;

const BOARDS: i64 = 24;
const WRITERS: u64 = 4;

/// A board's cards have its id in their hundreds, and their notes in their ten thousands.
fn transaction(rng: &mut Rng) -> Vec<String> {
    let (board, team, amount) = (rng.i64(1..=BOARDS), rng.u8(1..=4), rng.i64(1..100));
    let card = board * 100 + rng.i64(0..3);
    let note = card * 100 + rng.i64(0..3);
    let within = |table: usize| {
        let width = 100_i64.pow(table as u32);
        format!("id BETWEEN {} AND {}", board * width, (board + 1) * width - 1)
    };
    let add = |table: &str, id, parent| {
        format!(
            "INSERT INTO {table} (id, team, parent) SELECT {id}, team, {parent} FROM boards WHERE id = {board} \
             AND (SELECT count(*) FROM (SELECT id FROM {table} WHERE id = {id} LIMIT 1) known) = 0"
        )
    };
    let raise = |(table, id)| format!("UPDATE {table} SET amount = amount + {amount} WHERE id = {id}");
    // Each starts by making the board if it is missing, which locks it.
    let lock = format!(
        "INSERT INTO boards (id, team) VALUES ({board}, {team}) {} amount = boards.amount",
        if IS_MYSQL { "ON DUPLICATE KEY UPDATE" } else { "ON CONFLICT (id) DO UPDATE SET" }
    );
    let rest: Vec<_> = match rng.u8(..10) {
        0 => (0..3)
            .rev()
            .map(|table| format!("DELETE FROM {} WHERE {}", TABLES[table], within(table)))
            .collect(),
        1 | 2 => (0..3)
            .map(|table| format!("UPDATE {} SET team = {team} WHERE {}", TABLES[table], within(table)))
            .collect(),
        _ => {
            let raised = [("notes", note), ("cards", card), ("boards", board)].map(raise);
            [add("cards", card, board), add("notes", note, card)].into_iter().chain(raised).collect()
        }
    };
    let begin = if KIND == Kind::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" };
    let end = if rng.u8(..8) == 0 { "ROLLBACK" } else { "COMMIT" };
    [begin.to_owned(), lock].into_iter().chain(rest).chain([end.to_owned()]).collect()
}

#[track_caller]
fn assert_whole(device: &Device, seed: u64) {
    let depth = if device.member.denied.is_empty() { 2 } else { 1 };
    for (&(table, id), &(parent, amount)) in &device.copy {
        assert!(
            table == 0 || device.copy.contains_key(&(table - 1, parent)),
            "seed {seed}: {id} is an orphan"
        );
        let children = device.copy.iter().filter(|(key, row)| key.0 == table + 1 && row.0 == id);
        assert!(
            table >= depth || children.map(|(_, row)| row.1).sum::<i64>() == amount,
            "seed {seed}: the sum of {id}"
        );
    }
}

#[test]
fn every_complete_batch_keeps_the_invariant_and_the_foreign_keys() {
    for seed in seeds() {
        let ((database, _), feeds, mut rng) = (with_families(&[]), feeds(), Rng::with_seed(seed));
        let mut conn = connect(&database.url);
        let mut devices = [(Member::owner(1), 200), (Member::of([1, 2]), 60), (Member::of([3]), 7)]
            .map(|(member, size)| Device::new(member, size));
        let (mut complete, is_over) = (0, std::sync::atomic::AtomicBool::new(false));
        thread::scope(|scope| {
            for number in 0..WRITERS {
                let (mut conn, mut rng, is_over) =
                    (connect(&database.url), Rng::with_seed(seed * WRITERS + number), &is_over);
                scope.spawn(move || {
                    // With a limit, so that a failed client does not leave them running.
                    for _ in (0..2_000).take_while(|_| !is_over.load(std::sync::atomic::Ordering::Relaxed)) {
                        if transaction(&mut rng)
                            .iter()
                            .try_for_each(|statement| conn.batch_execute(statement))
                            .is_err()
                        {
                            run(&mut conn, "ROLLBACK");
                        }
                        thread::sleep(Duration::from_millis(rng.u64(..30)));
                    }
                });
            }
            for turn in 0..150 {
                let device = &mut devices[rng.usize(..3)];
                match rng.u8(..16) {
                    0 | 1 if device.member.teams.is_some() => {
                        device.member.teams = Some(
                            (0..2).map(|_| rng.i32(1..=4)).collect::<BTreeSet<_>>().into_iter().collect(),
                        );
                    }
                    2 => device.member.denied = ["", "notes"][rng.usize(..2)],
                    3 => {
                        let age = Duration::from_secs(if turn < 50 { 0 } else { 3_600 });
                        Card::sync_admin().purge(&mut conn, age).unwrap();
                        Note::sync_admin().purge(&mut conn, age).unwrap();
                    }
                    // The client stops before it has stored the batch.
                    4 => drop(pull_all(&feeds, &mut conn, device)),
                    _ => {}
                }
                match pull_all(&feeds, &mut conn, device) {
                    Err(error) if error.code() == "resync_required" => {
                        *device = Device::new(device.member.clone(), device.size)
                    }
                    batch => {
                        device.apply(batch.as_ref().unwrap());
                        if batch.unwrap().is_caught_up() {
                            assert_whole(device, seed);
                            complete += usize::from(!device.copy.is_empty());
                        }
                    }
                }
            }
            is_over.store(true, std::sync::atomic::Ordering::Relaxed);
        });
        assert!(complete >= 10, "only {complete} batches were complete under the writes");
        devices.iter_mut().for_each(|device| drop(catch_up(&feeds, &mut conn, device)));
    }
}
