//! What `#[derive(Paginate)]` says about a model.
//!
//! The derive emits types and constants only, and knows no backend. They become SQL here, once a
//! load has named one.

#[expect(missing_docs, reason = "reached only through `__private`")]
mod checks;
mod codec;
mod column;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod cursor_serde;
mod erased;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod features;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod fields;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod info;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod parent;
mod scope;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod sort;
mod sort_order;
mod type_names;

use std::any::TypeId;
use std::sync::Arc;

use diesel::query_builder::QueryFragment;
use serde::Serialize;

pub use checks::*;
pub(crate) use codec::{Codec, ColumnReader};
pub use column::Column;
pub use cursor_serde::*;
pub use erased::{Model, Tenant};
pub use features::*;
pub use fields::*;
pub use info::*;
pub use parent::{ParentOn, Within};
pub use scope::{HasScope, IntoScope, Scoped, Unscoped};
pub(crate) use sort::serde_error;
pub use sort::{Sort, deserialize_sort, parse_sort};
pub use sort_order::SortOrder;
pub(crate) use sort_order::describe_sorts;
pub use type_names::sql_type_name;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::value::pack;

/// A model that can be paged. Derive it; the hidden items change without notice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model that can be paged",
    note = "add `#[derive(Paginate)]` to `{Self}`"
)]
pub trait Paginate: Sized + 'static {
    /// What `.scope()` takes: the type of the `#[tenant_scope]` field, a tuple if there are
    /// several, or `()` if there is none. A model that is `within` another has that one's.
    type Scope: Serialize;
    /// The type of the `#[tiebreak]` field, or a tuple if there are several.
    type Id;
    /// The generated enum of the model's orderings.
    type Sort: Sort;

    /// The state that a listing starts in: [`Unscoped`] if the model has a tenant.
    #[doc(hidden)]
    type Start: Default;
    #[doc(hidden)]
    type Table: Default;
    /// The expression of the first tiebreak.
    #[doc(hidden)]
    type Tiebreak;
    /// A list of the fields that have a part in paging, in the order of [`ModelInfo::fields`].
    #[doc(hidden)]
    type Fields;
    /// A list of the scope's values, in the order of [`ModelInfo::tenants`].
    #[doc(hidden)]
    type ScopeValues;
    /// [`Within`] the model that it takes its tenant from, or `()`.
    #[doc(hidden)]
    type Parent;

    #[doc(hidden)]
    const INFO: &'static ModelInfo;

    #[doc(hidden)]
    fn fields() -> Self::Fields;
    #[doc(hidden)]
    fn scope_values(scope: Self::Scope) -> Self::ScopeValues;
}

/// A model whose keys and tenant the database `DB` can read and bind.
///
/// It is implemented for you. Name it in functions that are generic over the model.
pub trait PaginateOn<DB: Dialect>: Paginate {
    #[doc(hidden)]
    fn erased() -> Model<DB>;
    #[doc(hidden)]
    fn tenant(scope: Self::Scope) -> Result<Tenant<DB>>;
}

impl<M, DB> PaginateOn<DB> for M
where
    M: Paginate,
    DB: Dialect,
    M::Fields: FieldList<DB>,
    M::ScopeValues: ScopeList<DB>,
    M::Parent: ParentOn<DB>,
    M::Table: QueryFragment<DB> + Send + Sync,
{
    fn erased() -> Model<DB> {
        let table = || Arc::new(M::Table::default()) as _;
        Model::new(TypeId::of::<M>(), M::INFO, |columns| M::fields().erase(columns), table, M::Parent::ERASED)
    }

    fn tenant(scope: Self::Scope) -> Result<Tenant<DB>> {
        // Through serde, never `Debug`: a tenant's `Debug` may hide the value.
        let mut tenant = Tenant { packed: pack(&scope)?, values: Vec::new() };
        M::scope_values(scope).erase(&mut tenant.values)?;
        Ok(tenant)
    }
}
