//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

use super::course::{Course, Opened};
use super::landmark::Landmark;
use super::options::List;
use super::{Page, PageRequest};
use crate::cursor::{Paginator, Signer};
use crate::dialect::Dialect;
use crate::error::{Deferred, Result};
use crate::exec::{CountMode, Executor, Trace, count};
use crate::model::ModelInfo;
use crate::request::Names;
use crate::sql::Relation;
use crate::value::Position;

/// The mode of a [`Listing`](crate::Listing) that pages by cursor.
#[derive(Debug, Clone)]
pub struct Cursors {
    pub(crate) paginator: Paginator,
    /// Boxed, as every step of the builder moves it.
    pub(super) request: Box<PageRequest>,
    pub(crate) restart: bool,
    pub(super) around_id: Option<Result<Position, Deferred>>,
}

impl Cursors {
    pub(crate) fn new(paginator: &Paginator, request: &PageRequest) -> Self {
        Self {
            paginator: paginator.clone(),
            request: Box::new(request.clone()),
            restart: false,
            around_id: None,
        }
    }
}

/// The page, with the numbers of its rows for its items.
///
/// What is large is boxed, because a future has room for each copy of it, and is itself copied by its caller.
pub(super) async fn load<DB: Dialect>(
    info: &ModelInfo,
    confined: Result<Box<(List<'_, DB>, Cursors)>>,
    executor: &mut dyn Executor<DB>,
) -> Result<Page<usize>> {
    let trace = Trace::page(info.resource);
    let work = async {
        let load = confined.and_then(|confined| {
            trace.ordering(&confined.0.relation.ordering);
            PageLoad::new(confined.0, confined.1)
        });
        load?.run(trace.counting(executor).executor()).await
    };
    // Pinned here, the work is not copied into each future that wraps it.
    trace.run(std::pin::pin!(work), |page| page.items.len()).await
}

/// A request with its tokens verified. Making one runs no SQL.
pub(crate) struct PageLoad<'a, DB: Dialect> {
    relation: Relation<'a, DB>,
    count: Option<CountMode>,
    signer: Signer,
    course: Course,
    landmark: Option<Landmark<DB>>,
    names: Names,
}

impl<'a, DB: Dialect> PageLoad<'a, DB> {
    pub(super) fn new(list: List<'a, DB>, mode: Cursors) -> Result<Box<Self>> {
        #[cfg(feature = "testing")]
        let probe = super::probe::Armed::new(&mode.request, &list)?;
        let List { relation, binding, sizes, count, landmark, .. } = list;
        let Cursors { paginator, request, restart, around_id } = mode;
        let signer = Signer { paginator, binding, key_names: relation.ordering.names() };
        let course = Course::new(&request, around_id, restart, sizes, &relation.ordering, &|token, _| {
            signer.open(token).map(Opened::Token)
        })?;
        let course = course.chosen(&request, landmark.as_ref(), count)?;
        #[cfg(feature = "testing")]
        let course = course.probed(probe);
        Ok(Box::new(Self { relation, count, signer, course, landmark, names: request.names }))
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) async fn run(mut self: Box<Self>, executor: &mut dyn Executor<DB>) -> Result<Page<usize>> {
        let (restarted, names) = (self.course.restarted, self.names);
        let slice = self.course.read(executor, &mut self.relation, self.landmark.as_ref()).await?;
        let mut page = Page { restarted, names, ..slice.sign(self.signer, self.relation.ordering.id)? };
        if !matches!(self.count, None | Some(CountMode::Remaining(_))) {
            page.total = Box::pin(count(executor, &mut self.relation, self.count)).await?;
        }
        Ok(page)
    }
}
