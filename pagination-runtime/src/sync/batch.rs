//! What a feed answers with.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::change::{RawBatch, RawChange, Status, unpack};
use super::model::{Feed, IdOf, TimeOf};
use super::respelled::refuse_respelled;
use crate::error::Result;
use crate::lossless::Lossless;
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
///
/// Its `id` and `updated_at` serialize as the model's fields do, so an id that
/// `#[serde(serialize_with)]` makes text in `data` is the same text here.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Change<T, Id = <T as Paginate>::Id, Time = <T as Feed>::UpdatedAt> {
    /// The row's `#[tiebreak]`, or a tuple of them.
    pub id: Id,
    /// Whether the row is gone for this caller. The client may never have had it.
    pub deleted: bool,
    /// The row's `#[sync(updated_at)]` field, where the model has one. For a row that was removed
    /// from the table or the scope it is the time of that, in UTC.
    pub updated_at: Option<Time>,
    /// The row. A tombstone never has it.
    pub data: Option<T>,
    #[serde(skip, default = "Spelling::plain")]
    spelling: Spelling<Id, Time>,
    /// The model's name, for the one change of a batch whose row is checked for a respelled id.
    #[serde(skip)]
    checked: Checked,
}

type Speller<T> = for<'v> fn(&'v T) -> Box<dyn erased_serde::Serialize + 'v>;

/// How the model serializes its id and its time. A change keeps that, since `map` takes its model away.
struct Spelling<Id, Time>(Option<(Speller<Id>, Speller<Time>)>);

impl<Id, Time> Spelling<Id, Time> {
    fn plain() -> Self {
        Self(None)
    }
}

impl<Id, Time> Clone for Spelling<Id, Time> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

/// It is no part of a change's value.
impl<Id, Time> PartialEq for Spelling<Id, Time> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<Id, Time> fmt::Debug for Spelling<Id, Time> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// It is no part of a change's value either.
#[derive(Debug, Clone, Copy, Default)]
struct Checked(Option<&'static str>);

impl PartialEq for Checked {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T: Serialize, Id: Serialize, Time: Serialize> Serialize for Change<T, Id, Time> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let (Some(model), Some((spell_id, _)), Some(row)) = (self.checked.0, self.spelling.0, &self.data) {
            refuse_respelled(&spell_id(&self.id), row, model).map_err(serde::ser::Error::custom)?;
        }
        let length = 2 + usize::from(self.updated_at.is_some()) + usize::from(self.data.is_some());
        let mut change = serializer.serialize_struct("Change", length)?;
        match self.spelling.0 {
            Some((spell_id, _)) => change.serialize_field("id", &Lossless(&*spell_id(&self.id)))?,
            None => change.serialize_field("id", &self.id)?,
        }
        change.serialize_field("deleted", &self.deleted)?;
        match (&self.updated_at, self.spelling.0) {
            (Some(time), Some((_, spell_time))) => {
                change.serialize_field("updated_at", &Some(spell_time(time)))?
            }
            (Some(_), None) => change.serialize_field("updated_at", &self.updated_at)?,
            (None, _) => change.skip_field("updated_at")?,
        }
        match &self.data {
            Some(_) => change.serialize_field("data", &Lossless(&self.data))?,
            None => change.skip_field("data")?,
        }
        change.end()
    }
}

impl<T, Id, Time> Change<T, Id, Time> {
    pub(super) fn new(id: Id, updated_at: Option<Time>, data: Option<T>) -> Self {
        Self {
            id,
            deleted: data.is_none(),
            updated_at,
            data,
            spelling: Spelling::plain(),
            checked: Checked::default(),
        }
    }
}

/// Gives a batch the types of its model.
pub(super) fn typed<M: Feed<Id: DeserializeOwned, UpdatedAt: DeserializeOwned>>(
    batch: RawBatch,
) -> Result<SyncBatch<M>> {
    let spelling = Spelling::<M::Id, M::UpdatedAt>(Some((
        |id| Box::new(IdOf::<M>(id)),
        |time| Box::new(TimeOf::<M>(time)),
    )));
    let change = |RawChange { id, time, row, .. }| {
        let data = row.and_then(|row| row.downcast::<M>().ok()).map(|row| *row);
        let updated_at = time.as_deref().map(unpack).transpose()?;
        Ok(Change { spelling: spelling.clone(), ..Change::new(unpack(&id)?, updated_at, data) })
    };
    let mut changes: Vec<_> = batch.changes.into_iter().map(change).collect::<Result<_>>()?;
    // A model spells all its rows alike, so one is enough.
    if let Some(first) = changes.iter_mut().find(|change| !change.deleted) {
        first.checked = Checked(Some(M::INFO.name));
    }
    Ok(SyncBatch {
        changes,
        cursor: batch.cursor,
        has_more: batch.status == Status::More,
        held_back: batch.status == Status::HeldBack,
    })
}

impl<T, Id, Time> SyncBatch<T, Id, Time> {
    /// Whether a copy that has applied this batch is complete: nothing more, and nothing held back.
    pub fn is_caught_up(&self) -> bool {
        !self.has_more && !self.held_back
    }

    /// Turns each row into what the client is to see.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> SyncBatch<U, Id, Time> {
        let Self { changes, cursor, has_more, held_back } = self;
        let changes =
            changes.into_iter().map(|Change { id, deleted, updated_at, data, spelling, .. }| Change {
                id,
                deleted,
                updated_at,
                data: data.map(&mut convert),
                spelling,
                checked: Checked::default(),
            });
        SyncBatch { changes: changes.collect(), cursor, has_more, held_back }
    }
}
