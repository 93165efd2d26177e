//! The rows of one page, and the bookmarks on either side of them.

use super::Page;
use super::bounds::Bounds;
use super::origin::{Ends, ListOrigin};
use crate::cursor::{Signer, settle};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::fetch::Span;
use crate::exec::{Executor, Reader, Total, fetch};
use crate::ordering::OrderingId;
use crate::plan::Travel;
use crate::sql::Relation;
use crate::value::{Bookmark, KeyTable};

/// A page before its tokens are signed.
pub(super) struct Slice {
    /// The number and the keys of every row that was read.
    pub numbers: Vec<usize>,
    pub keys: KeyTable,
    /// Those of them that the page shows, in its order.
    pub rows: Vec<usize>,
    pub previous: Option<Bookmark>,
    pub next: Option<Bookmark>,
    pub truncated: bool,
    pub travel: Travel,
    /// If the page has no rows, this leads forwards from where they would be. `None` is the whole list.
    pub gap: Option<Bookmark>,
    /// The total under `CountMode::Remaining`.
    pub remaining: Option<Total>,
}

impl Slice {
    /// Rows that are read forwards, with nothing on either side.
    pub(super) fn new(numbers: Vec<usize>, keys: KeyTable, rows: Vec<usize>) -> Self {
        let (previous, next, gap, remaining) = (None, None, None, None);
        Self {
            numbers,
            keys,
            rows,
            previous,
            next,
            truncated: false,
            travel: Travel::Forward,
            gap,
            remaining,
        }
    }

    /// Notes where a page with no rows is: at its cursor, or else at a bound.
    pub(super) fn place_gap(&mut self, Bounds { mut lower, mut upper }: Bounds) {
        if self.rows.is_empty() {
            let [previous, upper] =
                [self.previous.clone(), upper.pop()].map(|back| back.map(Bookmark::complement));
            let known = [self.next.clone(), previous, upper, lower.pop()];
            self.gap = known.into_iter().flatten().find(|gap| gap.position.is_some());
        }
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) fn sign(self, signer: Signer, ordering: OrderingId) -> Result<Page<usize>> {
        let Self { numbers, keys, rows, previous, next, truncated, gap, remaining, .. } = self;
        let ends = Ends::of(&rows, gap);
        let sign = |bookmark: Option<Bookmark>| bookmark.map(|bookmark| signer.sign(&bookmark)).transpose();
        let (prev_cursor, next_cursor) = (sign(previous)?, sign(next)?);
        Ok(Page {
            next_cursor,
            prev_cursor,
            truncated,
            total: remaining,
            ..Page::of_rows(rows, &numbers, ListOrigin { signer, keys, ordering, ends })
        })
    }
}

/// The first `size` rows past `start` that are within the bounds.
pub(super) async fn past<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    mut start: Bookmark,
    bounds: &Bounds,
    size: usize,
    begins: bool,
) -> Result<Slice> {
    settle::respell(executor, relation, &mut start).await?;
    let (from, until) = bounds.clip(executor, relation, start).await?;
    let mut reader = Reader::of_page(&relation.ordering, size);
    fetch::span(executor, relation, Span { from: &from, until, limit: size + 1, begins }, &mut reader)
        .await?;
    let more = reader.overflows(0, size)?;
    let len = reader.len().min(size);

    // A token was made from a row, so rows lay behind it. A typed cursor can lie anywhere.
    let behind = match &from.position {
        Some(position) if position.typed_only => {
            Box::pin(fetch::any(executor, relation, &Bookmark::clone(&from).complement(), None)).await?
        }
        position => position.is_some(),
    };

    let (numbers, keys) = reader.finish();
    let travel = from.travel;
    let onward = more.then(|| keys.position(len - 1).map(|last| Bookmark::past(last, travel))).transpose()?;
    let back = match (behind, len) {
        (false, _) => None,
        (true, 0) => Some(from.into_owned().complement()),
        (true, _) => Some(Bookmark::past(keys.position(0)?, travel.reverse())),
    };
    let (rows, previous, next) = match travel {
        Travel::Forward => ((0..len).collect(), back, onward),
        Travel::Backward => ((0..len).rev().collect(), onward, back),
    };
    Ok(Slice {
        previous,
        next,
        truncated: more && until.is_some(),
        travel,
        ..Slice::new(numbers, keys, rows)
    })
}

/// A full page with `centre` as near its middle as the bounds and the ends of the list allow.
pub(super) async fn around<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    mut centre: Bookmark,
    bounds: &Bounds,
    size: usize,
    begins: bool,
) -> Result<Slice> {
    settle::respell(executor, relation, &mut centre).await?;
    let mut reader = Reader::new(&relation.ordering, 2 * size + 2);
    let (from, until) = bounds.clip(executor, relation, centre.clone()).await?;
    fetch::span(executor, relation, Span { from: &from, until, limit: size + 1, begins }, &mut reader)
        .await?;
    let ahead = reader.len();
    let wanted_behind = ((size - 1) / 2).max(size.saturating_sub(ahead));
    let (from, until) = bounds.clip(executor, relation, centre.complement()).await?;
    fetch::span(
        executor,
        relation,
        Span { from: &from, until, limit: wanted_behind + 1, begins: false },
        &mut reader,
    )
    .await?;

    let before = (reader.len() - ahead).min(wanted_behind);
    let after = ahead.min(size - before);
    let has_previous = reader.overflows(ahead, before)?;
    let has_next = ahead > after && reader.overflows(0, after)?;
    let (numbers, keys) = reader.finish();
    let rows: Vec<usize> = (ahead..ahead + before).rev().chain(0..after).collect();
    let past = |row: Option<&usize>, travel| {
        row.map(|&row| keys.position(row).map(|at| Bookmark::past(at, travel))).transpose()
    };
    let previous = past(rows.first().filter(|_| has_previous), Travel::Backward)?;
    let next = past(rows.last().filter(|_| has_next), Travel::Forward)?;
    Ok(Slice { previous, next, ..Slice::new(numbers, keys, rows) })
}
