//! Orderings: what a caller asks for (`key`, `order_by`, `requested`), and the `total` order that it becomes.

mod key;
mod order_by;
mod prefix;
mod requested;
mod total;

pub use key::{Key, ModelKey, SortsQuery};
pub use order_by::{OrderBy, OwnTable};
pub(crate) use prefix::seek_bound_at;
pub use prefix::{LeadingValue, ValueOf};
pub use requested::KeySource;
pub(crate) use requested::RequestedOrder;
pub(crate) use total::{Ordering, OrderingId, SortKey};
