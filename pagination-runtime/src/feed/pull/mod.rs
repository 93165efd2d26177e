//! One pull: from a request's token, through the entries past it, to the next token.
//!
//! `by_commit` or `by_time` decides what to read, `entries` reads it from the caller's `view` of
//! the tables, and `state` says how far it is safe to go.

mod by_commit;
mod by_time;
mod cursor;
mod entries;
mod state;
mod view;

use std::collections::HashSet;
use std::time::Duration;

use diesel::backend::Backend;
use serde::de::DeserializeOwned;

use super::fault::explain;
use super::layout::Layout;
use super::model::FeedModel;
use super::{Change, SyncBatch, SyncRequest};
use crate::access::Narrowing;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::{Executor, Loaded};
use crate::fingerprint;
use crate::model::Tenant;
use crate::plan::Direction;
use crate::request::SizePolicy;
use crate::token::{Binding, Purpose};
use crate::value::{Position, Value, decode, encode};
use entries::Entry;
use view::View;

/// What the caller chose.
pub(super) struct Settings {
    pub paginator: Paginator,
    pub request: SyncRequest,
    pub sizes: SizePolicy,
    pub epoch: u32,
    pub settle: Option<Duration>,
    pub retention: Option<Duration>,
}

/// A request with its token verified and its types erased. Making one runs no SQL.
pub(super) struct Pull<DB: Backend> {
    view: View<DB>,
    settings: Settings,
    size: usize,
    binding: Binding,
    payload: Option<Vec<u8>>,
}

/// The entries of a batch, and the payload of its cursor.
struct Pulled {
    entries: Vec<Entry>,
    payload: Vec<u8>,
    has_more: bool,
    held_back: bool,
}

/// A batch whose rows are numbers in the executor, and whose ids and times are MessagePack.
pub(super) type PackedBatch = SyncBatch<usize, Vec<u8>, Vec<u8>>;

impl<DB: Dialect> Pull<DB> {
    pub(super) fn new(
        settings: Settings,
        feed: FeedModel<DB>,
        narrowing: Result<Option<Narrowing<DB>>>,
        tenant: Result<Tenant<DB>>,
    ) -> Result<Self> {
        settings.request.check()?;
        let size = settings.sizes.resolve(settings.request.size)? as usize;
        let (info, layout, narrowing, tenant) = (feed.model.info, Layout::of(&feed), narrowing?, tenant?);

        let keys = [&layout.position].into_iter().chain(&layout.ids);
        let keys: Vec<_> = keys.map(|key| (&info.fields[key.field], Direction::ASCENDING)).collect();
        let mut description = fingerprint::of_fields(&keys);
        encode(&settings.epoch, &mut description)?;
        description.extend(narrowing.iter().flat_map(|narrowing| &narrowing.description));
        let binding =
            Binding { purpose: Purpose::Feed, ..fingerprint::binding(info, tenant.packed, description) };

        let payload =
            settings.request.cursor.as_deref().map(|token| settings.paginator.0.open(&binding, token));
        let payload = payload.transpose().map_err(|error| explain(error, &layout))?;
        Ok(Self {
            view: View { feed, layout, tenant: tenant.values, narrowing },
            settings,
            size,
            binding,
            payload,
        })
    }

    pub(super) async fn run(self, executor: &mut dyn Executor<DB>) -> Result<PackedBatch> {
        let Self { view, settings, size, binding, payload } = self;
        let pulled = if view.feed.info.is_commit_ordered() {
            by_commit::pull(executor, &view, payload.as_deref(), size).await
        } else {
            by_time::pull(executor, &view, payload.as_deref(), size, &settings).await
        };
        let Pulled { entries, payload, has_more, held_back } =
            pulled.map_err(|error| explain(error, &view.layout))?;
        let largest_key = entries.last().map_or(0, |entry| entry.position.largest());
        let cursor = settings.paginator.0.seal(&binding, &payload, || {
            let key = largest_key.checked_sub(1).map_or(&view.layout.position, |id| &view.layout.ids[id]);
            view.feed.model.info.fields[key.field].name.to_owned()
        })?;

        // A row that left the scope twice has two removals.
        let mut seen = HashSet::with_capacity(entries.len());
        let mut changes = Vec::with_capacity(entries.len());
        for Entry { position, time, row, .. } in entries.into_iter().rev() {
            let id = packed_id(position);
            if seen.insert(id.clone()) {
                changes.push(Change { id, deleted: row.is_none(), updated_at: time, data: row });
            }
        }
        changes.reverse();
        Ok(SyncBatch { changes, cursor, has_more, held_back })
    }
}

/// Gives a batch the model's types.
pub(super) fn unpack<M, Id: DeserializeOwned, Time: DeserializeOwned>(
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

fn unpack_one<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    decode(bytes).ok_or_else(|| {
        Error::unsupported(format!("the type of the {what} does not deserialize what it serializes"))
    })
}

/// The MessagePack of a row's id: one value, or an array of them.
fn packed_id(position: Position) -> Vec<u8> {
    let mut id = Vec::new();
    if position.values.len() > 2 {
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut id, position.values.len() as u32 - 1);
    }
    id.extend(position.values.into_iter().skip(1).flat_map(|Value { typed, .. }| typed));
    id
}
