//! The tokens of a timeline's page.

use super::cut::Cut;
use crate::cursor::Signer;
use crate::error::{Error, Result};
use crate::list::origin::{Origin, beyond_gap};
use crate::list::slice::Slice;
use crate::ordering::OrderingId;
use crate::plan::Travel;
use crate::token::Token;
use crate::value::{Bookmark, Position};

/// A source, and a row's place among those that were read of it.
pub(super) type Slot = (usize, usize);

/// What was read of each source, and the rows that the page took.
pub(super) struct Woven {
    pub signer: Signer,
    pub strands: Vec<Strand>,
    pub travel: Travel,
    /// The page's rows, in the order of travel.
    pub taken: Vec<Slot>,
}

pub(super) struct Strand {
    pub name: &'static str,
    pub ordering: OrderingId,
    /// Its `rows`, its `previous` and its `next` go by the direction of travel.
    pub slice: Slice,
}

impl Woven {
    /// For each source, its rows that follow the page's first `rows`, in the order of travel.
    fn sides(&self, rows: usize) -> Result<Vec<Bookmark>> {
        let sides = self.strands.iter().enumerate().map(|(source, Strand { slice, .. })| {
            let taken = self.taken[..rows].iter().filter(|place| place.0 == source).count();
            // A cut between two rows with the same keys would skip the second.
            if let Some(&[a, b]) = slice.rows.get(taken.wrapping_sub(1)..=taken)
                && slice.keys.same(a, b)
            {
                return Err(Error::duplicate_key());
            }
            Ok(match (taken, slice.rows.first(), &slice.previous) {
                (0, Some(&next), _) => {
                    Bookmark { inclusive: true, ..Bookmark::past(slice.keys.position(next)?, self.travel) }
                }
                (0, None, Some(behind)) => behind.clone().complement(),
                (0, None, None) => Bookmark::whole(self.travel),
                _ => Bookmark::past(slice.keys.position(slice.rows[taken - 1])?, self.travel),
            })
        });
        sides.collect()
    }

    /// The token for the rows that follow the page's first `rows`, or else for the rest.
    pub(super) fn sign(&self, rows: usize, onward: bool) -> Result<Token> {
        let sides = self.sides(rows)?.into_iter().map(|side| if onward { side } else { side.complement() });
        self.seal(&Cut { own: None, sides: sides.collect() })
    }

    fn seal(&self, cut: &Cut) -> Result<Token> {
        let Signer { paginator, binding, key_names } = &self.signer;
        paginator.0.seal(binding, &cut.to_payload(), || key_names.join("` or `"))
    }
}

impl Origin for Woven {
    fn token(&self, row: usize, _: [Option<usize>; 2]) -> Result<Token> {
        // Both of the row's own edges have to be places where a page can end.
        self.sides(row)?;
        let (own, mut sides) = (self.taken[row].0, self.sides(row + 1)?);
        if self.travel == Travel::Backward {
            sides = sides.into_iter().map(Bookmark::complement).collect();
            sides[own].inclusive = false;
        }
        self.seal(&Cut { own: Some(own), sides })
    }

    fn end(&self, travel: Travel) -> Result<Token> {
        self.seal(&Cut { own: None, sides: vec![Bookmark::whole(travel); self.strands.len()] })
    }

    fn beyond(&self, travel: Travel) -> Result<Token> {
        let onward = travel == self.travel;
        let sides = self.sides(if onward { self.taken.len() } else { 0 })?.into_iter().zip(&self.strands);
        let sides = sides.map(|(side, Strand { slice, .. })| match onward {
            // The token may be used without the bounds that left this source empty.
            _ if slice.rows.is_empty() => beyond_gap(slice.gap.clone(), travel),
            true => side,
            false => side.complement(),
        });
        self.seal(&Cut { own: None, sides: sides.collect() })
    }

    fn position(&self, row: usize) -> Result<(Position, OrderingId)> {
        let (Strand { slice, ordering, .. }, row) = (&self.strands[self.taken[row].0], self.taken[row].1);
        Ok((slice.keys.position(slice.rows[row])?, *ordering))
    }
}
