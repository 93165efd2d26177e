//! A pull by update time.
//!
//! The time and the id are compared as a pair, because one transaction gives all its rows one time.
//! A transaction that commits late can still land behind a cursor, and nothing here can know.

use std::time::Duration;

use super::cursor::TimeCursor;
use super::entries::{self, Onset, Wanted};
use super::view::View;
use super::{Pulled, Settings};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::Executor;
use crate::feed::fault::resync;
use crate::tree::Pieces;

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

    let held =
        settle.map(|delay| format!("NOT ({})", engine.is_settled(&view.layout.position.quoted, delay)));
    let wanted = Wanted {
        removals: false,
        held: Pieces::new(held.unwrap_or("1 = 0".to_owned())).shared(),
        filter: Pieces::new("").shared(),
        onset: cursor.after.clone().map_or(Onset::Beginning, Onset::After),
    };
    let mut entries = entries::read(executor, view, wanted, size + 1).await?;
    let first_held = entries.iter().position(|entry| entry.held);
    entries.truncate(first_held.unwrap_or(usize::MAX));
    let has_more = entries.len() > size;
    entries.truncate(size);

    if let Some(last) = entries.last() {
        cursor.after = Some(last.position.clone());
    }
    if payload.is_none() || !has_more {
        cursor.since = settled_until;
    }
    Ok(Pulled { entries, payload: cursor.to_payload(), has_more, held_back: first_held.is_some() })
}

async fn now<DB: Dialect>(executor: &mut dyn Executor<DB>, view: &View<DB>) -> Result<i64> {
    let rows = executor.text_rows(&mut Pieces::new("SELECT ").text(view.layout.engine.now())).await?;
    let now = rows.first().and_then(|row| row.number(0));
    now.ok_or_else(|| Error::unreadable("the database's answer holds no time".into()))
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
