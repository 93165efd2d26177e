//! Runs the statements that read a relation's rows.

use super::setting::Restore;
use super::{Executor, Reader};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::plan::{Range, Travel};
use crate::sql::{Relation, lower};
use crate::tree::{Condition, Seek, Select};
use crate::value::{Bookmark, Position};

/// Adds up to `limit` rows to `reader`.
pub(crate) async fn seek<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
    limit: usize,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let full = reader.len() + limit;
    for ranges in relation.turns(seek) {
        let select = lower::page(&relation.source, seek, &ranges, full - reader.len());
        run_sorted(executor, relation, &select, reader).await?;
        if reader.len() >= full {
            break;
        }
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
    let seek = relation.seek(&Bookmark::whole(Travel::Forward), None)?;
    let page = lower::page(&relation.source, &seek, &[Range::ALL], limit);
    run_sorted(executor, relation, &Select { offset: Some(DB::bind_count(offset)), ..page }, reader).await
}

/// The position of any one row that meets the conditions.
pub(crate) async fn find<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    conditions: Vec<Condition<'_, DB>>,
) -> Result<Option<Position>> {
    let mut reader = Reader::new(&relation.ordering, 1);
    let select = lower::find(&relation.source, conditions);
    run(executor, relation, &select, &mut reader).await?;
    let (rows, keys) = reader.finish();
    rows.first().map(|_| keys.position(0)).transpose()
}

/// Runs one sorted statement, and runs it again if the dialect doubts its sort.
async fn run_sorted<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let first = reader.len();
    run(executor, relation, select, reader).await?;
    if let Some(setting) = DB::doubt_sort(&reader.table, first)
        && let Some(restore) = Restore::after(executor, setting).await?
    {
        reader.truncate(first);
        let read = run(executor, relation, select, reader).await;
        return restore.run(executor, read).await;
    }
    Ok(())
}

async fn run<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (mut statement, ordering) = relation.statement(select);
    let source = statement.source;
    executor.rows(&mut statement, &mut |row| reader.read(ordering, source, row)).await
}
