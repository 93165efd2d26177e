//! An offline copy of a user's rows, with queued writes, for a server of pagination-runtime.
//!
//! A [`Client`] keeps the copy, its cursor and an outbox in one SQLite file. The application reads [`Table`]s
//! with Diesel, and they only ever show a state that the server's database had, with the pending [`Write`]s laid
//! over it. The client itself sends nothing: a [`Transport`] does, and the feature `http` has one.
//!
//! ```
//! use diesel::prelude::*;
//! use pagination_sync_client::{Client, Options, Table, Write};
//! use serde_json::json;
//!
//! diesel::table! { cards { id -> BigInt, title -> Text } }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("copy.sqlite");
//! let client = Client::open(path, Options::for_user("ann").table(Table::of(cards::table)))?;
//!
//! let card = json!({"id": 9, "title": "Caulk"});
//! client.write(Write::new("add_card", &card).put("cards", 9, &card))?;
//!
//! let titles: Vec<String> = client.read(|conn| cards::table.select(cards::title).load(conn))??;
//! assert_eq!(titles, ["Caulk"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Client::start`] then keeps it in sync, or [`Client::sync`] makes one attempt.

#![warn(missing_docs, unnameable_types, unreachable_pub)]

mod client;
mod driver;
mod effect;
mod environment;
mod error;
mod event;
#[cfg(feature = "http")]
mod http;
mod machine;
mod options;
mod status;
mod store;
mod table;
mod transport;
mod wire;
mod write;

pub use client::{Client, Step};
pub use driver::Live;
pub use environment::Environment;
pub use error::{Error, Result};
pub use event::{Changes, Event};
#[cfg(feature = "http")]
pub use http::Http;
pub use options::Options;
pub use status::{Fault, Progress, Status};
pub use table::{Columns, Table};
pub use transport::{Message, Request, Response, Transport, TransportError};
pub use write::{Failure, Outcome, QueuedWrite, Write, WriteId};

#[cfg(all(doctest, feature = "http"))]
#[doc = include_str!("../../../docs/client.md")]
mod guide {}
