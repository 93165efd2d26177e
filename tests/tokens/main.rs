//! Tokens: what is refused, how secrets rotate, expiry, encryption and the published format.
//!
//! None of it depends on the database, so it runs on SQLite.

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
