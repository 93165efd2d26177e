//! Lists: by cursor, by number and in batches.
//!
//! A request goes through these in order. `listing` collects what the caller chose, and `options`
//! turns that into a relation, which `confinement` keeps to the caller's rows. `pages`, `numbered` or `batches` decides what to read from it. The
//! answer is a `page`, a `numbered_page` or a `walk`'s batch.

mod anchor;
mod batches;
mod bounds;
mod confinement;
mod course;
mod distinct;
mod landmark;
#[cfg(feature = "http")]
mod links;
mod listing;
mod numbered;
mod numbered_page;
mod numbered_request;
mod options;
mod origin;
mod page;
mod pages;
mod parents;
mod per;
#[cfg(feature = "testing")]
pub(crate) mod probe;
mod request;
mod row_by_id;
mod slice;
mod timeline;
mod total;
mod walk;

pub use anchor::Anchor;
pub use batches::Batches;
#[cfg(feature = "http")]
pub use links::Links;
pub use listing::{Listing, PaginateDsl, Requested};
pub use numbered::Numbered;
pub use numbered_page::NumberedPage;
pub use numbered_request::NumberedRequest;
pub use page::Page;
pub use pages::Cursors;
pub use parents::{ParentOf, ParentSet};
pub use per::Per;
pub use request::PageRequest;
pub use timeline::{InTimeline, Merge, Timeline, TimelineSource, TimelineSources};
pub use walk::{Batch, Walk};

/// Lets a type with a field `items` be iterated over, by value and by reference.
macro_rules! iterate_items {
    ($page:ident) => {
        impl<R> IntoIterator for $page<R> {
            type Item = R;
            type IntoIter = std::vec::IntoIter<R>;

            fn into_iter(self) -> Self::IntoIter {
                self.items.into_iter()
            }
        }

        impl<'p, R> IntoIterator for &'p $page<R> {
            type Item = &'p R;
            type IntoIter = std::slice::Iter<'p, R>;

            fn into_iter(self) -> Self::IntoIter {
                self.items.iter()
            }
        }
    };
}

iterate_items!(Page);
iterate_items!(NumberedPage);
iterate_items!(Batch);
