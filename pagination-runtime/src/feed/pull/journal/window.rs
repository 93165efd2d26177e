//! Reads entries, each with its row's present state.
//!
//! Of one row's entries within a statement's *reach*, only the last is kept. The reach grows while the
//! batch has room, so a row that is written without pause cannot outrun its client.
//!
//! ```sql
//! SELECT orders.*, .. FROM (
//!     SELECT *, row_number() OVER (PARTITION BY id ORDER BY stamp DESC, entry DESC) AS age FROM (
//!         SELECT .. FROM entries WHERE org = ? AND (stamp, entry) > (?, ?) ORDER BY stamp, entry LIMIT ?
//! )) j LEFT JOIN orders ON orders.org = ? AND orders.id = j.id WHERE age = 1
//! ```

use super::progress::EntryPlace;
use super::{Basket, ValueSet};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, RawRow};
use crate::feed::layout::{Layout, join};
use crate::feed::pull::Found;
use crate::feed::pull::entries::{GONE, LIVE, number, packed_id, time, typed};
use crate::feed::pull::view::View;
use crate::feed::statement::fill;
use crate::tree::Pieces;

/// After a statement with this reach, a batch is sent even though it has room.
const LONGEST_REACH: i64 = 32_768;

/// Which changes to deliver. The number is the verdict that is passed over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Upserts = GONE as isize,
    Tombstones = LIVE as isize,
    Both = -1,
}

#[derive(Clone, Copy)]
pub(super) enum Entries<'e> {
    /// With a stamp below this one, and not among those.
    Below(i64, &'e [i64]),
    Unstamped,
}

pub(super) struct Window<'w, DB: Dialect> {
    pub table: usize,
    pub view: &'w View<DB>,
    /// The values whose entries are read.
    pub whole: &'w ValueSet,
    /// The values in which a row counts as present.
    pub held: &'w ValueSet,
    pub pass: Pass,
    /// How far the server has to have come.
    pub end: i64,
}

impl<DB: Dialect> Window<'_, DB> {
    /// Adds the changes after `mark`, and moves it on. Returns whether it came to the last of them.
    pub(super) async fn read(
        &self,
        executor: &mut dyn Executor<DB>,
        entries: Entries<'_>,
        mark: &mut EntryPlace,
        basket: &mut Basket,
    ) -> Result<bool> {
        let (view, first) = (self.view, self.view.width()?);
        let mut reach = basket.room() as i64 + 1;
        loop {
            let mut statement = self.statement(entries, *mark, reach, basket.room() as i64 + 1)?;
            let (mut is_full, mut goes_on) = (false, false);
            let mut sink = |row: &mut dyn RawRow<DB>| {
                let verdict = number(row, first)?;
                if verdict.unwrap_or(GONE) != self.pass as i64 {
                    is_full |= basket.room() == 0;
                    if !is_full {
                        basket.found.push(Found {
                            table: self.table,
                            id: id_at(view, row, first + 6)?,
                            // A row that is not there has the time of its entry.
                            time: time(view, row, first + 1 + usize::from(verdict.is_none()))?,
                            row: (verdict == Some(LIVE)).then(|| (view.keep)(row)).transpose()?,
                        });
                    }
                }
                if !is_full {
                    *mark = (number(row, first + 3)?.unwrap_or(0), number(row, first + 4)?.unwrap_or(0));
                    goes_on = number(row, first + 5)? == Some(reach);
                }
                Ok(())
            };
            executor.rows(&mut statement, &mut sink).await?;
            if is_full || !goes_on || reach >= LONGEST_REACH {
                return Ok(!is_full && !goes_on);
            }
            reach = (reach * 8).clamp(64, LONGEST_REACH);
        }
    }

    /// The columns are the model's, the verdict, the row's time, and the entry's time, stamp, number,
    /// place within the reach and id. The verdict is NULL where there is no row.
    fn statement(
        &self,
        entries: Entries<'_>,
        mark: EntryPlace,
        reach: i64,
        limit: i64,
    ) -> Result<Pieces<DB>> {
        let (view, layout) = (self.view, &self.view.layout);
        let (table, time) = (&layout.table, layout.updated_at.as_ref());
        let time = time.map_or("NULL".to_owned(), |time| format!("{table}.{time}"));
        let verdict = format!(
            "CASE WHEN {table}.{} IS NULL THEN NULL WHEN {} THEN {LIVE} ELSE {GONE} END",
            layout.ids[0].quoted,
            layout.is_live(table)
        );
        let of_row = Pieces::new("")
            .then(&view.feed.selection)
            .text(format!(", {verdict} AS __verdict, {time}"))
            .shared();
        let is_its_row = view.has_id(|id| format!("__j.__{}", id.copy)).text(" AND ");
        let is_its_row = is_its_row.then(&self.held.test(view, view.originals())?).shared();
        let (select, join_row, verdict) = match layout.engine.joins_laterally() {
            true => (
                Pieces::new("SELECT __r.*"),
                (Pieces::new("LATERAL (SELECT ").then(&of_row).text(format!(" FROM {table} WHERE ")))
                    .then(&is_its_row)
                    .text(" LIMIT 1) __r ON true"),
                "__r.__verdict",
            ),
            false => (
                Pieces::new("SELECT ").then(&of_row),
                Pieces::new(format!("{table} ON ")).then(&is_its_row),
                &*verdict,
            ),
        };
        let ids = join(&layout.ids, "", |id| format!(", __{}", id.copy));
        Ok(select
            .text(format!(
                ", __written, __stamp, __entry, __place{ids} FROM (SELECT __e.*, \
                 row_number() OVER (ORDER BY __stamp, __entry) AS __place, \
                 row_number() OVER (PARTITION BY {} ORDER BY __stamp DESC, __entry DESC) AS __age FROM (",
                exact_ids(layout, "__")
            ))
            .then(&self.within_reach(entries, mark)?.then(&DB::bind_count(reach)).shared())
            .text(") __e) __j LEFT JOIN ")
            .then(&join_row.shared())
            .text(format!(" WHERE __age = 1 AND (coalesce({verdict}, {GONE}) <> "))
            .then(&DB::bind_count(self.pass as i64))
            .text(" OR __place = ")
            .then(&DB::bind_count(reach))
            .text(format!("){} ORDER BY __place LIMIT ", view.only_committed()))
            .then(&DB::bind_count(limit)))
    }

    /// The query for the entries, up to the value of its limit.
    fn within_reach(&self, entries: Entries<'_>, (stamp, entry): EntryPlace) -> Result<Pieces<DB>> {
        let (view, layout, engine) = (self.view, &self.view.layout, self.view.layout.engine);
        let (column, [stamp, entry]) = (layout.stamp(), [stamp, entry].map(DB::bind_count));
        let range = match entries {
            Entries::Below(end, running) => (Pieces::new("").then(&fill(&engine.follows(), &[stamp, entry])))
                .text(format!(" AND {column} < "))
                .then(&DB::bind_count(end))
                .text(" AND NOT (")
                .then(&view.is_among(column, running))
                .text(")"),
            Entries::Unstamped => Pieces::new("stamp IS NULL AND entry > ").then(&entry),
        };
        let tenants = layout.tenants.iter().zip(&view.tenant).filter(|(_, value)| value.is_some());
        let tenants = join(tenants.map(|(tenant, _)| tenant), "", |tenant| format!("{}, ", tenant.copy));
        Ok(Pieces::new(format!(
            "SELECT {column} AS __stamp, entry AS __entry, {} AS __written{} FROM {} WHERE ",
            engine.written_at(),
            join(&layout.ids, "", |id| format!(", {0} AS __{0}", id.copy)),
            engine.entries_by_stamp(layout),
        ))
        .then(&view.confine(view.copies("entries"), false).condition(true))
        .text(" AND ")
        .then(&self.whole.test(view, view.copies("entries"))?)
        .text(" AND ")
        .then(&range.shared())
        .then(&view.has_reached(self.end))
        .text(format!(
            " ORDER BY {tenants}{} LIMIT ",
            if column == "entry" { column } else { "stamp, entry" }
        )))
    }
}

/// What tells ids apart as a client does, whatever their collation. `prefix` goes before each copy's name.
pub(in crate::feed) fn exact_ids(layout: &Layout, prefix: &str) -> String {
    join(&layout.ids, ", ", |id| match format!("{prefix}{}", id.copy) {
        copy if id.is_text() => format!("{copy}, {}", layout.engine.bytewise(&copy)),
        copy => copy,
    })
}

/// The id in the columns from `first` on, as MessagePack.
pub(super) fn id_at<DB: Dialect>(view: &View<DB>, row: &dyn RawRow<DB>, first: usize) -> Result<Vec<u8>> {
    let parts = view.layout.ids.iter().zip(first..).map(|(id, column)| typed(view, id.field, row, column));
    parts.collect::<Result<_>>().map(packed_id)
}
