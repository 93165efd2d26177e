//! What `#[derive(Paginate)]` says about a model.
//!
//! The derive emits types and constants only, and knows no backend. They become SQL here, once a
//! load has named one.

#[expect(missing_docs, reason = "reached only through `__private`")]
mod checks;
mod column;
mod cursor;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod cursor_serde;
mod fields;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod info;
mod scope;
#[expect(missing_docs, reason = "reached only through `__private`")]
mod sort;

use std::sync::Arc;

use diesel::query_builder::QueryFragment;
use serde::Serialize;

pub use checks::*;
pub(crate) use column::{Bind, ColumnReader, bind};
pub use column::{Column, Fragment};
pub use cursor::Cursor;
pub(crate) use cursor::declared_ordering;
pub use cursor_serde::{debug_cursor, deserialize_cursor, serialize_cursor};
pub use fields::*;
pub use info::*;
pub use scope::{HasScope, IntoScope, Scoped, Unscoped};
pub use sort::{Sort, deserialize_sort, parse_sort};

use crate::{Dialect, memo};

/// A model that can be paged. Derive it; the hidden items change without notice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a model that can be paged",
    note = "add `#[derive(Paginate)]` to `{Self}`"
)]
pub trait Paginate: Sized + 'static {
    /// What `.scope()` takes: the type of the `#[tenant_scope]` field, a tuple if there are
    /// several, or `()` if there is none.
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
    fn columns() -> Arc<[Column<'static, DB>]>;
    #[doc(hidden)]
    fn table() -> Fragment<'static, DB>;
    /// `None` stands for NULL.
    #[doc(hidden)]
    fn scope_binds(scope: Self::Scope) -> crate::Result<Vec<Option<Fragment<'static, DB>>>>;
}

impl<M, DB> PaginateOn<DB> for M
where
    M: Paginate,
    DB: Dialect,
    M::Fields: FieldList<DB>,
    M::ScopeValues: ScopeList<DB>,
    M::Table: QueryFragment<DB> + Send + Sync,
{
    fn columns() -> Arc<[Column<'static, DB>]> {
        let fresh = || {
            let mut columns = Vec::with_capacity(M::INFO.fields.len());
            M::fields().erase(&mut columns);
            columns
        };
        // A `select_expression` is code, which may give another value each time.
        let named = || fresh().iter().map(Column::named).collect();
        memo::of::<M, Option<Arc<[_]>>>(named).unwrap_or_else(|| fresh().into())
    }

    fn table() -> Fragment<'static, DB> {
        Arc::new(M::Table::default())
    }

    fn scope_binds(scope: Self::Scope) -> crate::Result<Vec<Option<Fragment<'static, DB>>>> {
        let mut binds = Vec::new();
        M::scope_values(scope).erase(&mut binds)?;
        Ok(binds)
    }
}
