//! What a page costs, as work done and never as time, and the tools that keep it so.

#[path = "../support/events.rs"]
mod events;
#[path = "../support/mod.rs"]
mod support;

mod advice;
mod meter;

support::on_every_database!();
