//! From the changes that were read to the model's batch.

use std::collections::HashSet;

use serde::de::DeserializeOwned;

use super::view::Content;
use crate::error::{Error, Result};
use crate::exec::Loaded;
use crate::feed::{Change, SyncBatch};
use crate::value::decode;

/// One change. Its id and its time are MessagePack.
pub(in crate::feed) struct Found {
    /// Which of a pull's tables it is from.
    pub table: usize,
    pub id: Vec<u8>,
    pub time: Option<Vec<u8>>,
    pub row: Option<Content>,
}

/// A batch whose rows are numbers in the executor, and whose ids and times are MessagePack.
pub(in crate::feed) type PackedBatch = SyncBatch<usize, Vec<u8>, Vec<u8>>;

/// Keeps only the last change of each row.
pub(super) fn keep_latest(found: &mut Vec<Found>) {
    let mut seen = HashSet::with_capacity(found.len());
    let mut is_last: Vec<_> =
        found.iter().rev().map(|found| seen.insert((found.table, &*found.id))).collect();
    found.retain(|_| is_last.pop().unwrap_or(true));
}

pub(super) fn changes(found: Vec<Found>) -> Vec<Change<usize, Vec<u8>, Vec<u8>>> {
    let change = |Found { id, time, row, .. }| {
        let data = if let Some(Content::Loaded(number)) = row { Some(number) } else { None };
        Change { id, deleted: data.is_none(), updated_at: time, data }
    };
    found.into_iter().map(change).collect()
}

/// Gives a batch the model's types.
pub(in crate::feed) fn unpack<M, Id: DeserializeOwned, Time: DeserializeOwned>(
    SyncBatch { changes, cursor, has_more, held_back }: PackedBatch,
    mut loaded: Loaded<M>,
) -> Result<SyncBatch<M, Id, Time>> {
    let mut typed = Vec::with_capacity(changes.len());
    for Change { id, deleted, updated_at, data } in changes {
        let (id, updated_at) =
            (unpack_one(&id, "tiebreak")?, updated_at.map(|time| unpack_one(&time, "update time")));
        typed.push(Change {
            id,
            deleted,
            updated_at: updated_at.transpose()?,
            data: data.and_then(|row| loaded.take(row)),
        });
    }
    Ok(SyncBatch { changes: typed, cursor, has_more, held_back })
}

pub(in crate::feed) fn unpack_one<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    decode(bytes).ok_or_else(|| {
        Error::unsupported(format!("the type of the {what} does not deserialize what it serializes"))
    })
}
