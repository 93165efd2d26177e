//! Walks a table by its id, for a first sync or for values that the caller has gained or lost.

use super::{Basket, ValueSet};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, RawRow};
use crate::feed::pull::Found;
use crate::feed::pull::entries::{self, Onset, Reading, Wanted};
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
    // A first sync is all this, so a row costs no more than its content and its id.
    let found = |row: &mut dyn RawRow<DB>, verdict: usize| {
        let mut found = Found { table, id: Vec::new(), time: None, row: None };
        // Not even the time of a row that the caller has lost is the caller's to see.
        if reading == Reading::Rows {
            (found.time, found.row) = (entries::time(view, row, verdict + 1)?, Some((view.keep)(row)?));
        }
        Ok(found)
    };
    let (mut rows, keys) = entries::read_as(executor, view, wanted, room + 1, found).await?;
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
