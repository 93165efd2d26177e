//! Tombstones for the rows of values that the caller has lost.
//!
//! The copy may hold any row that had those values while the caller did. A row that came later must
//! not even be named. The entries' steps tell the two apart: a row was there at some moment if its
//! presence now, less the sum of its steps since, is positive, or if it has left before it came.

use super::progress::{Loss, LossStage, Sight};
use super::walk::{self, Numbering};
use super::window::{exact_ids, id_at};
use super::{Basket, ValueSet};
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{Executor, RawRow};
use crate::feed::layout::join;
use crate::feed::pull::Found;
use crate::feed::pull::entries::{Reading, number};
use crate::feed::pull::view::View;
use crate::tree::{Fragment, Pieces};

/// Adds the loss's next tombstones, and returns whether it came to the last. A row in `held` gets none.
///
/// The rows that are there come first. One that leaves meanwhile is then among the departures.
pub(super) async fn read<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    (table, view): Numbering<'_, DB>,
    loss: &mut Loss,
    held: &ValueSet,
    basket: &mut Basket,
) -> Result<bool> {
    if let LossStage::Rows(mut after) = loss.stage.clone() {
        let filter = stayers(view, loss, held)?;
        let is_done =
            walk::live(executor, (table, view), Reading::Ids, filter, false, &mut after, basket).await?;
        loss.stage = if is_done { LossStage::Departures(0) } else { LossStage::Rows(after) };
    }
    let LossStage::Departures(after) = loss.stage else { return Ok(false) };
    let (first, mut is_done) = (view.width()?, true);
    let mut statement = departures(view, loss, held, after)?.then(&DB::bind_count(basket.room() as i64 + 1));
    let mut sink = |row: &mut dyn RawRow<DB>| {
        is_done &= basket.room() > 0;
        if is_done {
            loss.stage = LossStage::Departures(number(row, first)?.unwrap_or(after));
            basket.found.push(Found { table, id: id_at(view, row, first + 1)?, time: None, row: None });
        }
        Ok(())
    };
    executor.rows(&mut statement, &mut sink).await?;
    Ok(is_done)
}

/// The condition that an entry is not among those of the sight.
fn is_unseen<DB: Dialect>(view: &View<DB>, Sight { snapshot, unstamped }: &Sight) -> Fragment<'static, DB> {
    let (layout, stamp) = (&view.layout, view.layout.stamp());
    let stamped = (Pieces::new(format!("{stamp} >= ")).then(&DB::bind_count(snapshot.floor())))
        .text(format!(" AND ({stamp} >= "))
        .then(&DB::bind_count(snapshot.end))
        .text(" OR ")
        .then(&view.is_among(stamp, &snapshot.running))
        .text(")")
        .shared();
    match layout.engine.stamp_entries(layout) {
        Some(_) => Pieces::new("((stamp IS NULL OR ")
            .then(&stamped)
            .text(") AND entry > ")
            .then(&DB::bind_count(*unstamped)),
        None => Pieces::new("(").then(&stamped),
    }
    .text(")")
    .shared()
}

/// The `FROM` and `WHERE` of a query for the lost values' entries that are not among those of `sight`.
fn entries_since<DB: Dialect>(view: &View<DB>, loss: &Loss, sight: &Sight) -> Result<Fragment<'static, DB>> {
    Ok(Pieces::new(format!(" FROM {} WHERE ", view.layout.engine.entries_by_stamp(&view.layout)))
        .then(&view.in_scope(view.copies("entries"), false))
        .text(" AND ")
        .then(&loss.values.test(view, view.copies("entries"))?)
        .text(" AND ")
        .then(&is_unseen(view, sight))
        .shared())
}

/// The conditions on a row that has been in the lost values since the caller last had them.
fn stayers<DB: Dialect>(view: &View<DB>, loss: &Loss, held: &ValueSet) -> Result<Fragment<'static, DB>> {
    let layout = &view.layout;
    Ok((Pieces::new(" AND ").then(&loss.values.test(view, view.originals())?))
        .text(" AND (")
        .then(&held.test(view, view.originals())?)
        .text(format!(
            ") IS NOT TRUE AND ({}) NOT IN (SELECT {}",
            join(&layout.ids, ", ", |id| format!("{}.{}", layout.table, id.quoted)),
            join(&layout.ids, ", ", |id| id.copy.clone()),
        ))
        .then(&entries_since(view, loss, &loss.seen)?)
        .text(" AND step > 0)")
        .shared())
}

/// The query for the other rows that the copy may hold, by their first entry, up to the value of its limit.
fn departures<DB: Dialect>(view: &View<DB>, loss: &Loss, held: &ValueSet, after: i64) -> Result<Pieces<DB>> {
    let (layout, unseen) = (&view.layout, is_unseen(view, &loss.seen));
    // 1 if the row is in these values now, and otherwise 0.
    let presence = |values: &ValueSet| {
        let row = view
            .has_id(|id| format!("__j.__{}", id.copy))
            .text(" AND ")
            .then(&values.test(view, view.originals())?);
        let count = Pieces::new(format!("(SELECT count(*) FROM {} WHERE ", layout.table)).then(&row.shared());
        Result::<_>::Ok(count.text(format!(" AND {})", layout.is_live(&layout.table))).shared())
    };
    Ok(view
        .select_nothing()?
        .text(format!(
            "__entry{} FROM (SELECT min(entry) AS __entry{}, sum(CASE WHEN ",
            join(&layout.ids, "", |id| format!(", __{}", id.copy)),
            join(&layout.ids, "", |id| format!(", {0} AS __{0}", id.copy)),
        ))
        .then(&unseen)
        .text(" AND step >= -1 THEN step ELSE 0 END) AS __since, min(CASE WHEN ")
        .then(&unseen)
        .text(" AND step < 0 THEN entry END) AS __left, min(CASE WHEN ")
        .then(&unseen)
        .text(" AND step > 0 THEN entry END) AS __came, min(CASE WHEN ")
        .then(&unseen)
        .text(" THEN 0 ELSE step END) AS __before")
        .then(&entries_since(view, loss, &Sight { snapshot: loss.since.clone(), unstamped: 0 })?)
        .text(format!(
            " AND step <> 0 GROUP BY {} HAVING min(step) < 0) __j WHERE __entry > ",
            exact_ids(layout, "")
        ))
        .then(&DB::bind_count(after))
        .text(" AND (__before < 0 OR __left < coalesce(__came, __left + 1) OR __since < ")
        .then(&presence(&loss.values)?)
        .text(") AND ")
        .then(&presence(held)?)
        .text(format!(" = 0{} ORDER BY __entry LIMIT ", view.only_committed())))
}
