//! The rows of one page, and the directed positions on either side of them.

use std::borrow::Borrow;

use super::Page;
use super::bounds::Bounds;
use super::token_source::{ListTokenSource, PageEdges};
use crate::cursor::{Signer, lookup};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::fetch::Span;
use crate::exec::{Executor, Reader, Total, fetch};
use crate::ordering::OrderingId;
use crate::plan::ScanDirection;
use crate::sql::Relation;
use crate::value::{DirectedPosition, KeyTable};

/// A page before its tokens are signed. The pages of `per` share what was read, and so only borrow it.
pub(super) struct PageRows<Numbers = Vec<usize>, Keys = KeyTable> {
    /// The executor's number for every row that was read.
    pub numbers: Numbers,
    /// The keys of the same rows.
    pub keys: Keys,
    /// The rows that the page shows, in its order, as indexes into those two.
    pub rows: Vec<usize>,
    pub previous: Option<DirectedPosition>,
    pub next: Option<DirectedPosition>,
    pub truncated: bool,
    pub direction: ScanDirection,
    /// If the page has no rows, this leads forwards from where they would be. `None` is the whole list.
    pub gap: Option<DirectedPosition>,
    /// The total under `CountMode::Remaining`.
    pub remaining: Option<Total>,
}

impl<Numbers: AsRef<[usize]>, Keys: Borrow<KeyTable> + Send + Sync + 'static> PageRows<Numbers, Keys> {
    /// Rows that are read forwards, with nothing on either side.
    pub(super) fn new(numbers: Numbers, keys: Keys, rows: Vec<usize>) -> Self {
        Self {
            numbers,
            keys,
            rows,
            previous: None,
            next: None,
            truncated: false,
            direction: ScanDirection::Forward,
            gap: None,
            remaining: None,
        }
    }

    /// Notes where a page with no rows is: at its cursor, or else at a bound.
    pub(super) fn locate_gap(&mut self, mut bounds: Bounds) {
        if !self.rows.is_empty() {
            return;
        }
        // The gap leads forwards, so the directed positions that lead backwards are turned round.
        let candidates = [
            self.next.clone(),
            self.previous.clone().map(DirectedPosition::complement),
            bounds.upper.pop().map(DirectedPosition::complement),
            bounds.lower.pop(),
        ];
        self.gap = candidates.into_iter().flatten().find(|gap| gap.position.is_some());
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) fn sign(self, signer: Signer, ordering: OrderingId) -> Result<Page<usize>> {
        let Self { numbers, keys, rows, previous, next, truncated, gap, remaining, .. } = self;
        let prev_cursor = previous.map(|directed_position| signer.sign(&directed_position)).transpose()?;
        let next_cursor = next.map(|directed_position| signer.sign(&directed_position)).transpose()?;
        let edges = PageEdges::of(&rows, gap);
        let page = Page::of_rows(rows, numbers.as_ref(), ListTokenSource { signer, keys, ordering, edges });
        Ok(Page { next_cursor, prev_cursor, truncated, total: remaining, ..page })
    }
}

/// What a page is held to, wherever it starts.
#[derive(Clone, Copy)]
pub(super) struct PageLimits<'b> {
    pub bounds: &'b Bounds,
    pub size: usize,
    /// Whether it is a walk's first page, which makes the checks that are needed once.
    pub begins_walk: bool,
}

/// The first rows past `start` that are within the bounds.
pub(super) async fn past<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    mut start: DirectedPosition,
    PageLimits { bounds, size, begins_walk }: PageLimits<'_>,
) -> Result<PageRows> {
    lookup::use_stored_values(executor, relation, &mut start).await?;
    let (from, until) = bounds.clip(executor, relation, start).await?;

    // One row more than the page shows whether another page follows.
    let span = Span { from: &from, until, limit: size + 1, begins: begins_walk };
    let mut reader = Reader::of_page(&relation.ordering, size);
    fetch::span(executor, relation, span, &mut reader).await?;
    let has_more = reader.overflows(0, size)?;
    let len = reader.len().min(size);

    // A token was made from a row, so rows lay behind it. A typed cursor can lie anywhere.
    let has_rows_behind = match &from.position {
        Some(position) if position.typed_only => {
            let behind = DirectedPosition::clone(&from).complement();
            Box::pin(fetch::any(executor, relation, &behind, None)).await?
        }
        position => position.is_some(),
    };

    let (numbers, keys) = reader.finish();
    let direction = from.direction;
    let onward =
        if has_more { Some(DirectedPosition::past(keys.position(len - 1)?, direction)) } else { None };
    let back = if !has_rows_behind {
        None
    } else if len == 0 {
        // With no row of its own, the page leads back to all that its start left out.
        Some(from.into_owned().complement())
    } else {
        Some(DirectedPosition::past(keys.position(0)?, direction.reverse()))
    };

    // A page that was read backwards is still shown in the ordering's own direction.
    let (rows, previous, next) = match direction {
        ScanDirection::Forward => ((0..len).collect(), back, onward),
        ScanDirection::Backward => ((0..len).rev().collect(), onward, back),
    };
    let truncated = has_more && until.is_some();
    Ok(PageRows { previous, next, truncated, direction, ..PageRows::new(numbers, keys, rows) })
}

/// A full page with `centre` as near its middle as the bounds and the ends of the list allow.
pub(super) async fn around<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    mut centre: DirectedPosition,
    PageLimits { bounds, size, begins_walk }: PageLimits<'_>,
) -> Result<PageRows> {
    lookup::use_stored_values(executor, relation, &mut centre).await?;
    let mut reader = Reader::new(&relation.ordering, 2 * size + 2);

    // A whole page is read ahead, since it is not yet known how few rows lie behind.
    let (from, until) = bounds.clip(executor, relation, centre.clone()).await?;
    let span = Span { from: &from, until, limit: size + 1, begins: begins_walk };
    fetch::span(executor, relation, span, &mut reader).await?;
    let read_ahead = reader.len();

    let wanted_behind = rows_wanted_behind(size, read_ahead);
    let (from, until) = bounds.clip(executor, relation, centre.complement()).await?;
    let span = Span { from: &from, until, limit: wanted_behind + 1, begins: false };
    fetch::span(executor, relation, span, &mut reader).await?;
    let read_behind = reader.len() - read_ahead;

    let shown_behind = read_behind.min(wanted_behind);
    let shown_ahead = read_ahead.min(size - shown_behind);
    let has_previous = reader.overflows(read_ahead, shown_behind)?;
    let has_next = read_ahead > shown_ahead && reader.overflows(0, shown_ahead)?;
    let (numbers, keys) = reader.finish();

    // The rows behind the centre were read second, and the nearest first.
    let behind = (read_ahead..read_ahead + shown_behind).rev();
    let rows: Vec<usize> = behind.chain(0..shown_ahead).collect();
    let previous = match rows.first() {
        Some(&first) if has_previous => {
            Some(DirectedPosition::past(keys.position(first)?, ScanDirection::Backward))
        }
        _ => None,
    };
    let next = match rows.last() {
        Some(&last) if has_next => Some(DirectedPosition::past(keys.position(last)?, ScanDirection::Forward)),
        _ => None,
    };
    Ok(PageRows { previous, next, ..PageRows::new(numbers, keys, rows) })
}

/// How many rows a centred page wants before its centre. `ahead` counts the centre and the rows after it.
fn rows_wanted_behind(size: usize, ahead: usize) -> usize {
    let half = (size - 1) / 2;
    let left_unfilled = size.saturating_sub(ahead);
    half.max(left_unfilled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_centred_page_has_its_odd_row_after_the_centre() {
        assert_eq!([1, 2, 3, 4, 5].map(|size| rows_wanted_behind(size, size + 1)), [0, 0, 1, 1, 2]);
    }

    #[test]
    fn a_centred_page_near_the_end_is_filled_from_behind() {
        assert_eq!([3, 2, 1, 0].map(|ahead| rows_wanted_behind(5, ahead)), [2, 3, 4, 5]);
    }
}
