//! The builder of every kind of list.
//!
//! Its methods only collect choices and erase types. They are generic over the user's query, model
//! and row, so whatever they do is compiled again for each endpoint.

use std::fmt;
use std::marker::PhantomData;

use diesel::QueryDsl;
use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use serde::Serialize;

use super::batches::{Progress, Resume};
use super::options::{Checked, List, Options};
use super::pages::PageLoad;
use super::per::{self, PerLoad};
use super::{
    Batch, Batches, Cursors, InTimeline, Numbered, NumberedPage, NumberedRequest, Page, PageRequest,
    ParentOf, ParentSet, Per, Walk,
};
use crate::access::{Access, Grant, Narrowing, NarrowsOn};
use crate::cursor::{Checkpoint, Cursor, Paginator, TypedAnchor};
use crate::dialect::Dialect;
use crate::error::{Error, Result};
use crate::exec::{Blocking, CountMode, Loads, finish};
#[cfg(feature = "async")]
use crate::exec::{Loading, NonBlocking};
use crate::fingerprint;
use crate::inspect::{Contract, DryRun, IndexAdvice, Paging, SameBackend, Sql};
use crate::model::{HasScope, IntoScope, Paginate, PaginateOn, Scoped, Sort};
use crate::ordering::{Choice, Key, SortsQuery};
use crate::sql::{HasKeysOf, PageableQuery, Selected};
use crate::value::Position;

/// Turns a Diesel query into a [`Listing`].
///
/// The query selects and filters. It has no `order`, `limit` or `offset` of its own, and it
/// selects every key of the ordering, or leaves that to [`Listing::select`].
pub trait PaginateDsl<DB: Dialect>: Sized {
    /// Pages by cursor, in the orderings of the model `M`.
    fn paginate<'a, M: Paginate>(
        self,
        paginator: &Paginator,
        request: &PageRequest,
    ) -> Listing<'a, Self, M, DB, Cursors, M::Start>
    where
        Self: HasKeysOf<M>,
    {
        Listing::new(self, Cursors::new(paginator, request))
    }

    /// Pages by number, for a small list that changes slowly.
    fn paginate_numbered<'a, M: Paginate>(
        self,
        request: &NumberedRequest,
    ) -> Listing<'a, Self, M, DB, Numbered, M::Start>
    where
        Self: HasKeysOf<M>,
    {
        Listing::new(self, Numbered::new(request))
    }

    /// Walks the whole query, `size` rows at a time, for a job or an export. It needs no secret,
    /// and the model's maximum page size does not apply. A size of 0 is the model's default.
    fn in_batches<'a, M: Paginate>(self, size: u32) -> Listing<'a, Self, M, DB, Batches, M::Start>
    where
        Self: HasKeysOf<M>,
    {
        Listing::new(self, Batches { size, resume: None })
    }

    /// Makes the query one source of a [`Timeline`](crate::Timeline).
    fn in_timeline<'a, M: Paginate>(self) -> Listing<'a, Self, M, DB, InTimeline, M::Start>
    where
        Self: HasKeysOf<M>,
    {
        Listing::new(self, InTimeline)
    }
}

impl<Q: QueryDsl, DB: Dialect> PaginateDsl<DB> for Q {}

/// A query `Q`, to be read in an ordering of the model `M` from the database `DB`.
///
/// `Mode` is [`Cursors`], [`Numbered`] or [`Batches`]. `S` is [`Unscoped`](crate::Unscoped) until
/// a model with a tenant is given its [`scope`](Self::scope), and [`Scoped`] from then on.
#[must_use = "a listing does nothing until it is loaded"]
pub struct Listing<'a, Q, M: Paginate, DB: Backend, Mode = Cursors, S = Scoped<<M as Paginate>::Scope>> {
    query: Q,
    scope: S,
    mode: Mode,
    options: Options<'a, DB>,
    model: PhantomData<fn() -> M>,
}

impl<Q, M: Paginate, DB: Backend, Mode> Listing<'_, Q, M, DB, Mode, M::Start> {
    fn new(query: Q, mode: Mode) -> Self {
        Self { query, scope: M::Start::default(), mode, options: Options::new(M::INFO), model: PhantomData }
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    /// Confines every statement to one tenant. Take it from the caller's credential, never from
    /// a parameter.
    pub fn scope(self, scope: impl IntoScope<M::Scope>) -> Listing<'a, Q, M, DB, Mode, Scoped<M::Scope>> {
        let Self { query, mode, options, model, .. } = self;
        Listing { query, scope: Scoped(scope.into_scope()), mode, options, model }
    }

    /// Sorts by one of the model's declared orderings, in place of any chosen before.
    pub fn sort(mut self, sort: M::Sort) -> Self {
        self.options.choice = Choice::Declared(sort.index());
        self
    }

    /// Adds a key to an ordering composed at run time, which takes the place of the declared
    /// ones. The tiebreak always follows the last key.
    ///
    /// The key's value is read from the row, so it has to be selected. [`select`](Self::select)
    /// sees to that.
    pub fn by<E: SortsQuery<'a, Q, M, DB>>(self, key: Key<E>) -> Self {
        self.by_if(true, key)
    }

    /// Like [`by`](Self::by), but the key counts only if `condition` is true. With no key that
    /// counts, the ordering is the tiebreak alone.
    pub fn by_if<E: SortsQuery<'a, Q, M, DB>>(mut self, condition: bool, key: Key<E>) -> Self {
        let mut keys = match self.options.choice {
            Choice::Declared(_) => Vec::new(),
            Choice::Composed(keys) => keys,
        };
        if condition {
            keys.push((key.expression.into_origin(), key.direction));
        }
        self.options.choice = Choice::Composed(keys);
        self
    }

    /// Flips the whole ordering if `reverse` is true: every key, the tiebreak and the NULLs.
    pub fn reverse_if(mut self, reverse: bool) -> Self {
        self.options.reversed ^= reverse;
        self
    }

    /// Sets what each row holds, as Diesel's `select` does, and reads the keys beside it. Use it
    /// when a key is not part of the row.
    pub fn select<E>(self, selection: E) -> Listing<'a, Selected<Q, E>, M, DB, Mode, S> {
        let Self { query, scope, mode, options, model } = self;
        Listing { query: Selected(query, selection), scope, mode, options, model }
    }

    /// Keeps the rows whose `column` has one of the values in `parents`, as `column IN (..)` does, and
    /// reads each parent through its own part of an index. So a page of the posts of 300 communities
    /// costs about a row for each, however many posts the others have.
    ///
    /// There may be 10,000 parents. Their order and their repeats do not matter, and `None` is NULL.
    /// [`index_advice`](Self::index_advice) gives the index that it needs.
    pub fn merge_over<E: ParentOf<Q, M, DB, P>, P>(self, column: E, parents: &[P]) -> Self {
        self.with_parents(column.erase(parents).map(ParentSet::merged))
    }

    fn with_parents(mut self, parents: Result<ParentSet<DB>>) -> Self {
        let twice = || {
            Error::unsupported("a list has one `merge_over` or `per`; filter the query for any other column")
        };
        let parents = if self.options.parents.is_some() { Err(twice()) } else { parents };
        self.options.parents = Some(parents.map_err(Into::into));
        self
    }

    /// Says what the filter is, for the fingerprint, in place of the query's SQL and values.
    ///
    /// Use it when one request does not always render alike: a cut-off that moves with the clock,
    /// an unordered set, or a value whose `Debug` hides it. Give the parameters that the client
    /// chose.
    pub fn filter_key(mut self, key: &(impl Serialize + ?Sized)) -> Self {
        let mut bytes = Vec::new();
        self.options.filter_key =
            Some(fingerprint::write_filter_key(key, &mut bytes).map(|()| bytes).map_err(Into::into));
        self
    }

    /// Locks the rows that are read, with `FOR UPDATE`. That includes the one row past the page
    /// that shows whether more follow. SQLite has no row locks, and refuses.
    pub fn for_update(mut self) -> Self {
        self.options.lock = true;
        self
    }
}

/// The modes that answer a client's request: [`Cursors`], [`Per`] and [`Numbered`].
#[expect(private_bounds, reason = "the private supertrait seals it")]
pub trait Requested: SealedMode {}

trait SealedMode {}

impl SealedMode for Cursors {}
impl SealedMode for Numbered {}
impl<P> SealedMode for Per<P> {}
impl<P> Requested for Per<P> {}
impl Requested for Cursors {}
impl Requested for Numbered {}

impl<Q, M: Paginate, DB: Dialect, Mode: Requested, S> Listing<'_, Q, M, DB, Mode, S> {
    /// Replaces the model's default page size. The maximum still applies to it.
    pub fn default_size(mut self, size: u32) -> Self {
        self.options.sizes.default = size;
        self
    }

    /// Replaces the model's maximum page size.
    pub fn max_size(mut self, size: u32) -> Self {
        self.options.sizes.max = size;
        self
    }

    /// Answers a size over the maximum with `invalid_page_size`, where the default is to clamp it.
    pub fn reject_oversize(mut self) -> Self {
        self.options.sizes.reject = true;
        self
    }

    /// Counts the whole list too, in a statement of its own. `None` counts nothing.
    pub fn total(mut self, count: impl Into<Option<CountMode>>) -> Self {
        self.options.count = count.into();
        self
    }
}

impl<'a, Q, M: NarrowsOn<DB>, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    /// Confines every statement to the rows that the model's [`Access`] grants to `caller`. It
    /// takes the place of [`scope`](Self::scope).
    ///
    /// # Errors
    /// `forbidden` if it grants nothing.
    pub fn access<Caller: ?Sized>(mut self, caller: &Caller) -> Result<Listing<'a, Q, M, DB, Mode>>
    where
        M: Access<Caller>,
    {
        let Grant { scope, narrowing } = Grant::<M>::of(caller)?;
        self.options.narrowing = Narrowing::new::<M>(narrowing)?;
        Ok(self.scope(scope))
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, S> Listing<'a, Q, M, DB, Cursors, S> {
    /// Drops a token from another sort or filter, where the default is `query_changed`. The rest of
    /// the request holds, so a stale cursor gets the first page, marked as [`restarted`](Page::restarted).
    pub fn restart_on_change(mut self) -> Self {
        self.mode.restart = true;
        self
    }

    /// Unless the request has a cursor, centres the page on the row with this tiebreak, for a
    /// deep link. The page stays within the request's bounds. If the list has no such row, the load
    /// fails with `row_not_found`.
    pub fn around_id(mut self, id: &M::Id) -> Self
    where
        M::Id: Serialize,
    {
        let id = if M::INFO.tiebreaks.len() == 1 { Position::typed(&(id,)) } else { Position::typed(id) };
        self.mode.around_id = Some(id.map_err(Into::into));
        self
    }

    /// Loads a page for each of `parents`, in one statement: the first comments of 50 posts, or the
    /// columns of a board. Each is a list of the rows whose `column` has that value, `None` being NULL.
    ///
    /// A page's tokens belong to its parent. Continue with that parent alone.
    pub fn per<E: ParentOf<Q, M, DB, P>, P: Clone>(
        self,
        column: E,
        parents: &[P],
    ) -> Listing<'a, Q, M, DB, Per<P>, S> {
        let Self { query, scope, mode: cursors, options, model } = self.with_parents(column.erase(parents));
        Listing { query, scope, mode: Per { cursors, parents: parents.to_vec() }, options, model }
    }

    /// Loads the page.
    ///
    /// # Errors
    /// A bad request or an unsupported query fails before any SQL runs. See [`ErrorKind`](crate::ErrorKind).
    pub fn load<R, C>(self, conn: &mut C) -> Result<Page<R>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let mut executor = Blocking::<C, Q::SqlType, R>::new(conn);
        Ok(finish(self.page_load()?.run(&mut executor))?.fill(&mut executor.loaded))
    }

    /// Loads the page through diesel-async.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    #[cfg(feature = "async")]
    pub fn load_async<'f, R, C>(self, conn: &'f mut C) -> Loading<'f, Page<R>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (load, mut executor) = (self.page_load(), NonBlocking::<C, Q::SqlType, R>::new(conn));
        Loading::new(async move { Ok(load?.run(&mut executor).await?.fill(&mut executor.loaded)) })
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, P, S> Listing<'a, Q, M, DB, Per<P>, S> {
    /// Loads each parent's page, in the order that they were given, empty ones included.
    ///
    /// # Errors
    /// As for a single page. A token of another parent is `query_changed`.
    pub fn load<R, C>(self, conn: &mut C) -> Result<Vec<(P, Page<R>)>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let ((list, mode), mut executor) = (self.confine()?, Blocking::<C, Q::SqlType, R>::new(conn));
        let pages = finish(PerLoad::new(list, &mode.cursors)?.run(&mut executor))?;
        Ok(per::fill(mode.parents, pages, &mut executor.loaded))
    }

    /// Loads the pages through diesel-async.
    ///
    /// # Errors
    /// As for `load`.
    #[cfg(feature = "async")]
    pub fn load_async<'f, R, C>(self, conn: &'f mut C) -> Loading<'f, Vec<(P, Page<R>)>>
    where
        'a: 'f,
        P: Send + 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (confined, mut executor) = (self.confine(), NonBlocking::<C, Q::SqlType, R>::new(conn));
        Loading::new(async move {
            let (list, mode) = confined?;
            let pages = PerLoad::new(list, &mode.cursors)?.run(&mut executor).await?;
            Ok(per::fill(mode.parents, pages, &mut executor.loaded))
        })
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, S> Listing<'a, Q, M, DB, Numbered, S> {
    /// Sets the depth ceiling. A page that starts past the list's first `rows` rows is refused
    /// with `page_too_deep`. The default is 10,000.
    pub fn max_depth(mut self, rows: u32) -> Self {
        self.mode.max_depth = rows;
        self
    }

    /// Loads the page. One past the end of the list is empty.
    ///
    /// # Errors
    /// A bad request or an unsupported query fails before any SQL runs. See [`ErrorKind`](crate::ErrorKind).
    pub fn load<R, C>(self, conn: &mut C) -> Result<NumberedPage<R>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let ((list, mode), mut executor) = (self.confine()?, Blocking::<C, Q::SqlType, R>::new(conn));
        Ok(finish(mode.run(list, &mut executor))?.filter_map(|number| executor.loaded.take(number)))
    }

    /// Loads the page through diesel-async.
    ///
    /// # Errors
    /// As for `load`.
    #[cfg(feature = "async")]
    pub fn load_async<'f, R, C>(self, conn: &'f mut C) -> Loading<'f, NumberedPage<R>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (confined, mut executor) = (self.confine(), NonBlocking::<C, Q::SqlType, R>::new(conn));
        Loading::new(async move {
            let (list, mode) = confined?;
            Ok(mode.run(list, &mut executor).await?.filter_map(|number| executor.loaded.take(number)))
        })
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, S> Listing<'a, Q, M, DB, Batches, S> {
    /// Starts after a saved typed cursor.
    pub fn resume_after<C: Cursor<Model = M>>(mut self, cursor: &C) -> Self {
        self.mode.resume = Some(Resume::Cursor(TypedAnchor::new(cursor)));
        self
    }

    /// Starts after the batch that gave `checkpoint`, or at the beginning for `None`. A checkpoint
    /// of another resource, tenant, ordering or filter is refused with `query_changed`.
    pub fn resume<'c>(mut self, checkpoint: impl Into<Option<&'c Checkpoint>>) -> Self {
        self.mode.resume = checkpoint.into().cloned().map(Resume::Checkpoint);
        self
    }

    /// The walk, to be given a connection for each batch.
    ///
    /// # Errors
    /// `unsupported_query`, or `query_changed` for another walk's checkpoint.
    pub fn walk<R>(self) -> Result<Walk<'a, DB, R, Q::SqlType>>
    where
        S: HasScope<M>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
    {
        let (list, mode) = self.confine()?;
        Progress::new(list, mode).map(Walk::new)
    }

    /// The batches, as an iterator that ends after its first error.
    pub fn iter<'f, R, C>(self, conn: &'f mut C) -> Box<dyn Iterator<Item = Result<Batch<R>>> + Send + 'f>
    where
        'a: 'f,
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let mut rest = Some(self.walk());
        Box::new(std::iter::from_fn(move || {
            let next = rest.take()?.and_then(|mut walk| {
                let batch = walk.next_batch(conn)?;
                rest = Some(Ok(walk));
                Ok(batch)
            });
            next.transpose()
        }))
    }

    /// The batches, as a stream that ends after its first error.
    #[cfg(feature = "async")]
    pub fn stream<'f, R, C>(self, conn: &'f mut C) -> futures_util::stream::BoxStream<'f, Result<Batch<R>>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        Box::pin(futures_util::stream::try_unfold((self.walk(), conn), |(walk, conn)| {
            Loading::new(async move {
                let mut walk = walk?;
                let batch = walk.next_batch_async(&mut *conn).await?;
                Ok(batch.map(|batch| (batch, (Ok(walk), conn))))
            })
        }))
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    fn check(self) -> Result<(Checked<'a, DB>, Mode, S)> {
        Ok((Checked::new(M::erased(), self.query, self.options)?, self.mode, self.scope))
    }

    pub(super) fn confine(self) -> Result<(List<'a, DB>, Mode)>
    where
        S: HasScope<M>,
    {
        let (checked, mode, scope) = self.check()?;
        Ok((checked.confine(M::tenant(scope.into_scope()))?, mode))
    }

    /// The index for this listing's ordering, on the backend `B`. It needs no scope.
    ///
    /// It has the column of a narrowing, of `merge_over` or of `per`, but does not weigh the query's own filters. A column that every request filters on with `=`
    /// belongs after the tenant.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn index_advice<B: SameBackend<DB>>(self) -> Result<IndexAdvice> {
        let (Checked { model, ordering, query, parents, .. }, ..) = self.check()?;
        IndexAdvice::new(
            &model,
            &ordering,
            parents.as_ref().map(|parents| &parents.column),
            query.outline.is_aggregated(),
        )
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Cursors, S> {
    pub(crate) fn page_load(self) -> Result<PageLoad<'a, DB>>
    where
        S: HasScope<M>,
    {
        let (list, mode) = self.confine()?;
        PageLoad::new(list, mode)
    }

    /// The statements that a load would run on the backend `B` if it found no rows. Where a page
    /// takes several, a load stops as soon as it is full.
    ///
    /// # Errors
    /// Those that a load gives before any SQL runs.
    pub fn to_sql<B: SameBackend<DB>>(self) -> Result<Vec<Sql>>
    where
        S: HasScope<M>,
    {
        let mut dry_run = DryRun::default();
        let load = finish(self.page_load()?.run(&mut dry_run));
        dry_run.into_statements(load)
    }

    /// Describes this listing on the backend `B`, for API docs. It needs no scope.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn describe<B: SameBackend<DB>>(self) -> Result<Contract> {
        let (Checked { ordering, options, .. }, Cursors { paginator, restart, .. }, _) = self.check()?;
        let paging = Paging::Cursors {
            encrypted: paginator.0.encrypt || M::INFO.confidential,
            lifetime: paginator.0.lifetime,
            token_limit: paginator.0.max_token_len,
            restart,
        };
        Contract::new(&ordering, options.sizes, options.count, paging)
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Numbered, S> {
    /// The statements that a load would run on the backend `B`.
    ///
    /// # Errors
    /// Those that a load gives before any SQL runs.
    pub fn to_sql<B: SameBackend<DB>>(self) -> Result<Vec<Sql>>
    where
        S: HasScope<M>,
    {
        let ((list, mode), mut dry_run) = (self.confine()?, DryRun::default());
        let load = finish(mode.run(list, &mut dry_run));
        dry_run.into_statements(load)
    }

    /// Describes this listing on the backend `B`, for API docs. It needs no scope.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn describe<B: SameBackend<DB>>(self) -> Result<Contract> {
        let (Checked { ordering, options, .. }, Numbered { max_depth, .. }, _) = self.check()?;
        Contract::new(&ordering, options.sizes, options.count, Paging::Numbered { max_depth })
    }
}

impl<Q, M: Paginate, DB: Backend, Mode, S> fmt::Debug for Listing<'_, Q, M, DB, Mode, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("model", &M::INFO.name).finish_non_exhaustive()
    }
}
