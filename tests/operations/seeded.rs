//! Runs seeds, each with servers of its own and its share of the operations, and reports what they found.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;

use crate::operations::{self, Operation};
use crate::servers::Installation;
use crate::session::Kind;
use crate::world::{self, Node, Report, World};

/// This many seeds in a row, from a multiple of it on, have every operation between them.
const SEEDS_IN_A_ROUND: u64 = 5;

pub fn run(kind: Kind) {
    let installation = Installation::new(kind);
    let mut counts =
        BTreeMap::from([world::WRONG_COPY, world::LEAK, world::NEEDLESS_RESYNC].map(|fault| (fault, 0)));
    let mut failed = Vec::new();
    for seed in seeds() {
        let (mut report, start) = (Report::default(), Instant::now());
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| run_seed(&installation, seed, &mut report))) {
            let message = panic.downcast_ref::<String>().map_or("a panic", String::as_str);
            report.fault(world::ERROR, message);
        }
        println!("{kind:?}, seed {seed}: {} faults in {:.1?}", report.faults.len(), start.elapsed());
        if !report.faults.is_empty() {
            print_faults(&report);
            failed.push(seed);
        }
        for (what, count) in report.counts {
            *counts.entry(what).or_default() += count;
        }
    }
    println!("{kind:?}: {counts:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(counts.contains_key("complete copies"), "nothing was compared");
}

fn run_seed(installation: &Arc<Installation>, seed: u64, report: &mut Report) {
    let mut world = World::new(installation, seed, report);
    world.finish_some();
    for operation in operations_of(world.kind, seed) {
        // A replica is usually there, and lags through some operations.
        match world.rng.u8(..8) {
            0..=3 if world.kind != Kind::Sqlite && world.follower.is_none() => world.ensure_replica(),
            0 | 1 => world.pause_replica(),
            2..=5 => world.resume_replica(),
            _ => {}
        }
        world.come_and_go();
        world.bustle();
        operation.run(&mut world);
        // A write may hide from a cursor that an operation has taken the database back, so half come first.
        if world.rng.bool() {
            world.bustle();
        }
        world.finish_some();
    }
    world.report.log("Every client finishes");
    world.resume_replica();
    if world.follower.is_some() {
        world.finish_all(Node::Replica);
    }
    world.finish_all(Node::Primary);
}

/// `OPERATIONS_SEEDS` is a number of seeds, or a range such as `7..8`.
fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("OPERATIONS_SEEDS") else { return 0..SEEDS_IN_A_ROUND };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let parse = |number: &str| number.parse().expect("OPERATIONS_SEEDS is a number, or a range such as 7..8");
    parse(start)..parse(end)
}

/// The operations are shuffled for each round, and dealt to its seeds. `OPERATIONS_ONLY` replaces them.
fn operations_of(kind: Kind, seed: u64) -> Vec<&'static Operation> {
    let available = || operations::all().filter(move |operation| operation.is_on(kind));
    if let Ok(names) = std::env::var("OPERATIONS_ONLY") {
        let is_known = |name| operations::all().any(|operation| operation.name == name);
        assert!(names.split(',').all(is_known), "OPERATIONS_ONLY names an unknown operation");
        return names
            .split(',')
            .filter_map(|name| available().find(|operation| operation.name == name))
            .collect();
    }
    let mut deck: Vec<_> = available().collect();
    Rng::with_seed(seed / SEEDS_IN_A_ROUND).shuffle(&mut deck);
    // Those that start a server take the most time, and so are dealt evenly.
    deck.sort_by_key(|operation| operations::SERVERS.iter().any(|other| other.name == operation.name));
    let first = (seed % SEEDS_IN_A_ROUND) as usize;
    let mut hand: Vec<_> = deck.into_iter().skip(first).step_by(SEEDS_IN_A_ROUND as usize).collect();
    Rng::with_seed(seed).shuffle(&mut hand);
    hand
}

fn print_faults(report: &Report) {
    let last = report.faults.last().expect("there is a fault").step;
    for (step, line) in (1..).zip(&report.schedule[..last]) {
        println!("{step:5} {line}");
    }
    for fault in &report.faults {
        let operation = report.schedule[..fault.step].iter().rfind(|line| line.starts_with("Operation"));
        println!(
            "At step {}, after {}: {}",
            fault.step,
            operation.map_or("the set-up", String::as_str),
            fault.text
        );
    }
}
