//! The Rust client in real processes, over HTTP, on a network that loses and repeats, while it is killed with
//! `SIGKILL` and while rows are changed behind the triggers' back and in its own file.
//!
//! Each device deposits into accounts. The ledger has no key that would stop a deposit from being made twice, so
//! it shows every write that was lost, doubled or run out of order.

mod bank;
mod device;
mod judge;
mod network;
mod process;
mod rounds;
mod service;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::servers::Installation;
use crate::session::Kind;

/// `test` is the calling test's name. A device is this program again, running that test with its orders in a variable.
fn run(kind: Kind, test: &str) {
    if let Some(orders) = process::Orders::of_this_process() {
        process::obey(&orders);
    }
    let installation = Installation::new(kind);
    let mut counts = BTreeMap::from(judge::FAULTS.map(|fault| (fault, 0)));
    let mut failed = Vec::new();
    for seed in seeds() {
        println!("{kind:?}, seed {seed}");
        let found = rounds::run(&installation, seed, test);
        if judge::FAULTS.iter().any(|fault| found.get(fault).is_some_and(|&count| count > 0)) {
            failed.push(seed);
        }
        for (what, count) in found {
            *counts.entry(what).or_default() += count;
        }
    }
    println!("{kind:?}: {counts:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    for what in judge::EXPECTED {
        assert!(counts.get(what).is_some_and(|&count| count > 0), "there were no {what}");
    }
}

/// `OFFLINE_SEEDS` is a number of seeds, or a range such as `7..8`.
fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("OFFLINE_SEEDS") else { return 0..1 };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let parse = |number: &str| number.parse().expect("OFFLINE_SEEDS is a number, or a range such as 7..8");
    parse(start)..parse(end)
}

macro_rules! on {
    ($module:ident, $kind:ident) => {
        mod $module {
            #[test]
            fn no_write_is_lost_or_doubled() {
                let test = concat!("offline::", stringify!($module), "::no_write_is_lost_or_doubled");
                super::run(super::Kind::$kind, test);
            }
        }
    };
}

on!(sqlite, Sqlite);
#[cfg(feature = "postgres")]
on!(postgres, Postgres);
#[cfg(feature = "mysql")]
on!(mysql, Mysql);
#[cfg(feature = "mariadb")]
on!(mariadb, Mariadb);
