//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

use super::course::{Course, Opened};
use super::options::List;
use super::{Page, PageRequest};
use crate::cursor::{Paginator, Signer};
use crate::dialect::Dialect;
use crate::error::{Deferred, Result};
use crate::exec::{CountMode, Executor, count};
use crate::sql::Relation;
use crate::value::Position;

/// The mode of a [`Listing`](crate::Listing) that pages by cursor.
#[derive(Debug, Clone)]
pub struct Cursors {
    pub(crate) paginator: Paginator,
    pub(super) request: PageRequest,
    pub(crate) restart: bool,
    pub(super) around_id: Option<Result<Position, Deferred>>,
}

impl Cursors {
    pub(crate) fn new(paginator: &Paginator, request: &PageRequest) -> Self {
        Self { paginator: paginator.clone(), request: request.clone(), restart: false, around_id: None }
    }
}

/// A request with its tokens verified. Making one runs no SQL.
pub(crate) struct PageLoad<'a, DB: Dialect> {
    relation: Relation<'a, DB>,
    count: Option<CountMode>,
    signer: Signer,
    course: Course,
}

impl<'a, DB: Dialect> PageLoad<'a, DB> {
    pub(super) fn new(list: List<'a, DB>, mode: Cursors) -> Result<Self> {
        #[cfg(feature = "testing")]
        let probe = super::probe::Armed::new(&mode.request, &list)?;
        let List { relation, binding, sizes, count, .. } = list;
        let Cursors { paginator, request, restart, around_id } = mode;
        let signer = Signer { paginator, binding, key_names: relation.ordering.names() };
        let course = Course::new(&request, around_id, restart, sizes, &relation.ordering, &|token, _| {
            signer.open(token).map(Opened::Token)
        })?;
        #[cfg(feature = "testing")]
        let course = course.probed(probe);
        Ok(Self { relation, count, signer, course })
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) async fn run(self, executor: &mut dyn Executor<DB>) -> Result<Page<usize>> {
        let Self { mut relation, count: mode, signer, course } = self;
        let restarted = course.restarted;
        let page = course.read(executor, &mut relation).await?.sign(signer, relation.ordering.id)?;
        Ok(Page { total: count(executor, &mut relation, mode).await?, restarted, ..page })
    }
}
