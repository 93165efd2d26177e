//! One pull: from a request's token, through the entries past it, to the next token.
//!
//! `journal`, `by_commit` or `by_time` decides what to read, `entries` reads it from the caller's
//! `view` of the tables, and `state` says how far it is safe to go.

mod by_commit;
mod by_time;
mod cursor;
mod entries;
pub(super) mod journal;
mod state;
mod view;
mod wire;

use std::collections::HashSet;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::fault::{explain, resync};
use super::model::{FeedInfo, FeedModel};
use super::{Change, SyncBatch, SyncRequest};
use crate::access::Narrowing;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Executor, Loaded, Trace};
use crate::fingerprint;
use crate::model::{ModelInfo, Tenant};
use crate::plan::Direction;
use crate::request::SizePolicy;
use crate::token::{Binding, Purpose};
use crate::tree::Pieces;
use crate::value::{NIL, decode, pack};
use entries::{Entry, id_of};
use journal::{JournalCursor, Journey, Part, Spelling, ValueSet};
pub(super) use journal::{exact_ids, in_transaction, stamp_tenant};
pub(super) use view::{Content, View};

/// How far above the program's own epoch a token's is looked for. Only its fingerprint has it.
const LATER_EPOCHS: u32 = 100;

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
pub(super) struct Pull<DB: Dialect> {
    view: View<DB>,
    settings: Settings,
    size: usize,
    binding: Binding,
    payload: Option<Vec<u8>>,
    /// Whether the token is from a later epoch than this program's, and so is only handed back.
    is_from_later: bool,
}

/// One change. Its id and its time are MessagePack.
pub(super) struct Found {
    /// Which of a pull's tables it is from.
    pub table: usize,
    pub id: Vec<u8>,
    pub time: Option<Vec<u8>>,
    pub row: Option<Content>,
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
        let (narrowing, tenant) = (narrowing?, tenant?);
        let (info, view) = (feed.model.info, View::new(feed, tenant.values, narrowing));
        let keys: Vec<_> =
            view.layout.keys().map(|key| (&info.fields[key.field], Direction::ASCENDING)).collect();
        let binding_at = |epoch: u32| {
            let mut description = fingerprint::of_fields(&keys);
            description.extend(if view.layout.is_journal() {
                NIL.to_vec()
            } else {
                pack(&epoch).unwrap_or_default()
            });
            description.extend(view.narrowing.iter().flat_map(|narrowing| &narrowing.description));
            Binding {
                purpose: Purpose::Feed,
                ..fingerprint::binding(info, tenant.packed.clone(), description)
            }
        };

        let (mut binding, mut is_from_later) = (binding_at(settings.epoch), false);
        let open = |binding: &Binding| {
            settings
                .request
                .cursor
                .as_deref()
                .map(|token| settings.paginator.0.open(binding, token))
                .transpose()
        };
        let mut payload = open(&binding);
        if !view.layout.is_journal()
            && payload.as_ref().is_err_and(|error| error.kind() == ErrorKind::QueryChanged)
        {
            let mut later =
                (1..=LATER_EPOCHS).filter_map(|step| settings.epoch.checked_add(step)).map(binding_at);
            if let Some(theirs) = later.find(|binding| open(binding).is_ok()) {
                (payload, binding, is_from_later) = (open(&theirs), theirs, true);
            }
        }
        let payload = payload.map_err(|error| explain(error, [&view.layout]))?;
        Ok(Self { view, settings, size, binding, payload, is_from_later })
    }

    /// Runs the pull inside its span, which also records a refusal of the request.
    pub(super) async fn run(
        pull: Result<Self>,
        (model, feed): (&ModelInfo, FeedInfo),
        executor: &mut dyn Executor<DB>,
    ) -> Result<PackedBatch> {
        let trace =
            Trace::pull(model.resource, feed.position.map_or("journal", |field| model.fields[field].name));
        trace
            .run(async { pull?.load(trace.counting(executor).executor()).await }, |batch| batch.changes.len())
            .await
    }

    async fn load(self, executor: &mut dyn Executor<DB>) -> Result<PackedBatch> {
        if self.view.layout.is_journal() {
            return self.read_journal(executor).await;
        }
        let Self { view, settings, size, binding, payload, is_from_later } = self;
        let pulled = if is_from_later {
            Ok(Pulled {
                entries: Vec::new(),
                payload: payload.unwrap_or_default(),
                has_more: false,
                held_back: true,
            })
        } else if view.feed.info.is_commit_ordered() {
            by_commit::pull(executor, &view, payload.as_deref(), size).await
        } else {
            by_time::pull(executor, &view, payload.as_deref(), size, &settings).await
        };
        let Pulled { entries, payload, has_more, held_back } =
            pulled.map_err(|error| explain(error, [&view.layout]))?;
        let largest_key = entries.last().map_or(0, |entry| entry.position.largest());
        let cursor = settings.paginator.0.seal(&binding, &payload, || key_name(&view, largest_key))?;
        let found = entries.into_iter().map(|Entry { position, time, row, .. }| Found {
            table: 0,
            id: id_of(&view, position),
            time,
            row,
        });
        Ok(SyncBatch { changes: changes(found.collect()), cursor, has_more, held_back })
    }

    async fn read_journal(self, mut executor: &mut dyn Executor<DB>) -> Result<PackedBatch> {
        let Self { view, settings, size, binding, payload, .. } = self;
        let grant = ValueSet::of(view.narrowing.as_ref());
        let read = |payload: Vec<u8>| {
            let known = JournalCursor::from_payload(&payload, |_| Some(&grant))
                .and_then(|mut cursor| cursor.tables.pop());
            let known = known.filter(|known| known.epoch >= settings.epoch);
            known.ok_or_else(|| resync("the cursor was issued for another version of the feed"))
        };
        let part = Part::new(0, view, &[], grant.clone(), settings.epoch, payload.map(read).transpose()?);
        let mut journey = Journey::new(vec![part], size, false);
        let outcome = match journey.prepare(&mut executor).await {
            Ok(true) => journey.read(&mut executor, false).await,
            other => other.map(drop),
        };
        let mut part = journey.parts.swap_remove(0);
        outcome.map_err(|error| explain(error, [&part.view.layout]))?;
        part.forget_sight();
        let payload = JournalCursor { tables: vec![part.progress], is_complete: false }
            .to_payload(Spelling::Hashed, |_| Some(&grant));
        let cursor = settings.paginator.0.seal(&binding, &payload, || key_name(&part.view, 0))?;
        let Journey { basket, has_more, held_back, .. } = journey;
        Ok(SyncBatch { changes: changes(basket.found), cursor, has_more, held_back })
    }
}

/// For the message about a key that is too long for a token.
pub(super) fn key_name<DB: Dialect>(view: &View<DB>, key: usize) -> String {
    view.layout.keys().nth(key).map_or("", |key| view.feed.model.info.fields[key.field].name).to_owned()
}

/// Keeps only the last change of each row.
pub(super) fn keep_latest(found: &mut Vec<Found>) {
    let mut seen = HashSet::with_capacity(found.len());
    let mut is_last: Vec<_> =
        found.iter().rev().map(|found| seen.insert((found.table, &*found.id))).collect();
    found.retain(|_| is_last.pop().unwrap_or(true));
}

fn changes(mut found: Vec<Found>) -> Vec<Change<usize, Vec<u8>, Vec<u8>>> {
    keep_latest(&mut found);
    let change = |Found { id, time, row, .. }| {
        let data = if let Some(Content::Loaded(number)) = row { Some(number) } else { None };
        Change { id, deleted: data.is_none(), updated_at: time, data }
    };
    found.into_iter().map(change).collect()
}

/// Makes the tenant's counter if it is missing, and locks it. Only some databases have one.
pub(super) async fn lock_counter<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    view: &View<DB>,
) -> Result<()> {
    let Some((before, after)) = view.layout.engine.lock_counter(&view.layout) else { return Ok(()) };
    let statement =
        view.counter_key().fold(Pieces::new(before), |sql, (_, value)| sql.text(", ").then(value));
    executor.execute(&mut statement.text(after)).await.map(drop)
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

pub(super) fn unpack_one<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T> {
    decode(bytes).ok_or_else(|| {
        Error::unsupported(format!("the type of the {what} does not deserialize what it serializes"))
    })
}
