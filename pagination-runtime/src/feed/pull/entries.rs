//! Reads the rows or the removals past a place, as a relation like any list's.
//!
//! A statement selects the model's columns, a verdict, the update time, a note, and then the keys:
//!
//! ```sql
//! SELECT id, total, CASE WHEN stamp >= ? THEN 2 WHEN deleted_at IS NULL THEN 0 ELSE 1 END,
//!     updated_at, NULL, stamp, id FROM orders WHERE org = ? AND (stamp, id) > (?, ?) ORDER BY stamp, id
//! ```
//!
//! The removals have NULL for the model's columns, so that one executor reads both tables.

use super::view::{Content, View};
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::fetch::Span;
use crate::exec::{Executor, RawRow, Reader, fetch};
use crate::model::{Column, Model};
use crate::ordering::{Choice, KeyOrigin, Ordering};
use crate::plan::{Direction, Range, Test, Travel};
use crate::sql::{Confine, Relation, Scanned};
use crate::tree::{Bind, Edge, Fragment, Pieces, Seek, verbatim};
use crate::value::{Bookmark, KeyTable, Position, Value};

pub(super) const LIVE: i64 = 0;
pub(super) const GONE: i64 = 1;
const HELD: i64 = 2;

/// A row or a removal.
pub(super) struct Entry {
    /// The feed's position if it has one, then the ids.
    pub position: Position,
    /// Whether it is too new to deliver.
    pub held: bool,
    /// The update time, as MessagePack.
    pub time: Option<Vec<u8>>,
    /// A tombstone's row is not even loaded.
    pub row: Option<Content>,
    /// The value of [`Wanted::note`]. Only the first entry has it.
    pub note: Option<String>,
}

/// Where a read starts.
pub(super) enum Onset {
    Beginning,
    /// This stamp and every higher one.
    AtStamp(i64),
    After(Position),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Rows,
    /// The model's table, with every row as a tombstone.
    Ids,
    Removals,
}

/// What to read from one table.
pub(super) struct Wanted<DB: Dialect> {
    pub reading: Reading,
    pub confine: Confine<DB>,
    /// The condition that an entry is too new to deliver.
    pub held: Fragment<'static, DB>,
    /// Something of the statement's own moment to report.
    pub note: Fragment<'static, DB>,
    /// More conditions, each starting with ` AND `.
    pub filter: Fragment<'static, DB>,
    pub onset: Onset,
}

impl<DB: Dialect> Wanted<DB> {
    /// All of the caller's rows from `onset` on.
    pub(super) fn rows(view: &View<DB>, onset: Onset) -> Self {
        let confine = view.confine(view.originals(), true);
        Self {
            reading: Reading::Rows,
            confine,
            held: verbatim("1 = 0"),
            note: verbatim("NULL"),
            filter: verbatim(""),
            onset,
        }
    }
}

/// Up to `limit` entries.
pub(super) async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    Wanted { reading, confine, held, note, filter, onset }: Wanted<DB>,
    limit: usize,
) -> Result<Vec<Entry>> {
    let soft_delete = view.feed.model.info.soft_delete.map(|field| &view.feed.model.fields[field]);
    let is_live = match (reading, soft_delete) {
        (Reading::Rows, None) => Pieces::new("1 = 1"),
        (Reading::Rows, Some(column)) => {
            Pieces::new("(").then(&column.expression).text(")").text(column.live_test())
        }
        _ => Pieces::new("1 = 0"),
    };
    let time_column = match reading {
        Reading::Removals => "removed_at",
        _ => view.layout.updated_at.as_deref().unwrap_or("NULL"),
    };
    let columns = (Pieces::new(", CASE WHEN ").then(&held).text(format!(" THEN {HELD} WHEN ")))
        .then(&is_live.shared())
        .text(format!(" THEN {LIVE} ELSE {GONE} END, {time_column}, "))
        .then(&note);
    let (relation, verdict) = relation(view, reading, columns, confine, filter)?;

    let mut is_first = true;
    let entry = |row: &mut dyn RawRow<DB>| {
        let said = number(row, verdict)?;
        Ok(Entry {
            position: Position { values: Vec::new(), typed_only: false },
            held: said == Some(HELD),
            time: time(view, row, verdict + 1)?,
            note: if std::mem::take(&mut is_first) { text(row, verdict + 2)? } else { None },
            row: (said == Some(LIVE)).then(|| (view.keep)(row)).transpose()?,
        })
    };
    let (entries, keys) = read_as(executor, relation, reading, onset, limit, entry).await?;
    entries
        .into_iter()
        .enumerate()
        .map(|(row, entry)| Ok(Entry { position: keys.position(row)?, ..entry }))
        .collect()
}

/// What `take` makes of up to `limit` rows, and their keys.
pub(super) async fn read_as<DB: Dialect, T: Send>(
    executor: &mut dyn Executor<DB>,
    mut relation: Relation<'static, DB>,
    reading: Reading,
    onset: Onset,
    limit: usize,
    mut take: impl FnMut(&mut dyn RawRow<DB>) -> Result<T> + Send,
) -> Result<(Vec<T>, KeyTable)> {
    let mut seen = Vec::new();
    let keep = |row: &mut dyn RawRow<DB>| {
        seen.push(Some(take(row)?));
        Ok(seen.len() - 1)
    };
    let mut reader = Reader::keeping(&relation.ordering, limit, Box::new(keep));
    if let Onset::AtStamp(stamp) = onset {
        let from = Edge {
            values: vec![Some(DB::bind_count(stamp))],
            nulls: vec![false],
            ranges: vec![Range { pinned: 0, test: Test::Beyond { keys: 1, inclusive: true } }],
            ..relation.whole(Travel::Forward)
        };
        let seek = Seek { travel: Travel::Forward, from, until: None };
        fetch::seek(executor, &mut relation, &seek, limit, &mut reader).await?;
    } else {
        let position = if let Onset::After(position) = onset { Some(position) } else { None };
        let from = &Bookmark { travel: Travel::Forward, inclusive: false, position };
        fetch::span(executor, &mut relation, Span { from, until: None, limit, begins: false }, &mut reader)
            .await?;
    }
    let (numbers, keys) = reader.finish();

    // Removals do repeat their keys, and one of them says it all.
    if reading != Reading::Removals && (1..numbers.len()).any(|row| keys.same(row - 1, row)) {
        return Err(Error::new(
            ErrorKind::DuplicateKey,
            "two rows have the same id, so a copy would hold only one; `#[tiebreak(unique)]` needs a unique index",
        ));
    }
    Ok((numbers.into_iter().filter_map(|number| seen[number].take()).collect(), keys))
}

/// The first value of a position among the model's rows.
pub(super) fn bind_first<DB: Dialect>(view: &View<DB>, position: &Position) -> Result<Option<Bind<DB>>> {
    let binds = ordering(view, view.feed.model.fields.to_vec())?.bind(position, &mut Vec::new())?;
    Ok(binds.into_iter().next().flatten())
}

fn ordering<DB: Dialect>(view: &View<DB>, fields: Vec<Column<'static, DB>>) -> Result<Ordering<'static, DB>> {
    let keys = view.layout.keys().map(|key| (KeyOrigin::Field(key.field), Direction::ASCENDING));
    Ordering::new(&Model { fields: fields.into(), ..view.feed.model }, Choice::Composed(keys.collect()))
}

/// The relation, and the place of the first of `columns`, which follow the model's. Each of them starts
/// with a comma, and each condition of `filter` with ` AND `.
pub(super) fn relation<DB: Dialect>(
    view: &View<DB>,
    reading: Reading,
    columns: Pieces<DB>,
    confine: Confine<DB>,
    filter: Fragment<'static, DB>,
) -> Result<(Relation<'static, DB>, usize)> {
    let View { feed, layout, .. } = view;
    let (mut fields, mut table) = (feed.model.fields.to_vec(), layout.table.clone());
    if reading == Reading::Removals {
        let copy = view.copies("removals");
        for column in layout.keys() {
            fields[column.field] =
                Column { expression: copy(column), name: None, ..fields[column.field].clone() };
        }
        table = layout.object("removals");
    }
    let (ordering, width) = (ordering(view, fields)?, view.width()?);
    let mut select = match reading {
        Reading::Rows => Pieces::new("SELECT ").then(&feed.selection),
        _ => Pieces::new(format!("SELECT {}", vec!["NULL"; width].join(", "))),
    }
    .then(&columns.shared());
    // MySQL's client converts the model's columns to their declared types. These come as they are stored.
    for key in &ordering.keys {
        select = select.text(", ").then(&key.column.expression);
    }
    let filter = Pieces::new(view.only_committed()).then(&filter).shared();
    let query = Scanned::own(select.text(" FROM ").text(table), filter)?;
    Ok((Relation::new(query, ordering, confine, false)?, width))
}

fn text<DB: Dialect>(row: &dyn RawRow<DB>, column: usize) -> Result<Option<String>> {
    let mut said = None;
    row.field(column, &mut |value| {
        said = value.map(DB::display);
        Ok(())
    })?;
    Ok(said)
}

pub(super) fn number<DB: Dialect>(row: &dyn RawRow<DB>, column: usize) -> Result<Option<i64>> {
    Ok(text(row, column)?.and_then(|text| text.parse().ok()))
}

/// A column as MessagePack, read as the Rust type of the model's field with this index.
pub(super) fn typed<DB: Dialect>(
    view: &View<DB>,
    field: usize,
    row: &dyn RawRow<DB>,
    column: usize,
) -> Result<Vec<u8>> {
    let (model, mut packed) = (&view.feed.model, Vec::new());
    if let Some(codec) = &model.fields[field].codec {
        let mut reader = codec.reader(model.info.fields[field].name, 1);
        row.field(column, &mut |value| reader.read(value).map_err(Error::unreadable))?;
        reader.write(0, &mut packed)?;
    }
    Ok(packed)
}

/// The update time, if the model has one.
pub(super) fn time<DB: Dialect>(
    view: &View<DB>,
    row: &dyn RawRow<DB>,
    column: usize,
) -> Result<Option<Vec<u8>>> {
    view.feed.info.updated_at.map(|field| typed(view, field, row, column)).transpose()
}

/// The MessagePack of an id with these parts: the one value, or an array of them.
pub(super) fn packed_id(mut parts: Vec<Vec<u8>>) -> Vec<u8> {
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let mut id = Vec::new();
    // Writing to a `Vec` cannot fail.
    let _ = rmp::encode::write_array_len(&mut id, parts.len() as u32);
    id.extend(parts.into_iter().flatten());
    id
}

/// The same for the ids that follow the stamp or the time in a position.
pub(super) fn id_of(position: Position) -> Vec<u8> {
    let ids = position.values.into_iter().skip(1);
    packed_id(ids.map(|Value { typed, .. }| typed).collect())
}
