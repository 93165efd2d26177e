//! Positions that did not come from a row of this list: typed cursors, and ids.

use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Executor, fetch};
use crate::plan::Travel;
use crate::sql::Relation;
use crate::tree::{Condition, Edge};
use crate::value::{Bookmark, Position};

/// Finds out how a typed cursor's values are stored, where binding them as they are could compare
/// differently. SQLite may hold `2024-03-01T10:00:00Z` for a date that Diesel binds as
/// `2024-03-01 10:00:00`, and compares the two as text.
///
/// The cursor's own row has the answer. Without that row, the typed values are used if another row
/// shows that the column is stored as Diesel would bind it.
pub(crate) async fn respell<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    bookmark: &mut Bookmark,
) -> Result<()> {
    let Some(position) = bookmark.position.as_mut().filter(|position| position.typed_only) else {
        return Ok(());
    };
    let edge = relation.ordering.edge(position, Travel::Forward, false)?;
    let keys = &relation.ordering.keys;
    let (doubtful, certain): (Vec<_>, Vec<_>) = (0..keys.len()).partition(|&i| {
        !edge.nulls[i] && DB::may_respell(&position.values[i].typed, &keys[i].column.sql_type)
    });
    if doubtful.is_empty() {
        return Ok(());
    }
    let identity = equal(&edge, certain.into_iter().filter(|&i| keys[i].identifies));
    let own_row = fetch::find(executor, relation, identity).await?;
    for key in doubtful {
        match own_row.as_ref().map(|row| &row.values[key]) {
            Some(value) if value.typed == position.values[key].typed => position.values[key] = value.clone(),
            _ => check_spelling(executor, relation, key).await?,
        }
    }
    Ok(())
}

/// Fails unless some row is found again by the typed value of its `key`.
async fn check_spelling<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    key: usize,
) -> Result<()> {
    let Some(mut sample) = fetch::find(executor, relation, vec![Condition::NotNull(key)]).await? else {
        return Ok(());
    };
    sample.values[key].stored = None;
    let edge = relation.ordering.edge(&sample, Travel::Forward, false)?;
    if fetch::find(executor, relation, equal(&edge, 0..sample.values.len())).await?.is_some() {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "the key `{}` is not stored as Diesel would write it, and the typed cursor's own row is \
         not there to show how; start from a token or a checkpoint, which hold the stored value",
        relation.ordering.names()[key]
    )))
}

/// The position of the row whose tiebreaks have the values in `id`.
pub(crate) async fn locate<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    id: &Position,
) -> Result<Position> {
    let ordering = &relation.ordering;
    if !ordering.info.tiebreak_is_unique {
        return Err(Error::unsupported(
            "`around_id` needs the `#[tiebreak]` fields to identify a row by themselves",
        ));
    }
    let mut edge = Edge { values: vec![None; ordering.keys.len()], ..relation.whole(Travel::Forward) };
    let mut tiebreaks = Vec::new();
    for (tiebreak, value) in ordering.info.tiebreaks.iter().zip(&id.values) {
        for (i, key) in ordering.keys.iter().enumerate().filter(|(_, key)| key.field == Some(tiebreak.field))
        {
            edge.values[i] = key.column.codec.as_ref().and_then(|codec| codec.bind(&value.typed));
            tiebreaks.push(i);
        }
    }
    let found = fetch::find(executor, relation, equal(&edge, tiebreaks)).await?;
    found.ok_or_else(|| Error::new(ErrorKind::RowNotFound, "the row is not in this list"))
}

fn equal<DB: Dialect>(edge: &Edge<DB>, keys: impl IntoIterator<Item = usize>) -> Vec<Condition<'_, DB>> {
    keys.into_iter().map(|key| Condition::Equal(edge, key)).collect()
}
