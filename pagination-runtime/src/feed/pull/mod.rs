//! One pull: from a request's token, through the entries past it, to the next token.
//!
//! `journal`, `by_commit` or `by_time` decides what to read, `entries` reads it from the caller's
//! `view` of the tables, and `state` says how far it is safe to go.

mod by_commit;
mod by_time;
mod cursor;
mod entries;
mod found;
pub(super) mod journal;
mod state;
mod stretch;
mod view;
mod wire;

use std::time::Duration;

use super::fault::{explain, resync};
use super::model::{FeedInfo, FeedModel};
use super::{SyncBatch, SyncRequest};
use crate::access::Narrowing;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{ErrorKind, Result};
use crate::exec::{Executor, Trace};
use crate::fingerprint;
use crate::model::{ModelInfo, Tenant};
use crate::plan::Direction;
use crate::request::SizePolicy;
use crate::token::{Binding, Purpose};
use crate::tree::Pieces;
use crate::value::{NIL, pack};
use entries::{Entry, id_of};
pub(super) use found::{Found, unpack, unpack_one};
use found::{PackedBatch, changes, keep_latest};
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

/// The entries of a batch, and the payload of its cursor.
struct Pulled {
    entries: Vec<Entry>,
    payload: Vec<u8>,
    has_more: bool,
    held_back: bool,
}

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
            id: id_of(position),
            time,
            row,
        });
        // A row that left the scope twice has two removals.
        let mut found = found.collect();
        keep_latest(&mut found);
        Ok(SyncBatch { changes: changes(found), cursor, has_more, held_back })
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
        Ok(SyncBatch { changes: changes(basket.into_changes()), cursor, has_more, held_back })
    }
}

/// For the message about a key that is too long for a token.
pub(super) fn key_name<DB: Dialect>(view: &View<DB>, key: usize) -> String {
    view.layout.keys().nth(key).map_or("", |key| view.feed.model.info.fields[key.field].name).to_owned()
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
