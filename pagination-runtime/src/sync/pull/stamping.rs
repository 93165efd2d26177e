//! Puts committed entries in order, where their writers could not.

use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use crate::sync::digest::Digest;
use crate::sync::engine::{self, Stamping};
use crate::sync::fault::sqlstate;
use crate::sync::sql::{NamedColumns, sql};
use crate::sync::view::{ENTRIES, View};

/// How many entries get one stamp. They are few enough that every server looks each one up by its key.
const CHUNK: usize = 500;

/// The SQLSTATE with which a cluster refuses the second of two nodes' writes to one row.
const CONFLICT: &str = "40001";

pub(in crate::sync) struct Stamped {
    pub count: usize,
    /// Whether entries without a stamp may be left.
    pub has_backlog: bool,
}

/// Stamps the tenant's entries, or about `most` of them.
///
/// It must not run inside a transaction, whose rollback would take back stamps that a cursor has passed.
pub(in crate::sync) async fn stamp_tenant<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    stamping: &dyn Stamping<DB>,
    view: &View<DB>,
    most: usize,
) -> Result<Stamped> {
    let entries_by_stamp = engine::of::<DB>().entries_by_stamp(&view.layout);
    let mut count = 0;
    for _ in 0..most.div_ceil(CHUNK) {
        let mut waiting = sql![
            "SELECT entry, ",
            stamping.last_stamp(view),
            format!(" AS last_stamp FROM {entries_by_stamp} WHERE "),
            view.in_tenant(ENTRIES),
            format!(" AND stamp IS NULL LIMIT {CHUNK}"),
        ];
        let rows = executor.text_rows(&mut waiting).await?;
        let Some(last) = rows.first().and_then(|row| row.get("last_stamp")) else {
            return Ok(Stamped { count, has_backlog: false });
        };
        let entries: Vec<i64> = rows.iter().filter_map(|row| row.get("entry")).collect();
        let is_stamped = match stamp(executor, stamping, view, last, &entries).await {
            // Another node has stamped, and this one has yet to hear of it.
            Err(error) if sqlstate(&error).as_deref() == Some(CONFLICT) => {
                return Ok(Stamped { count, has_backlog: false });
            }
            outcome => outcome?,
        };
        // If another reader has stamped meanwhile, the entries are read again.
        if is_stamped {
            count += entries.len();
            if entries.len() < CHUNK {
                return Ok(Stamped { count, has_backlog: false });
            }
        }
    }
    Ok(Stamped { count, has_backlog: true })
}

/// Returns false, having changed nothing, if `last` is no longer the tenant's last stamp.
async fn stamp<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    stamping: &dyn Stamping<DB>,
    view: &View<DB>,
    last: i64,
    entries: &[i64],
) -> Result<bool> {
    if let Some(mut create) = stamping.create_counter(view, last) {
        executor.execute(&mut create).await?;
    }
    // The step depends on the entries. If a crash loses this stamp, it is given out again only to the same ones.
    let step = u16::from_be_bytes(Digest::of(format!("{entries:?}")).0) % 1_024;
    let stamp = last + 1 + i64::from(step);
    Ok(executor.execute(&mut stamping.stamp(view, last, stamp, entries)).await? > 0)
}
