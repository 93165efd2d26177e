//! Tokens: what is refused, how secrets rotate, expiry, encryption and the published format.
//!
//! Only the stored forms depend on the database, so the rest runs on SQLite.

#![allow(dead_code, reason = "a model has fields that only the database reads")]

#[path = "../support/mod.rs"]
mod support;

mod encryption;
mod expiry;
mod feeds;
mod format;
mod messages;
mod posts;
mod refusals;
mod rotation;
mod verifier;

support::on_every_database!();
