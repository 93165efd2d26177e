//! Reads a relation's rows.
//!
//! A seek is right only if the cursor's values compare as they sorted. Where the dialect knows that
//! they do, a page is its statements and nothing more. Otherwise it takes the [`checked`] way.

use super::run;
use super::survey::{Rider, Survey};
use super::{Executor, Reader, checked, merge, proviso};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::plan::Travel;
use crate::sql::{Relation, lower};
use crate::tree::{Care, Condition, Manner, Seek, Support, Trust};
use crate::value::{Bookmark, Position};

/// What to read: up to `limit` rows past `from`. `until` leads back from the far end of a range.
#[derive(Clone, Copy)]
pub(crate) struct Span<'s> {
    pub from: &'s Bookmark,
    pub until: Option<&'s Bookmark>,
    pub limit: usize,
    /// Whether this is the first read of a walk, which makes the checks that need the whole list.
    pub begins: bool,
}

/// Adds the span's rows to `reader`.
pub(crate) async fn span<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let lock = relation.source.lock;
    read(executor, relation, span, lock, reader).await
}

/// Whether any row lies past `from` and short of `until`. It locks nothing and loads nothing.
pub(crate) async fn any<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    from: &Bookmark,
    until: Option<&Bookmark>,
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
    read(executor, relation, span, false, reader).await
}

async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (seek, first) = (relation.seek(span.from, span.until)?, reader.len());
    if seek.trust() < Trust::Doubtful {
        let is_right = match proven(executor, relation, span, &seek, lock, reader).await {
            Err(error) if DB::rejects_value(&error) && DB::has_proviso(&relation.source, &seek) => false,
            Err(error) => return Err(error),
            Ok(()) if reader.len() == first => proviso::holds(executor, relation, &seek).await?,
            Ok(()) => reader.passes(span.from, first),
        };
        if is_right {
            return Ok(());
        }
        reader.truncate(first);
    }
    // Boxed, so that an ordinary page's future stays small.
    Box::pin(checked::read(executor, relation, span, lock, reader)).await
}

/// Reads past values that compare as they sorted, in the way that the table's indexes make cheapest.
async fn proven<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    span: Span<'_>,
    seek: &Seek<DB>,
    lock: bool,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (manner, first) = (Manner::new(lock, Care::Proviso), reader.len());
    let (mut survey, mut is_merged) = (Survey::default(), false);
    if merge::applies(relation) {
        is_merged = Box::pin(merge::read(executor, relation, span, &mut survey, reader)).await?;
    }
    if !is_merged {
        let support = survey.for_page(executor, relation, seek, reader).await?;
        let manner = Manner { support, ..manner };
        let mut read = run::ranges(executor, relation, seek, span.limit, manner, reader).await;
        if survey.take_rider(relation, reader, first, &read) == Rider::Refused {
            read = run::ranges(executor, relation, seek, span.limit, manner, reader).await.or(read);
        }
        read?;
        if support == Support::Ordered && DB::doubts_stream(&reader.table, first) {
            reader.truncate(first);
            run::ranges(executor, relation, seek, span.limit, Manner::new(lock, Care::Proviso), reader)
                .await?;
        }
    }
    if reader.len() > first {
        survey.close();
    }
    Ok(())
}

/// Adds up to `limit` rows to `reader`, from a seek whose values are numbers of our own.
pub(crate) async fn seek<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
    limit: usize,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let first = reader.len();
    run::ranges(executor, relation, seek, limit, Manner::PLAIN, reader).await?;
    if reader.len() == first && proviso::drop_text_from_order(executor, relation).await? {
        run::ranges(executor, relation, seek, limit, Manner::PLAIN, reader).await?;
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
    let (seek, first) = (relation.seek(&Bookmark::whole(Travel::Forward), None)?, reader.len());
    let select = lower::at_offset(&relation.source, &seek, offset, limit, Care::Proviso);
    run::sorted(executor, relation, &select, reader).await?;
    if reader.len() > first || proviso::holds(executor, relation, &seek).await? {
        return Ok(());
    }
    checked::at_offset(executor, relation, &seek, offset, limit, reader).await
}

/// The position of any one row that meets the conditions.
pub(crate) async fn find<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    conditions: Vec<Condition<'_, DB>>,
) -> Result<Option<Position>> {
    let mut reader = Reader::of_keys(&relation.ordering, 1);
    let select = lower::find(&relation.source, conditions);
    run::once(executor, relation, &select, &mut reader).await?;
    reader.first_position()
}
