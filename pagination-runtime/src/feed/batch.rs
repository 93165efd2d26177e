//! What a feed answers with.

use serde::{Deserialize, Serialize};

use super::Feed;
use crate::model::Paginate;
use crate::token::Token;

/// One pull's changes. Apply them in order, and store the cursor in the same transaction.
///
/// For a model it is `SyncBatch<Order>`. `Id` and `Time` are named only after [`map`](Self::map), or
/// by a client that deserializes one without the model.
///
/// ```json
/// {"changes": [{"id": 7, "deleted": false, "data": {}}, {"id": 9, "deleted": true}],
///  "cursor": "AQ…", "has_more": false}
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SyncBatch<T, Id = <T as Paginate>::Id, Time = <T as Feed>::UpdatedAt> {
    /// At most one for each id.
    pub changes: Vec<Change<T, Id, Time>>,
    /// Where the next pull starts. An empty batch has one too.
    pub cursor: Token,
    /// Whether more changes can be pulled at once.
    pub has_more: bool,
    /// Whether newer changes are known to exist that cannot be delivered yet. The copy is then
    /// incomplete, even after a first sync: pull again after a pause. JSON has it only when true.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
}

/// The present state of one row: its content, or a tombstone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change<T, Id = <T as Paginate>::Id, Time = <T as Feed>::UpdatedAt> {
    /// The row's `#[tiebreak]`, or a tuple of them.
    pub id: Id,
    /// Whether the row is gone for this caller. The client may never have had it.
    pub deleted: bool,
    /// The row's `#[sync(updated_at)]` field, where the model has one. For a row that was removed
    /// from the table or the scope it is the time of that, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Time>,
    /// The row. A tombstone never has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<T>,
}

impl<T, Id, Time> SyncBatch<T, Id, Time> {
    /// Whether a copy that has applied this batch is complete: nothing more, and nothing held back.
    pub fn is_caught_up(&self) -> bool {
        !self.has_more && !self.held_back
    }

    /// Turns each row into what the client is to see.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> SyncBatch<U, Id, Time> {
        let Self { changes, cursor, has_more, held_back } = self;
        let changes = changes.into_iter().map(|Change { id, deleted, updated_at, data }| Change {
            id,
            deleted,
            updated_at,
            data: data.map(&mut convert),
        });
        SyncBatch { changes: changes.collect(), cursor, has_more, held_back }
    }
}
