//! The client's one SQLite file.
//!
//! The truth is the copy, which has each row's JSON as the server sent it, and the outbox. The overlay and the
//! application's tables are derived from those two, in the transaction that changes either. Every function here
//! but those that connect runs inside its caller's transaction.

mod apply;
pub(crate) mod copy;
pub(crate) mod file;
pub(crate) mod outbox;
pub(crate) mod overlay;
mod schema;
mod tables;

pub(crate) use apply::{Applied, apply, queue};
