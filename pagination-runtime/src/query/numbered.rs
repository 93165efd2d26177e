//! Pages by number.
//!
//! `OFFSET` reads and drops every row before the page, and a write between two requests shifts
//! the rows. That suits a small, quiet list, so there is a ceiling on how deep it goes.

use diesel::connection::LoadConnection;

use super::executor::{Blocking, Executor, finish};
use super::fetch::Reader;
use super::prepared::Prepared;
use super::{Listing, Loads};
use crate::model::HasScope;
use crate::{Dialect, Error, ErrorKind, NumberedPage, NumberedRequest, Paginate, PaginateOn, Result};

/// The mode of a [`Listing`] that pages by number.
#[derive(Debug, Clone)]
pub struct Numbered {
    request: NumberedRequest,
    pub(crate) max_depth: u32,
}

impl Numbered {
    pub(crate) fn new(request: &NumberedRequest) -> Self {
        Self { request: request.clone(), max_depth: 10_000 }
    }

    pub(crate) async fn run<DB: Dialect, R: Send + 'static>(
        self,
        mut prepared: Prepared<'_, DB>,
        executor: &mut dyn Executor<DB, R>,
    ) -> Result<NumberedPage<R>> {
        let page = self.request.checked_page()?;
        let limit = prepared.sizes.resolve(self.request.size)?;
        let max_page = self.max_depth.div_ceil(limit).max(1);
        if page > max_page {
            let message = format!(
                "numbered pages reach only the first {} rows, which is page {max_page} at this size; narrow the filter",
                self.max_depth
            );
            return Err(Error::new(ErrorKind::PageTooDeep, message));
        }
        let size = limit as usize;
        let mut reader = Reader::new(&prepared.shape, size + 1);
        prepared.fetch_at(executor, i64::from(page - 1) * i64::from(limit), size + 1, &mut reader).await?;
        let has_next = reader.overflows(0, size)?;
        let mut items = reader.items;
        items.truncate(size);
        Ok(NumberedPage { items, page, limit, has_next, max_page, total: prepared.total(executor).await? })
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
    /// A bad request or an unsupported query fails before any SQL runs. See [`ErrorKind`].
    pub fn load<R, C>(self, conn: &mut C) -> Result<NumberedPage<R>>
    where
        S: HasScope<M>,
        C: LoadConnection<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (prepared, _, mode) = self.prepare()?;
        finish(mode.run(prepared, &mut Blocking::<C, Q::SqlType>::new(conn)))
    }

    /// Loads the page through diesel-async.
    ///
    /// # Errors
    /// As for `load`.
    #[cfg(feature = "async")]
    pub fn load_async<'f, R, C>(self, conn: &'f mut C) -> crate::Loading<'f, NumberedPage<R>>
    where
        'a: 'f,
        S: HasScope<M>,
        C: diesel_async::AsyncConnectionCore<Backend = DB>,
        M: PaginateOn<DB>,
        Q: Loads<'a, DB, R>,
        R: Send + 'static,
    {
        let (prepared, mut executor) =
            (self.prepare(), super::executor::NonBlocking::<C, Q::SqlType>::new(conn));
        crate::Loading::new(async move {
            let (prepared, _, mode) = prepared?;
            mode.run(prepared, &mut executor).await
        })
    }
}
