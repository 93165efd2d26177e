//! The feeds of a registry, for either kind of connection.

use pagination_sync_protocol::AppBatch;
use serde::Serialize;

use super::json::{JsonBatch, JsonWriter, app_batch, json_batch};
use crate::access::Access;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Trace;
use crate::request::SizePolicy;
use crate::sync::change::BatchLimit;
use crate::sync::changes::Changes;
use crate::sync::model::{FeedForm, FeedModel, FeedOn};
use crate::sync::plan::{self, Plan};
use crate::sync::pull::{Candidate, JournalPull, pull_of_all, refuse_too_many};
use crate::sync::request::SyncRequest;
use crate::sync::session::Driver;
use crate::sync::source::{BATCH_BYTES, Source};
use crate::value::{NIL, pack};

/// Gives who the caller is, as MessagePack.
type Identify<Caller> = dyn Fn(&Caller) -> Result<Vec<u8>> + Send + Sync;

/// Gives what the caller may read of one feed, or `forbidden`.
type Authorize<Caller, DB> = dyn Fn(&Paginator, &Caller) -> Result<Source<DB>> + Send + Sync;

struct Resource<Caller: ?Sized, DB: Dialect> {
    name: &'static str,
    /// What a pull's span calls its ordering.
    ordering: &'static str,
    model: fn() -> FeedModel<DB>,
    permits: fn(&Caller) -> bool,
    authorize: Box<Authorize<Caller, DB>>,
}

pub(in crate::sync) struct Feeds<Caller: ?Sized, C, DB: Dialect> {
    paginator: Paginator,
    identify: Option<Box<Identify<Caller>>>,
    /// The sizes of a batch of all feeds.
    pub(super) default_size: u32,
    pub(super) max_size: u32,
    pub(super) max_bytes: usize,
    /// These three have one item for each feed.
    resources: Vec<Resource<Caller, DB>>,
    pub drivers: Vec<Driver<C, DB>>,
    writers: Vec<JsonWriter>,
}

impl<Caller: ?Sized, C: Send, DB: Dialect> Feeds<Caller, C, DB> {
    pub(super) fn new(paginator: &Paginator) -> Self {
        Self {
            paginator: paginator.clone(),
            identify: None,
            default_size: 500,
            max_size: 1_000,
            max_bytes: BATCH_BYTES,
            resources: Vec::new(),
            drivers: Vec::new(),
            writers: Vec::new(),
        }
    }

    pub(super) fn identify<I: Serialize>(&mut self, identify: impl Fn(&Caller) -> I + Send + Sync + 'static) {
        self.identify = Some(Box::new(move |caller| pack(&identify(caller))));
    }

    pub(super) fn add<M: FeedOn<DB> + Access<Caller> + Serialize>(
        &mut self,
        configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
        driver: Driver<C, DB>,
    ) {
        let name = M::INFO.resource;
        assert!(
            self.find(name).is_err(),
            "two feeds are named `{name}`; give `{}` its own `#[paginate(resource = ..)]`",
            M::INFO.name
        );
        self.resources.push(Resource {
            name,
            ordering: M::FEED.ordering(M::INFO),
            model: M::erased_feed,
            permits: |caller| M::grant(caller).is_some(),
            authorize: Box::new(move |paginator, caller| {
                configure(Changes::new(paginator, &SyncRequest::default()).access(caller)?).into_source()
            }),
        });
        self.drivers.push(driver);
        self.writers.push(JsonWriter::of::<M>());
        if let Err(error) = refuse_too_many::<DB>(&self.paginator, self.resources.len()) {
            panic!("{error}");
        }
    }

    pub(super) fn names(&self) -> Vec<&'static str> {
        self.resources.iter().map(|resource| resource.name).collect()
    }

    pub(super) fn permitted(&self, caller: &Caller) -> Vec<&'static str> {
        self.resources
            .iter()
            .filter(|resource| (resource.permits)(caller))
            .map(|resource| resource.name)
            .collect()
    }

    /// Each feed's model, with its driver.
    pub(super) fn models(&self) -> Vec<(FeedModel<DB>, Driver<C, DB>)> {
        let models = self.resources.iter().map(|resource| (resource.model)());
        models.zip(self.drivers.iter().copied()).collect()
    }

    fn find(&self, name: &str) -> Result<usize> {
        let feed = self.resources.iter().position(|resource| resource.name.eq_ignore_ascii_case(name));
        feed.ok_or_else(|| Error::new(ErrorKind::UnknownResource, "no feed has that name"))
    }

    /// Verifies a request for the feed with this name.
    pub(super) fn plan_one(
        &self,
        name: &str,
        caller: &Caller,
        request: &SyncRequest,
    ) -> Result<NamedPull<C, DB>> {
        let feed = self.find(name)?;
        let resource = &self.resources[feed];
        Ok(NamedPull {
            plan: Plan::of(&self.paginator, (resource.authorize)(&self.paginator, caller)?, request),
            trace: Trace::pull(resource.name, resource.ordering),
            driver: self.drivers[feed],
            writer: self.writers[feed],
        })
    }

    /// Verifies a request for every feed.
    pub(in crate::sync) fn plan_all(
        &self,
        caller: &Caller,
        request: &SyncRequest,
    ) -> Result<JournalPull<DB>> {
        let candidate = |resource: &Resource<Caller, DB>| match (resource.authorize)(&self.paginator, caller)
        {
            Ok(source) => Ok(Candidate::Granted(Box::new(source))),
            Err(error) if error.kind() == ErrorKind::Forbidden => {
                Ok(Candidate::Forbidden((resource.model)()))
            }
            Err(error) => Err(error),
        };
        let candidates = self.resources.iter().map(candidate).collect::<Result<Vec<_>>>()?;
        candidates.iter().map(Candidate::feed).try_for_each(refuse_unless_journal)?;
        request.check()?;
        let Some(any) = candidates.iter().find_map(Candidate::source) else {
            return Err(Error::new(ErrorKind::Forbidden, "the caller may read no feed"));
        };
        let sizes = SizePolicy { default: self.default_size, max: self.max_size, ..any.options.sizes };
        let limit = BatchLimit { rows: sizes.resolve(request.size)? as usize, bytes: self.max_bytes.max(1) };
        let identity = self.identify.as_ref().map(|identify| identify(caller)).transpose()?;
        // Every caller whose identity is `None` would otherwise count as one and the same.
        let identity = identity.filter(|identity| identity != NIL);
        pull_of_all(&self.paginator, candidates, identity.as_deref(), request, limit)
    }

    pub(in crate::sync) fn run_all<'c>(
        &'c self,
        pull: Result<JournalPull<DB>>,
        conn: &'c mut C,
    ) -> impl Future<Output = Result<AppBatch>> + Send + 'c {
        let (drivers, writers) = (&self.drivers, &self.writers);
        async move {
            app_batch(
                plan::run(pull.map(Box::new).map(Plan::Journal), Trace::pull("*", "journal"), conn, drivers)
                    .await?,
                writers,
            )
        }
    }
}

/// A pull of one of a registry's feeds, which borrows nothing of the registry.
pub(super) struct NamedPull<C, DB: Dialect> {
    plan: Result<Plan<DB>>,
    trace: Trace,
    driver: Driver<C, DB>,
    writer: JsonWriter,
}

impl<C: Send, DB: Dialect> NamedPull<C, DB> {
    pub(super) async fn run(self, conn: &mut C) -> Result<JsonBatch> {
        let batch = plan::run(self.plan, self.trace, conn, &[self.driver]).await?;
        json_batch(app_batch(batch, &[self.writer])?)
    }
}

fn refuse_unless_journal<DB: Dialect>(feed: &FeedModel<DB>) -> Result<()> {
    if feed.info.form == FeedForm::Journal {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "the feed `{}` is ordered by `updated_at`, so it cannot be read in step with other tables; give `{}` \
         `#[sync(journal)]`, or keep it in a registry of its own",
        feed.model.info.resource, feed.model.info.name
    )))
}
