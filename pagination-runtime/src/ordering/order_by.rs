//! An ordering as a value, apart from any listing.

use std::fmt;
use std::marker::PhantomData;

use diesel::Expression;
use diesel::backend::Backend;
use diesel::query_dsl::methods::SelectDsl;

use super::{Key, RequestedOrder, SortsQuery};
use crate::dialect::Dialect;
use crate::model::{Paginate, Sort, SortOrder};

/// An ordering of the model `M` on the database `DB`, for [`Listing::order_by`](crate::Listing::order_by).
///
/// Every ordering has this one type, so each arm of a `match` can give another, and one function can
/// serve a list, its export and its index test. It has the same methods as a listing has for its
/// ordering.
///
/// By default its keys are of the model's own table, and it sorts any query of the model. For a key
/// of a joined table, or an aggregate, `Source` is a query with the listing's joins and `group_by`:
/// `OrderBy<Post, Pg, dsl::InnerJoin<posts::table, users::table>>`. It then compiles only on those.
///
/// ```
/// use diesel::prelude::*;
/// use pagination_runtime::{Key, OrderBy, Paginate};
///
/// diesel::table! { posts { id -> BigInt, score -> Integer, pinned -> Bool } }
///
/// #[derive(Queryable, Selectable, Paginate)]
/// struct Post {
///     #[tiebreak]
///     id: i64,
/// }
///
/// enum Tab { Oldest, Top, Front }
///
/// # #[cfg(feature = "sqlite")]
/// fn order(tab: Tab) -> OrderBy<Post, diesel::sqlite::Sqlite> {
///     match tab {
///         Tab::Oldest => OrderBy::new(),
///         Tab::Top => OrderBy::new().by(Key::desc(posts::score)),
///         Tab::Front => OrderBy::new().by(Key::desc(posts::pinned)).by(Key::desc(posts::score)),
///     }
/// }
/// # fn main() {}
/// ```
#[must_use]
pub struct OrderBy<M, DB: Backend, Source = OwnTable<M>> {
    pub(crate) requested_order: RequestedOrder<'static, DB>,
    pub(crate) reversed: bool,
    types: PhantomData<fn() -> (M, Source)>,
}

/// The source of an [`OrderBy`] whose keys are all of the table of the model `M`.
#[derive(Debug)]
pub struct OwnTable<M>(PhantomData<fn() -> M>);

/// Lets a key be checked against the table.
impl<M: Paginate<Table: SelectDsl<E>>, E: Expression> SelectDsl<E> for OwnTable<M> {
    type Output = <M::Table as SelectDsl<E>>::Output;

    fn select(self, selection: E) -> Self::Output {
        M::Table::default().select(selection)
    }
}

impl<M: Paginate, DB: Dialect, Source> OrderBy<M, DB, Source> {
    /// The model's default ordering.
    pub fn new() -> Self {
        Self { requested_order: RequestedOrder::Declared(0), reversed: false, types: PhantomData }
    }

    /// As [`Listing::sort`](crate::Listing::sort).
    pub fn sort(self, sort: M::Sort) -> Self {
        Self { requested_order: RequestedOrder::Declared(sort.index()), ..self }
    }

    /// As [`Listing::sort_by`](crate::Listing::sort_by).
    pub fn sort_by(mut self, order: &SortOrder<M>) -> Self {
        self.requested_order.add_chosen(M::INFO, &order.keys());
        self
    }

    /// As [`Listing::by`](crate::Listing::by). The key owns its values: give it a `String`, not a `&str`.
    pub fn by<E: SortsQuery<'static, Source, M, DB>>(self, key: Key<E>) -> Self {
        self.by_if(true, key)
    }

    /// As [`Listing::by_if`](crate::Listing::by_if).
    pub fn by_if<E: SortsQuery<'static, Source, M, DB>>(mut self, condition: bool, key: Key<E>) -> Self {
        self.requested_order.compose(condition.then(|| (key.expression.into_source(), key.direction)));
        self
    }

    /// As [`Listing::reverse_if`](crate::Listing::reverse_if).
    pub fn reverse_if(self, reverse: bool) -> Self {
        Self { reversed: self.reversed != reverse, ..self }
    }
}

impl<M: Paginate, DB: Dialect, Source> Default for OrderBy<M, DB, Source> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M, DB: Backend, Source> Clone for OrderBy<M, DB, Source> {
    fn clone(&self) -> Self {
        Self { requested_order: self.requested_order.clone(), ..*self }
    }
}

impl<M: Paginate, DB: Backend, Source> fmt::Debug for OrderBy<M, DB, Source> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderBy").field("model", &M::INFO.name).finish_non_exhaustive()
    }
}
