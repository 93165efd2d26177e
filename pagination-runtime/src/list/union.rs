//! The one message for paging a `.union()`.
//!
//! If [`PaginateDsl`](super::PaginateDsl) took a union and refused it by a bound, every later call
//! would add an error of its own. So it does not take one, and the compiler goes on to the methods here,
//! which take `&self`. Their result has no type, which silences the rest of the chain.

use diesel::query_dsl::positional_order_dsl::PositionalOrderDsl;

use super::{NumberedRequest, PageRequest};
use crate::cursor::Paginator;

/// No type has it.
#[diagnostic::on_unimplemented(
    message = "a `.union()`, `.intersect()` or `.except()` cannot be paged",
    label = "it has no `WHERE` to put the tenant and the cursor in",
    note = "on one table, combine the filters with `.or(..)`; for several, give each to a `Timeline`, or page a view that is declared with `table!`"
)]
pub trait PagedUnion {
    type Listing;

    fn listing() -> Self::Listing;
}

pub trait RefuseUnion {
    fn paginate<M>(&self, _: &Paginator, _: &PageRequest) -> Self::Listing
    where
        Self: PagedUnion,
    {
        Self::listing()
    }

    fn paginate_numbered<M>(&self, _: &NumberedRequest) -> Self::Listing
    where
        Self: PagedUnion,
    {
        Self::listing()
    }

    fn in_batches<M>(&self, _: u32) -> Self::Listing
    where
        Self: PagedUnion,
    {
        Self::listing()
    }
}

/// Only a combination of queries is ordered by position.
impl<Q: PositionalOrderDsl<u32>> RefuseUnion for Q {}
