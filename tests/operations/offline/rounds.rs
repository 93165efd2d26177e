//! One seed: rounds in which two devices run at once and are killed, each around an operation on either side.
//!
//! The seed fixes the operations and the network's faults. The processes race, so it does not replay exactly.

use std::sync::Arc;

use fastrand::Rng;
use pagination_sync_client::{Client, Error, Status};

use super::device::Device;
use super::judge::{self, Counts, Excuses};
use super::service::{self, Service};
use super::{bank, network};
use crate::servers::{Installation, Server, wait_until};
use crate::session::Kind;

/// How often each device is killed before a round's operation, and again after it.
const KILLS: usize = 2;

#[derive(Debug, Clone, Copy)]
enum Operation {
    WriteBehindTheTriggers,
    DamageTheFiles,
    Purge,
    Crash,
    Restore,
    ForgetClients,
}

pub fn run(installation: &Arc<Installation>, seed: u64, test: &str) -> Counts {
    let mut rng = Rng::with_seed(seed);
    let mut database = Server::empty(installation, &[]);
    let kind = database.kind();
    database.admin().run(&bank::schema(kind));
    let journals = service::connect(&database.address()).pending_sql().unwrap();
    database.admin().run(&journals);

    let folder = tempfile::tempdir().unwrap();
    let devices =
        [1, 2].map(|number| Device::new(number, folder.path().join(format!("{number}.sqlite")), rng.fork()));
    let service = Service::start(database.address());
    let mut world =
        World { test, devices, service, database, counts: Counts::new(), excuses: Excuses::default(), rng };

    let mut operations = [Operation::WriteBehindTheTriggers, Operation::DamageTheFiles, Operation::Purge];
    world.rng.shuffle(&mut operations);
    for operation in operations {
        world.round(operation);
    }
    // Two of these excuse some writes, so all those before are judged first.
    world.count_writes();
    world.round([Operation::Restore, Operation::Crash, Operation::ForgetClients][seed as usize % 3]);
    world.finish()
}

struct World<'a> {
    test: &'a str,
    devices: [Device; 2],
    /// It is dropped before the database, since it waits for its requests.
    service: Service,
    database: Server,
    counts: Counts,
    excuses: Excuses,
    rng: Rng,
}

impl World<'_> {
    fn round(&mut self, operation: Operation) {
        println!("  {operation:?}");
        let backup = matches!(operation, Operation::Restore).then(|| {
            let _paused = self.service.pause();
            self.database.back_up()
        });
        self.bustle();
        let feeds = || service::connect(&self.database.address());
        match operation {
            Operation::WriteBehindTheTriggers => self.write_behind_the_triggers(),
            Operation::DamageTheFiles => self.damage_the_files(),
            Operation::Purge => {
                let mut feeds = feeds();
                // The devices have yet to hear of this deletion, so their cursors are refused.
                self.write("DELETE FROM ledger WHERE device = 0 AND amount = 0");
                feeds.purge().unwrap();
            }
            Operation::ForgetClients => {
                feeds().forget_clients().unwrap();
                self.excuses.forgot_clients = true;
            }
            Operation::Crash => {
                let _paused = self.service.pause();
                self.database.kill();
                self.database.start();
            }
            Operation::Restore => {
                let _paused = self.service.pause();
                self.database.restore(&backup.expect("it was made above"));
                self.excuses.was_restored = true;
            }
        }
        self.bustle();
        self.count_wrong_rows();
    }

    /// Runs both devices, while a third party writes too.
    fn bustle(&mut self) {
        let (url, test) = (&self.service.url, self.test);
        let writer = self.database.admin();
        if writer.kind() == Kind::Sqlite {
            writer.run("PRAGMA busy_timeout = 60000");
        }
        std::thread::scope(|scope| {
            for device in &mut self.devices {
                scope.spawn(move || (0..KILLS).for_each(|_| device.run_and_kill(url, test)));
            }
            for amount in [0, 5, 50, 500] {
                let account = self.rng.i64(1..=bank::ACCOUNTS);
                writer.run(&format!(
                    "BEGIN; UPDATE accounts SET balance = balance + {amount} WHERE id = {account};
                     INSERT INTO ledger (org, device, serial, amount) VALUES ({}, 0, 0, {amount}); COMMIT",
                    bank::ORG
                ));
                std::thread::sleep(std::time::Duration::from_millis(self.rng.u64(..60)));
            }
        });
    }

    fn write(&mut self, sql: &str) {
        self.database.admin().run(sql);
    }

    /// Deleting the entries in the same transaction leaves nothing that a pull could notice.
    fn write_behind_the_triggers(&mut self) {
        self.count_wrong_rows();
        let label = self.rng.i64(1..50) * 3 + 1;
        self.write(&format!(
            "BEGIN; UPDATE labels SET text = 'hidden' WHERE id = {label}; DELETE FROM labels WHERE id = {label} + 1;
             UPDATE labels SET org = 1 WHERE id = {label} + 2; UPDATE labels SET org = 2 WHERE id = {label} + 3;
             DELETE FROM __journal_labels_entries; COMMIT"
        ));
        self.have_verified(judge::HIDDEN_CHANGES);
    }

    fn damage_the_files(&mut self) {
        self.count_wrong_rows();
        self.devices.iter_mut().for_each(Device::damage);
        self.have_verified(judge::DAMAGED_ROWS);
    }

    /// Counts what syncing alone leaves wrong, and leaves the repair to the processes that are killed.
    fn have_verified(&mut self, what: &'static str) {
        for index in 0..self.devices.len() {
            let client = self.synced(index);
            let wrong = judge::differences(&client, self.database.admin());
            self.add(what, wrong.len() as u64);
            client.request_verification().unwrap();
        }
    }

    /// A device's client, once it has synced over a good network.
    fn synced(&self, index: usize) -> Client {
        let device = &self.devices[index];
        let client = device.open();
        let http = network::http(&self.service.url, device.number);
        wait_until("the device has synced", || match client.sync(&http) {
            Err(Error::Sync(fault)) if fault.code == "passing_fault" => false,
            outcome => outcome.map(|()| true).unwrap(),
        });
        assert_eq!(client.status(), Status::Current);
        client
    }

    fn count_wrong_rows(&mut self) {
        // Each device has to hear of the other's last writes.
        self.synced(1);
        for index in 0..self.devices.len() {
            let wrong = judge::differences(&self.synced(index), self.database.admin());
            wrong.iter().for_each(|row| println!("  device {}: {row}", self.devices[index].number));
            self.add(judge::WRONG_ROWS, wrong.len() as u64);
            self.devices[index].is_damaged = false;
        }
    }

    /// Adds the faults among the writes so far, and returns the other counts.
    fn count_writes(&mut self) -> Vec<(&'static str, u64)> {
        let mut counts = Vec::new();
        for device in &self.devices {
            counts.extend(judge::count_writes(device, &device.open(), self.database.admin(), &self.excuses));
        }
        let (faults, others): (Vec<_>, _) =
            counts.into_iter().partition(|(what, _)| judge::FAULTS.contains(what));
        faults.into_iter().for_each(|(what, count)| self.add(what, count));
        others
    }

    fn finish(mut self) -> Counts {
        let mut counts = self.count_writes();
        for device in &self.devices {
            counts.push((judge::KILLS, device.kills));
            counts.push((judge::STATES, device.states_checked));
            counts.push((judge::TORN, device.torn_states));
        }
        counts.into_iter().for_each(|(what, count)| self.add(what, count));
        self.counts
    }

    fn add(&mut self, what: &'static str, count: u64) {
        *self.counts.entry(what).or_default() += count;
    }
}
