//! Sorts long text whole on MySQL and MariaDB.
//!
//! A sort that no index serves compares only the first `max_sort_length` bytes of a value, but a
//! `WHERE` compares all of it. Rows that agree that far come out of order, and a cursor skips them.
//! No row is misplaced unless one that was read is that long, so only then is a page read again,
//! with the session's limit raised meanwhile.

use super::executor::Executor;
use crate::sql::Text;
use crate::{Dialect, Result};

/// The shortest text that the default limit cuts: MariaDB reserves four bytes for each character.
pub(super) const SHORTEST_CUT: usize = 256;

/// A sort's limits in one session.
#[derive(Clone, Copy)]
pub(super) struct SortLimits {
    length: u64,
    buffer: u64,
}

impl SortLimits {
    /// Room for 4,096 characters, which is more than a token holds. A sort fails unless its buffer
    /// takes 15 rows' keys, so this one leaves room for several such keys.
    const RAISED: Self = Self { length: 16 << 10, buffer: 2 << 20 };

    /// Raises the session's limits and returns what they were, or `None` if they were high enough.
    pub async fn raise<DB: Dialect, R>(executor: &mut dyn Executor<DB, R>) -> Result<Option<Self>> {
        let rows = executor.facts(&mut Text("SELECT @@max_sort_length, @@sort_buffer_size".into())).await?;
        let number = |column: usize| rows.first()?.get(column)?.1.as_ref()?.parse::<u64>().ok();
        let (Some(length), Some(buffer)) = (number(0), number(1)) else {
            return Err(crate::Error::unsupported("a key is long text, and `max_sort_length` is unknown"));
        };
        if length >= Self::RAISED.length {
            return Ok(None);
        }
        Self { buffer: buffer.max(Self::RAISED.buffer), ..Self::RAISED }.set(executor).await?;
        Ok(Some(Self { length, buffer }))
    }

    pub async fn set<DB: Dialect, R>(self, executor: &mut dyn Executor<DB, R>) -> Result<()> {
        let Self { length, buffer } = self;
        let sql = format!("SET max_sort_length = {length}, sort_buffer_size = {buffer}");
        executor.execute(&mut Text(sql)).await
    }
}
