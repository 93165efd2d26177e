//! The rows of one page, and the bookmarks on either side of them.

use super::executor::Executor;
use super::fetch::Reader;
use super::prepared::Prepared;
use crate::plan::Travel;
use crate::position::{Bookmark, KeyTable};
use crate::{Dialect, Result};

/// A page before its tokens are signed.
pub(crate) struct Slice<R> {
    pub items: Vec<R>,
    pub keys: KeyTable,
    /// Each item's row in `keys`.
    pub rows: Vec<usize>,
    pub previous: Option<Bookmark>,
    pub next: Option<Bookmark>,
    pub truncated: bool,
}

impl<DB: Dialect> Prepared<'_, DB> {
    pub(crate) async fn slice<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        mut from: Bookmark,
        mut until: Option<Bookmark>,
        size: usize,
    ) -> Result<Slice<R>> {
        self.settle(executor, &mut from).await?;
        if let Some(until) = &mut until {
            self.settle(executor, until).await?;
        }
        let mut reader = Reader::new(&self.shape, size + 1);
        let seek = self.seek(&from, until.as_ref())?;
        self.fetch(executor, &seek, size + 1, &mut reader).await?;
        let more = reader.overflows(0, size)?;
        let len = reader.items.len().min(size);

        // A token was made from a row, so rows lay behind it. A typed cursor can lie anywhere.
        let behind = match &from.position {
            Some(position) if position.typed_only => {
                let (read, seek) = (reader.items.len(), self.seek(&from.clone().complement(), None)?);
                self.fetch(executor, &seek, 1, &mut reader).await?;
                reader.items.len() > read
            }
            position => position.is_some(),
        };

        let (mut items, keys) = reader.finish();
        items.truncate(len);
        let travel = from.travel;
        let onward =
            more.then(|| keys.position(len - 1).map(|last| Bookmark::past(last, travel))).transpose()?;
        let back = match (behind, len) {
            (false, _) => None,
            (true, 0) => Some(from.complement()),
            (true, _) => Some(Bookmark::past(keys.position(0)?, travel.reverse())),
        };
        let mut rows: Vec<usize> = (0..len).collect();
        let (previous, next) = match travel {
            Travel::Forward => (back, onward),
            Travel::Backward => {
                items.reverse();
                rows.reverse();
                (onward, back)
            }
        };
        Ok(Slice { items, keys, rows, previous, next, truncated: more && until.is_some() })
    }

    /// A full page with `centre` as near its middle as the ends of the list allow.
    pub(crate) async fn window<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        mut centre: Bookmark,
        size: usize,
    ) -> Result<Slice<R>> {
        self.settle(executor, &mut centre).await?;
        let mut reader = Reader::new(&self.shape, 2 * size + 2);
        let seek = self.seek(&centre, None)?;
        self.fetch(executor, &seek, size + 1, &mut reader).await?;
        let ahead = reader.items.len();
        let wanted_behind = ((size - 1) / 2).max(size.saturating_sub(ahead));
        let seek = self.seek(&centre.complement(), None)?;
        self.fetch(executor, &seek, wanted_behind + 1, &mut reader).await?;

        let before = (reader.items.len() - ahead).min(wanted_behind);
        let after = ahead.min(size - before);
        let has_previous = reader.overflows(ahead, before)?;
        let has_next = ahead > after && reader.overflows(0, after)?;
        let (mut items, keys) = reader.finish();
        let mut behind = items.split_off(ahead);
        behind.truncate(before);
        let items = behind.into_iter().rev().chain(items.into_iter().take(after)).collect();
        let rows: Vec<usize> = (ahead..ahead + before).rev().chain(0..after).collect();
        let past = |row: Option<&usize>, travel| {
            row.map(|&row| keys.position(row).map(|at| Bookmark::past(at, travel))).transpose()
        };
        let previous = past(rows.first().filter(|_| has_previous), Travel::Backward)?;
        let next = past(rows.last().filter(|_| has_next), Travel::Forward)?;
        Ok(Slice { items, keys, rows, previous, next, truncated: false })
    }
}
