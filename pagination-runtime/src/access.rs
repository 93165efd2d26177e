//! Who may read which rows of a resource. It is said once, for the list and the feed alike.

use std::fmt;

use diesel::backend::Backend;
use serde::Serialize;

use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{IntoScope, Paginate, PaginateOn, ScopeList};
use crate::tree::Fragment;
use crate::value::encode;

/// A statement binds the values twice, and SQLite takes 32,766.
const MAX_VALUES: usize = 10_000;

/// Which rows of this model a `Caller` may read. `Caller` is your own type for a verified credential.
///
/// [`Listing::access`](crate::Listing::access), [`Changes::access`](crate::feed::Changes::access) and the
/// registry all ask here, so a list and its feed cannot disagree.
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
    pub(crate) scope: M::Scope,
    pub(crate) narrowing: Option<Vec<M::Narrowing>>,
}

impl<M: Narrows> Grant<M> {
    /// Every row of one tenant. A model without a tenant has the scope `()`.
    pub fn scope(scope: impl IntoScope<M::Scope>) -> Self {
        Self { scope: scope.into_scope(), narrowing: None }
    }

    /// Only the rows whose `#[narrowing]` field has one of these values, of which there may be
    /// 10,000. No values is no rows. Their order and their repeats do not matter.
    ///
    /// When a caller's values change, a list answers `query_changed` and one table's feed
    /// `resync_required`. `Registry::pull_all` sends the difference.
    pub fn narrow(self, values: impl IntoIterator<Item: IntoScope<M::Value>>) -> Self
    where
        M: HasNarrowing,
    {
        Self { narrowing: Some(values.into_iter().map(|value| value.into_scope().into()).collect()), ..self }
    }

    pub(crate) fn of<Caller: ?Sized>(caller: &Caller) -> Result<Self>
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

/// The `#[narrowing]` field of a model, if it has one.
///
/// Every derive implements it. Name it in functions that are generic over the model.
pub trait Narrows: Paginate {
    /// The field's type, or `()`.
    type Narrowing: Serialize;
    /// A list of the one value with its SQL type.
    #[doc(hidden)]
    type Typed;
    /// An index into `ModelInfo::fields`.
    #[doc(hidden)]
    const NARROWING: Option<usize>;

    /// Gives a value its SQL type.
    #[doc(hidden)]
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

/// A caller's values, as a set.
pub(crate) struct Narrowing<DB: Backend> {
    pub field: usize,
    /// `None` is NULL.
    pub values: Vec<Option<Fragment<'static, DB>>>,
    /// The same values as MessagePack, which they are sorted by.
    pub packed: Vec<Vec<u8>>,
    /// For the fingerprint: the MessagePack array of the column's name and the array of the values,
    /// sorted by their bytes.
    pub description: Vec<u8>,
}

impl<DB: Dialect> Narrowing<DB> {
    pub(crate) fn new<M: NarrowsOn<DB>>(values: Option<Vec<M::Narrowing>>) -> Result<Option<Self>> {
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
        let mut narrowing = Self {
            field,
            values: Vec::with_capacity(set.len()),
            packed: Vec::new(),
            description: Vec::new(),
        };
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut narrowing.description, 2);
        let _ = rmp::encode::write_str(&mut narrowing.description, M::INFO.fields[field].source);
        let _ = rmp::encode::write_array_len(&mut narrowing.description, set.len() as u32);
        for (bytes, value) in set {
            narrowing.description.extend(&bytes);
            narrowing.packed.push(bytes);
            M::bind_narrowing(value, &mut narrowing.values)?;
        }
        Ok(Some(narrowing))
    }
}
