//! Database servers on loopback, which the test starts, copies, connects to each other and ends.

mod dumps;
mod installation;
mod replication;
mod server;

use std::time::{Duration, Instant};

pub use installation::Installation;
pub use replication::{Replica, Writes, galera_cluster};
pub use server::Server;

/// The limit is far above what anything takes, and only keeps a failed test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(25)));
    }
}
