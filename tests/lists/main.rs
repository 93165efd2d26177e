//! Lists, against real databases. The oracle is one plain `ORDER BY` query.

#[path = "../support/mod.rs"]
mod support;

mod items;
mod listing;
mod only;
mod types;

support::on_every_database!();
