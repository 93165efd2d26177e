//! Typed cursors, and signing them without a query.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{IntoScope, Paginate, PaginateOn};
use crate::fingerprint::{self, Filter};
use crate::plan::Travel;
use crate::position::{Bookmark, Position};
use crate::sql::{KeysetFilter, KeysetOrder};
use crate::token::Binding;
use crate::{Dialect, Error, Paginator, Result, Token, memo};

/// A position in one ordering of a model, as a struct such as `PostCursor`.
///
/// The filters and the order are for a query that you assemble yourself. They hold the keys and
/// nothing else: the tenant and the soft-delete filter are then yours to add.
pub trait Cursor: Serialize + DeserializeOwned + 'static {
    /// The model whose keys it holds.
    type Model: Paginate;

    /// The ordering that it is a position in.
    const SORT: <Self::Model as Paginate>::Sort;

    /// A Diesel filter for the rows that follow this position.
    fn after<DB: Dialect>(&self) -> KeysetFilter<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetFilter::new(self, Travel::Forward)
    }

    /// A Diesel filter for the rows that precede this position.
    fn before<DB: Dialect>(&self) -> KeysetFilter<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetFilter::new(self, Travel::Backward)
    }

    /// The ordering, for Diesel's `order`. It goes with [`after`](Self::after).
    fn order<DB: Dialect>() -> KeysetOrder<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetOrder::new(declared_ordering::<Self>(), Travel::Forward)
    }

    /// The ordering backwards. With [`before`](Self::before) it gives the nearest rows first.
    fn reverse_order<DB: Dialect>() -> KeysetOrder<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetOrder::new(declared_ordering::<Self>(), Travel::Backward)
    }
}

/// The index of the cursor's ordering in [`ModelInfo::orderings`](super::ModelInfo::orderings).
pub(crate) fn declared_ordering<C: Cursor>() -> usize {
    crate::Sort::index(C::SORT)
}

impl Paginator {
    /// Signs a typed cursor, as the token for the rows after it.
    ///
    /// The token is valid for a listing with this scope and this
    /// [`filter_key`](crate::Listing::filter_key). The key `&()` also stands for a query of the
    /// bare table. A model without a tenant has the scope `()`.
    ///
    /// # Errors
    /// `cursor_too_large` if the keys do not fit in a token.
    pub fn sign<C: Cursor>(
        &self,
        cursor: &C,
        scope: impl IntoScope<<C::Model as Paginate>::Scope>,
        filter_key: &(impl Serialize + ?Sized),
    ) -> Result<Token> {
        let binding = binding::<C>(&scope.into_scope(), filter_key)?;
        self.seal(&binding, &Bookmark::typed_payload(cursor)?, || {
            let info = C::Model::INFO;
            let key = Position::typed(cursor).map_or(0, |position| position.largest());
            info.fields[info.orderings[declared_ordering::<C>()][key].field].name.to_owned()
        })
    }

    /// Verifies a token from [`sign`](Self::sign) or from a page, and returns its typed cursor.
    ///
    /// # Errors
    /// The same client errors as a load with that token.
    pub fn verify<C: Cursor>(
        &self,
        token: impl AsRef<str>,
        scope: impl IntoScope<<C::Model as Paginate>::Scope>,
        filter_key: &(impl Serialize + ?Sized),
    ) -> Result<C> {
        let payload = self.open(&binding::<C>(&scope.into_scope(), filter_key)?, token.as_ref())?;
        Bookmark::typed_cursor(&payload).ok_or_else(Error::query_changed)
    }
}

fn binding<C: Cursor>(scope: &impl Serialize, filter_key: &(impl Serialize + ?Sized)) -> Result<Binding> {
    let info = C::Model::INFO;
    let ordering = memo::of::<C, Rc<[u8]>>(|| fingerprint::declared(info, declared_ordering::<C>()).into());
    let mut query = Vec::with_capacity(128);
    query.extend_from_slice(&ordering);
    Filter::write_key(filter_key, &mut query)?;
    fingerprint::binding(info, scope, query)
}
