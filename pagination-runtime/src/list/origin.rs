//! What a page keeps in order to sign tokens later.

use std::borrow::Borrow;

use crate::cursor::Signer;
use crate::error::{Error, Result};
use crate::ordering::OrderingId;
use crate::plan::Travel;
use crate::token::Token;
use crate::value::{Bookmark, KeyTable, Position};

/// Knows the page's rows by the numbers in [`Page::rows`](super::Page::rows).
pub(crate) trait Origin: Send + Sync {
    /// The token of one row. `neighbours` are the rows that the page shows beside it.
    fn token(&self, row: usize, neighbours: [Option<usize>; 2]) -> Result<Token>;

    /// The token that leads to the end of the list that `travel` starts from.
    fn end(&self, travel: Travel) -> Result<Token>;

    /// The token that leads from the page's edge in the direction `travel`, whether or not rows lie there.
    fn beyond(&self, travel: Travel) -> Result<Token>;

    /// The row's place in the ordering of its own model.
    fn position(&self, row: usize) -> Result<(Position, OrderingId)>;
}

/// The origin of a page of one list. The pages of `per` share their keys.
pub(super) struct ListOrigin<K> {
    pub signer: Signer,
    pub keys: K,
    pub ordering: OrderingId,
    pub ends: Ends,
}

/// Where a page begins and ends, whatever is done to its items.
pub(super) enum Ends {
    /// Its first and its last row.
    Rows(usize, usize),
    /// See [`Slice::gap`](super::slice::Slice::gap).
    Gap(Option<Bookmark>),
}

impl Ends {
    pub(super) fn of(rows: &[usize], gap: Option<Bookmark>) -> Self {
        rows.first().zip(rows.last()).map_or(Self::Gap(gap), |(&first, &last)| Self::Rows(first, last))
    }
}

/// The rows on the `travel` side of a page that has none.
pub(super) fn beyond_gap(gap: Option<Bookmark>, travel: Travel) -> Bookmark {
    match (gap, travel) {
        (None, _) => Bookmark::whole(travel),
        (Some(gap), Travel::Forward) => gap,
        (Some(gap), Travel::Backward) => gap.complement(),
    }
}

impl<K: Borrow<KeyTable> + Send + Sync> Origin for ListOrigin<K> {
    fn token(&self, row: usize, neighbours: [Option<usize>; 2]) -> Result<Token> {
        let keys = self.keys.borrow();
        if neighbours.into_iter().flatten().any(|neighbour| keys.same(row, neighbour)) {
            return Err(Error::duplicate_key());
        }
        self.signer.sign(&Bookmark::past(keys.position(row)?, Travel::Forward))
    }

    fn end(&self, travel: Travel) -> Result<Token> {
        self.signer.sign(&Bookmark::whole(travel))
    }

    fn beyond(&self, travel: Travel) -> Result<Token> {
        self.signer.sign(&match (&self.ends, travel) {
            (&Ends::Rows(row, _), Travel::Backward) | (&Ends::Rows(_, row), Travel::Forward) => {
                Bookmark::past(self.keys.borrow().position(row)?, travel)
            }
            (Ends::Gap(gap), _) => beyond_gap(gap.clone(), travel),
        })
    }

    fn position(&self, row: usize) -> Result<(Position, OrderingId)> {
        Ok((self.keys.borrow().position(row)?, self.ordering))
    }
}
