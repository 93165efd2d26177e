//! Walks a table by its id, for a first sync or for values that the caller has gained or lost.

use super::{Basket, ValueSet};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::feed::pull::Found;
use crate::feed::pull::entries::{self, Onset, Reading, Wanted, id_of};
use crate::feed::pull::view::View;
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
    live(executor, table, Reading::Rows, filter.shared(), after, basket).await
}

/// The same for the live rows that pass `filter`, which starts with ` AND `.
pub(super) async fn live<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    (table, view): Numbering<'_, DB>,
    reading: Reading,
    filter: Fragment<'static, DB>,
    after: &mut Option<Position>,
    basket: &mut Basket,
) -> Result<bool> {
    let (layout, room) = (&view.layout, basket.room());
    let mut filter = Pieces::new(format!(" AND {}", layout.is_live(&layout.table))).then(&filter);
    let mut confine = view.confine(view.originals(), false);
    // A journal adds no index. With the tenant at the head of the order and no index for that, every
    // batch would sort the whole table.
    if let Some(query) = layout.engine.find_walk_index(layout)
        && executor.text_rows(&mut Pieces::new(query)).await?.is_empty()
    {
        confine.tenants.clear();
        filter = filter.text(" AND ").then(&view.in_scope(view.originals(), false));
    }
    let onset = after.clone().map_or(Onset::Beginning, Onset::After);
    let wanted = Wanted { reading, confine, filter: filter.shared(), ..Wanted::rows(view, onset) };
    let mut entries = entries::read(executor, view, wanted, room + 1).await?;
    let is_done = entries.len() <= room;
    entries.truncate(room);
    if let Some(last) = entries.last() {
        *after = Some(last.position.clone());
    }
    basket.found.extend(entries.into_iter().map(|entry| Found {
        table,
        id: id_of(view, entry.position),
        // The time of a row that the caller has lost is not the caller's to see.
        time: entry.time.filter(|_| reading == Reading::Rows),
        row: entry.row,
    }));
    Ok(is_done)
}
