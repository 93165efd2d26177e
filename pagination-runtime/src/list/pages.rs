//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

#[cfg(feature = "testing")]
use super::diagnostic_run::DiagnosticRun;
use super::page_plan::PagePlan;
use super::prepare::ScopedList;
use super::request_tokens::OpenedToken;
use super::seek_target::SeekTarget;
use super::{Page, PageRequest};
use crate::cursor::{Paginator, Signer};
use crate::dialect::Dialect;
use crate::error::{Deferred, Result};
use crate::exec::{CountMode, Executor, Trace, count};
use crate::model::ModelInfo;
use crate::request::ParameterNameSet;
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
    scoped: Result<Box<(ScopedList<'_, DB>, Cursors)>>,
    executor: &mut dyn Executor<DB>,
) -> Result<Page<usize>> {
    let trace = Trace::page(info.resource);
    let work = async {
        // The list is unboxed inside a closure, so that the future needs no room for it.
        let load = scoped.and_then(|scoped| {
            let (list, mode) = *scoped;
            trace.ordering(&list.relation.ordering);
            PageLoad::new(list, mode)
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
    plan: PagePlan,
    seek_target: Option<SeekTarget<DB>>,
    names: ParameterNameSet,
}

impl<'a, DB: Dialect> PageLoad<'a, DB> {
    pub(super) fn new(list: ScopedList<'a, DB>, mode: Cursors) -> Result<Box<Self>> {
        #[cfg(feature = "testing")]
        let diagnostic = DiagnosticRun::new(&mode.request, &list)?;
        let ScopedList { relation, context, sizes, count, seek_target, .. } = list;
        let Cursors { paginator, request, restart, around_id } = mode;
        let signer = Signer { paginator, context, key_names: relation.ordering.names() };
        let open = |token: &str, _| signer.open(token).map(OpenedToken::AsSigned);
        let plan = PagePlan::new(&request, around_id, restart, sizes, &relation.ordering, &open)?;
        let plan = plan.with_options(&request, seek_target.as_ref(), count)?;
        #[cfg(feature = "testing")]
        let plan = plan.with_diagnostic(diagnostic);
        Ok(Box::new(Self { relation, count, signer, plan, seek_target, names: request.names }))
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) async fn run(mut self: Box<Self>, executor: &mut dyn Executor<DB>) -> Result<Page<usize>> {
        let restarted = self.plan.restarted;
        let rows = self.plan.read(executor, &mut self.relation, self.seek_target.as_ref()).await?;
        let mut page = rows.sign(self.signer, self.relation.ordering.id)?;
        page.restarted = restarted;
        page.names = self.names;
        // The remaining rows were counted with the page, as they depend on where it is.
        if !matches!(self.count, None | Some(CountMode::Remaining(_))) {
            page.total = Box::pin(count(executor, &mut self.relation, self.count)).await?;
        }
        Ok(page)
    }
}
