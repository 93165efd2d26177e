//! The JSON between a server of pagination-runtime and a client that syncs, as `docs/protocol.md` specifies
//! it. It needs no Diesel.
//!
//! ```
//! use pagination_sync_protocol::AppBatch;
//!
//! let batch: AppBatch = serde_json::from_str(
//!     r#"{"changes": [{"resource": "cards", "id": 9, "deleted": true}], "cursor": "AQ4E", "has_more": false}"#,
//! )?;
//! assert_eq!((batch.changes[0].id.get(), batch.is_caught_up()), ("9", true));
//! # Ok::<(), serde_json::Error>(())
//! ```

#![warn(missing_docs, unnameable_types, unreachable_pub)]

#[cfg(feature = "batch")]
mod batch;
#[cfg(feature = "batch")]
mod command;
#[cfg(feature = "async-graphql")]
mod graphql;
#[cfg(feature = "batch")]
mod grouping;
mod problem;
#[cfg(feature = "batch")]
mod push;
mod reason;
#[cfg(feature = "batch")]
mod repair;
#[cfg(feature = "axum")]
#[doc(hidden)]
pub mod response;
mod token;

#[cfg(feature = "batch")]
pub use batch::{AppBatch, AppChange, Replacement};
#[cfg(feature = "batch")]
pub use command::{Answer, Command, CommandError, MAX_BODY_BYTES, VERSION};
#[cfg(feature = "batch")]
pub use grouping::Grouping;
pub use problem::Problem;
#[cfg(feature = "batch")]
pub use push::{Acknowledgement, Push, Refusal, Register, Write};
pub use reason::ResyncReason;
#[cfg(feature = "batch")]
pub use repair::{Compare, Fetch, Fetched, Sums};
pub use token::Token;
