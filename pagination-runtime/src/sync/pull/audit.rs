//! Notices rows that came or went without firing a trigger: with a partition, or by `TRUNCATE` on MySQL.
//!
//! The catalog cannot tell that from a harmless rebuild, but a *census* can. It adds up a hash of each of the
//! tenant's rows, and takes away what the journal's steps account for. No recorded write changes that
//! *balance*. A census reads the whole tenant, so it is taken only when cheap evidence no longer holds.

use super::cursor::{Audit, Evidence};
use super::state::{State, Storage};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::sync::digest::Digest;
use crate::sync::engine::{self, Partition};
use crate::sync::layout::{Layout, TrackedColumn};
use crate::sync::sql::{NamedColumns, separated, sql, uncached};
use crate::sync::view::{Columns, ENTRIES, PURGED, View};
use crate::tree::Pieces;

/// A census that is due.
pub(super) struct Suspicion {
    /// What to keep of it, once it has a balance.
    pub audit: Audit,
    /// Whether a partition may have been exchanged for one with the same rows and other values.
    pub may_differ: bool,
}

/// Whether the last census still holds, as far as the state alone shows.
pub(super) fn holds(audit: Option<Audit>, state: &State) -> bool {
    match &state.storage {
        Storage::Recorded => true,
        Storage::Partitioned { listed: None, .. } => false,
        Storage::Partitioned { server, listed: Some(listed), .. } => {
            audit.is_some_and(|audit| audit.evidence == of_partitions(*server, listed))
        }
        &Storage::Truncatable { first_arrival, last_entry } => audit.is_some_and(|audit| {
            audit.altered_at >= state.altered_at
                && rules_out_truncation(audit.evidence, first_arrival, last_entry)
        }),
    }
}

pub(super) async fn suspect<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    layout: &Layout,
    audit: Option<Audit>,
    state: &State,
    is_rewritten: bool,
) -> Result<Option<Suspicion>> {
    let known = audit.map(|audit| audit.evidence);
    let (evidence, is_due, may_differ) = match &state.storage {
        Storage::Recorded => return Ok(None),
        &Storage::Truncatable { first_arrival, last_entry } => {
            (of_first_row(first_arrival, last_entry), !holds(audit, state), false)
        }
        Storage::Partitioned { server, listed, .. } => {
            let partitions = match listed {
                Some(listed) => listed.clone(),
                None => engine::of::<DB>().partitions(executor, layout).await?,
            };
            let evidence = of_partitions(*server, &partitions);
            // A user who may not list them pays for a census at every pull.
            let is_due = known != Some(evidence) || partitions.is_empty();
            (evidence, is_due, known.is_some_and(|known| is_exchanged(known, *server, &partitions)))
        }
    };
    // Each server has a time of its own, so the latest is kept.
    let altered_at = audit.map_or(0, |audit| audit.altered_at).max(state.altered_at);
    let audit = Audit { balance: None, evidence, altered_at };
    Ok((is_due || is_rewritten).then_some(Suspicion { audit, may_differ }))
}

fn of_first_row(first_arrival: Option<i64>, last_entry: i64) -> Evidence {
    Evidence::FirstRow { arrival: first_arrival.unwrap_or(last_entry + 1), last_entry }
}

/// A first row that came before the last census has outlived any `TRUNCATE` since. One that came before the
/// first row of that time may have been brought back by a restore.
fn rules_out_truncation(known: Evidence, first_arrival: Option<i64>, last_entry: i64) -> bool {
    match (known, first_arrival) {
        (Evidence::FirstRow { arrival, last_entry: counted }, Some(first)) => {
            counted <= last_entry && (arrival..=counted).contains(&first)
        }
        _ => known == of_first_row(first_arrival, last_entry),
    }
}

fn of_partitions(server: Digest<2>, partitions: &[Partition]) -> Evidence {
    let mut sorted: Vec<_> = partitions.iter().collect();
    sorted.sort();
    let text: String = sorted.iter().map(|(number, version)| format!("{number} {version},")).collect();
    let newest = sorted.last().map_or(0, |(number, _)| *number);
    Evidence::Partitions { server, newest, count: sorted.len(), digest: Digest::of(text) }
}

/// Whether some partitions have gone and others have come. Either alone would show in the census.
fn is_exchanged(known: Evidence, server: Digest<2>, partitions: &[Partition]) -> bool {
    let Evidence::Partitions { server: known_server, newest, count, .. } = known else { return false };
    let old: Vec<_> = partitions.iter().filter(|(number, _)| *number <= newest).cloned().collect();
    let is_removal = old.len() == partitions.len() && old.len() < count;
    known_server == server && !is_removal && of_partitions(server, &old) != known
}

/// The hash that a census adds up for a row or an entry.
pub(in crate::sync) fn row_hash<DB: Dialect>(
    layout: &Layout,
    name: impl Fn(&TrackedColumn) -> String,
) -> String {
    let columns: Vec<_> = layout.narrowing.iter().chain(&layout.ids).map(name).collect();
    engine::of::<DB>().row_hash(&columns)
}

/// The balance of each of these tenants, in one statement.
pub(super) async fn take_census<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    views: &[&View<DB>],
) -> Result<Vec<u32>> {
    if views.is_empty() {
        return Ok(Vec::new());
    }
    let selects = views
        .iter()
        .enumerate()
        .map(|(table, view)| sql![format!("SELECT {table} AS place, "), balance(view)]);
    let mut balances = vec![0; views.len()];
    for row in executor.text_rows(&mut sql![uncached(separated::<DB>(selects, " UNION ALL "))]).await? {
        if let Some(balance) = row.get("place").and_then(|table: usize| balances.get_mut(table)) {
            *balance = row.get::<i64>("balance").unwrap_or(0) as u32;
        }
    }
    Ok(balances)
}

fn balance<DB: Dialect>(view: &View<DB>) -> Pieces<DB> {
    let (engine, layout) = (engine::of::<DB>(), &view.layout);
    let sum = |term: &str| engine.to_integer(&format!("coalesce(sum({term}), 0) % 4294967296"));
    let of_row = row_hash::<DB>(layout, |column| column.quoted.clone());
    let of_entry = format!("step * {}", row_hash::<DB>(layout, |column| column.copy.clone()));
    sql![
        format!(
            "(SELECT {} FROM {} WHERE {} AND ",
            sum(&of_row),
            layout.table,
            layout.is_live(&layout.table)
        ),
        view.in_tenant(Columns::Original),
        format!(
            ") - (SELECT {} FROM {} WHERE step IN (1, -1) AND ",
            sum(&of_entry),
            layout.object("entries")
        ),
        view.in_tenant(ENTRIES),
        format!(") - (SELECT {} FROM {} WHERE stamp >= 0 AND ", sum("balance"), layout.object("purged")),
        view.in_tenant(PURGED),
        ") AS balance",
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_row_from_before_the_census_spares_another() {
        let known = of_first_row(Some(3), 9);
        let is_due = |first| !rules_out_truncation(known, first, 20);
        assert_eq!([Some(2), Some(3), Some(9), Some(10), None].map(is_due), [true, false, false, true, true]);
        assert!(rules_out_truncation(of_first_row(None, 20), None, 20));
    }

    #[test]
    fn partitions_are_exchanged_only_if_one_has_gone_and_another_has_come() {
        let server = Digest([0; 2]);
        let list =
            |numbers: &[i64]| numbers.iter().map(|&number| (number, String::new())).collect::<Vec<_>>();
        let known = of_partitions(server, &list(&[4, 5]));
        let lists: [&[i64]; 5] = [&[5, 4], &[4, 5, 6], &[5], &[4, 6], &[3, 5]];
        assert_eq!(
            lists.map(|now| is_exchanged(known, server, &list(now))),
            [false, false, false, true, true]
        );
    }
}
