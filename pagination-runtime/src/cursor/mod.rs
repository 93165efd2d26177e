//! A position in a list, in each form that leaves the library: a typed cursor, a token, a
//! checkpoint, and a filter for the user's own query.

mod checkpoint;
mod keyset;
mod paginator;
pub(crate) mod settle;
mod signer;
mod typed;

pub use checkpoint::Checkpoint;
pub use keyset::{KeysetFilter, KeysetOrder};
pub use paginator::Paginator;
pub(crate) use signer::Signer;
pub use typed::Cursor;
pub(crate) use typed::{TypedAnchor, ordering_of};
