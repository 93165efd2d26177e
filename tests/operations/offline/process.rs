//! What runs in a device's process: it deposits, syncs and checks what it shows, until it is killed.
//!
//! It tells the test what it does in lines on its standard output, each of which starts with `device:`.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use diesel::prelude::*;
use fastrand::Rng;
use pagination_sync_client::{Client, Error, Options, Table, Write};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bank::{self, Deposit, accounts, labels, ledger};
use super::network::{self, Unreliable};

pub const ORDERS: &str = "OFFLINE_DEVICE";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub url: String,
    pub path: PathBuf,
    pub device: i32,
    pub seed: u64,
    pub first_serial: i64,
    /// Whether the file has been tampered with, so that what it shows proves nothing until it is repaired.
    pub is_damaged: bool,
}

impl Orders {
    pub fn of_this_process() -> Option<Self> {
        std::env::var(ORDERS).ok().map(|json| serde_json::from_str(&json).unwrap())
    }
}

pub fn options(device: i32) -> Options {
    Options::for_user(device.to_string())
        .table(Table::of(accounts::table))
        .table(Table::of(ledger::table))
        .table(Table::of(labels::table))
        .first_resources(["labels"])
}

pub fn obey(orders: &Orders) -> ! {
    // The test holds the other end, so this process cannot outlive it.
    std::thread::spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(1);
    });
    let mut rng = Rng::with_seed(orders.seed);
    let pause = Duration::from_millis(2);
    let options = options(orders.device).batch_size(rng.u32(12..60)).backoff(pause, pause * 8);
    println!("device: opening");
    let client = Client::open(&orders.path, options).unwrap();
    let network = |rng: &mut Rng| {
        Unreliable::new(network::http(&orders.url, orders.device), rng.fork(), || println!("device: request"))
    };

    // A process syncs in the background, or between its writes, or both at once.
    let style = rng.u8(..3);
    let _live = (style != 0).then(|| client.start(network(&mut rng)));
    let foreground = (style != 1).then(|| network(&mut rng));
    let events = client.subscribe();
    for serial in orders.first_serial.. {
        println!("device: queuing {serial}");
        client.write(deposit(orders.device, serial, &mut rng)).unwrap();
        println!("device: queued {serial}");
        match &foreground {
            _ if rng.u8(..3) == 0 => {}
            Some(network) => {
                let outcome = client.sync(network);
                assert!(matches!(outcome, Ok(()) | Err(Error::Sync(_) | Error::HeldBack)), "{outcome:?}");
            }
            None => {
                while events.recv_timeout(pause * 10).is_ok() && rng.u8(..5) > 0 {
                    check(&client, orders);
                }
            }
        }
        check(&client, orders);
    }
    unreachable!("the process is killed first")
}

/// The server chooses the entry's id, so the forecast has a negative one.
fn deposit(device: i32, serial: i64, rng: &mut Rng) -> Write {
    let deposit = Deposit { serial, account: rng.i64(1..=bank::ACCOUNTS), amount: rng.i64(1..1000) };
    let entry = json!({"id": -serial, "org": bank::ORG, "device": device, "serial": serial, "amount": deposit.amount});
    Write::new("deposit", &deposit).put("ledger", -serial, entry).patch(
        "accounts",
        deposit.account,
        json!({"note": "pending"}),
    )
}

/// What is shown has to be a state that the database had, with each pending write in it once.
fn check(client: &Client, orders: &Orders) {
    if orders.is_damaged {
        return;
    }
    let columns = (ledger::id, ledger::device, ledger::serial, ledger::amount);
    let read = client.read(|conn| {
        let balances: Vec<i64> = accounts::table.select(accounts::balance).load(conn)?;
        let entries: Vec<(i64, i32, i64, i64)> = ledger::table.select(columns).load(conn)?;
        QueryResult::Ok((balances, entries))
    });
    let (balances, entries) = read.unwrap().unwrap();

    let deposited: i64 = entries.iter().filter(|(id, ..)| *id > 0).map(|(.., amount)| amount).sum();
    let is_whole =
        balances.iter().sum::<i64>() == deposited && [0, bank::ACCOUNTS].contains(&(balances.len() as i64));
    let mut serials: Vec<i64> = entries
        .iter()
        .filter(|(_, device, ..)| *device == orders.device)
        .map(|(_, _, serial, _)| *serial)
        .collect();
    serials.sort_unstable();
    for pair in serials.windows(2).filter(|pair| pair[0] == pair[1]) {
        println!("device: twice {}", pair[0]);
    }
    if is_whole {
        println!("device: checked");
    } else {
        println!("device: torn {balances:?} against {deposited}");
    }
}
