//! What a client tells the application.

use std::collections::{BTreeMap, BTreeSet};

use crate::effect::RowKey;
use crate::status::Status;
use crate::write::Failure;

/// News from a client. It is sent after the transaction that it tells of has committed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Rows on show have changed. One event has all the rows of a complete state, in every resource.
    Changed(Changes),
    /// The status is now this.
    Status(Status),
    /// A write was refused, or its fate is unknown.
    Failed(Failure),
}

/// The rows that were added, altered or removed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes(BTreeMap<String, BTreeSet<String>>);

impl Changes {
    /// The resources that have changed, in the order of their names.
    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether any row of this resource has changed.
    pub fn contains(&self, resource: &str) -> bool {
        self.0.contains_key(resource)
    }

    /// The ids of a resource's changed rows, each as JSON.
    pub fn ids(&self, resource: &str) -> impl Iterator<Item = &str> {
        self.0.get(resource).into_iter().flatten().map(String::as_str)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn extend(&mut self, rows: impl IntoIterator<Item = RowKey>) {
        for RowKey { resource, id } in rows {
            self.0.entry(resource).or_default().insert(id);
        }
    }
}
