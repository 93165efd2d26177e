//! Reads the entries past a place from one of a feed's tables, as a relation like any list's.
//!
//! A statement selects the model's columns, a verdict, the update time, and then the keys:
//!
//! ```sql
//! SELECT id, total, CASE WHEN stamp >= ? THEN 2 WHEN deleted_at IS NULL THEN 0 ELSE 1 END,
//!     updated_at, stamp, id FROM orders WHERE org = ? AND (stamp, id) > (?, ?) ORDER BY stamp, id
//! ```
//!
//! The removals have NULL for the model's columns, so that one executor reads both tables.

use super::view::View;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::fetch::Span;
use crate::exec::{Executor, RawRow, Reader, fetch};
use crate::model::{Column, Model};
use crate::ordering::{Choice, KeyOrigin, Ordering};
use crate::plan::{Direction, Range, Test, Travel};
use crate::scan::Outline;
use crate::sql::{Relation, Scanned};
use crate::tree::{Edge, Fragment, Pieces, Seek};
use crate::value::{Bookmark, Position};

const LIVE: &str = "0";
const GONE: &str = "1";
const HELD: &str = "2";

/// A row or a removal.
pub(super) struct Entry {
    /// The feed's position, then the ids.
    pub position: Position,
    /// Whether it is too new to deliver.
    pub held: bool,
    /// The update time, as MessagePack.
    pub time: Option<Vec<u8>>,
    /// The row's number among those that were loaded. A tombstone's row is not even loaded.
    pub row: Option<usize>,
}

/// Where a read starts.
pub(super) enum Onset {
    Beginning,
    /// This stamp and every higher one.
    AtStamp(i64),
    After(Position),
}

/// What to read from one table.
pub(super) struct Wanted<DB: Dialect> {
    /// Whether it is the table of removals, and not the model's.
    pub removals: bool,
    /// The condition that an entry is too new to deliver.
    pub held: Fragment<'static, DB>,
    /// More conditions, each starting with ` AND `.
    pub filter: Fragment<'static, DB>,
    pub onset: Onset,
}

/// Up to `limit` entries.
pub(super) async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    wanted: Wanted<DB>,
    limit: usize,
) -> Result<Vec<Entry>> {
    let mut relation = relation(view, &wanted)?;
    let verdict = relation.source.width - relation.source.keys.len() - 2;
    let time = view.feed.info.updated_at.map(|field| &view.feed.model.fields[field]);

    let mut seen = Vec::new();
    let keep = |row: &mut dyn RawRow<DB>| {
        seen.push(Some(read_row(row, verdict, time)?));
        Ok(seen.len() - 1)
    };
    let mut reader = Reader::keeping(&relation.ordering, limit, Box::new(keep));
    if let Onset::AtStamp(stamp) = wanted.onset {
        let from = Edge {
            values: vec![Some(DB::bind_count(stamp))],
            nulls: vec![false],
            ranges: vec![Range { pinned: 0, test: Test::Beyond { keys: 1, inclusive: true } }],
            ..relation.whole(Travel::Forward)
        };
        let seek = Seek { travel: Travel::Forward, from, until: None };
        fetch::seek(executor, &mut relation, &seek, limit, &mut reader).await?;
    } else {
        let position = if let Onset::After(position) = wanted.onset { Some(position) } else { None };
        let from = &Bookmark { travel: Travel::Forward, inclusive: false, position };
        fetch::span(executor, &mut relation, Span { from, until: None, limit, begins: false }, &mut reader)
            .await?;
    }
    let (numbers, keys) = reader.finish();

    let entries = numbers.into_iter().filter_map(|number| seen[number].take()).enumerate();
    let placed = entries.map(|(row, entry)| {
        // Removals do repeat their keys, and one of them says it all.
        if !wanted.removals && row > 0 && keys.same(row - 1, row) {
            return Err(Error::new(
                ErrorKind::DuplicateKey,
                "two rows have the same id, so a copy would hold only one; `#[tiebreak(unique)]` needs a unique index",
            ));
        }
        Ok(Entry { position: keys.position(row)?, ..entry })
    });
    placed.collect()
}

fn relation<DB: Dialect>(view: &View<DB>, wanted: &Wanted<DB>) -> Result<Relation<'static, DB>> {
    let View { feed, layout, .. } = view;
    let keys = || [&layout.position].into_iter().chain(&layout.ids);
    let mut fields = feed.model.fields.to_vec();
    let (mut select, table, confine);
    if wanted.removals {
        let copy = view.copies("removals");
        for column in keys() {
            fields[column.field] =
                Column { expression: copy(column), name: None, ..fields[column.field].clone() };
        }
        let model = Outline::of(&Pieces::new("SELECT ").then(&feed.selection).text(" FROM t"))?;
        select =
            Pieces::new(format!("SELECT {}CASE WHEN ", "NULL, ".repeat(model.width()))).then(&wanted.held);
        select = select.text(format!(" THEN {HELD} ELSE {GONE} END, removed_at"));
        (table, confine) = (layout.object("removals"), view.confine(copy, true));
    } else {
        select = Pieces::new("SELECT ").then(&feed.selection).text(", CASE WHEN ").then(&wanted.held);
        select = select.text(format!(" THEN {HELD} WHEN ("));
        select = match feed.model.info.soft_delete.map(|field| &fields[field]) {
            Some(column) => select.then(&column.expression).text(")").text(column.live_test()),
            None => select.text("1 = 1)"),
        };
        let time = layout.updated_at.as_deref().unwrap_or("NULL");
        select = select.text(format!(" THEN {LIVE} ELSE {GONE} END, {time}"));
        (table, confine) = (layout.table.clone(), view.confine(view.originals(), true));
    }
    for key in keys() {
        select = select.text(", ").then(&fields[key.field].expression);
    }
    let query = Scanned::own(select.text(" FROM ").text(table), wanted.filter.clone())?;
    let choice =
        Choice::Composed(keys().map(|key| (KeyOrigin::Field(key.field), Direction::ASCENDING)).collect());
    let ordering = Ordering::new(&Model { fields: fields.into(), ..feed.model }, choice)?;
    Relation::new(query, ordering, confine, false)
}

/// The entry but for its position. `verdict` is that column's place, and the time follows it.
fn read_row<DB: Dialect>(
    row: &mut dyn RawRow<DB>,
    verdict: usize,
    time: Option<&Column<'_, DB>>,
) -> Result<Entry> {
    let mut said = String::new();
    row.field(verdict, &mut |value| {
        said = value.map(DB::display).unwrap_or_default();
        Ok(())
    })?;
    let mut packed = None;
    if let Some(codec) = time.and_then(|column| column.codec.as_ref()) {
        let mut reader = codec.reader("updated_at", 1);
        row.field(verdict + 1, &mut |value| reader.read(value).map_err(Error::unreadable))?;
        reader.write(0, packed.insert(Vec::new()))?;
    }
    Ok(Entry {
        position: Position { values: Vec::new(), typed_only: false },
        held: said == HELD,
        time: packed,
        row: (said == LIVE).then(|| row.load()).transpose()?,
    })
}
