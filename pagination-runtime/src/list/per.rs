//! A page for each of several parents.
//!
//! The first or the last pages of them all are one statement. Any other request is about one parent's
//! rows, and each parent is then read as the list that it is.

use std::sync::Arc;

#[cfg(feature = "testing")]
use super::diagnostic_run::DiagnosticRun;
use super::page_plan::PagePlan;
use super::page_rows::PageRows;
use super::prepare::ScopedList;
use super::request_tokens::OpenedToken;
use super::seek_target::SeekTarget;
use super::{Cursors, Page};
use crate::cursor::Signer;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{CountMode, Executor, Loaded, Reader, Total, Trace, count, per_parent};
use crate::model::ModelInfo;
use crate::plan::ScanDirection;
use crate::sql::Relation;
use crate::tree::ParentFilter;
use crate::value::DirectedPosition;

/// The mode of a [`Listing`](crate::Listing) that loads a page for each parent of the type `P`.
#[derive(Debug, Clone)]
pub struct Per<P> {
    pub(super) cursors: Cursors,
    pub(super) parents: Vec<P>,
}

impl<P> Per<P> {
    /// Sets the parents aside, so that the rest of a load does not know their type.
    pub(super) fn split<L>(scoped: Result<(L, Self)>) -> (Vec<P>, Result<(L, Cursors)>) {
        match scoped {
            Ok((list, Self { cursors, parents })) => (parents, Ok((list, cursors))),
            Err(error) => (Vec::new(), Err(error)),
        }
    }
}

/// The pages, with the numbers of their rows for their items.
pub(super) async fn load<DB: Dialect>(
    info: &ModelInfo,
    scoped: Result<(ScopedList<'_, DB>, Cursors)>,
    executor: &mut dyn Executor<DB>,
) -> Result<Vec<Page<usize>>> {
    let trace = Trace::page(info.resource);
    let work = async {
        let (list, mode) = scoped?;
        trace.ordering(&list.relation.ordering);
        let mut pages = PerLoad::new(list, &mode)?.run(trace.counting(executor).executor()).await?;
        pages.iter_mut().for_each(|page| page.names = mode.request.names);
        Ok(pages)
    };
    trace.run(work, |pages| pages.iter().map(|page| page.items.len()).sum()).await
}

/// Gives each parent its page, and each page its rows.
pub(super) fn fill<P, R>(
    parents: Vec<P>,
    pages: Vec<Page<usize>>,
    loaded: &mut Loaded<R>,
) -> Vec<(P, Page<R>)> {
    parents.into_iter().zip(pages.into_iter().map(|page| page.fill_from(loaded))).collect()
}

/// A request with its tokens verified for every parent. Making one runs no SQL.
struct PerLoad<'a, DB: Dialect> {
    relation: Relation<'a, DB>,
    count: Option<CountMode>,
    parents: Vec<ParentPlan>,
    seek_target: Option<SeekTarget<DB>>,
}

/// The page to read for one parent, and the signer of that parent's tokens.
struct ParentPlan {
    signer: Signer,
    plan: PagePlan,
}

impl<'a, DB: Dialect> PerLoad<'a, DB> {
    fn new(list: ScopedList<'a, DB>, mode: &Cursors) -> Result<Self> {
        let Cursors { paginator, request, restart, around_id } = mode;
        // A bad request is refused even if there are no parents.
        request.check()?;
        list.sizes.resolve(request.size)?;

        let ordering = &list.relation.ordering;
        let mut parents = Vec::with_capacity(list.per_parents.len());
        for parent in &list.per_parents {
            let mut context = list.context.clone();
            context.description.extend(parent);
            let signer = Signer { paginator: paginator.clone(), context, key_names: ordering.names() };
            let open = |token: &str, _| signer.open(token).map(OpenedToken::AsSigned);
            let plan = PagePlan::new(request, around_id.clone(), *restart, list.sizes, ordering, &open)?;
            let plan = plan.with_options(request, list.seek_target.as_ref(), list.count)?;
            #[cfg(feature = "testing")]
            let plan = plan.with_diagnostic(DiagnosticRun::new(request, &list)?);
            parents.push(ParentPlan { signer, plan });
        }
        Ok(Self { relation: list.relation, count: list.count, parents, seek_target: list.seek_target })
    }

    async fn run(mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<Page<usize>>> {
        let mut pages = match self.read_together(executor).await? {
            Some(pages) => pages,
            None => self.read_one_by_one(executor).await?,
        };
        self.add_totals(executor, &mut pages).await?;
        Ok(pages)
    }

    /// The direction and the size of the pages, if one statement can serve them all.
    fn shared_page(&self) -> Option<(ScanDirection, usize)> {
        // A union cannot lock its rows, and `DISTINCT` may need a check of each list.
        let is_plain = !self.relation.source.lock && self.relation.distinct_on_fewer.is_none();
        if !is_plain || self.parents.len() < 2 {
            return None;
        }
        let page_of = |parent: &ParentPlan| Some((parent.plan.direction_from_end()?, parent.plan.size));
        let first = page_of(&self.parents[0])?;
        self.parents.iter().all(|parent| page_of(parent) == Some(first)).then_some(first)
    }

    /// Every page from one statement, or `None` if one cannot serve them.
    async fn read_together(&mut self, executor: &mut dyn Executor<DB>) -> Result<Option<Vec<Page<usize>>>> {
        let Some((direction, size)) = self.shared_page() else { return Ok(None) };
        let Self { relation, parents, .. } = self;
        let mut reader = Reader::new(&relation.ordering, (size + 1) * parents.len());
        let Some(ranges) = per_parent::read(executor, relation, direction, size + 1, &mut reader).await?
        else {
            return Ok(None);
        };
        let mut overflows = Vec::with_capacity(ranges.len());
        for range in &ranges {
            overflows.push(range.len() > size && reader.overflows(range.start, size)?);
        }
        let (numbers, keys) = reader.finish();
        let keys = Arc::new(keys);

        let mut pages = Vec::with_capacity(ranges.len());
        for ((ParentPlan { signer, plan }, range), has_more) in parents.drain(..).zip(ranges).zip(overflows) {
            let onward = if has_more {
                let last = keys.position(range.start + size - 1)?;
                Some(DirectedPosition::past(last, direction))
            } else {
                None
            };
            // The page is at an end of its list, so nothing lies behind it.
            let shown = range.take(size);
            let (rows, previous, next) = match direction {
                ScanDirection::Forward => (shown.collect(), None, onward),
                ScanDirection::Backward => (shown.rev().collect(), onward, None),
            };
            let rows = PageRows { previous, next, direction, ..PageRows::new(&numbers, keys.clone(), rows) };
            let page = rows.sign(signer, relation.ordering.id)?;
            pages.push(Page { restarted: plan.restarted, ..page });
        }
        Ok(Some(pages))
    }

    async fn read_one_by_one(&mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<Page<usize>>> {
        let Self { relation, parents, seek_target, .. } = self;
        let mut pages = Vec::with_capacity(parents.len());
        for (parent, ParentPlan { signer, plan }) in std::mem::take(parents).into_iter().enumerate() {
            relation.source.parent_filter = ParentFilter::One(parent);
            let restarted = plan.restarted;
            let rows = plan.read(executor, relation, seek_target.as_ref()).await?;
            let page = rows.sign(signer, relation.ordering.id)?;
            pages.push(Page { restarted, ..page });
        }
        Ok(pages)
    }

    async fn add_totals(&mut self, executor: &mut dyn Executor<DB>, pages: &mut [Page<usize>]) -> Result<()> {
        let relation = &mut self.relation;
        match self.count {
            // The remaining rows were counted with each page.
            None | Some(CountMode::Remaining(_)) => {}
            Some(CountMode::Exact) => {
                let counts = per_parent::counts(executor, relation, None).await?;
                for (page, count) in pages.iter_mut().zip(counts) {
                    page.total = Some(Total::Exact(count));
                }
            }
            Some(CountMode::Capped(cap)) => {
                // One row more than the cap tells a list of that length from a longer one.
                let counts = per_parent::counts(executor, relation, Some(i64::from(cap) + 1)).await?;
                for (page, count) in pages.iter_mut().zip(counts) {
                    page.total = Some(Total::capped(count, cap));
                }
            }
            // The planner gives one estimate for a statement, so each parent needs its own.
            Some(CountMode::Estimate) => {
                for (parent, page) in pages.iter_mut().enumerate() {
                    relation.source.parent_filter = ParentFilter::One(parent);
                    page.total = count(executor, relation, self.count).await?;
                }
            }
        }
        Ok(())
    }
}
