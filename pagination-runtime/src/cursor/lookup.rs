//! Positions that did not come from a row of this list: typed cursors, values and ids.

use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Executor, fetch};
use crate::plan::ScanDirection;
use crate::sql::Relation;
use crate::tree::{Condition, SeekBound, Trust};
use crate::value::{DirectedPosition, NIL, Position};

/// Finds out how a typed cursor's values are stored, since binding them as they are could compare
/// differently. SQLite may hold `2024-03-01T10:00:00Z` for a date that Diesel binds as
/// `2024-03-01 10:00:00`, and a type of the user's own may round what it reads.
///
/// The cursor's own row has the answer. Without that row the cursor is the place that its values
/// state, provided that another row shows a doubtful column to be stored as Diesel would bind it.
/// A cursor that is found at its row, and leaves that row out, is then as good as a token.
pub(crate) async fn use_stored_values<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    directed_position: &mut DirectedPosition,
) -> Result<()> {
    if let Some(position) = directed_position.position.as_mut().filter(|position| position.typed_only)
        && Box::pin(take_stored(executor, relation, position)).await?
    {
        position.typed_only = directed_position.inclusive;
    }
    Ok(())
}

/// Gives the position the stored values of its own row, and returns whether it has them all.
async fn take_stored<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    position: &mut Position,
) -> Result<bool> {
    let bound = relation.ordering.seek_bound(position, ScanDirection::Forward, false)?;
    let keys = &relation.ordering.keys;
    let is_doubtful = |key: usize| {
        !bound.nulls[key]
            && DB::may_be_stored_differently(&position.values[key].typed, &keys[key].column.sql_type)
    };
    let doubtful: Vec<_> = (0..keys.len()).map(is_doubtful).collect();
    let is_id = |key: usize| {
        keys[key].identifies && !doubtful[key] && !bound.unproven_keys.contains(&(key, Trust::Incomparable))
    };
    if (0..keys.len()).all(is_id) {
        return Ok(false);
    }
    let identity = Condition::all_equal(&bound, (0..keys.len()).filter(|&key| is_id(key)));
    let own_row = fetch::find(executor, relation, identity).await?;
    let mut found = true;
    for (key, value) in position.values.iter_mut().enumerate() {
        match own_row.as_ref().map(|row| &row.values[key]) {
            Some(own) if own.typed == value.typed => *value = own.clone(),
            _ => {
                found = false;
                if doubtful[key] && !is_spelled_as_bound(executor, relation, key).await? {
                    return Err(Error::unsupported(format!(
                        "the key `{}` is not stored as Diesel would write it, and the typed cursor's own row is \
                         not there to show how; start from a token or a checkpoint, which hold the stored value",
                        relation.ordering.names()[key]
                    )));
                }
            }
        }
    }
    Ok(found)
}

/// Fails if a Rust value of the key would be compared with values that are spelled in another way.
pub(crate) async fn check_comparable<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    key: usize,
) -> Result<()> {
    let column = &relation.ordering.keys[key].column;
    let is_doubtful = column.codec.is_some() && DB::may_be_stored_differently(NIL, &column.sql_type);
    if !is_doubtful || is_spelled_as_bound(executor, relation, key).await? {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "the key `{}` is not stored as Diesel would write it, so no value can be compared with it; \
         rewrite the column through Diesel, or sort by an expression that normalizes it",
        relation.ordering.names()[key]
    )))
}

/// Whether some row is found again by the typed value of its `key`.
async fn is_spelled_as_bound<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    key: usize,
) -> Result<bool> {
    let Some(mut sample) = fetch::find(executor, relation, vec![Condition::NotNull(key)]).await? else {
        return Ok(true);
    };
    sample.values[key].stored = None;
    let bound = relation.ordering.seek_bound(&sample, ScanDirection::Forward, false)?;
    Ok(fetch::find(executor, relation, Condition::all_equal(&bound, 0..sample.values.len())).await?.is_some())
}

/// The position of the row whose tiebreaks have the values in `id`, which has to be in the list.
pub(crate) async fn locate<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    id: &Position,
) -> Result<Position> {
    let found = find_by_id(executor, relation, id).await?;
    found.ok_or_else(|| Error::new(ErrorKind::RowNotFound, "the row is not in this list"))
}

pub(crate) async fn find_by_id<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    id: &Position,
) -> Result<Option<Position>> {
    let id = bind_id(relation, id)?;
    fetch::find(executor, relation, id.conditions()).await
}

/// An id, bound to the keys of an ordering.
pub(crate) struct BoundId<DB: Dialect> {
    bound: SeekBound<DB>,
    /// The keys that have a value in the bound.
    tiebreaks: Vec<usize>,
}

impl<DB: Dialect> BoundId<DB> {
    /// The conditions that a row has this id.
    pub(crate) fn conditions(&self) -> Vec<Condition<'_, DB>> {
        Condition::all_equal(&self.bound, self.tiebreaks.iter().copied())
    }
}

pub(crate) fn bind_id<DB: Dialect>(relation: &Relation<'_, DB>, id: &Position) -> Result<BoundId<DB>> {
    let ordering = &relation.ordering;
    if !ordering.info.tiebreak_is_unique {
        return Err(Error::unsupported(
            "`around_id`, `after_id` and `before_id` need the `#[tiebreak]` fields to identify a row by themselves",
        ));
    }
    let mut bound =
        SeekBound { values: vec![None; ordering.keys.len()], ..relation.whole(ScanDirection::Forward) };
    let mut tiebreaks = Vec::new();
    for (tiebreak, value) in ordering.info.tiebreaks.iter().zip(&id.values) {
        for (i, key) in ordering.keys.iter().enumerate().filter(|(_, key)| key.field == Some(tiebreak.field))
        {
            bound.values[i] =
                key.column.codec.as_ref().and_then(|codec| codec.bind(&value.typed)).map(DB::bind_typed);
            tiebreaks.push(i);
        }
    }
    Ok(BoundId { bound, tiebreaks })
}
