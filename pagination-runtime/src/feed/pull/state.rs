//! What the bookkeeping says of one scope. One statement reads it for any number of tables.

use super::view::View;
use crate::dialect::{Dialect, TextRow};
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::feed::fault::{Fault, resync};
use crate::feed::health::Health;
use crate::feed::layout::Layout;
use crate::feed::snapshot::{Snapshot, stamps};
use crate::feed::statement::fill;
use crate::feed::witness::{Durability, Witness};
use crate::tree::{Pieces, verbatim};

/// What a cursor wants to know of one table.
pub(super) struct Inquiry<'v, DB: Dialect> {
    pub view: &'v View<DB>,
    /// The transactions that it has left open.
    pub running: Vec<i64>,
    pub witness: Option<Witness>,
}

pub(super) struct State {
    pub epoch: i64,
    /// No transaction can still commit with a lower stamp.
    pub horizon: i64,
    /// How far above the horizon the next stamp is. A replica does not know.
    headroom: Option<i64>,
    pub present: Snapshot,
    /// The highest stamp that has been purged: of the scope, or for a journal of the tenant.
    pub purged: Option<i64>,
    /// The highest stamp among the tenant's rows.
    pub last_row: Option<i64>,
    /// The same among its removals or its entries.
    pub last_logged: Option<i64>,
    /// The highest number among its entries that have no stamp yet.
    pub unstamped: Option<i64>,
    /// Those of the cursor's open transactions that have written to the tenant since, ascending.
    pub late: Vec<i64>,
    pub durability: Durability,
}

/// The column that says which table a row is about.
const TABLE: usize = 14;

impl State {
    pub(super) async fn read<DB: Dialect>(
        executor: &mut dyn Executor<DB>,
        inquiry: Inquiry<'_, DB>,
    ) -> Result<Self> {
        let layout = &inquiry.view.layout;
        Self::read_all(executor, vec![inquiry]).await?.pop().ok_or_else(|| Fault::Missing.error(layout))
    }

    pub(super) async fn read_all<DB: Dialect>(
        executor: &mut dyn Executor<DB>,
        inquiries: Vec<Inquiry<'_, DB>>,
    ) -> Result<Vec<Self>> {
        let (mut sql, mut healths) = (Pieces::new(""), Vec::new());
        for (table, inquiry) in inquiries.iter().enumerate() {
            let (layout, health) = (&inquiry.view.layout, Health::new(&inquiry.view.layout, false));
            // Without the key, PostgreSQL expects hundreds of rows, and takes the time to compile the query.
            sql =
                columns(sql.text(if table == 0 { "" } else { " UNION ALL " }).text(health.select()), inquiry)
                    .text(format!(", {table} FROM {} s WHERE s.slot = 0", layout.object("state")))
                    .text(inquiry.view.only_committed());
            healths.push((health, layout));
        }
        let rows = executor.text_rows(&mut sql).await?;
        let states = healths.iter().enumerate().map(|(table, (health, layout))| {
            let row = health.check(rows.iter().find(|row| row.number(TABLE) == Some(table)), layout)?;
            Self::parse(row).ok_or_else(|| Fault::Missing.error(layout))
        });
        states.collect()
    }

    fn parse(row: &TextRow) -> Option<Self> {
        let horizon = row.number(2)?;
        let mut late: Vec<_> = stamps(row.text(9).unwrap_or_default()).collect();
        late.sort_unstable();
        late.dedup();
        Some(Self {
            epoch: row.number(1)?,
            horizon,
            headroom: row.number(3),
            present: Snapshot::parse(horizon, row.text(4)),
            purged: row.number(5),
            last_row: row.number(6),
            last_logged: row.number(7),
            unstamped: row.number(8),
            late,
            durability: Durability::parse(row, 10),
        })
    }

    pub(crate) fn is_primary(&self) -> bool {
        self.headroom.is_some()
    }

    /// Fails if the database has never given out the stamps below `frontier`, or those of its own rows.
    pub(crate) fn has_issued(&self, frontier: i64, layout: &Layout) -> Result<()> {
        let Some(next) = self.headroom.map(|room| self.horizon.saturating_add(room)) else { return Ok(()) };
        if frontier > next {
            Err(resync("the cursor is ahead of the database, which has been restored to an earlier state"))
        } else if self.last_row.max(self.last_logged) > Some(next)
            && layout.engine.adopt_restore(layout).is_some()
        {
            Err(Fault::Restored.error(layout))
        } else {
            Ok(())
        }
    }
}

pub(super) fn was_reset() -> Error {
    resync("the feed has been reset since the cursor was issued")
}

pub(super) fn was_purged() -> Error {
    resync("tombstones that follow the cursor have been purged")
}

fn columns<DB: Dialect>(sql: Pieces<DB>, Inquiry { view, running, witness }: &Inquiry<'_, DB>) -> Pieces<DB> {
    let (layout, engine, null) = (&view.layout, view.layout.engine, || verbatim("NULL"));
    let is_journal = layout.is_journal();
    let from = |what: &str, table: &str, scope, rest: &str| {
        Pieces::new(format!("(SELECT {what} FROM {table} WHERE "))
            .then(&scope)
            .text(format!("{rest})"))
            .shared()
    };
    let of_rows =
        |what: &str, rest: &str| from(what, &layout.table, view.in_scope(view.originals(), false), rest);
    let of_log = |what: &str, rest: &str| {
        from(what, &layout.object(layout.log()), view.in_scope(view.copies(layout.log()), false), rest)
    };
    let highest = format!("max({})", layout.stamp());
    let purged =
        from("max(stamp)", &layout.object("purged"), view.in_scope(view.copies("purged"), !is_journal), "");

    // Not `EXISTS`, for which a planner may read the whole tenant.
    let mut has_written = Pieces::new("late.late = ").then(&of_log("min(stamp)", " AND stamp >= late.late"));
    if !is_journal {
        let rows =
            of_rows(&format!("min({})", layout.stamp()), &format!(" AND {} >= late.late", layout.stamp()));
        has_written = has_written.text(" OR late.late = ").then(&rows);
    }
    let late = engine
        .late_stamps()
        .map(|sql| fill(&sql, &[view.list(running.iter().copied()), has_written.shared()]));
    let is_stamped_late = is_journal && engine.stamp_entries(layout).is_some();
    let epoch = if is_journal { engine.epoch(layout) } else { "s.epoch".to_owned() };
    let all = [
        verbatim(&epoch),
        view.horizon(),
        Pieces::new(format!("{}, {}", engine.headroom(), engine.transactions())).shared(),
        purged,
        if is_journal { null() } else { of_rows(&highest, "") },
        of_log(if is_journal { &highest } else { "max(stamp)" }, ""),
        if is_stamped_late { of_log("max(entry)", " AND stamp IS NULL") } else { null() },
        late.unwrap_or_else(null),
        fill(&engine.durability(layout), &[DB::bind_count(witness.map_or(0, |witness| witness.position))]),
    ];
    all.iter().fold(sql, |sql, column| sql.text(", ").then(column))
}
