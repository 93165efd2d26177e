//! Runs the statements of a seek, and takes their rows as they come.

use super::{Executor, Reader, Restore};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::sql::{Relation, lower};
use crate::tree::{Manner, Seek, Select};

/// Adds up to `limit` rows to `reader`.
pub(super) async fn ranges<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    seek: &Seek<DB>,
    limit: usize,
    manner: Manner,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let full = reader.len() + limit;
    for ranges in relation.turns(seek, manner.support) {
        let mut select = lower::page(&relation.source, seek, &ranges, full - reader.len(), manner);
        if let Some(column) = &reader.rider {
            select = lower::with_column(select, column.clone());
        }
        sorted(executor, relation, &select, reader).await?;
        if reader.len() >= full {
            break;
        }
    }
    Ok(())
}

/// Runs one sorted statement, and runs it again for as long as the dialect doubts its sort.
pub(super) async fn sorted<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (first, mut had) = (reader.len(), 0);
    once(executor, relation, select, reader).await?;
    // The rows of a second read may be longer still.
    while let Some(setting) = DB::doubt_sort(&reader.table, first).filter(|setting| setting.wanted > had) {
        had = setting.wanted;
        let restore = Restore::after(executor, Some(setting)).await?;
        if restore.is_needed() {
            reader.truncate(first);
            let read = once(executor, relation, select, reader).await;
            restore.run(executor, read).await?;
        }
    }
    Ok(())
}

pub(super) async fn once<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    select: &Select<'_, DB>,
    reader: &mut Reader<'_, DB>,
) -> Result<()> {
    let (mut statement, ordering) = relation.statement(select);
    let source = statement.source;
    (reader.extra, reader.shows_spoiled) = (select.extra_columns(), select.shows_spoiled);
    let read = executor.rows(&mut statement, &mut |row| reader.read(ordering, source, row)).await;
    (reader.extra, reader.shows_spoiled) = (0, false);
    read.map_err(DB::explain)
}
