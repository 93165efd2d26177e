//! PostgreSQL stamps an entry with its transaction's id, and the horizon is the oldest id still running.
//! A cursor goes past it, and remembers the ids that it has left open.
//!
//! Writers share no lock. The price is that one row's stamps can go down: a lower id may commit later.
//!
//! Ids restart in a new cluster, so an offset is added to them. The trigger has the offset as its argument,
//! with the cluster that it is meant for. In any other cluster it takes a higher one, so a restored dump
//! needs no call. Reading the offset from the state row would add a query to every write.

mod catalog;
mod clock;
mod expressions;
mod faults;
mod install;
mod maintain;
mod read;
mod state;
mod triggers;

pub(super) struct Postgres;
