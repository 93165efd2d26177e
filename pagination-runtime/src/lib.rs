//! Keyset pagination for [Diesel](diesel): if it compiles, a walk returns every row once, never
//! another tenant's, and the last page costs what the first does.
//!
//! ```
//! use diesel::prelude::*;
//! use pagination_runtime::prelude::*;
//!
//! diesel::table! {
//!     posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer> }
//! }
//!
//! #[derive(Queryable, Selectable, Paginate)]
//! struct Post {
//!     #[tiebreak]
//!     id: i64,
//!     #[tenant_scope]
//!     org_id: i32,
//!     #[sort(desc, nulls_last)]
//!     score: Option<i32>,
//! }
//!
//! # #[cfg(feature = "sqlite")]
//! fn list(
//!     conn: &mut SqliteConnection,
//!     paginator: &Paginator,
//!     request: &PageRequest,
//!     org_id: i32,
//! ) -> pagination_runtime::Result<Page<Post>> {
//!     posts::table
//!         .select(Post::as_select())
//!         .paginate::<Post>(paginator, request)
//!         .scope(org_id)
//!         .load(conn)
//! }
//! # fn main() {}
//! ```
//!
//! Start at [`derive@Paginate`] for the attributes, [`Listing`] for what a query can be given, and
//! [`PageRequest`] and [`Page`] for the two ends of an endpoint.

#![warn(missing_docs)]
// With no database chosen, nothing reaches the code that the dialects call.
#![cfg_attr(
    not(any(feature = "sqlite", feature = "postgres", feature = "mysql", feature = "mariadb")),
    allow(dead_code, unused_imports)
)]

mod dialect;
mod error;
pub mod feed;
mod fingerprint;
mod inspect;
mod integrations;
mod key;
mod memo;
mod model;
mod ordering;
mod page;
mod plan;
mod position;
mod query;
mod request;
mod sql;
#[cfg(feature = "testing")]
pub mod testing;
mod token;

pub use dialect::Dialect;
pub use error::{Error, ErrorKind, Result};
pub use feed::root::*;
pub use inspect::{Caveat, Contract, IndexAdvice, SameBackend, Sql};
#[allow(unused_imports, reason = "every integration is a feature")]
pub use integrations::*;
pub use key::{Key, ModelKey, SortsQuery};
pub use model::{Cursor, HasScope, IntoScope, KeyValue, Paginate, PaginateOn, Scoped, Sort, Unscoped};
pub use page::{NumberedPage, Page};
pub use pagination_runtime_derive::Paginate;
#[cfg(feature = "async")]
pub use query::Loading;
pub use query::{
    Batch, Batches, Checkpoint, CountMode, Cursors, HasKeysOf, Listing, Loads, Numbered, PageableQuery,
    PaginateDsl, Selected, Total, Walk,
};
pub use request::{Anchor, NumberedRequest, PageRequest};
pub use sql::{KeysetFilter, KeysetOrder};
pub use token::{Paginator, Token};

/// What most modules that paginate need. It leaves out `Error` and `Result`, which would shadow
/// yours.
pub mod prelude {
    pub use crate::feed::prelude::*;
    pub use crate::{
        CountMode, Cursor as _, Key, NumberedPage, NumberedRequest, Page, PageRequest, Paginate, PaginateDsl,
        Paginator, Sort as _, Token, Total,
    };
}

/// For generated code only. Nothing here is stable.
#[doc(hidden)]
pub mod __private {
    pub use {diesel, serde};

    pub use crate::feed::private::*;
    #[allow(unused_imports, reason = "every integration is a feature")]
    pub use crate::integrations::private::*;
    pub use crate::model::{
        CoveredBy, ENCRYPTION, FieldInfo, FilterField, Is, KeyField, KeyInfo, ModelInfo, Nullability,
        Otherwise, ScopeValue, TiebreakInfo, assert_covered, assert_key_value, debug_cursor,
        deserialize_cursor, deserialize_sort, parse_sort, serialize_cursor,
    };
    pub use crate::ordering::Direction;
}
