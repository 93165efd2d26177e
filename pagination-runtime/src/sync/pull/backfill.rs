//! Walks a table by its id: for a first sync, and for values that the caller has gained or lost.

use super::builder::{BatchBuilder, Read};
use super::cursor::ValueSet;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::index_cache::IndexCache;
use crate::exec::{Executor, RawRow};
use crate::scan::{IndexedPart, Indexes, TableIndex};
use crate::sync::change::RawChange;
use crate::sync::layout::{Layout, TrackedColumn};
use crate::sync::sql::sql;
use crate::sync::view::{Columns, View};
use crate::sync::{engine, rows};
use crate::tree::Fragment;
use crate::value::Position;

/// What a walk makes of each live row that it finds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delivery {
    Upserts,
    /// Not even the time of a row that the caller has lost is read.
    Tombstones,
}

pub(super) struct Walk<'w, DB: Dialect> {
    pub feed: usize,
    pub view: &'w View<DB>,
    pub values: &'w ValueSet,
    /// More conditions, each starting with ` AND `.
    pub filter: Fragment<'static, DB>,
    pub delivery: Delivery,
}

impl<DB: Dialect> Walk<'_, DB> {
    /// Adds the changes that follow `after`, and moves that on.
    pub(super) async fn read(
        self,
        executor: &mut dyn Executor<DB>,
        after: &mut Option<Position>,
        batch: &mut BatchBuilder,
    ) -> Result<Read> {
        let Self { feed, view, values, filter, delivery } = self;
        let (engine, layout) = (engine::of::<DB>(), &view.layout);
        let mut filter = sql![
            engine.only_committed(layout),
            view.type_tag(),
            format!(" AND {} AND ", layout.is_live(&layout.table)),
            values.condition(view, Columns::Original)?,
            filter,
        ];
        let mut access_condition = view.confine_to_tenant(Columns::Original);
        let (mut index_cache, mut index) = (IndexCache::default(), None);
        if engine.walks_by_index() && !layout.tenants.is_empty() {
            let indexes = index_cache.indexes(executor, &layout.table).await?;
            index = find_index(layout, &indexes).map(|index| index.name.clone());
            // A journal adds no index. With the tenant at the head of the order and no index for that,
            // every batch would sort the whole table.
            if index.is_none() {
                access_condition.tenants.clear();
                filter = sql![filter, " AND ", view.in_tenant(Columns::Original)];
            }
        }
        let columns = match (delivery, &layout.updated_at) {
            (Delivery::Upserts, Some(time)) => sql![&view.feed.selection, format!(", {}", time.quoted)],
            (Delivery::Upserts, None) => sql![&view.feed.selection],
            (Delivery::Tombstones, _) => sql![view.null_row()?],
        };
        let mut relation = rows::relation(view, columns, access_condition, filter.shared())?;
        // For a part of the tenant, the planner may know a better index.
        relation.source.index = index.filter(|_| values.is_whole_tenant());

        // A first sync is all this, so a row costs no more than its content and its id.
        let width = view.width()?;
        let change = |row: &mut dyn RawRow<DB>| {
            let mut change = RawChange { feed, id: Vec::new(), time: None, row: None };
            if delivery == Delivery::Tombstones {
                return Ok((change, 0));
            }
            change.time = rows::time(view, row, width)?;
            change.row = rows::model(view, row)?;
            Ok((change, rows::size(row, width)?))
        };
        batch.begin_walk();
        let read = loop {
            let wanted = batch.room().min(if delivery == Delivery::Upserts {
                batch.fetch_size(feed)
            } else {
                usize::MAX
            });
            let (changes, keys) =
                rows::read(executor, &mut relation, after.clone(), wanted + 1, change).await?;
            let found = changes.len();
            if delivery == Delivery::Upserts {
                batch.sampled(feed, found, changes.iter().map(|(_, bytes)| bytes).sum());
            }
            let mut taken = 0;
            for (mut change, bytes) in changes.into_iter().take(wanted) {
                if batch.room() > 0 {
                    change.id = rows::id_in_keys(view, &keys, taken)?;
                    batch.push_walked(change, bytes);
                    taken += 1;
                }
            }
            if let Some(last) = taken.checked_sub(1) {
                *after = Some(keys.position(last)?);
            }
            if taken == found {
                break Read::Finished;
            } else if batch.room() == 0 {
                break Read::Paused;
            }
        };
        index_cache.close();
        Ok(read)
    }
}

/// An index that has a tenant's rows in the order of their ids. One of the tenant alone does, as it
/// ends in the primary key.
fn find_index<'i>(layout: &Layout, indexes: &'i Indexes) -> Option<&'i TableIndex> {
    let wanted = || layout.tenants.iter().chain(&layout.ids);
    let serves = |(part, column): (&IndexedPart, &TrackedColumn)| {
        !part.descending && part.sql.eq_ignore_ascii_case(column.name)
    };
    indexes.all.iter().find(|TableIndex { parts, .. }| {
        (parts.len() == layout.tenants.len() || parts.len() >= wanted().count())
            && parts.iter().zip(wanted()).all(serves)
    })
}
