//! From a Diesel query to rows.
//!
//! A request goes through these in order: `listing` collects what the caller chose; `prepared`
//! checks the query and confines it; `pages`, `numbered` or `batches` decides what to read;
//! `fetch` runs the statements through an `executor`.

mod anchor;
mod batches;
mod checkpoint;
pub(crate) mod executor;
pub(crate) mod fetch;
pub(crate) mod listing;
#[cfg(feature = "async")]
mod loading;
mod long_text;
mod numbered;
mod pages;
pub(crate) mod prepared;
mod scanned;
pub(crate) mod size;
pub(crate) mod slice;
pub(crate) mod source;
mod total;

pub use batches::{Batch, Batches, Walk};
pub use checkpoint::Checkpoint;
pub(crate) use fetch::duplicate_key;
pub use listing::{Listing, PaginateDsl};
#[cfg(feature = "async")]
pub use loading::Loading;
pub use numbered::Numbered;
pub use pages::Cursors;
pub use source::{HasKeysOf, Loads, PageableQuery, Selected};
pub use total::{CountMode, Total};
