//! Reads a relation's rows, and chooses the [`Strategy`] for that.
//!
//! A seek is right only if the cursor's values compare as they sorted. Where the dialect knows that
//! they do, a page is its statements and nothing more. Otherwise it takes the [`checked`] way.

use super::index_cache::{self, IndexCache, PageAdvice, with_retry};
pub(crate) use super::run::find;
pub(crate) use super::span::Span;
use super::{Executor, Reader, Strategy, checked, labels, merge, run, type_guard};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::plan::ScanDirection;
use crate::sql::{Relation, lower};
use crate::tree::{GuardMode, Seek, StatementOptions, Support, Trust};
use crate::value::DirectedPosition;

/// Adds the span's rows to `reader`.
pub(crate) async fn span<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let lock = relation.source.lock;
    let strategy = read(executor, relation, span, lock, reader).await?;
    executor.served_by(strategy);
    Ok(())
}

/// Whether any row lies past `from` and short of `until`. It locks nothing and loads nothing.
pub(crate) async fn any<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    from: &DirectedPosition,
    until: Option<&DirectedPosition>,
) -> Result<bool> {
    let mut reader = Reader::of_keys(&relation.ordering, 1);
    unlocked(executor, relation, Span { from, until, limit: 1, begins: false }, &mut reader).await?;
    Ok(reader.len() > 0)
}

/// As [`span`], without the relation's locks.
pub(crate) async fn unlocked<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    read(executor, relation, span, false, reader).await.map(drop)
}

/// A span, ready to be read.
struct PreparedSpan<'s, DB: Dialect> {
    span: Span<'s>,
    seek: Seek<DB>,
    lock: bool,
    /// A key whose value is a label that no row gave. Only a proven seek can compare that.
    ranked_rust_value: Option<usize>,
}

async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<Strategy> {
    let mut seek = relation.seek(span.from, span.until)?;
    let mut ranked_rust_value = None;
    if DB::LABELS.is_some() {
        ranked_rust_value =
            labels::rank(executor, relation, &mut seek.from, span.from.position.as_ref()).await?;
        if let Some((bound, until)) = seek.until.as_mut().zip(span.until) {
            let ranked = labels::rank(executor, relation, bound, until.position.as_ref()).await?;
            ranked_rust_value = ranked_rust_value.or(ranked);
        }
    }
    let prepared = PreparedSpan { span, seek, lock, ranked_rust_value };
    let first = reader.len();
    let mut index_cache = IndexCache::default();
    let served = with_retry!(index_cache, relation, reader, {
        choose(executor, relation, &prepared, &mut index_cache, reader).await
    });
    if reader.len() > first {
        index_cache.close();
    }
    served
}

/// Tries the strategies from the cheapest to the surest, and returns the one that served the page.
async fn choose<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    prepared: &PreparedSpan<'_, DB>,
    index_cache: &mut IndexCache,
    reader: &mut Reader<'_, DB>,
) -> Result<Strategy> {
    let PreparedSpan { span, seek, lock, ranked_rust_value } = prepared;
    let first = reader.len();
    // What is rare is boxed, so that an ordinary page's future stays small.
    if seek.trust() < Trust::Doubtful {
        let mut is_merged = Ok(false);
        if merge::applies(relation, seek) {
            is_merged = Box::pin(merge::read(executor, relation, *span, index_cache, reader)).await;
        }
        let served = match is_merged {
            Ok(true) => Ok(Strategy::Merge),
            Ok(false) => ranges(executor, relation, prepared, index_cache, reader).await,
            Err(error) => Err(error),
        };
        match served {
            Err(error) if DB::rejects_value(&error) && DB::has_type_guard(&relation.source, seek) => {}
            Err(error) => return Err(error),
            Ok(strategy) => {
                let is_right = match reader.len() == first {
                    true => type_guard::holds(executor, relation, seek).await?,
                    false => reader.passes(span.from, first),
                };
                if is_right {
                    return Ok(strategy);
                }
            }
        }
        reader.truncate(first);
    }
    if let Some(key) = *ranked_rust_value {
        return Err(labels::cannot_compare(relation, key));
    }
    IndexCache::release(relation);
    Box::pin(index_cache.order_heads(executor, relation, relation.source.parent_filter, seek)).await?;
    Box::pin(checked::read(executor, relation, *span, *lock, reader)).await
}

/// Reads the ranges past values that compare as they sorted, as the table's indexes make cheapest.
async fn ranges<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    PreparedSpan { span, seek, lock, .. }: &PreparedSpan<'_, DB>,
    index_cache: &mut IndexCache,
    reader: &mut Reader<'_, DB>,
) -> Result<Strategy> {
    let first = reader.len();
    // A merge that gave up may have left its indexes there.
    IndexCache::release(relation);
    let PageAdvice { support, question } = index_cache.for_page(executor, relation, seek).await?;
    let plain = StatementOptions::new(*lock, GuardMode::TypeGuard);
    let options = StatementOptions { support, ..plain };
    match run::ranges_with_column(executor, relation, seek, span.limit, options, question.as_ref(), reader)
        .await
    {
        Err(refusal) if question.is_some() && DB::refuses_catalog_query(&refusal) => {
            index_cache::remember_refusal(relation);
            let again = Box::pin(run::ranges(executor, relation, seek, span.limit, options, reader)).await;
            again.map_err(|_| refusal)?
        }
        read => read?,
    }
    if let Some(answer) = reader.labels(first).next().filter(|_| question.is_some()) {
        index_cache::remember_answer(relation, answer);
    }
    if support == Support::Ordered && DB::doubts_stream(&reader.table, first) {
        reader.truncate(first);
        Box::pin(run::ranges(executor, relation, seek, span.limit, plain, reader)).await?;
    }
    Ok(if support == Support::None { Strategy::SinglePass } else { Strategy::Seek })
}

/// Adds up to `limit` rows to `reader`, from a seek whose values no row gave.
pub(crate) async fn seek<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
    limit: usize,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let mut seek = Seek { direction: seek.direction, from: seek.from.clone(), until: seek.until.clone() };
    labels::rank(executor, relation, &mut seek.from, None).await?;
    let first = reader.len();
    let mut index_cache = IndexCache::default();
    with_retry!(index_cache, relation, reader, {
        index_cache.order_heads(executor, relation, relation.source.parent_filter, &seek).await?;
        run::ranges(executor, relation, &seek, limit, StatementOptions::PLAIN, reader).await
    })?;
    if reader.len() == first && type_guard::drop_text_from_order(executor, relation).await? {
        run::ranges(executor, relation, &seek, limit, StatementOptions::PLAIN, reader).await?;
    }
    Ok(())
}

/// Adds up to `limit` rows to `reader`, after skipping the relation's first `offset`.
pub(crate) async fn at_offset<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    offset: i64,
    limit: usize,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    executor.served_by(Strategy::Offset);
    let seek = relation.seek(&DirectedPosition::whole(ScanDirection::Forward), None)?;
    let first = reader.len();
    let mut index_cache = IndexCache::default();
    with_retry!(index_cache, relation, reader, {
        index_cache.order_heads(executor, relation, relation.source.parent_filter, &seek).await?;
        let select = lower::at_offset(&relation.source, &seek, offset, limit, GuardMode::TypeGuard);
        run::sorted(executor, relation, &select, reader).await
    })?;
    if reader.len() > first {
        index_cache.close();
        return Ok(());
    }
    if type_guard::holds(executor, relation, &seek).await? {
        return Ok(());
    }
    checked::at_offset(executor, relation, &seek, offset, limit, reader).await
}
