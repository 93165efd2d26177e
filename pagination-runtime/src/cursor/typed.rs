//! Typed cursors.

use std::any::{TypeId, type_name};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{KeysetFilter, KeysetOrder};
use crate::dialect::Dialect;
use crate::error::{Deferred, Error, Result};
use crate::model::{Paginate, PaginateOn, Sort};
use crate::ordering::{Ordering, OrderingId};
use crate::plan::ScanDirection;
use crate::value::Position;

/// A position in one ordering of a model, as a struct such as `PostCursor`.
///
/// The filters and the order are for a query that you assemble yourself. They hold the keys and
/// nothing else: the tenant and the soft-delete filter are then yours to add.
///
/// MySQL and MariaDB compare an `ENUM` or a `SET` in another order than they sort it in. So there a
/// filter also tests what each key really is. If it is one of those two, the statement fails at the first
/// row that it would compare, with a database error that names the key. Give such a cursor
/// to a [`PageRequest`](crate::PageRequest).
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
        KeysetFilter::new(declared_ordering::<Self>(), Position::typed(self), ScanDirection::Forward)
    }

    /// A Diesel filter for the rows that precede this position.
    fn before<DB: Dialect>(&self) -> KeysetFilter<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetFilter::new(declared_ordering::<Self>(), Position::typed(self), ScanDirection::Backward)
    }

    /// The ordering, for Diesel's `order`. It goes with [`after`](Self::after).
    fn order<DB: Dialect>() -> KeysetOrder<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetOrder::new(declared_ordering::<Self>(), ScanDirection::Forward)
    }

    /// The ordering backwards. With [`before`](Self::before) it gives the nearest rows first.
    fn reverse_order<DB: Dialect>() -> KeysetOrder<Self::Model, DB>
    where
        Self::Model: PaginateOn<DB>,
    {
        KeysetOrder::new(declared_ordering::<Self>(), ScanDirection::Backward)
    }
}

/// The index of the cursor's ordering in [`ModelInfo::orderings`](crate::model::ModelInfo::orderings).
pub(super) fn declared_ordering<C: Cursor>() -> usize {
    Sort::index(C::SORT)
}

pub(crate) fn ordering_of<C: Cursor>() -> OrderingId {
    OrderingId { model: TypeId::of::<C::Model>(), declared: Some(declared_ordering::<C>()) }
}

/// A typed cursor with its type erased, as a request holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ErasedCursor {
    /// The cursor's type, for a message.
    name: &'static str,
    ordering: OrderingId,
    position: Result<Position, Deferred>,
}

impl ErasedCursor {
    pub(crate) fn new<C: Cursor>(cursor: &C) -> Self {
        let position = Position::typed(cursor).map_err(Into::into);
        Self { name: type_name::<C>(), ordering: ordering_of::<C>(), position }
    }

    /// The cursor's position, if it is one of this ordering.
    pub(crate) fn position_in<DB: Dialect>(&self, ordering: &Ordering<'_, DB>) -> Result<Position> {
        if self.ordering != ordering.id {
            return Err(Error::unsupported(format!(
                "`{}` is not a cursor of this ordering of `{}`; choose its ordering with `.sort(..)`",
                self.name, ordering.info.name
            )));
        }
        Ok(self.position.clone()?)
    }
}
