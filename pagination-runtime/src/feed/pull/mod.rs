//! One pull: from a request's token, through the entries past it, to the next token.
//!
//! `by_commit` or `by_time` decides what to read, `source` reads it with the lists' planner, and
//! `state` says how far it is safe to go.

mod by_commit;
mod by_time;
mod cursor;
mod source;
pub(super) mod state;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use diesel::backend::Backend;

use super::access::Narrowing;
use super::engine::Fault;
use super::layout::Layout;
use super::model::FeedInfo;
use super::{Change, FeedOn, Grant, SyncBatch, SyncRequest};
use crate::model::{Column, Fragment, ModelInfo};
use crate::ordering::Direction;
use crate::position::{Position, Value, decode};
use crate::query::executor::Executor;
use crate::query::size::SizePolicy;
use crate::token::{Binding, Purpose};
use crate::{Dialect, Error, ErrorKind, Paginator, Result, fingerprint};
use source::Entry;

const ASCENDING: Direction = Direction { descending: false, nulls_first: None };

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
pub(super) struct Job<DB: Backend> {
    settings: Settings,
    size: usize,
    binding: Binding,
    payload: Option<Vec<u8>>,
    info: &'static ModelInfo,
    feed: FeedInfo,
    layout: Layout,
    fields: Arc<[Column<'static, DB>]>,
    selection: Fragment<'static, DB>,
    /// The value of each tenant column, `None` being NULL.
    scope: Vec<Option<Fragment<'static, DB>>>,
    narrowing: Option<Narrowing<DB>>,
}

/// A batch before it is typed and signed.
struct Pulled<M> {
    entries: Vec<Entry<M>>,
    payload: Vec<u8>,
    has_more: bool,
    held_back: bool,
}

impl<DB: Dialect> Job<DB> {
    pub fn new<M: FeedOn<DB>>(settings: Settings, grant: Grant<M>) -> Result<Self> {
        settings.request.check()?;
        let size = settings.sizes.resolve(settings.request.size)? as usize;
        let fields = M::columns();
        let layout = Layout::of::<M, DB>(&fields);
        let narrowing = Narrowing::new::<M>(grant.narrowing)?;

        let mut description = fingerprint::start(1 + layout.ids.len());
        for key in [&layout.position].into_iter().chain(&layout.ids) {
            fingerprint::write_field(&M::INFO.fields[key.field], ASCENDING, &mut description);
        }
        crate::position::encode(&settings.epoch, &mut description)?;
        description.extend(narrowing.iter().flat_map(|narrowing| &narrowing.description));
        let binding =
            Binding { purpose: Purpose::Feed, ..fingerprint::binding(M::INFO, &grant.scope, description)? };
        let payload =
            settings.request.cursor.as_deref().map(|token| settings.paginator.open(&binding, token));

        Ok(Self {
            payload: payload.transpose().map_err(|error| explain(error, &layout))?,
            settings,
            size,
            binding,
            info: M::INFO,
            feed: M::FEED,
            layout,
            fields,
            selection: M::selection(),
            scope: M::scope_binds(grant.scope)?,
            narrowing,
        })
    }

    pub async fn run<M: FeedOn<DB>>(self, executor: &mut dyn Executor<DB, M>) -> Result<SyncBatch<M>> {
        let pulled = if self.feed.is_commit_ordered() {
            self.by_commit(executor).await
        } else {
            self.by_time(executor).await
        };
        let Pulled { entries, payload, has_more, held_back } =
            pulled.map_err(|error| explain(error, &self.layout))?;
        let largest_key = entries.last().map_or(0, |entry| entry.position.largest());
        let cursor = self.settings.paginator.seal(&self.binding, &payload, || {
            let key = largest_key.checked_sub(1).map_or(&self.layout.position, |id| &self.layout.ids[id]);
            self.info.fields[key.field].name.to_owned()
        })?;

        // A row that left the scope twice has two removals.
        let mut seen = HashSet::with_capacity(entries.len());
        let mut changes = Vec::with_capacity(entries.len());
        for Entry { position, time, data, .. } in entries.into_iter().rev() {
            let id = typed_id(position);
            let change = Change {
                id: decode(&id).ok_or_else(|| not_serde("tiebreak"))?,
                deleted: data.is_none(),
                updated_at: time
                    .map(|time| decode(&time).ok_or_else(|| not_serde("update time")))
                    .transpose()?,
                data,
            };
            if seen.insert(id) {
                changes.push(change);
            }
        }
        changes.reverse();
        Ok(SyncBatch { changes, cursor, has_more, held_back })
    }
}

/// The MessagePack of a row's id: one value, or an array of them.
fn typed_id(position: Position) -> Vec<u8> {
    let mut id = Vec::new();
    if position.values.len() > 2 {
        // Writing to a `Vec` cannot fail.
        let _ = rmp::encode::write_array_len(&mut id, position.values.len() as u32 - 1);
    }
    id.extend(position.values.into_iter().skip(1).flat_map(|Value { typed, .. }| typed));
    id
}

fn not_serde(what: &str) -> Error {
    Error::unsupported(format!("the type of the {what} does not deserialize what it serializes"))
}

fn resync(reason: &str) -> Error {
    Error::new(ErrorKind::ResyncRequired, format!("{reason}; drop the copy and pull again without a cursor"))
}

/// Puts an error from the lists' code or from the database in the feed's terms.
pub(super) fn explain(error: Error, layout: &Layout) -> Error {
    if error.kind() == ErrorKind::QueryChanged {
        return resync("the cursor was issued for other access or another version of the feed");
    }
    // Diesel gives a missing table no kind of its own, but every database names it.
    match error.database_error() {
        Some(diesel::result::Error::DatabaseError(_, cause)) if cause.message().contains(&layout.prefix) => {
            Fault::Missing.error(layout)
        }
        _ => error,
    }
}
