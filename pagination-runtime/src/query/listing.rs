//! The builder that every kind of listing shares.

use std::fmt;
use std::marker::PhantomData;

use diesel::QueryDsl;
use diesel::backend::Backend;
use serde::Serialize;

use super::size::SizePolicy;
use super::{Batches, CountMode, Cursors, HasKeysOf, Numbered, Selected};
use crate::error::Deferred;
use crate::fingerprint::Filter;
use crate::key::SortsQuery;
use crate::model::{Fragment, IntoScope, Scoped};
use crate::ordering::Choice;
use crate::{Dialect, Key, NumberedRequest, PageRequest, Paginate, Paginator, Result, Sort};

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
        Listing::new(self, Batches::new(size))
    }
}

impl<Q: QueryDsl, DB: Dialect> PaginateDsl<DB> for Q {}

/// A query `Q`, to be read in an ordering of the model `M` from the database `DB`.
///
/// `Mode` is [`Cursors`], [`Numbered`] or [`Batches`]. `S` is [`Unscoped`](crate::Unscoped) until
/// a model with a tenant is given its [`scope`](Self::scope), and [`Scoped`] from then on.
#[must_use = "a listing does nothing until it is loaded"]
pub struct Listing<'a, Q, M: Paginate, DB: Backend, Mode = Cursors, S = Scoped<<M as Paginate>::Scope>> {
    pub(crate) query: Q,
    pub(crate) scope: S,
    pub(crate) mode: Mode,
    pub(crate) options: Options<'a, DB>,
    model: PhantomData<fn() -> M>,
}

pub(crate) struct Options<'a, DB: Backend> {
    pub choice: Choice<'a, DB>,
    pub reversed: bool,
    pub filter_key: Option<Result<Vec<u8>, Deferred>>,
    pub sizes: SizePolicy,
    pub count: Option<CountMode>,
    pub lock: bool,
    /// A caller's narrowing: its condition, and its part of the fingerprint.
    pub narrowing: Option<(Fragment<'static, DB>, Vec<u8>)>,
}

impl<Q, M: Paginate, DB: Backend, Mode> Listing<'_, Q, M, DB, Mode, M::Start> {
    fn new(query: Q, mode: Mode) -> Self {
        let options = Options {
            choice: Choice::Declared(0),
            reversed: false,
            filter_key: None,
            sizes: SizePolicy::of(M::INFO),
            count: None,
            lock: false,
            narrowing: None,
        };
        Self { query, scope: M::Start::default(), mode, options, model: PhantomData }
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
            keys.push((key.expression.into_source(), key.direction));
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

    /// Says what the filter is, for the fingerprint, in place of the query's SQL and values.
    ///
    /// Use it when one request does not always render alike: a cut-off that moves with the clock,
    /// an unordered set, or a value whose `Debug` hides it. Give the parameters that the client
    /// chose.
    pub fn filter_key(mut self, key: &(impl Serialize + ?Sized)) -> Self {
        let mut bytes = Vec::new();
        self.options.filter_key =
            Some(Filter::write_key(key, &mut bytes).map(|()| bytes).map_err(Into::into));
        self
    }

    /// Locks the rows that are read, with `FOR UPDATE`. That includes the one row past the page
    /// that shows whether more follow. SQLite has no row locks, and refuses.
    pub fn for_update(mut self) -> Self {
        self.options.lock = true;
        self
    }
}

/// The modes that answer a client's request: [`Cursors`] and [`Numbered`].
pub trait Requested {}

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

impl<Q, M: Paginate, DB: Backend, Mode, S> fmt::Debug for Listing<'_, Q, M, DB, Mode, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listing").field("model", &M::INFO.name).finish_non_exhaustive()
    }
}
