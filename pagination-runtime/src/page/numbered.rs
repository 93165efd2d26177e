//! A page that has a number.

use serde::{Deserialize, Serialize};

use crate::Total;

/// One numbered page of a list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NumberedPage<R> {
    /// The rows, in order.
    pub items: Vec<R>,
    /// This page's number. The first is 1.
    pub page: u32,
    /// The page size that was applied.
    pub limit: u32,
    /// Whether rows follow this page.
    pub has_next: bool,
    /// The highest page number that the depth ceiling allows at this size.
    pub max_page: u32,
    /// The length of the whole list, if [`total`](crate::Listing::total) asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<Total>,
}

impl<R> NumberedPage<R> {
    /// How many pages the list has, if its total is exact. An empty list has one.
    pub fn page_count(&self) -> Option<u64> {
        match self.total? {
            Total::Exact(rows) => Some(rows.div_ceil(self.limit.max(1).into()).max(1)),
            _ => None,
        }
    }

    /// Converts each item.
    pub fn map<T>(self, mut convert: impl FnMut(R) -> T) -> NumberedPage<T> {
        self.filter_map(|item| Some(convert(item)))
    }

    /// Converts each item or drops it. The numbers still count the rows that were read.
    pub fn filter_map<T>(self, convert: impl FnMut(R) -> Option<T>) -> NumberedPage<T> {
        let Self { items, page, limit, has_next, max_page, total } = self;
        NumberedPage {
            items: items.into_iter().filter_map(convert).collect(),
            page,
            limit,
            has_next,
            max_page,
            total,
        }
    }

    /// The items.
    pub fn iter(&self) -> std::slice::Iter<'_, R> {
        self.items.iter()
    }
}
