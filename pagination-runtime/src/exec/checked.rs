//! Reads past a cursor whose values are not known to compare as they sorted.
//!
//! The cursor's own row is the test. Take the rows that compare at or past the cursor, and those
//! that compare at or before it. If that row sorts first in the one and last in the other, no row is
//! on the wrong side, and a seek is right. If not, the row is [found by its place](super::by_place).
//! If the row is gone, a neighbour takes the test for it, and a key that fails is refused.

use super::by_place::{self, Boundary};
use super::fetch::{Span, find};
use super::run;
use super::{Executor, Reader, Restore, proviso, survey};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::plan::Travel;
use crate::sql::{Relation, lower};
use crate::tree::{Care, Condition, Manner, Seek, Trust};
use crate::value::{Bookmark, Position};

/// Sees to it that nothing but the keys decides the order, and that no sort cuts one short.
async fn prepare<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<(Restore, Care)> {
    proviso::drop_text_from_order(executor, relation).await?;
    let setting = DB::sort_whole(&relation.source);
    let care = if setting.is_some() { Care::WholeSort } else { Care::Plain };
    Ok((Restore::after(executor, setting).await?, care))
}

/// Adds the span's rows to `reader`.
pub(super) async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (restore, care) = prepare(executor, relation).await?;
    let read = Checks { executor, relation, care, doubts_id: false }.read(span, lock, reader).await;
    restore.run(executor, read).await
}

/// Adds up to `limit` rows to `reader`, after skipping the first `offset` of a seek that has them all.
pub(super) async fn at_offset<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
    offset: i64,
    limit: usize,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (restore, care) = prepare(executor, relation).await?;
    let read = async {
        // It refuses a key that one page could take from an index and the next from a sort.
        Checks { executor, relation, care, doubts_id: false }.has_two_orders(true).await?;
        let select = lower::at_offset(&relation.source, seek, offset, limit, care);
        run::sorted(executor, relation, &select, reader).await
    };
    let read = read.await;
    restore.run(executor, read).await
}

/// A relation, on a session that is ready for checks.
pub(super) struct Checks<'c, 'a, DB: Dialect> {
    pub executor: &'c mut dyn Executor<DB>,
    pub relation: &'c mut Relation<'a, DB>,
    pub care: Care,
    /// Whether an id is not known to compare as it sorts.
    pub doubts_id: bool,
}

impl<DB: Dialect> Checks<'_, '_, DB> {
    async fn read(
        &mut self,
        Span { from, until, mut limit, begins }: Span<'_>,
        lock: bool,
        reader: &mut Reader<'_, DB>,
    ) -> Result<()> {
        let compares = !self.has_two_orders(begins).await?;
        let (manner, first) = (Manner::new(lock, self.care), reader.len());
        let near = Boundary {
            bookmark: from.clone(),
            seeks: from.position.is_none() || (compares && self.can_seek(from).await?),
        };
        let mut far = until;
        if let Some(until) = until {
            let seeks = compares && self.can_seek(until).await?;
            if !(near.seeks && seeks) && until.position.is_some() {
                // The far bound becomes a number of rows.
                let end =
                    by_place::rows_before(self, &Boundary { bookmark: until.clone().complement(), seeks })
                        .await?;
                limit = limit.min(end.saturating_sub(by_place::rows_before(self, &near).await?));
                far = None;
            }
        }
        if limit == 0 {
            return Ok(());
        } else if near.seeks {
            let seek = self.relation.seek(from, far)?.doubted();
            run::ranges(self.executor, self.relation, &seek, limit, manner, reader).await?;
        } else {
            by_place::read(self, from, limit, manner, reader).await?;
        }
        if reader.passes(from, first) {
            Ok(())
        } else {
            Err(self.refusal("a page does not get past its own cursor"))
        }
    }

    /// Whether the database sorts a key in another order than it compares it in. Such a key can pass
    /// the test of any one row, so its rows are always found by their places.
    async fn has_two_orders(&mut self, begins: bool) -> Result<bool> {
        // No index serves a derived table.
        for key in 0..if self.relation.source.aggregated { 0 } else { self.relation.source.keys.len() } {
            let Some(order) = DB::second_order(&self.relation.source.keys[key]) else { continue };
            let misranked = lower::misranked(key, order);
            if self.executor.text_rows(&mut self.relation.statement(&misranked).0).await?.is_empty() {
                continue;
            }
            // Even places are no help if one statement reads an index and the next one sorts.
            if begins && order.is_that_of_indexes && self.is_indexed(key).await? {
                return Err(Error::unsupported(format!(
                    "the key `{}` has a collation that does not pad, and the database takes some of \
                     its values in two different orders; make the column a `VARCHAR`",
                    self.relation.ordering.names()[key]
                )));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether the column of a key may be in an index.
    async fn is_indexed(&mut self, key: usize) -> Result<bool> {
        let text = self.relation.source.keys[key].text.clone();
        let Some((table, column)) = DB::LEXICON.columns(&text).next() else { return Ok(true) };
        let indexes = survey::ask(self.executor, table).await?;
        let mut parts = indexes.all.iter().flat_map(|index| &index.parts);
        Ok(!indexes.is_complete || parts.any(|part| part.sql.eq_ignore_ascii_case(column)))
    }

    /// Whether a seek from the bookmark is right. If not, its row is there to be found.
    async fn can_seek(&mut self, bookmark: &Bookmark) -> Result<bool> {
        let Some(position) = &bookmark.position else { return Ok(true) };
        let seek = self.relation.seek(bookmark, None)?;
        if seek.trust() == Trust::Incomparable {
            return Ok(false);
        }
        // An id that has lost something finds no row, or finds another that would pass the test for it.
        let is_id_lossy = !proviso::holds_of_ids(self.executor, self.relation, &seek).await?;
        let keys = &self.relation.ordering.keys;
        self.doubts_id |= is_id_lossy || seek.from.doubts.iter().any(|&(key, _)| keys[key].identifies);
        if is_id_lossy && by_place::is_in_list(self, bookmark, position).await? {
            return Ok(false);
        }
        let neighbours = match self.neighbours(position).await {
            Err(error) if DB::rejects_value(&error) => return Ok(false),
            neighbours => neighbours?,
        };
        if are_at(&neighbours, position) {
            return Ok(true);
        }
        if self.still_has(position).await? {
            return Ok(false);
        }

        for sample in &self.samples(neighbours).await? {
            if are_at(&self.neighbours(sample).await?, sample) {
                continue;
            }
            // A sample that was deleted meanwhile proves nothing either way.
            if self.doubts_id {
                let again = self.neighbours(position).await?;
                if self.samples(again).await?.contains(sample) {
                    return Ok(false);
                }
            } else if self.still_has(sample).await? {
                return Err(self.refusal(by_place::GONE));
            }
        }
        Ok(true)
    }

    /// The rows that take the test for one that is gone: its neighbours, or else any row.
    async fn samples(&mut self, neighbours: [Option<Position>; 2]) -> Result<Vec<Position>> {
        let mut samples: Vec<_> = neighbours.into_iter().flatten().collect();
        if samples.is_empty() {
            samples.extend(find(self.executor, self.relation, Vec::new()).await?);
        }
        Ok(samples)
    }

    /// Whether the row with the position's ids is at the position.
    async fn still_has(&mut self, position: &Position) -> Result<bool> {
        let edge = self.relation.ordering.edge(position, Travel::Forward, false)?;
        let keys = &self.relation.ordering.keys;
        let identity =
            (0..keys.len()).filter(|&key| keys[key].identifies).map(|key| Condition::Equal(&edge, key));
        let identity = identity.collect();
        Ok(find(self.executor, self.relation, identity).await?.is_some_and(|row| row.is_at(position)))
    }

    /// The first row that compares at or past the position, and the last that compares at or before it.
    async fn neighbours(&mut self, position: &Position) -> Result<[Option<Position>; 2]> {
        let mut found = [None, None];
        for (travel, found) in [Travel::Forward, Travel::Backward].into_iter().zip(&mut found) {
            let seek = self
                .relation
                .seek(&Bookmark { travel, inclusive: true, position: Some(position.clone()) }, None)?
                .doubted();
            let (mut reader, manner) =
                (Reader::of_keys(&self.relation.ordering, 1), Manner::new(false, self.care));
            run::ranges(self.executor, self.relation, &seek, 1, manner, &mut reader).await?;
            *found = reader.first_position()?;
        }
        Ok(found)
    }

    /// Names the keys that can be at fault: those that sort, and the ids if they are in doubt or alone.
    pub(super) fn refusal(&self, symptom: &str) -> Error {
        let ordering = &self.relation.ordering;
        let with_ids = self.doubts_id || ordering.keys.iter().all(|key| key.identifies);
        let suspects = ordering.keys.iter().filter(|key| with_ids || !key.identifies);
        let names: Vec<_> = suspects.map(|key| format!("`{}`", key.name(ordering.info))).collect();
        Error::unsupported(format!(
            "the key {} does not compare as it sorts, and {symptom}; {}",
            names.join(" or "),
            DB::REMEDY
        ))
    }
}

fn are_at(neighbours: &[Option<Position>; 2], position: &Position) -> bool {
    neighbours.iter().all(|row| row.as_ref().is_some_and(|row| row.is_at(position)))
}
