//! The client of docs/sync.md, in memory.

use pagination_runtime::feed::AppBatch;
use pagination_runtime::prelude::*;

use crate::models::Caller;
use crate::schema::{Key, Row, Rows, Table};

/// What a client can do about a table that is in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// It gets `resync_required`, and pulls everything again.
    StartAgain,
    ReplaceTable,
}

#[derive(Debug)]
pub struct Client {
    pub caller: Caller,
    pub limit: u32,
    pub recovery: Recovery,
    cursor: String,
    /// The copy with the inbox laid over it. It is only compared with the database when it is complete.
    pub rows: Rows,
}

/// A change of a batch. A tombstone has no row.
pub struct Change {
    pub key: Key,
    pub row: Option<Row>,
}

pub fn changes(batch: &AppBatch) -> Vec<Change> {
    let parse = |change: &pagination_runtime::feed::AppChange| {
        let key = (Table::of(&change.resource), change.id.get().parse().unwrap());
        let row: Option<Row> = change.data.as_ref().map(|data| serde_json::from_str(data.get()).unwrap());
        assert_eq!(change.deleted, row.is_none());
        assert!(row.as_ref().is_none_or(|row| row.id == key.1));
        Change { key, row }
    };
    batch.changes.iter().map(parse).collect()
}

impl Client {
    pub fn new(caller: Caller, limit: u32, recovery: Recovery) -> Self {
        Self { caller, limit, recovery, cursor: String::new(), rows: Rows::new() }
    }

    pub fn request(&self) -> SyncRequest {
        let request = SyncRequest::default().limit(self.limit).cursor(&self.cursor);
        match self.recovery {
            Recovery::StartAgain => request,
            Recovery::ReplaceTable => request.can_replace(),
        }
    }

    pub fn apply(&mut self, batch: &AppBatch) {
        assert!(batch.changes.len() <= self.limit as usize, "the batch is over its limit");
        for replacement in &batch.replace {
            assert_eq!(self.recovery, Recovery::ReplaceTable, "this client did not offer to replace a table");
            self.rows.retain(|(table, _), _| table.resource() != replacement.resource);
        }
        for Change { key, row } in changes(batch) {
            match row {
                Some(row) => self.rows.insert(key, row),
                None => self.rows.remove(&key),
            };
        }
        self.cursor = batch.cursor.to_string();
    }

    pub fn start_again(&mut self) {
        self.cursor.clear();
        self.rows.clear();
    }

    /// A table that the server's release lacks keeps its rows, and is no part of a complete copy.
    pub fn copy_of(&self, tables: &[Table]) -> Rows {
        let mut rows = self.rows.clone();
        rows.retain(|(table, _), _| tables.contains(table));
        rows
    }
}
