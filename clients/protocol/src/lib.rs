//! The JSON that a server of pagination-runtime sends to a client that syncs. It needs no Diesel, and that
//! crate re-exports all of it.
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
#[cfg(feature = "async-graphql")]
mod graphql;
mod problem;
mod reason;
#[cfg(feature = "axum")]
#[doc(hidden)]
pub mod response;
mod token;

#[cfg(feature = "batch")]
pub use batch::{AppBatch, AppChange, Replacement};
pub use problem::Problem;
pub use reason::ResyncReason;
pub use token::Token;
