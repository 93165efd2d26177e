//! Why a copy cannot go on from its cursor.

use serde::{Deserialize, Serialize};

/// Why a client has to load a table, or all of them, again. JSON has it in snake case, such as `history_lost`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ResyncReason {
    /// The database lacks commits that the copy has, as after a restore or a failover.
    HistoryLost,
    /// Rows may have changed without a record, as by `TRUNCATE`, or the journal was reset.
    TableChanged,
    /// The client was away for so long that what it missed has been purged.
    Purged,
    /// The caller's access has changed in a way that this cursor cannot follow.
    AccessChanged,
    /// The cursor is from another version of the feed.
    FeedChanged,
    /// The cursor has passed a row that is dated in the future.
    FutureRow,
    /// A reason from a later version of the server.
    #[serde(other)]
    Other,
}
