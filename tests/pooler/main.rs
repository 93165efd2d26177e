//! Lists and feeds behind PgBouncer in transaction mode, for docs/poolers.md.
//!
//! Eight clients run at once over two server connections, so a statement that one of them prepared
//! is rarely on the connection that it gets next. The oracle is a plain query on a direct connection.

#[path = "../support/mod.rs"]
mod support;

mod clients;
mod data;

use diesel::connection::CacheSize::{Disabled, Unbounded};

use clients::Driver::{Async, Blocking};
use clients::{Tally, run_clients};

/// A PgBouncer with `max_prepared_statements = 200`.
const TRACKING: &str = "PGBOUNCER_URL";
/// One with `max_prepared_statements = 0`, which is how every version before 1.21 behaves.
const NOT_TRACKING: &str = "PGBOUNCER_UNTRACKED_URL";

#[track_caller]
fn assert_all_right(tally: Tally) {
    assert_eq!(tally, Tally { right: clients::LOADS, failed: 0, wrong: 0 });
}

#[test]
fn tracking_serves_blocking_clients() {
    assert_all_right(run_clients(TRACKING, Blocking, Unbounded));
    assert_all_right(run_clients(TRACKING, Blocking, Disabled));
}

#[test]
fn tracking_serves_async_clients() {
    assert_all_right(run_clients(TRACKING, Async, Unbounded));
    assert_all_right(run_clients(TRACKING, Async, Disabled));
}

#[test]
fn without_tracking_blocking_clients_work_if_they_cache_no_statement() {
    assert_all_right(run_clients(NOT_TRACKING, Blocking, Disabled));
}

/// This also shows that the clients do share server connections, without which the tests above
/// would prove nothing.
#[test]
fn without_tracking_every_other_set_up_breaks() {
    for (driver, cache) in [(Blocking, Unbounded), (Async, Unbounded), (Async, Disabled)] {
        let tally = run_clients(NOT_TRACKING, driver, cache);
        assert!(tally.failed + tally.wrong > 0, "{driver:?}, {cache:?}");
    }
}
