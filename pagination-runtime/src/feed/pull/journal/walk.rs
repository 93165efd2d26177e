//! Walks a table by its id, for a first sync or for values that the caller has gained or lost.

use super::{Basket, ValueSet};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::survey::Survey;
use crate::exec::{Executor, RawRow};
use crate::feed::layout::Layout;
use crate::feed::pull::Found;
use crate::feed::pull::entries::{self, Onset, Reading};
use crate::feed::pull::view::View;
use crate::scan::{Indexes, TableIndex};
use crate::tree::{Fragment, Pieces};
use crate::value::Position;

/// A table's number and its view.
pub(super) type Numbering<'v, DB> = (usize, &'v View<DB>);

/// Adds the rows of `values` past `after`, and moves it on. Returns whether it came to the last.
pub(super) async fn rows<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    table: Numbering<'_, DB>,
    values: &ValueSet,
    end: i64,
    after: &mut Option<Position>,
    basket: &mut Basket,
) -> Result<bool> {
    let filter = Pieces::new(" AND ")
        .then(&values.test(table.1, table.1.originals())?)
        .then(&table.1.has_reached(end));
    live(executor, table, Reading::Rows, filter.shared(), values.listed.is_empty(), after, basket).await
}

/// The same for the live rows that pass `filter`, which starts with ` AND `. `is_whole` says that
/// all of the tenant's do, so that no index serves them better than the tenant's own.
pub(super) async fn live<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    (table, view): Numbering<'_, DB>,
    reading: Reading,
    filter: Fragment<'static, DB>,
    is_whole: bool,
    after: &mut Option<Position>,
    basket: &mut Basket,
) -> Result<bool> {
    let (layout, room) = (&view.layout, basket.room());
    let mut filter = Pieces::new(format!(" AND {}", layout.is_live(&layout.table))).then(&filter);
    let mut confine = view.confine(view.originals(), false);
    let (mut survey, mut index) = (Survey::default(), None);
    if layout.engine.walks_by_index() && !layout.tenants.is_empty() {
        index = find_index(layout, &*survey.indexes(executor, &layout.table).await?)
            .map(|index| index.name.clone());
        // A journal adds no index. With the tenant at the head of the order and no index for that,
        // every batch would sort the whole table.
        if index.is_none() {
            confine.tenants.clear();
            filter = filter.text(" AND ").then(&view.in_scope(view.originals(), false));
        }
    }
    // Not even the time of a row that the caller has lost is the caller's to see.
    let time = layout.updated_at.as_ref().filter(|_| reading == Reading::Rows);
    let columns = Pieces::new(time.map(|time| format!(", {time}")).unwrap_or_default());
    let (mut relation, time) = entries::relation(view, reading, columns, confine, filter.shared())?;
    relation.source.index = index.filter(|_| is_whole);

    // A first sync is all this, so a row costs no more than its content and its id.
    let found = |row: &mut dyn RawRow<DB>| {
        let mut found = Found { table, id: Vec::new(), time: None, row: None };
        if reading == Reading::Rows {
            (found.time, found.row) = (entries::time(view, row, time)?, Some((view.keep)(row)?));
        }
        Ok(found)
    };
    let onset = after.clone().map_or(Onset::Beginning, Onset::After);
    let (mut rows, keys) = entries::read_as(executor, relation, reading, onset, room + 1, found).await?;
    survey.close();
    let is_done = rows.len() <= room;
    rows.truncate(room);
    if let Some(last) = rows.len().checked_sub(1) {
        *after = Some(keys.position(last)?);
    }
    for (row, found) in rows.iter_mut().enumerate() {
        if keys.typed.len() > 1 {
            // Writing to a `Vec` cannot fail.
            let _ = rmp::encode::write_array_len(&mut found.id, keys.typed.len() as u32);
        }
        for column in keys.typed.iter().flatten() {
            column.write(row, &mut found.id)?;
        }
    }
    basket.walked = basket.walked.max(rows.len());
    basket.found.append(&mut rows);
    Ok(is_done)
}

/// An index that has a tenant's rows in the order of their ids. One of the tenant alone does, as it
/// ends in the primary key.
fn find_index<'i>(layout: &Layout, indexes: &'i Indexes) -> Option<&'i TableIndex> {
    let wanted = || layout.tenants.iter().chain(&layout.ids);
    indexes.all.iter().find(|TableIndex { parts, .. }| {
        (parts.len() == layout.tenants.len() || parts.len() >= wanted().count())
            && parts.iter().zip(wanted()).all(|(part, column)| part.sql.eq_ignore_ascii_case(column.name))
    })
}
