//! What a cursor keeps to prove that a table is still the one that its copy came from.

use crate::sync::digest::Digest;
use crate::sync::history::Fingerprint;

/// Which journal a copy came from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Lineage {
    /// A digest of its epoch.
    Epoch(Digest<3>),
    /// What a cursor of the first format has: a hash of its epoch, its partitions' files and its columns.
    FirstFormat(u32),
}

/// The tenant's last stamp that the copy may have rows from.
///
/// A database that loses commits loses the last ones. On PostgreSQL the highest stamp need not have committed
/// last, so the mark also counts the entries in a *window* of stamps below it. While its own entry is there,
/// no lower stamp has been given out again, so a count that has not fallen proves that none is lost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct HistoryMark {
    pub stamp: i64,
    /// Of the last entry with that stamp.
    pub fingerprint: Fingerprint,
    pub window_start: i64,
    pub window_count: i64,
    /// Whether the server could not list the transactions that were open in the window. The cursor then takes
    /// it that there were none, and goes back to the window's start if the count rises.
    pub is_unsure: bool,
}

/// The same for the entries that have no stamp yet, by their numbers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct UnstampedMark {
    pub entry: i64,
    pub fingerprint: Fingerprint,
    pub count: i64,
    /// The copy has the changes of those up to this one, unless the count rises.
    pub read_to: i64,
}

/// Digests of what the catalog says of the columns that a model reads.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Definition {
    pub served: Digest<3>,
    /// The sum of their sizes, where an `ALTER` to a smaller one may cut values short. Otherwise 0.
    pub capacity: u32,
    /// Present where an `ALTER` can give a column any values. It has then also changed the table's storage.
    pub rewrites: Option<Rewrites>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Rewrites {
    /// Of the tenant, narrowing, tiebreak and soft-delete columns.
    pub keys: Digest<2>,
    pub storage: Digest<3>,
}

/// The last census of a table whose rows can come and go without firing a trigger.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Audit {
    /// The sum of the hashes of the tenant's rows, less that of its entries' steps. A recorded write leaves it alone.
    /// It may be missing until the table's first backfill ends, so that a first batch is quick.
    pub balance: Option<u32>,
    pub evidence: Evidence,
    /// The table's last `ALTER` by then, in Unix seconds. One may have added a cascading key, and another dropped it.
    pub altered_at: i64,
}

/// What shows, at little cost, that no new census is needed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Evidence {
    /// The entry with which the table's first row came, and the journal's last. An empty table has one past that.
    FirstRow { arrival: i64, last_entry: i64 },
    /// The numbers of partitions mean something only on one server.
    Partitions { server: Digest<2>, newest: i64, count: usize, digest: Digest<3> },
}
