//! A device as the test sees it: a file, the processes that are started on it and killed, and what they reported.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use diesel::connection::SimpleConnection;
use diesel::prelude::*;
use fastrand::Rng;
use pagination_sync_client::Client;

use super::process::{self, Orders};

pub struct Device {
    pub number: i32,
    pub path: PathBuf,
    /// The serials whose `write` returned. One more of each process may be in the outbox.
    pub queued: BTreeSet<i64>,
    /// The serials whose forecast was on show beside their real entry.
    pub shown_twice: BTreeSet<i64>,
    pub is_damaged: bool,
    pub kills: u64,
    pub states_checked: u64,
    pub torn_states: u64,
    next_serial: i64,
    rng: Rng,
}

impl Device {
    pub fn new(number: i32, path: PathBuf, rng: Rng) -> Self {
        Self {
            number,
            path,
            queued: BTreeSet::new(),
            shown_twice: BTreeSet::new(),
            is_damaged: false,
            kills: 0,
            states_checked: 0,
            torn_states: 0,
            next_serial: 1,
            rng,
        }
    }

    /// Opens the file in the test's own process.
    pub fn open(&self) -> Client {
        let pause = Duration::from_millis(20);
        Client::open(&self.path, process::options(self.number).backoff(pause, pause * 8)).unwrap()
    }

    /// Starts a process, and kills it a moment after a random one of its reports.
    pub fn run_and_kill(&mut self, url: &str, test: &str) {
        let orders = Orders {
            url: url.to_owned(),
            path: self.path.clone(),
            device: self.number,
            seed: self.rng.u64(..),
            first_serial: self.next_serial,
            is_damaged: self.is_damaged,
        };
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", test, "--nocapture", "--quiet"])
            .env(process::ORDERS, serde_json::to_string(&orders).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut reports = lines.filter_map(|line| Some(line.split_once("device: ")?.1.to_owned()));

        let life = if self.rng.u8(..5) == 0 { 1 } else { self.rng.usize(2..50) };
        reports.by_ref().take(life).for_each(|report| self.note(&report));
        std::thread::sleep(Duration::from_micros(self.rng.u64(..8_000)));
        child.kill().unwrap();
        reports.for_each(|report| self.note(&report));
        assert_eq!(child.wait().unwrap().signal(), Some(9), "the device ended by itself");
        self.kills += 1;
    }

    fn note(&mut self, report: &str) {
        match report.split_once(' ').unwrap_or((report, "")) {
            ("queuing", serial) => self.next_serial = serial.parse::<i64>().unwrap() + 1,
            ("queued", serial) => self.queued.extend([serial.parse::<i64>().unwrap()]),
            ("twice", serial) => self.shown_twice.extend([serial.parse::<i64>().unwrap()]),
            ("checked", _) => self.states_checked += 1,
            ("torn", state) => {
                println!("  device {} showed {state}", self.number);
                self.torn_states += 1;
            }
            _ => {}
        }
    }

    /// Alters, deletes and invents rows, in the JSON and in the tables.
    pub fn damage(&mut self) {
        let label = self.rng.i64(1..60) * 3 + 1;
        let invented = self.rng.u32(1_000_000..);
        let statements = [
            format!(
                "UPDATE sync_rows SET data = json_set(data, '$.text', 'bad') WHERE resource = 'labels' AND id = '{label}'"
            ),
            format!("UPDATE labels SET text = 'bad' WHERE id = {label}"),
            format!("UPDATE labels SET text = 'bad' WHERE id = {label} + 1"),
            format!("UPDATE sync_rows SET data = '{{' WHERE resource = 'labels' AND id = '{}'", label - 2),
            "DELETE FROM sync_rows WHERE resource = 'ledger' AND id % 5 = 0".to_owned(),
            "DELETE FROM ledger WHERE id % 4 = 0".to_owned(),
            format!("INSERT INTO sync_rows VALUES ('labels', '{invented}', '{{}}')"),
            format!("INSERT INTO labels VALUES ('{invented}', {invented}, 1, 'invented')"),
        ];
        let mut conn = SqliteConnection::establish(self.path.to_str().unwrap()).unwrap();
        conn.batch_execute(&statements.join(";")).unwrap();
        self.is_damaged = true;
    }
}
