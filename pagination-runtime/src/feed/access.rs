//! Who may read which rows of a resource. It is said once, for the list and the feed alike.

use std::fmt;
use std::sync::Arc;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};
use serde::Serialize;

use crate::model::{Fragment, ScopeList};
use crate::position::encode;
use crate::{Dialect, Error, ErrorKind, IntoScope, Listing, Paginate, PaginateOn, Result};

/// A statement binds the values twice, and SQLite takes 32,766.
const MAX_VALUES: usize = 10_000;

/// Which rows of this model a `Caller` may read. `Caller` is your own type for a verified credential.
///
/// [`Listing::access`], [`Changes::access`](super::Changes::access) and the registry all ask here, so
/// a list and its feed cannot disagree.
///
/// ```
/// use diesel::prelude::*;
/// use pagination_runtime::prelude::*;
///
/// diesel::table! { orders { id -> BigInt, org_id -> Integer, branch_id -> Integer } }
///
/// #[derive(Queryable, Selectable, Paginate)]
/// struct Order {
///     #[tiebreak]
///     id: i64,
///     #[tenant_scope]
///     org_id: i32,
///     #[narrowing]
///     branch_id: i32,
/// }
///
/// enum User {
///     Guest,
///     Clerk { org_id: i32, branches: Vec<i32> },
///     Owner { org_id: i32 },
/// }
///
/// impl Access<User> for Order {
///     fn grant(user: &User) -> Option<Grant<Self>> {
///         match user {
///             User::Guest => None,
///             User::Clerk { org_id, branches } => Some(Grant::scope(org_id).narrow(branches)),
///             User::Owner { org_id } => Some(Grant::scope(org_id)),
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say which rows this caller may read",
    note = "write `impl Access<YourCaller> for {Self}`"
)]
pub trait Access<Caller: ?Sized>: Narrows {
    /// The caller's rows, or `None` if the caller lacks the permission.
    fn grant(caller: &Caller) -> Option<Grant<Self>>;
}

/// The rows of the model `M` that one caller may read.
#[must_use]
pub struct Grant<M: Narrows> {
    pub(super) scope: M::Scope,
    pub(super) narrowing: Option<Vec<M::Narrowing>>,
}

impl<M: Narrows> Grant<M> {
    /// Every row of one tenant. A model without a tenant has the scope `()`.
    pub fn scope(scope: impl IntoScope<M::Scope>) -> Self {
        Self { scope: scope.into_scope(), narrowing: None }
    }

    /// Only the rows whose `#[narrowing]` field has one of these values, of which there may be
    /// 10,000. No values is no rows. Their order and their repeats do not matter.
    ///
    /// When a caller's values change, a list answers `query_changed` and a feed `resync_required`.
    pub fn narrow(self, values: impl IntoIterator<Item: IntoScope<M::Value>>) -> Self
    where
        M: HasNarrowing,
    {
        Self { narrowing: Some(values.into_iter().map(|value| value.into_scope().into()).collect()), ..self }
    }

    pub(super) fn of<Caller: ?Sized>(caller: &Caller) -> Result<Self>
    where
        M: Access<Caller>,
    {
        let refusal = || format!("the caller may not read `{}`", M::INFO.resource);
        M::grant(caller).ok_or_else(|| Error::new(ErrorKind::Forbidden, refusal()))
    }
}

impl<M: Narrows> fmt::Debug for Grant<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grant").field("model", &M::INFO.name).finish_non_exhaustive()
    }
}

/// A model with a `#[narrowing]` field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` declares no narrowing, so a caller gets the whole tenant or nothing",
    note = "mark the field to narrow by `#[narrowing]`, or remove `.narrow(..)`"
)]
pub trait HasNarrowing: Narrows {
    /// The field's type.
    type Value: Into<Self::Narrowing>;
}

/// The `#[narrowing]` field of a model, if it has one. Every derive implements it.
pub trait Narrows: Paginate {
    /// The field's type, or `()`.
    type Narrowing: Serialize;
    /// A list of the one value with its SQL type.
    type Typed;
    /// An index into `ModelInfo::fields`.
    const NARROWING: Option<usize>;

    /// Gives a value its SQL type.
    fn typed(value: Self::Narrowing) -> Self::Typed;
}

/// A model whose narrowing the database `DB` can bind.
///
/// It is implemented for you. Name it in functions that are generic over the model.
pub trait NarrowsOn<DB: Dialect>: Narrows + PaginateOn<DB> {
    /// Appends the value's bind, or `None` for NULL.
    #[doc(hidden)]
    fn bind_narrowing(value: Self::Narrowing, out: &mut Vec<Option<Fragment<'static, DB>>>) -> Result<()>;
}

impl<M: Narrows<Typed: ScopeList<DB>> + PaginateOn<DB>, DB: Dialect> NarrowsOn<DB> for M {
    fn bind_narrowing(value: M::Narrowing, out: &mut Vec<Option<Fragment<'static, DB>>>) -> Result<()> {
        M::typed(value).erase(out)
    }
}

impl<'a, Q, M: NarrowsOn<DB>, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    /// Confines every statement to the rows that the model's [`Access`] grants to `caller`. It
    /// takes the place of [`scope`](Self::scope).
    ///
    /// # Errors
    /// `forbidden` if it grants nothing.
    pub fn access<Caller: ?Sized>(mut self, caller: &Caller) -> Result<Listing<'a, Q, M, DB, Mode>>
    where
        M: Access<Caller>,
    {
        let Grant { scope, narrowing } = Grant::<M>::of(caller)?;
        self.options.narrowing = Narrowing::new::<M>(narrowing)?.map(|narrowing| {
            (narrowing.on(&M::columns()[narrowing.field].expression), narrowing.description)
        });
        Ok(self.scope(scope))
    }
}

/// A caller's values, as a set.
pub(super) struct Narrowing<DB: Backend> {
    pub field: usize,
    /// `None` is NULL.
    values: Vec<Option<Fragment<'static, DB>>>,
    /// For the fingerprint: the MessagePack array of the column's name and the array of the values,
    /// sorted by their bytes.
    pub description: Vec<u8>,
}

impl<DB: Dialect> Narrowing<DB> {
    pub fn new<M: NarrowsOn<DB>>(values: Option<Vec<M::Narrowing>>) -> Result<Option<Self>> {
        let Some((field, values)) = M::NARROWING.zip(values) else { return Ok(None) };
        let mut set = std::collections::BTreeMap::new();
        for value in values {
            let mut bytes = Vec::new();
            encode(&value, &mut bytes)?;
            set.insert(bytes, value);
            if set.len() > MAX_VALUES {
                return Err(Error::unsupported(format!(
                    "a narrowing has at most {MAX_VALUES} values; narrow by a coarser column"
                )));
            }
        }
        let mut narrowing = Self { field, values: Vec::with_capacity(set.len()), description: Vec::new() };
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut narrowing.description, 2);
        let _ = rmp::encode::write_str(&mut narrowing.description, M::INFO.fields[field].source);
        let _ = rmp::encode::write_array_len(&mut narrowing.description, set.len() as u32);
        for (bytes, value) in set {
            narrowing.description.extend(bytes);
            M::bind_narrowing(value, &mut narrowing.values)?;
        }
        Ok(Some(narrowing))
    }

    /// The condition that `column` has one of the values.
    pub fn on(&self, column: &Fragment<'static, DB>) -> Fragment<'static, DB> {
        Arc::new(OneOf(column.clone(), self.values.clone()))
    }
}

struct OneOf<DB: Backend>(Fragment<'static, DB>, Vec<Option<Fragment<'static, DB>>>);

impl<DB: Backend> QueryFragment<DB> for OneOf<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let Self(column, values) = self;
        // As with Diesel's own `IN`: each length would be another statement in the cache.
        out.unsafe_to_cache_prepared();
        out.push_sql("(");
        let mut present = values.iter().flatten();
        match present.next() {
            None => out.push_sql("1 = 0"),
            Some(first) => {
                column.walk_ast(out.reborrow())?;
                out.push_sql(" IN (");
                first.walk_ast(out.reborrow())?;
                for value in present {
                    out.push_sql(", ");
                    value.walk_ast(out.reborrow())?;
                }
                out.push_sql(")");
            }
        }
        if values.iter().any(Option::is_none) {
            out.push_sql(" OR ");
            column.walk_ast(out.reborrow())?;
            out.push_sql(" IS NULL");
        }
        out.push_sql(")");
        Ok(())
    }
}
