//! Asks whether a statement was emptied by one of the conditions that confirm its columns' types.

use super::Executor;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::sql::{Relation, heads, lower};
use crate::tree::{Condition, Seek, Select};

/// Whether the statements of the seek, which had no rows, really had none.
pub(super) async fn holds<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
) -> Result<bool> {
    if !DB::has_proviso(&relation.source, seek) {
        return Ok(!is_head_text(executor, relation).await?);
    }
    let conditions = heads::conditions(&relation.source).chain([Condition::Proviso(seek)]).collect();
    let select = lower::broken_proviso(&relation.source, conditions);
    Ok(!has_row(executor, relation, &select).await?)
}

/// Whether the seek's ids came back as they are stored, and go in as they are bound.
pub(super) async fn holds_of_ids<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
) -> Result<bool> {
    if !DB::has_proviso(&relation.source, seek) {
        return Ok(true);
    }
    let select = lower::broken_proviso(&relation.source, vec![Condition::ProvisoOfIds(seek)]);
    match has_row(executor, relation, &select).await {
        Err(error) if DB::rejects_value(&error) => Ok(false),
        is_broken => Ok(!is_broken?),
    }
}

/// Takes the tenants and the parent off the head of the order if one of them cannot be there, and
/// returns whether it did.
pub(super) async fn drop_text_heads<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<bool> {
    let is_text = is_head_text(executor, relation).await?;
    if is_text {
        relation.source.tenants.clear();
        relation.source.heads_order = false;
    }
    Ok(is_text)
}

async fn is_head_text<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<bool> {
    if heads::conditions(&relation.source).next().is_none() || !executor.is_real() {
        return Ok(false);
    }
    if let Some(mut question) = heads::any_is_text(relation) {
        return Ok(!executor.text_rows(&mut question).await?.is_empty());
    }
    let select = lower::broken_proviso(&relation.source, heads::conditions(&relation.source).collect());
    has_row(executor, relation, &select).await
}

async fn has_row<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
) -> Result<bool> {
    Ok(!executor.text_rows(&mut relation.statement(select).0).await?.is_empty())
}
