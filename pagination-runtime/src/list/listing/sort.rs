//! The ordering.

use diesel::backend::Backend;

use super::Listing;
use crate::dialect::Dialect;
use crate::model::{Paginate, Sort, SortOrder};
use crate::ordering::{Key, OrderBy, RequestedOrder, SortsQuery};
use crate::sql::SortsLike;

/// # The ordering
///
/// It is one that the model declares, or is composed of keys at run time. The tiebreak ends either.
///
/// ```
#[doc = example_model!()]
/// # #[cfg(feature = "sqlite")]
/// fn example(
///     conn: &mut SqliteConnection,
///     paginator: &Paginator,
///     request: &PageRequest,
///     by_forum: bool,
/// ) -> Result<Page<Post>> {
///     let list = posts::table.paginate::<Post>(paginator, request).scope(1);
///     let list = if by_forum {
///         list.by(Key::asc(posts::forum_id)).by(Key::desc(posts::score))
///     } else {
///         list.sort(PostSort::Top)
///     };
///     list.load(conn)
/// }
/// ```
impl<'a, Q, M: Paginate, DB: Backend, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    /// Sorts by one of the model's declared orderings, in place of any chosen before.
    pub fn sort(mut self, sort: M::Sort) -> Self {
        self.options.requested_order = RequestedOrder::Declared(sort.index());
        self.options.requested_order_is_reversed = false;
        self
    }

    /// Adds the keys that a client chose, as [`by`](Self::by) would one by one. If it chose none, the
    /// declared ordering applies.
    pub fn sort_by(mut self, order: &SortOrder<M>) -> Self {
        self.options.requested_order.add_chosen(M::INFO, &order.keys());
        self
    }

    /// Sorts by an ordering that was made apart from this listing, in place of any chosen before.
    pub fn order_by<Source>(mut self, order: OrderBy<M, DB, Source>) -> Self
    where
        Q: SortsLike<Source>,
    {
        self.options.requested_order = order.requested_order;
        self.options.requested_order_is_reversed = order.reversed;
        self
    }

    /// Adds a key to an ordering composed at run time, which takes the place of the declared
    /// ones. The tiebreak always follows the last key.
    ///
    /// The key's value is read from the row, so it has to be selected. [`select`](Self::select)
    /// sees to that.
    pub fn by<E: SortsQuery<'a, Q, M, DB>>(self, key: Key<E>) -> Self
    where
        DB: Dialect,
    {
        self.by_if(true, key)
    }

    /// Like [`by`](Self::by), but the key counts only if `condition` is true. With no key that
    /// counts, the ordering is the tiebreak alone.
    pub fn by_if<E: SortsQuery<'a, Q, M, DB>>(mut self, condition: bool, key: Key<E>) -> Self
    where
        DB: Dialect,
    {
        self.options
            .requested_order
            .compose(condition.then(|| (key.expression.into_source(), key.direction)));
        self
    }

    /// Flips the whole ordering if `reverse` is true: every key, the tiebreak and the NULLs.
    pub fn reverse_if(mut self, reverse: bool) -> Self {
        self.options.reversed ^= reverse;
        self
    }
}
