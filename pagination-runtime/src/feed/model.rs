//! What `#[sync]` says about a model.

use std::marker::PhantomData;
use std::sync::Arc;

use diesel::backend::Backend;
use diesel::query_builder::QueryFragment;
use diesel::query_source::NamedTable;
use diesel::sql_types::{self, BigInt, Nullable};
use diesel::{Expression, Selectable, SelectableExpression, Table};
use serde::de::DeserializeOwned;

use crate::access::{Narrows, NarrowsOn};
use crate::dialect::Dialect;
use crate::exec::Decodes;
use crate::model::Model;
use crate::tree::{Bind, Fragment};

/// A model with a change feed. `#[sync(..)]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no change feed",
    note = "mark the struct `#[sync(journal)]`"
)]
pub trait Feed: Narrows {
    /// The type of the `#[sync(updated_at)]` field, or `()` if there is none.
    type UpdatedAt;

    #[doc(hidden)]
    const FEED: FeedInfo;

    /// Reads a tenant back from MessagePack, if its type allows.
    #[doc(hidden)]
    fn unpack_scope(bytes: &[u8]) -> Option<Self::Scope>;
    /// The same for a value of the narrowing.
    #[doc(hidden)]
    fn unpack_narrowing(bytes: &[u8]) -> Option<Self::Narrowing>;
}

/// A feed in commit order: `#[sync(journal)]`, or one whose position is `#[sync(commit_order)]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has neither `#[sync(journal)]` nor a `#[sync(commit_order)]` field, so it has no bookkeeping to operate on",
    note = "a feed by `updated_at` takes `.retention(..)` and `.epoch(..)` on each pull instead"
)]
pub trait ByCommitOrder: Feed {}

/// A feed whose position is `#[sync(updated_at)]`.
#[diagnostic::on_unimplemented(
    message = "the feed of `{Self}` is not ordered by `updated_at`, so this setting does not apply",
    note = "remove the call: a feed in commit order needs no delay, and `sync_admin().purge(..)` sets its retention"
)]
pub trait ByUpdateTime: Feed {}

/// The `#[sync]` fields, as indices into `ModelInfo::fields`.
#[derive(Debug, Clone, Copy)]
pub struct FeedInfo {
    /// The stamp if there is one, and otherwise the update time. A journal has neither.
    pub position: Option<usize>,
    /// The update time.
    pub updated_at: Option<usize>,
}

impl FeedInfo {
    pub(crate) fn is_commit_ordered(self) -> bool {
        self.position.is_none() || self.updated_at != self.position
    }
}

/// A feed that the database `DB` can serve.
///
/// It is implemented for you. Name it in functions that are generic over the model.
pub trait FeedOn<DB: Dialect>:
    Feed<Id: DeserializeOwned, UpdatedAt: DeserializeOwned> + NarrowsOn<DB> + Send
{
    #[doc(hidden)]
    type SqlType: Decodes<DB, Self>;

    #[doc(hidden)]
    fn erased_feed() -> FeedModel<DB>;
}

impl<M, DB, S> FeedOn<DB> for M
where
    M: Feed<Id: DeserializeOwned, UpdatedAt: DeserializeOwned> + NarrowsOn<DB> + Send,
    M: Selectable<DB, SelectExpression = S>,
    M::Table: NamedTable<PrimaryKey: QueryFragment<DB> + Send + Sync>,
    S: Expression<SqlType: Decodes<DB, M>> + SelectableExpression<M::Table>,
    S: QueryFragment<DB> + Send + Sync + 'static,
    DB: Dialect,
{
    type SqlType = S::SqlType;

    fn erased_feed() -> FeedModel<DB> {
        let table = M::Table::default();
        FeedModel {
            model: M::erased(),
            info: M::FEED,
            narrowing: M::NARROWING,
            schema: table.schema().map(str::to_owned),
            table: NamedTable::table(&table).to_owned(),
            primary_key: Arc::new(table.primary_key()),
            selection: Arc::new(M::construct_selection()),
            bind_narrowing: |bytes| {
                let mut binds = Vec::new();
                M::bind_narrowing(M::unpack_narrowing(bytes)?, &mut binds).ok()?;
                binds.pop()
            },
        }
    }
}

/// A model with a feed, with its Rust types erased.
pub struct FeedModel<DB: Backend> {
    pub(super) model: Model<DB>,
    pub(super) info: FeedInfo,
    /// An index into `ModelInfo::fields`.
    pub(super) narrowing: Option<usize>,
    /// As Diesel names them, without quotes.
    pub(super) schema: Option<String>,
    pub(super) table: String,
    pub(super) primary_key: Fragment<'static, DB>,
    /// The columns of a row.
    pub(super) selection: Fragment<'static, DB>,
    /// Binds a value of the narrowing from its MessagePack, if its type deserializes. NULL has no bind.
    pub(super) bind_narrowing: fn(&[u8]) -> Option<Option<Bind<DB>>>,
}

/// Answers what a field of SQL type `ST` and Rust type `T` can hold, for the derive's checks. An
/// inherent constant that applies shadows the one in [`HoldsNeither`].
pub struct Holds<ST, T>(PhantomData<(ST, T)>);

/// The answers for every other type.
pub trait HoldsNeither {
    /// Whether it can be `#[sync(commit_order)]`.
    const STAMP: bool = false;
    /// Whether it can be `#[sync(updated_at)]`.
    const TIME: bool = false;
}

impl<ST, T> HoldsNeither for Holds<ST, T> {}

#[doc(hidden)]
impl Holds<BigInt, i64> {
    pub const STAMP: bool = true;
}

#[doc(hidden)]
impl<ST: Instant, T> Holds<ST, T> {
    pub const TIME: bool = true;
}

/// Reads a `T` from a cursor. A tenant or a narrowing only has to serialize, so for a type that does
/// not deserialize, the function of [`NeverUnpacks`] takes the place of the inherent one.
pub struct Unpacks<T>(PhantomData<T>);

#[doc(hidden)]
impl<T: DeserializeOwned> Unpacks<T> {
    pub fn unpack(bytes: &[u8]) -> Option<T> {
        crate::value::decode(bytes)
    }
}

/// The answer for every other type.
pub trait NeverUnpacks<T> {
    /// Always `None`.
    fn unpack(_: &[u8]) -> Option<T> {
        None
    }
}

impl<T> NeverUnpacks<T> for Unpacks<T> {}

/// An SQL type that the database's clock can be compared with.
pub trait Instant {}

impl<ST: Instant> Instant for Nullable<ST> {}
impl Instant for sql_types::Timestamp {}
#[cfg(feature = "postgres")]
impl Instant for sql_types::Timestamptz {}
#[cfg(feature = "sqlite")]
impl Instant for sql_types::TimestamptzSqlite {}
#[cfg(any(feature = "mysql", feature = "mariadb"))]
impl Instant for diesel::mysql_like::sql_types::Datetime {}
