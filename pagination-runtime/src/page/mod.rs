//! What a client gets back.

mod numbered;
mod signer;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use numbered::NumberedPage;
pub(crate) use signer::{Signer, Source};

use crate::plan::Travel;
use crate::position::Bookmark;
use crate::query::duplicate_key;
use crate::{Cursor, Error, Result, Token, Total};

/// One page of a list.
///
/// As JSON: `{"items": [..], "next_cursor": "..", "prev_cursor": null}`. The other fields appear
/// only when they are set.
///
/// The cursors belong to the rows that were read, so they stay right whatever is done to the
/// items. Drop items through [`filter_map`](Self::filter_map) to keep each row's token right too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Page<R> {
    /// The rows, in the ordering's own direction, whichever way the page was reached.
    pub items: Vec<R>,
    /// Leads to the rows that follow. Going forwards, it is `None` exactly when none does.
    pub next_cursor: Option<Token>,
    /// Leads to the rows that precede. Going backwards, it is `None` exactly when none does.
    pub prev_cursor: Option<Token>,
    /// The length of the whole list, if [`total`](crate::Listing::total) asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<Total>,
    /// The request's token was of another sort or filter, and this is the first page instead.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restarted: bool,
    /// The page filled before it reached the far bound of the requested range.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// Each item's row in the source.
    #[serde(skip)]
    pub(crate) rows: Vec<usize>,
    #[serde(skip)]
    pub(crate) source: Option<Arc<Source>>,
}

impl<R> Page<R> {
    /// Converts each item.
    pub fn map<T>(self, mut convert: impl FnMut(R) -> T) -> Page<T> {
        self.filter_map(|item| Some(convert(item)))
    }

    /// Converts each item, and stops at the first error.
    ///
    /// # Errors
    /// That error.
    pub fn try_map<T, E>(mut self, convert: impl FnMut(R) -> Result<T, E>) -> Result<Page<T>, E> {
        let items = std::mem::take(&mut self.items).into_iter().map(convert).collect::<Result<_, E>>()?;
        Ok(self.with_items(items))
    }

    /// Converts each item or drops it. The page can end up short or empty with a `next_cursor`,
    /// which is why clients go by that and never by the number of items.
    pub fn filter_map<T>(mut self, mut convert: impl FnMut(R) -> Option<T>) -> Page<T> {
        let aligned = self.rows.len() == self.items.len();
        let mut rows = std::mem::take(&mut self.rows).into_iter().filter(|_| aligned);
        let mut items = Vec::with_capacity(self.items.len());
        for item in std::mem::take(&mut self.items) {
            let row = rows.next();
            if let Some(item) = convert(item) {
                items.push(item);
                self.rows.extend(row);
            }
        }
        self.with_items(items)
    }

    fn with_items<T>(self, items: Vec<T>) -> Page<T> {
        let Self { next_cursor, prev_cursor, total, restarted, truncated, rows, source, .. } = self;
        Page { items, next_cursor, prev_cursor, total, restarted, truncated, rows, source }
    }

    /// The items.
    pub fn iter(&self) -> std::slice::Iter<'_, R> {
        self.items.iter()
    }

    /// Signs a token for the item at `index`, to use as either
    /// [`after`](crate::PageRequest::after) or [`before`](crate::PageRequest::before).
    ///
    /// # Errors
    /// `cursor_too_large`; `duplicate_key` if a neighbour has the same keys; `unsupported_query`
    /// if there is no such item, or items were added or removed through the field.
    pub fn token(&self, index: usize) -> Result<Token> {
        let (source, row) = self.row(index)?;
        let neighbours =
            [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|index| self.rows.get(index?));
        if neighbours.into_iter().any(|&neighbour| source.keys.same(row, neighbour)) {
            return Err(duplicate_key());
        }
        source.signer.sign(&Bookmark::past(source.keys.position(row)?, Travel::Forward))
    }

    /// Each item with its [`token`](Self::token), signed as the iterator reaches it.
    pub fn iter_with_tokens(
        &self,
    ) -> impl DoubleEndedIterator<Item = Result<(&R, Token)>> + ExactSizeIterator {
        self.items.iter().enumerate().map(|(index, item)| Ok((item, self.token(index)?)))
    }

    /// The typed cursor of the item at `index`, whatever the item's type.
    ///
    /// # Errors
    /// `unsupported_query` if `C` is of another ordering, or as for [`token`](Self::token).
    pub fn cursor<C: Cursor>(&self, index: usize) -> Result<C> {
        let (source, row) = self.row(index)?;
        let cursor = source.keys.position(row)?.to_cursor().filter(|_| source.is_ordered_by::<C>());
        cursor.ok_or_else(|| {
            Error::unsupported(format!(
                "`{}` is not a cursor of this page's ordering",
                std::any::type_name::<C>()
            ))
        })
    }

    /// Signs a token that leads to the list's last page, as [`PageRequest::last`](crate::PageRequest::last) does.
    ///
    /// # Errors
    /// `unsupported_query` on a page that was deserialized.
    pub fn last_cursor(&self) -> Result<Token> {
        self.source()?.signer.sign(&Bookmark::whole(Travel::Backward))
    }

    fn source(&self) -> Result<&Source> {
        self.source.as_deref().ok_or_else(|| Error::unsupported("a deserialized page cannot sign tokens"))
    }

    fn row(&self, index: usize) -> Result<(&Source, usize)> {
        let source = self.source()?;
        if self.rows.len() != self.items.len() {
            return Err(Error::unsupported(
                "the page's items no longer match its rows; drop items with `filter_map`",
            ));
        }
        let row =
            self.rows.get(index).ok_or_else(|| Error::unsupported("the page has no item at that index"))?;
        Ok((source, *row))
    }
}

impl<R: fmt::Debug> fmt::Debug for Page<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page")
            .field("items", &self.items)
            .field("next_cursor", &self.next_cursor)
            .field("prev_cursor", &self.prev_cursor)
            .field("total", &self.total)
            .field("restarted", &self.restarted)
            .field("truncated", &self.truncated)
            .finish_non_exhaustive()
    }
}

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

pub(crate) use iterate_items;

iterate_items!(Page);
iterate_items!(NumberedPage);
