//! The change feed, against real databases. The oracle is a plain query of the table.

#[path = "../support/mod.rs"]
mod support;

mod orders;

support::on_every_database!();
