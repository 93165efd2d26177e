//! Compares a device that has finished syncing with the database, by plain queries.

use std::collections::{BTreeMap, BTreeSet};

use diesel::prelude::*;
use pagination_sync_client::{Client, Outcome, QueuedWrite};

use super::bank::{self, Deposit};
use super::device::Device;
use crate::session::{Kind, Session};

pub type Counts = BTreeMap<&'static str, u64>;

pub const WRONG_ROWS: &str = "wrong rows";
pub const LOST: &str = "lost writes";
pub const DOUBLED: &str = "doubled writes";
pub const OUT_OF_ORDER: &str = "writes out of order";
pub const MISREPORTED: &str = "misreported writes";
pub const SHOWN_TWICE: &str = "writes shown twice";
pub const TORN: &str = "torn states";
pub const FAULTS: [&str; 7] = [WRONG_ROWS, LOST, DOUBLED, OUT_OF_ORDER, MISREPORTED, SHOWN_TWICE, TORN];

pub const KILLS: &str = "kills";
pub const STATES: &str = "states checked";
pub const WRITES: &str = "writes";
pub const REFUSALS: &str = "refusals";
pub const HIDDEN_CHANGES: &str = "rows changed behind the triggers";
pub const DAMAGED_ROWS: &str = "rows damaged in a file";
/// A run without any of these would prove too little.
pub const EXPECTED: [&str; 6] = [KILLS, STATES, WRITES, REFUSALS, HIDDEN_CHANGES, DAMAGED_ROWS];

#[derive(QueryableByName)]
struct Line {
    #[diesel(sql_type = diesel::sql_types::Nullable<diesel::sql_types::Text>)]
    line: Option<String>,
}

/// The rows that only the copy has, or only the database.
pub fn differences(client: &Client, database: &mut dyn Session) -> Vec<String> {
    let is_readable = |line: &String| line.split(' ').nth(1) == Some(&bank::ORG.to_string());
    let expected: BTreeSet<_> =
        database.lines(&bank::contents(database.kind())).into_iter().filter(is_readable).collect();
    let shown: Vec<Line> =
        client.read(|conn| diesel::sql_query(bank::contents(Kind::Sqlite)).load(conn)).unwrap().unwrap();

    let mut missing = expected;
    let extra =
        shown.into_iter().map(|row| row.line.unwrap_or_default()).filter(|line| !missing.remove(line));
    let extra: Vec<_> = extra.map(|line| format!("extra: {line}")).collect();
    extra.into_iter().chain(missing.iter().map(|line| format!("missing: {line}"))).collect()
}

/// What has been done to the server that excuses a write's absence, provided that the client reports it.
#[derive(Default)]
pub struct Excuses {
    pub was_restored: bool,
    pub forgot_clients: bool,
}

/// Every queued write is in the ledger once and in order, or has been reported as what it is.
pub fn count_writes(
    device: &Device,
    client: &Client,
    database: &mut dyn Session,
    excuses: &Excuses,
) -> Counts {
    let serial_as_text = if database.kind() == Kind::Sqlite { "'' || serial" } else { "CONCAT(serial)" };
    let query =
        format!("SELECT {serial_as_text} AS line FROM ledger WHERE device = {} ORDER BY id", device.number);
    let ran: Vec<i64> = database.lines(&query).iter().map(|serial| serial.parse().unwrap()).collect();
    let ran_once: BTreeSet<i64> = ran.iter().copied().collect();

    let serial_of = |write: &QueuedWrite| serde_json::from_str::<Deposit>(&write.args).unwrap().serial;
    let mut refused = Vec::new();
    let mut uncertain = BTreeSet::new();
    let mut reported_lost = 0;
    for failure in client.failures().unwrap() {
        match &failure.outcome {
            Outcome::Refused(write) => refused.push(serial_of(write)),
            Outcome::Uncertain(write) => uncertain.extend([serial_of(write)]),
            Outcome::Lost { writes } => reported_lost += writes,
            Outcome::Forgotten { writes } if excuses.was_restored => reported_lost += writes,
            Outcome::Forgotten { .. } if excuses.forgot_clients => {}
            other => panic!("{other:?}"),
        }
    }

    let is_accounted_for =
        |serial: &&i64| ran_once.contains(serial) || refused.contains(serial) || uncertain.contains(serial);
    let absent: Vec<_> = device.queued.iter().filter(|serial| !is_accounted_for(serial)).collect();
    let misreported = [
        ran.iter().filter(|&&serial| bank::is_refused(serial)).count() as u64,
        refused.iter().filter(|&&serial| !bank::is_refused(serial)).count() as u64,
        refused.windows(2).filter(|pair| pair[0] >= pair[1]).count() as u64,
        if excuses.forgot_clients || excuses.was_restored { 0 } else { uncertain.len() as u64 },
        if excuses.was_restored { 0 } else { reported_lost },
    ];
    let counts = Counts::from([
        (WRITES, device.queued.len() as u64),
        (REFUSALS, refused.len() as u64),
        ("writes reported as uncertain", uncertain.len() as u64),
        ("writes reported as undone by a restore", reported_lost),
        (LOST, (absent.len() as u64).saturating_sub(reported_lost)),
        (DOUBLED, (ran.len() - ran_once.len()) as u64),
        (OUT_OF_ORDER, ran.windows(2).filter(|pair| pair[0] > pair[1]).count() as u64),
        (MISREPORTED, misreported.iter().sum()),
        // A server that has forgotten the client cannot say which rows are a pending write's effects.
        (SHOWN_TWICE, device.shown_twice.difference(&uncertain).count() as u64),
    ]);
    if FAULTS.iter().any(|fault| counts.get(fault).is_some_and(|&count| count > 0)) {
        println!("  device {}: {counts:?}\n  ran {ran:?}\n  absent {absent:?}", device.number);
        println!("  refused {refused:?}\n  uncertain {uncertain:?}");
    }
    counts
}
