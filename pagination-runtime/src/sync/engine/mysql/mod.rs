//! MySQL and MariaDB give a transaction no id that is in commit order, and `AUTO_INCREMENT` is not either.
//!
//! So an entry is written without a stamp, and a reader gives one to those that have been committed, from
//! a counter that each tenant has. Stamps are then in commit order, and no writer touches the counter.

mod catalog;
mod clock;
mod faults;
mod install;
mod names;
mod read;
mod replication;
mod stamping;
mod state;
mod triggers;

pub(super) struct Mysql;
