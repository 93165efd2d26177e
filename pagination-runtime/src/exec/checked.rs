//! Reads past a cursor whose values are not known to compare as they sorted.
//!
//! The cursor's own row is the test. Take the rows that compare at or past the cursor, and those
//! that compare at or before it. If that row sorts first in the one and last in the other, no row is
//! on the wrong side, and a seek is right. If not, the row is [found by its place](super::by_place).
//! If the row is gone, a neighbour takes the test for it, and a key that fails is refused.

use super::by_place::{self, Boundary};
use super::checks::CheckContext;
use super::run::{self, find};
use super::span::Span;
use super::{Executor, Reader, Strategy, index_cache, type_guard};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::plan::ScanDirection;
use crate::sql::{Relation, lower};
use crate::tree::{Condition, GuardMode, Seek, StatementOptions, Trust};
use crate::value::{DirectedPosition, Position};

/// Sees to it that nothing but the keys decides the order, and that no sort cuts one short.
async fn prepare<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<GuardMode> {
    type_guard::drop_text_from_order(executor, relation).await?;
    let Some(need) = DB::sort_whole(&relation.source) else { return Ok(GuardMode::Plain) };
    relation.source.sort_limits = run::sort_limits(executor, need).await?;
    Ok(GuardMode::WholeSort)
}

/// Adds the span's rows to `reader`.
pub(super) async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<Strategy> {
    let guard_mode = prepare(executor, relation).await?;
    let read =
        read_span(&mut CheckContext { executor, relation, guard_mode, doubts_id: false }, span, lock, reader)
            .await;
    relation.source.sort_limits = None;
    read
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
    let guard_mode = prepare(executor, relation).await?;
    let read = async {
        // It refuses a key that one page could take from an index and the next from a sort.
        has_two_orders(&mut CheckContext { executor, relation, guard_mode, doubts_id: false }, true).await?;
        let select = lower::at_offset(&relation.source, seek, offset, limit, guard_mode);
        run::sorted(executor, relation, &select, reader).await.map(drop)
    };
    let read = read.await;
    relation.source.sort_limits = None;
    read
}

async fn read_span<DB: Dialect>(
    checks: &mut CheckContext<'_, '_, DB>,
    Span { from, until, mut limit, begins }: Span<'_>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<Strategy> {
    let compares = !has_two_orders(checks, begins).await?;
    let options = StatementOptions::new(lock, checks.guard_mode);
    let first = reader.len();
    let near = Boundary {
        directed_position: from.clone(),
        seeks: from.position.is_none() || (compares && can_seek(checks, from).await?),
    };
    let mut far = until;
    if let Some(until) = until {
        let seeks = compares && can_seek(checks, until).await?;
        if !(near.seeks && seeks) && until.position.is_some() {
            // The far bound becomes a number of rows.
            let end = by_place::rows_before(
                checks,
                &Boundary { directed_position: until.clone().complement(), seeks },
            )
            .await?;
            limit = limit.min(end.saturating_sub(by_place::rows_before(checks, &near).await?));
            far = None;
        }
    }
    let strategy = if near.seeks { Strategy::Checked } else { Strategy::ByPlace };
    if limit == 0 {
        return Ok(strategy);
    } else if near.seeks {
        let seek = checks.relation.seek(from, far)?.doubted();
        run::ranges(checks.executor, checks.relation, &seek, limit, options, reader).await?;
    } else {
        by_place::read(checks, from, limit, options, reader).await?;
    }
    if reader.passes(from, first) {
        Ok(strategy)
    } else {
        Err(checks.refusal("a page does not get past its own cursor"))
    }
}

/// Whether the database sorts a key in another order than it compares it in. Such a key can pass
/// the test of any one row, so its rows are always found by their places.
async fn has_two_orders<DB: Dialect>(checks: &mut CheckContext<'_, '_, DB>, begins: bool) -> Result<bool> {
    // An aggregated query is read as a derived table, which no index serves.
    if checks.relation.source.aggregated {
        return Ok(false);
    }
    for key in 0..checks.relation.source.keys.len() {
        let Some(order) = DB::second_order(&checks.relation.source.keys[key]) else { continue };
        let misranked = lower::misranked(key, order);
        if checks.executor.text_rows(&mut checks.relation.statement(&misranked).0).await?.is_empty() {
            continue;
        }
        // Even places are no help if one statement reads an index and the next one sorts.
        if begins && order.is_that_of_indexes && is_indexed(checks, key).await? {
            return Err(Error::unsupported(format!(
                "the key `{}` has a collation that does not pad, and the database takes some of \
                 its values in two different orders; make the column a `VARCHAR`",
                checks.relation.ordering.names()[key]
            )));
        }
        return Ok(true);
    }
    Ok(false)
}

/// Whether the column of a key may be in an index.
async fn is_indexed<DB: Dialect>(checks: &mut CheckContext<'_, '_, DB>, key: usize) -> Result<bool> {
    let text = checks.relation.source.keys[key].text.clone();
    let Some((table, column)) = DB::LEXICON.columns(&text).next() else { return Ok(true) };
    let indexes = index_cache::ask(checks.executor, table).await?;
    let mut parts = indexes.all.iter().flat_map(|index| &index.parts);
    Ok(!indexes.is_complete || parts.any(|part| part.sql.eq_ignore_ascii_case(column)))
}

/// Whether a seek from the directed position is right. If not, its row is there to be found.
async fn can_seek<DB: Dialect>(
    checks: &mut CheckContext<'_, '_, DB>,
    directed_position: &DirectedPosition,
) -> Result<bool> {
    let Some(position) = &directed_position.position else { return Ok(true) };
    let seek = checks.relation.seek(directed_position, None)?;
    if seek.trust() == Trust::Incomparable {
        return Ok(false);
    }
    // An id that has lost something finds no row, or finds another that would pass the test for it.
    let is_id_lossy = !type_guard::holds_of_ids(checks.executor, checks.relation, &seek).await?;
    let keys = &checks.relation.ordering.keys;
    checks.doubts_id |= is_id_lossy || seek.from.unproven_keys.iter().any(|&(key, _)| keys[key].identifies);
    if is_id_lossy && by_place::is_in_list(checks, directed_position, position).await? {
        return Ok(false);
    }
    let neighbours = match neighbours_of(checks, position).await {
        Err(error) if DB::rejects_value(&error) => return Ok(false),
        neighbours => neighbours?,
    };
    if are_at(&neighbours, position) {
        return Ok(true);
    }
    if still_has(checks, position).await? {
        return Ok(false);
    }

    for sample in &samples(checks, neighbours).await? {
        if are_at(&neighbours_of(checks, sample).await?, sample) {
            continue;
        }
        // A sample that was deleted meanwhile proves nothing either way.
        if checks.doubts_id {
            let again = neighbours_of(checks, position).await?;
            if samples(checks, again).await?.contains(sample) {
                return Ok(false);
            }
        } else if still_has(checks, sample).await? {
            return Err(checks.refusal(by_place::GONE));
        }
    }
    Ok(true)
}

/// The rows that take the test for one that is gone: its neighbours, or else any row.
async fn samples<DB: Dialect>(
    checks: &mut CheckContext<'_, '_, DB>,
    neighbours: [Option<Position>; 2],
) -> Result<Vec<Position>> {
    let mut samples: Vec<_> = neighbours.into_iter().flatten().collect();
    if samples.is_empty() {
        samples.extend(find(checks.executor, checks.relation, Vec::new()).await?);
    }
    Ok(samples)
}

/// Whether the row with the position's ids is at the position.
async fn still_has<DB: Dialect>(checks: &mut CheckContext<'_, '_, DB>, position: &Position) -> Result<bool> {
    let bound = checks.relation.ordering.seek_bound(position, ScanDirection::Forward, false)?;
    let keys = &checks.relation.ordering.keys;
    let identity = Condition::all_equal(&bound, (0..keys.len()).filter(|&key| keys[key].identifies));
    Ok(find(checks.executor, checks.relation, identity).await?.is_some_and(|row| row.is_at(position)))
}

/// The first row that compares at or past the position, and the last that compares at or before it.
async fn neighbours_of<DB: Dialect>(
    checks: &mut CheckContext<'_, '_, DB>,
    position: &Position,
) -> Result<[Option<Position>; 2]> {
    let mut found = [None, None];
    for (direction, found) in [ScanDirection::Forward, ScanDirection::Backward].into_iter().zip(&mut found) {
        let seek = checks
            .relation
            .seek(&DirectedPosition { direction, inclusive: true, position: Some(position.clone()) }, None)?
            .doubted();
        let mut reader = Reader::of_keys(&checks.relation.ordering, 1);
        // The neighbours are not part of the page, so they are not locked.
        let options = StatementOptions::new(false, checks.guard_mode);
        run::ranges(checks.executor, checks.relation, &seek, 1, options, &mut reader).await?;
        *found = reader.first_position()?;
    }
    Ok(found)
}

fn are_at(neighbours: &[Option<Position>; 2], position: &Position) -> bool {
    neighbours.iter().all(|row| row.as_ref().is_some_and(|row| row.is_at(position)))
}
