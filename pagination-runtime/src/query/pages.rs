//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

use diesel::connection::LoadConnection;
use serde::Serialize;

use super::executor::{Blocking, Executor, finish};
use super::prepared::Prepared;
use super::{Listing, Loads, PageableQuery};
use crate::error::Deferred;
use crate::model::HasScope;
use crate::page::{Page, Signer};
use crate::plan::Travel;
use crate::position::{Bookmark, Position};
use crate::request::{Anchor, Mark};
use crate::token::Binding;
use crate::{Dialect, Error, ErrorKind, PageRequest, Paginate, PaginateOn, Paginator, Result};

/// The mode of a [`Listing`] that pages by cursor.
#[derive(Debug, Clone)]
pub struct Cursors {
    pub(crate) paginator: Paginator,
    request: PageRequest,
    pub(crate) restart: bool,
    around_id: Option<Result<Position, Deferred>>,
}

impl Cursors {
    pub(crate) fn new(paginator: &Paginator, request: &PageRequest) -> Self {
        Self { paginator: paginator.clone(), request: request.clone(), restart: false, around_id: None }
    }
}

impl<'a, Q, M: Paginate, DB: Dialect, S> Listing<'a, Q, M, DB, Cursors, S> {
    /// Answers a token from another sort or filter with the first page, marked as
    /// [`restarted`](Page::restarted), where the default is `query_changed`.
    pub fn restart_on_change(mut self) -> Self {
        self.mode.restart = true;
        self
    }

    /// Unless the request has a cursor, centres the page on the row with this tiebreak, for a
    /// deep link. If the list has no such row, the load fails with `row_not_found`.
    pub fn around_id(mut self, id: &M::Id) -> Self
    where
        M::Id: Serialize,
    {
        let id = if M::INFO.tiebreaks.len() == 1 { Position::typed(&(id,)) } else { Position::typed(id) };
        self.mode.around_id = Some(id.map_err(Into::into));
        self
    }

    /// Loads the page.
    ///
    /// # Errors
    /// A bad request or an unsupported query fails before any SQL runs. See [`ErrorKind`].
    pub fn load<R, C>(self, conn: &mut C) -> Result<Page<R>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        finish(self.job()?.run(&mut Blocking::<C, Q::SqlType>::new(conn)))
    }

    /// Loads the page through diesel-async.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    #[cfg(feature = "async")]
    pub fn load_async<'f, R, C>(self, conn: &'f mut C) -> crate::Loading<'f, Page<R>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (job, mut executor) = (self.job(), super::executor::NonBlocking::<C, Q::SqlType>::new(conn));
        crate::Loading::new(async move { job?.run(&mut executor).await })
    }

    pub(crate) fn job(self) -> Result<Job<'a, DB>>
    where
        S: HasScope<M>,
        M: PaginateOn<DB>,
        Q: PageableQuery<'a, DB>,
    {
        let (prepared, binding, mode) = self.prepare()?;
        #[cfg(feature = "testing")]
        if let Some(probe) = mode.request.probe.clone() {
            let advice = crate::IndexAdvice::new::<M, DB>(&prepared.shape.ordering, prepared.shape.derived)?;
            let start = Start::Check(crate::testing::Task { probe, advice });
            return Ok(Job { start, ..Job::new(prepared, binding, mode)? });
        }
        Job::new(prepared, binding, mode)
    }
}

/// A request with its tokens verified. Making one runs no SQL.
pub(crate) struct Job<'a, DB: Dialect> {
    prepared: Prepared<'a, DB>,
    signer: Signer,
    size: usize,
    start: Start,
    restarted: bool,
}

enum Start {
    From {
        from: Bookmark,
        until: Option<Bookmark>,
    },
    Around(Bookmark),
    AroundId(Position),
    #[cfg(feature = "testing")]
    Check(crate::testing::Task),
}

impl<'a, DB: Dialect> Job<'a, DB> {
    fn new(prepared: Prepared<'a, DB>, binding: Binding, mode: Cursors) -> Result<Self> {
        mode.request.check()?;
        let size = prepared.sizes.resolve(mode.request.size)? as usize;
        let signer =
            Signer { paginator: mode.paginator, binding, key_names: prepared.shape.ordering.names() };
        let first_page = Start::From { from: Bookmark::whole(Travel::Forward), until: None };
        let mut job = Self { prepared, signer, size, start: first_page, restarted: false };
        match job.resolve(&mode.request, mode.around_id) {
            Ok(start) => job.start = start,
            Err(error) if mode.restart && error.kind() == ErrorKind::QueryChanged => job.restarted = true,
            Err(error) => return Err(error),
        }
        Ok(job)
    }

    fn open(&self, token: &str) -> Result<Bookmark> {
        let payload = self.signer.paginator.open(&self.signer.binding, token)?;
        let bookmark = Bookmark::from_payload(&payload).ok_or_else(Error::query_changed)?;
        if let Some(position) = &bookmark.position {
            self.prepared.shape.ordering.bind(position)?;
        }
        Ok(bookmark)
    }

    /// The rows on the `travel` side of an anchor.
    fn side(&self, anchor: &Anchor, travel: Travel, inclusive: bool) -> Result<Bookmark> {
        let bookmark = match &anchor.0 {
            Mark::Token(token) => self.open(token)?,
            Mark::Typed(typed) => Bookmark::past(self.prepared.typed_position(typed)?, travel),
        };
        if bookmark.position.is_none() && bookmark.travel != travel {
            return Err(Error::new(
                ErrorKind::InvalidParameter,
                "the cursor of the last page marks no row to start from",
            ));
        }
        // The token that leads back from an empty page has to keep its anchor row.
        let inclusive = inclusive || (bookmark.inclusive && bookmark.travel == travel);
        Ok(Bookmark { travel, inclusive, ..bookmark })
    }

    fn resolve(&self, request: &PageRequest, around_id: Option<Result<Position, Deferred>>) -> Result<Start> {
        let side = |bound: &Option<(Anchor, bool)>, travel| {
            bound.as_ref().map(|(anchor, inclusive)| self.side(anchor, travel, *inclusive)).transpose()
        };
        let cursor = request.cursor.as_deref().map(|token| self.open(token)).transpose()?;
        let (after, before) =
            (side(&request.after, Travel::Forward)?, side(&request.before, Travel::Backward)?);
        match (&cursor, around_id, &request.around) {
            (None, Some(id), _) => return Ok(Start::AroundId(id?)),
            (None, None, Some(anchor)) => {
                return Ok(Start::Around(self.side(anchor, Travel::Forward, true)?));
            }
            _ => {}
        }
        let unstated = if before.is_some() && after.is_none() { Travel::Backward } else { Travel::Forward };
        let travel = cursor.as_ref().map(|cursor| cursor.travel).or(request.travel).unwrap_or(unstated);
        let (near, until) = if travel == Travel::Forward { (after, before) } else { (before, after) };
        let from =
            cursor.filter(|cursor| cursor.position.is_some()).or(near).unwrap_or(Bookmark::whole(travel));
        Ok(Start::From { from, until })
    }

    pub async fn run<R: Send + 'static>(self, executor: &mut dyn Executor<DB, R>) -> Result<Page<R>> {
        let Self { mut prepared, signer, size, start, restarted } = self;
        let slice = match start {
            Start::From { from, until } => prepared.slice(executor, from, until, size).await?,
            Start::Around(centre) => prepared.window(executor, centre, size).await?,
            Start::AroundId(id) => {
                let position = Some(prepared.locate(executor, &id).await?);
                prepared
                    .window(executor, Bookmark { travel: Travel::Forward, inclusive: true, position }, size)
                    .await?
            }
            #[cfg(feature = "testing")]
            Start::Check(task) => task.run(&mut prepared, executor).await?,
        };
        let sign = |bookmark: Option<Bookmark>| bookmark.map(|bookmark| signer.sign(&bookmark)).transpose();
        let (prev_cursor, next_cursor) = (sign(slice.previous)?, sign(slice.next)?);
        let total = prepared.total(executor).await?;
        let source = signer.with_keys(slice.keys, prepared.model, prepared.declared);
        Ok(Page {
            items: slice.items,
            next_cursor,
            prev_cursor,
            total,
            restarted,
            truncated: slice.truncated,
            rows: slice.rows,
            source: Some(source),
        })
    }
}
