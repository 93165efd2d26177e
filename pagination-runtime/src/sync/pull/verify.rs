//! Decides whether each table's copy can go on from the cursor.
//!
//! | What has happened | The client gets |
//! |---|---|
//! | Nothing that alters a served value | Only the journal's changes |
//! | Rows may have other values | The table's rows again |
//! | The copy may have rows that no tombstone will name | A replacement of the table, or `resync_required` |
//! | The server lacks commits that it may yet get | `held_back` |

use pagination_sync_protocol::ResyncReason;

use super::audit::{self, Suspicion};
use super::cursor::{Audit, Definition, Evidence, Lineage, RoundStage, Unsettled, short_hash};
use super::history::{self, History};
use super::state::{Catalog, State};
use super::table::{Doubt, TablePull};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::sync::digest::Digest;
use crate::sync::engine;
use crate::sync::layout::{Layout, join};
use crate::sync::sql::sql;
use crate::sync::view::PURGED;

const RESET: Doubt = Doubt {
    reason: ResyncReason::TableChanged,
    cause: "the feed has been reset since the cursor was issued, or its triggers may have missed writes",
};
const LOST: Doubt = Doubt {
    reason: ResyncReason::HistoryLost,
    cause: "the database lacks commits that the copy has, as after a restore, or no longer remembers them",
};
const REKEYED: Doubt = Doubt {
    reason: ResyncReason::TableChanged,
    cause: "a tenant, narrowing, tiebreak or soft-delete column has been rewritten",
};
const UNRECORDED: Doubt = Doubt {
    reason: ResyncReason::TableChanged,
    cause: "rows have come or gone without firing a trigger, as by TRUNCATE or with a partition",
};
const PURGED_AWAY: Doubt =
    Doubt { reason: ResyncReason::Purged, cause: "tombstones that follow the cursor have been purged" };
const UNTRACEABLE: Doubt = Doubt {
    reason: ResyncReason::AccessChanged,
    cause: "the caller has lost access, and the journal cannot show which rows the copy has",
};

/// What a server can do for a cursor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Level,
    /// It lacks commits to this table that the cursor has. No table's progress has been touched.
    Behind {
        table: usize,
    },
}

/// Whether the state alone shows that the table needs nothing of [`verify`].
pub(super) fn is_unchanged<DB: Dialect>(table: &TablePull<DB>, state: &State) -> bool {
    let progress = &table.progress;
    let is_known = |catalog: &Catalog| {
        progress.lineage == Some(lineage(catalog))
            && catalog.definition.is_none_or(|definition| progress.definition == Some(definition))
    };
    state.catalog.as_ref().is_none_or(is_known)
        && history::from_state(progress, state) == Some(History::Same)
        && (state.is_unsure || progress.mark.is_none_or(|mark| !mark.is_unsure))
        && table.needs.iter().all(|(_, floor)| state.last_purged < Some(*floor))
        && audit::holds(progress.audit, state)
}

/// Brings each table's progress in line with its state. `is_up_to_date` says that no commit can still arrive.
pub(super) async fn verify<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    tables: &mut [TablePull<DB>],
    states: &[State],
    is_up_to_date: bool,
) -> Result<Standing> {
    let mut histories = Vec::new();
    for (table, state) in tables.iter().zip(states) {
        // Another journal's stamps say nothing about this one's.
        let is_same_journal = state.catalog.as_ref().is_none_or(|catalog| has_lineage(table, catalog));
        let history = history::verify(executor, &table.view, &table.progress, state);
        histories.push(if is_same_journal { Some(history.await?) } else { None });
    }
    let behind = histories.iter().position(|&history| history == Some(History::Behind));
    if let Some(table) = behind.filter(|_| !is_up_to_date) {
        return Ok(Standing::Behind { table });
    }

    let mut suspected = Vec::new();
    for (place, ((table, state), history)) in tables.iter_mut().zip(states).zip(histories).enumerate() {
        match history {
            None => table.doubt(RESET)?,
            Some(History::Behind | History::Lost) => table.doubt(LOST)?,
            Some(history) => follow_history(table, state, history)?,
        }
        let is_rewritten =
            state.catalog.as_ref().map_or(Ok(false), |catalog| follow_catalog(table, catalog))?;
        if has_missed_a_purge(executor, table, state).await? {
            table.doubt(PURGED_AWAY)?;
        }
        let suspicion =
            audit::suspect(executor, &table.view.layout, table.progress.audit, state, is_rewritten);
        let Some(suspicion) = suspicion.await? else { continue };
        if can_wait_for_census(table, &suspicion) {
            if !has_outlived_truncation(executor, table).await? {
                table.doubt(UNRECORDED)?;
            }
            table.progress.audit = Some(suspicion.audit);
        } else {
            suspected.push((place, suspicion));
        }
    }
    let views: Vec<_> = suspected.iter().map(|&(place, _)| &tables[place].view).collect();
    let balances = audit::take_census(executor, &views).await?;
    for ((place, suspicion), balance) in suspected.into_iter().zip(balances) {
        let table = &mut tables[place];
        table.progress.needs_resend |= suspicion.may_differ;
        if table.progress.audit.is_some_and(|known| known.balance != Some(balance)) {
            table.doubt(UNRECORDED)?;
        }
        table.progress.audit = Some(Audit { balance: Some(balance), ..suspicion.audit });
    }
    Ok(Standing::Level)
}

/// Takes the census of each table that has been backfilled without one.
pub(super) async fn take_first_census<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    tables: &mut [TablePull<DB>],
) -> Result<()> {
    let is_due = |table: &&mut TablePull<DB>| {
        table.progress.audit.is_some_and(|audit| audit.balance.is_none())
            && !table.progress.held().is_empty()
            && !matches!(table.stage(), Some(RoundStage::Backfill(_)))
    };
    let due: Vec<_> = tables.iter_mut().filter(is_due).collect();
    let balances =
        audit::take_census(executor, &due.iter().map(|table| &table.view).collect::<Vec<_>>()).await?;
    for (table, balance) in due.into_iter().zip(balances) {
        table.progress.audit = table.progress.audit.map(|audit| Audit { balance: Some(balance), ..audit });
    }
    Ok(())
}

/// Reseals the triggers that were made again. It must not run in the caller's transaction, and on SQLite needs the pull's own.
pub(super) async fn reseal<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    tables: &[TablePull<DB>],
    states: &[State],
) {
    let engine = engine::of::<DB>();
    let mut scripts = Vec::new();
    for (TablePull { view, .. }, state) in tables.iter().zip(states) {
        if state.is_unsealed() && engine.is_up_to_date(executor, &view.layout).await.unwrap_or(false) {
            scripts.push(engine.reseal(&view.layout).into_iter());
        }
    }
    // Every table's epoch comes first, since a seal changes the schema. Where the database is busy or may only
    // be read, the first statement fails, and a later pull tries again.
    let mut statements: Vec<_> = scripts.iter_mut().filter_map(Iterator::next).collect();
    statements.extend(scripts.into_iter().flatten());
    for statement in statements {
        if executor.execute(&mut sql![statement]).await.is_err() {
            return;
        }
    }
}

/// Gives the journal a new epoch if rows can change unrecorded just now. Once that is mended, nothing else would
/// show that they may have.
pub(super) async fn note_bypass<DB: Dialect>(executor: &mut dyn Executor<DB>, layout: &Layout) -> Result<()> {
    let engine = engine::of::<DB>();
    // On PostgreSQL a statement that fails would spoil the caller's transaction.
    if engine.is_in_transaction(executor).await? {
        return Ok(());
    }
    let conditions: Vec<_> =
        engine.bypasses(layout).into_iter().map(|fault| format!("({})", fault.condition)).collect();
    let query = format!("SELECT 1 FROM {} WHERE {}", layout.object("state"), conditions.join(" OR "));
    if !executor.text_rows(&mut sql![query]).await?.is_empty()
        && engine.is_up_to_date(executor, layout).await?
    {
        executor.execute(&mut sql![engine.new_epoch(layout)]).await?;
    }
    Ok(())
}

fn can_wait_for_census<DB: Dialect>(table: &TablePull<DB>, suspicion: &Suspicion) -> bool {
    matches!(suspicion.audit.evidence, Evidence::FirstRow { .. })
        && table.progress.audit.is_none_or(|audit| audit.balance.is_none())
}

/// With no census to compare, any row of the table that is older than the cursor shows that it was not truncated.
async fn has_outlived_truncation<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    table: &TablePull<DB>,
) -> Result<bool> {
    let has_rows = matches!(table.stage(), Some(RoundStage::Backfill(Some(_))));
    let Some(Audit { evidence: Evidence::FirstRow { last_entry, .. }, .. }) =
        table.progress.audit.filter(|_| has_rows)
    else {
        return Ok(true);
    };
    let Some(mut query) = engine::of::<DB>().any_row_up_to(&table.view.layout, last_entry) else {
        return Ok(false);
    };
    Ok(!executor.text_rows(&mut query).await?.is_empty())
}

fn lineage(catalog: &Catalog) -> Lineage {
    Lineage::Epoch(Digest::of_number(catalog.epoch))
}

fn has_lineage<DB: Dialect>(table: &TablePull<DB>, catalog: &Catalog) -> bool {
    let layout = &table.view.layout;
    match table.progress.lineage {
        Some(Lineage::FirstFormat(known)) => {
            let types = join(layout.recorded(), " ", |column| column.sql_type.to_owned());
            known
                == short_hash(format!(
                    "{} {} {types}",
                    catalog.epoch + catalog.partition_files,
                    layout.hash()
                ))
        }
        known => known.is_none_or(|known| known == lineage(catalog)),
    }
}

fn follow_history<DB: Dialect>(table: &mut TablePull<DB>, state: &State, history: History) -> Result<()> {
    let progress = &mut table.progress;
    history::correct(progress, state, history);
    table
        .needs
        .extend(progress.needs().into_iter().filter(|need| !table.needs.contains(need)).collect::<Vec<_>>());
    // A row that committed late could be one that the caller never saw, and must then not be named.
    let is_ambiguous =
        |unsettled: &Unsettled| history == History::Grown && matches!(unsettled, Unsettled::UpTo(1..));
    let mut revocations = progress.revocations.iter();
    if revocations.any(|revocation| state.lacks_moves_index || is_ambiguous(&revocation.watermark.unsettled))
    {
        return table.doubt(UNTRACEABLE);
    }
    Ok(())
}

/// Returns whether the table may have been rewritten.
fn follow_catalog<DB: Dialect>(table: &mut TablePull<DB>, catalog: &Catalog) -> Result<bool> {
    table.progress.lineage = Some(lineage(catalog));
    let Some(present @ Definition { served, capacity, rewrites }) = catalog.definition else {
        return Ok(false);
    };
    let Some(known) = table.progress.definition.replace(present) else { return Ok(false) };
    let Some((before, now)) = known.rewrites.zip(rewrites) else {
        let is_altered = known.served != served || known.capacity > capacity;
        table.progress.needs_resend |= is_altered;
        return Ok(is_altered);
    };
    // An `ALTER` that kept the files changed no value, and new files alone are a `VACUUM FULL`.
    let has_new_files = before.storage != now.storage;
    table.progress.needs_resend |= has_new_files && known.served != served;
    if has_new_files && before.keys != now.keys {
        table.doubt(REKEYED)?;
    }
    Ok(has_new_files)
}

async fn has_missed_a_purge<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    table: &TablePull<DB>,
    state: &State,
) -> Result<bool> {
    // The state has the tenant's last purge, which may have been of other values than the cursor's.
    for (values, floor) in table.needs.iter().filter(|(_, floor)| state.last_purged >= Some(*floor)) {
        let mut missed = sql![
            format!("SELECT 1 FROM {} WHERE ", table.view.layout.object("purged")),
            table.view.in_tenant(PURGED),
            " AND ",
            values.condition(&table.view, PURGED)?,
            " AND stamp >= ",
            (*floor).max(1),
            " AND stamp < ",
            state.committed.end,
            " LIMIT 1",
        ];
        if !executor.text_rows(&mut missed).await?.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}
