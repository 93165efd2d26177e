//! A pull by update time.
//!
//! The time and the id are compared as a pair, because one transaction gives all its rows one time.
//! A transaction that commits late can still land behind a cursor, and nothing here can know.
//!
//! The cursor never passes the present, or one row dated in the future would hide every later write.
//! Such rows are delivered behind a position of their own, and once more when their time has come.

use std::time::Duration;

use super::cursor::TimeCursor;
use super::entries::{self, Onset, Wanted};
use super::view::View;
use super::{Pulled, Settings};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::feed::engine::seconds;
use crate::feed::fault::resync;
use crate::feed::statement::{HOLE, fill};
use crate::tree::Pieces;
use crate::value::Position;

/// The seconds by which a writer's clock may be ahead of the database's, or round up.
const TOLERANCE: &str = "1";

pub(super) async fn pull<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    payload: Option<&[u8]>,
    size: usize,
    settings: &Settings,
) -> Result<Pulled> {
    let mut cursor = match payload {
        Some(payload) => TimeCursor::from_payload(payload).ok_or_else(Error::query_changed)?,
        None => TimeCursor::default(),
    };
    let (engine, settle) = (view.layout.engine, settings.settle);
    let mut settled_until = None;
    if let Some(retention) = settings.retention {
        let now = now(executor, view).await?;
        let expired = cursor.since.is_none_or(|since| now.saturating_sub(since) > millis(retention));
        if payload.is_some() && expired {
            return Err(resync("the cursor is older than the feed's retention"));
        }
        settled_until = Some(now.saturating_sub(settle.map_or(0, millis)));
    }

    let limit = settle.map_or(TOLERANCE.to_owned(), |delay| format!("-{}", seconds(delay)));
    let is_too_new = Pieces::new(format!("NOT ({})", engine.is_before(view.layout.stamp(), &limit))).shared();
    let onset = |after: &Option<Position>| after.clone().map_or(Onset::Beginning, Onset::After);
    let wanted = Wanted { held: is_too_new.clone(), ..Wanted::rows(view, onset(&cursor.after)) };
    let mut entries = entries::read(executor, view, wanted, size + 1).await?;
    if entries.is_empty()
        && let Some(after) = &cursor.after
    {
        refuse_future(executor, view, after).await?;
    }
    let first_held = entries.iter().position(|entry| entry.held);
    entries.truncate(first_held.unwrap_or(usize::MAX));
    let mut has_more = entries.len() > size;
    entries.truncate(size);
    cursor.after = entries.last().map(|last| last.position.clone()).or(cursor.after);

    if first_held.is_some() && settle.is_none() {
        let (room, filter) = (size - entries.len(), Pieces::new(" AND ").then(&is_too_new).shared());
        let from = onset(if cursor.ahead.is_some() { &cursor.ahead } else { &cursor.after });
        let mut ahead =
            entries::read(executor, view, Wanted { filter, ..Wanted::rows(view, from) }, room + 1).await?;
        has_more = ahead.len() > room;
        ahead.truncate(room);
        cursor.ahead = ahead.last().map(|last| last.position.clone()).or(cursor.ahead);
        entries.extend(ahead);
    } else if !has_more {
        cursor.ahead = None;
    }
    if payload.is_none() || !has_more {
        cursor.since = settled_until;
    }
    Ok(Pulled {
        entries,
        payload: cursor.to_payload(),
        has_more,
        held_back: first_held.is_some() && settle.is_some(),
    })
}

/// Fails for a cursor that has passed a row dated in the future, and so has missed every write since.
async fn refuse_future<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
    after: &Position,
) -> Result<()> {
    let Some(time) = entries::bind_first(view, after)? else { return Ok(()) };
    // A day, because an application may write its own zone's time.
    let test = fill(&view.layout.engine.is_before(&HOLE.to_string(), "86400"), &[time]);
    let rows = executor
        .text_rows(&mut Pieces::new("SELECT CASE WHEN NOT (").then(&test).text(") THEN 1 END"))
        .await?;
    match rows.first().and_then(|row| row.text(0)) {
        Some(_) => Err(resync("the cursor has passed a row that is dated in the future")),
        None => Ok(()),
    }
}

async fn now<DB: Dialect>(executor: &mut dyn Executor<DB>, view: &View<DB>) -> Result<i64> {
    let rows = executor.text_rows(&mut Pieces::new("SELECT ").text(view.layout.engine.now())).await?;
    let now = rows.first().and_then(|row| row.number(0));
    now.ok_or_else(|| Error::unreadable("the database's answer holds no time".into()))
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
