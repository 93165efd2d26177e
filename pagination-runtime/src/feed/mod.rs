//! The change feed, for a client that keeps a copy of a table and asks what changed.
//!
//! Start at [`FeedDsl::changes`]. `docs/feed.md` in the repository covers set-up, the client's loop
//! and operations.
//!
//! # Why a feed is not a list with a flag
//!
//! The two make opposite promises, and an endpoint that served both would break one of them.
//!
//! - A list lets the client choose the order. A feed loses no row only in one order, so a `sort`
//!   would be a way to lose rows.
//! - A list never shows a deleted row. A feed has to report it, and without its content. An
//!   "include deleted" flag would hand the content to anyone who set it.
//! - A list ends, and then has no cursor. A feed never ends: its cursor matters most when the batch
//!   is empty.
//! - A list's token lasts minutes and is tied to the SQL of a filter. A feed's lasts months, across
//!   deployments, and takes no filter, since a row that stopped matching would leave silently.
//!
//! So each has its own request, response and tokens. They share the model, the planner and one
//! [`Access`] definition.

#![cfg_attr(
    not(feature = "registry"),
    allow(dead_code, unused_imports, reason = "`app` uses the rest of the journal")
)]

mod admin;
#[cfg(feature = "registry")]
mod app;
mod batch;
mod changes;
mod dsl;
mod engine;
mod fault;
mod health;
mod layout;
mod model;
mod pull;
#[cfg(feature = "registry")]
mod registry;
mod request;
#[cfg(feature = "registry")]
mod roster;
mod snapshot;
mod statement;
#[cfg(feature = "wait")]
mod wait;
mod witness;

pub use admin::{Blocker, FeedAdmin, SyncMigration};
#[cfg(feature = "registry")]
pub use app::{AppBatch, AppChange};
pub use batch::{Change, SyncBatch};
pub use changes::Changes;
pub use dsl::FeedDsl;
pub use model::{ByCommitOrder, ByUpdateTime, Feed, FeedOn};
#[cfg(all(feature = "registry", feature = "async"))]
pub use registry::AsyncRegistry;
#[cfg(feature = "registry")]
pub use registry::{JsonBatch, Registry};
pub use request::SyncRequest;
#[cfg(feature = "wait")]
pub use wait::{Authorize, Watcher};

pub use crate::access::{Access, Grant, HasNarrowing, Narrows, NarrowsOn};

pub(crate) mod private {
    pub use super::model::{FeedInfo, FeedModel, Holds, HoldsNeither, Instant, NeverUnpacks, Unpacks};
}
