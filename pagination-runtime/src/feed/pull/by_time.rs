//! A pull by update time.
//!
//! The time and the id are compared as a pair, because one transaction gives all its rows one time.
//! A transaction that commits late can still land behind a cursor, and nothing here can know.

use std::time::Duration;

use super::cursor::TimeCursor;
use super::source::{Source, Start};
use super::{Job, Pulled, resync};
use crate::feed::sql::Sql;
use crate::query::executor::Executor;
use crate::{Dialect, Error, Result};

impl<DB: Dialect> Job<DB> {
    pub(super) async fn by_time<M: Send + 'static>(
        &self,
        executor: &mut dyn Executor<DB, M>,
    ) -> Result<Pulled<M>> {
        let mut cursor = match &self.payload {
            Some(payload) => TimeCursor::from_payload(payload).ok_or_else(Error::query_changed)?,
            None => TimeCursor::default(),
        };
        let (engine, settle) = (self.layout.engine, self.settings.settle);
        let mut settled_until = None;
        if let Some(retention) = self.settings.retention {
            let now = self.now(executor).await?;
            let expired = cursor.since.is_none_or(|since| now.saturating_sub(since) > millis(retention));
            if self.payload.is_some() && expired {
                return Err(resync("the cursor is older than the feed's retention"));
            }
            settled_until = Some(now.saturating_sub(settle.map_or(0, millis)));
        }

        let held =
            settle.map(|delay| format!("NOT ({})", engine.is_settled(&self.layout.position.quoted, delay)));
        let source = Source {
            removals: false,
            held: Sql::new(held.as_deref().unwrap_or("1 = 0")).shared(),
            filter: Sql::new("").shared(),
            start: cursor.after.clone().map_or(Start::Beginning, Start::After),
        };
        let mut entries = self.read(executor, source).await?;
        let first_held = entries.iter().position(|entry| entry.held);
        entries.truncate(first_held.unwrap_or(usize::MAX));
        let has_more = entries.len() > self.size;
        entries.truncate(self.size);

        if let Some(last) = entries.last() {
            cursor.after = Some(last.position.clone());
        }
        if self.payload.is_none() || !has_more {
            cursor.since = settled_until;
        }
        Ok(Pulled { entries, payload: cursor.to_payload(), has_more, held_back: first_held.is_some() })
    }

    async fn now<M>(&self, executor: &mut dyn Executor<DB, M>) -> Result<i64> {
        let rows = executor.facts(&mut Sql::new("SELECT ").text(self.layout.engine.now())).await?;
        let now = rows.first().and_then(|row| row.first()?.1.as_ref()?.parse().ok());
        now.ok_or_else(|| Error::unreadable("the database's answer holds no time".into()))
    }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
