//! A page for each of several parents.
//!
//! The first or the last pages of them all are one statement. Any other request is about one parent's
//! rows, and each parent is then read as the list that it is.

use std::sync::Arc;

use super::course::{Course, Opened};
use super::landmark::Landmark;
use super::options::List;
use super::origin::{Ends, ListOrigin};
use super::{Cursors, Page};
use crate::cursor::Signer;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::{CountMode, Executor, Loaded, Reader, Total, Trace, apart, count};
use crate::model::ModelInfo;
use crate::plan::Travel;
use crate::sql::Relation;
use crate::tree::Focus;
use crate::value::Bookmark;

/// The mode of a [`Listing`](crate::Listing) that loads a page for each parent of the type `P`.
#[derive(Debug, Clone)]
pub struct Per<P> {
    pub(super) cursors: Cursors,
    pub(super) parents: Vec<P>,
}

impl<P> Per<P> {
    /// Sets the parents aside, so that the rest of a load does not know their type.
    pub(super) fn split<L>(confined: Result<(L, Self)>) -> (Vec<P>, Result<(L, Cursors)>) {
        match confined {
            Ok((list, Self { cursors, parents })) => (parents, Ok((list, cursors))),
            Err(error) => (Vec::new(), Err(error)),
        }
    }
}

/// The pages, with the numbers of their rows for their items.
pub(super) async fn load<DB: Dialect>(
    info: &ModelInfo,
    confined: Result<(List<'_, DB>, Cursors)>,
    executor: &mut dyn Executor<DB>,
) -> Result<Vec<Page<usize>>> {
    let trace = Trace::page(info.resource);
    let work = async {
        let (list, mode) = confined?;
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
    lists: Vec<(Signer, Course)>,
    landmark: Option<Landmark<DB>>,
}

impl<'a, DB: Dialect> PerLoad<'a, DB> {
    fn new(list: List<'a, DB>, mode: &Cursors) -> Result<Self> {
        let Cursors { paginator, request, restart, around_id } = mode;
        request.check()?;
        list.sizes.resolve(request.size)?;
        let ordering = &list.relation.ordering;
        let lists = list.apart.iter().map(|parent| {
            let mut signer = Signer {
                paginator: paginator.clone(),
                binding: list.binding.clone(),
                key_names: ordering.names(),
            };
            signer.binding.description.extend(parent);
            let course =
                Course::new(request, around_id.clone(), *restart, list.sizes, ordering, &|token, _| {
                    signer.open(token).map(Opened::Token)
                })?;
            let course = course.chosen(request, list.landmark.as_ref(), list.count)?;
            #[cfg(feature = "testing")]
            let course = course.probed(super::probe::Armed::new(request, &list)?);
            Ok((signer, course))
        });
        let lists = lists.collect::<Result<_>>()?;
        Ok(Self { relation: list.relation, count: list.count, lists, landmark: list.landmark })
    }

    async fn run(mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<Page<usize>>> {
        let mut pages = self.together(executor).await?;
        let Self { mut relation, count: mode, lists, landmark } = self;
        for (parent, (signer, course)) in lists.into_iter().enumerate() {
            relation.source.focus = Focus::One(parent);
            let restarted = course.restarted;
            pages.push(Page {
                restarted,
                ..course
                    .read(executor, &mut relation, landmark.as_ref())
                    .await?
                    .sign(signer, relation.ordering.id)?
            });
        }
        if mode == Some(CountMode::Estimate) {
            for (parent, page) in pages.iter_mut().enumerate() {
                relation.source.focus = Focus::One(parent);
                page.total = count(executor, &mut relation, mode).await?;
            }
        } else if let Some(mode @ (CountMode::Exact | CountMode::Capped(_))) = mode {
            let cap = if let CountMode::Capped(cap) = mode { Some(cap) } else { None };
            let counts = apart::counts(executor, &mut relation, cap.map(|cap| i64::from(cap) + 1)).await?;
            for (page, count) in pages.iter_mut().zip(counts) {
                page.total = Some(cap.map_or(Total::Exact(count), |cap| Total::capped(count, cap)));
            }
        }
        Ok(pages)
    }

    /// Takes all the lists and returns their pages, or takes none if one statement cannot serve them.
    async fn together(&mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<Page<usize>>> {
        let Self { relation, lists, .. } = self;
        let mut ends =
            lists.iter().map(|(_, course)| course.end_to_start_from().map(|travel| (travel, course.size)));
        let end =
            ends.next().flatten().filter(|&first| lists.len() > 1 && ends.all(|end| end == Some(first)));
        // A union cannot lock its rows, and `DISTINCT` may need a check of each list.
        let is_plain = !relation.source.lock && relation.distinct_on_fewer.is_none();
        let Some((travel, size)) = end.filter(|_| is_plain) else { return Ok(Vec::new()) };
        let mut reader = Reader::new(&relation.ordering, (size + 1) * lists.len());
        let Some(found) = apart::read(executor, relation, travel, size + 1, &mut reader).await? else {
            return Ok(Vec::new());
        };
        let overflows = found.iter().map(|rows| Ok(rows.len() > size && reader.overflows(rows.start, size)?));
        let overflows: Vec<bool> = overflows.collect::<Result<_>>()?;
        let (numbers, keys) = reader.finish();
        let (keys, ordering) = (Arc::new(keys), relation.ordering.id);
        let pages = lists.drain(..).zip(found).zip(overflows).map(|(((signer, course), found), more)| {
            let onward = more
                .then(|| signer.sign(&Bookmark::past(keys.position(found.start + size - 1)?, travel)))
                .transpose()?;
            let shown = found.take(size);
            let (rows, prev_cursor, next_cursor): (Vec<_>, _, _) = match travel {
                Travel::Forward => (shown.collect(), None, onward),
                Travel::Backward => (shown.rev().collect(), onward, None),
            };
            let ends = Ends::of(&rows, None);
            let page =
                Page::of_rows(rows, &numbers, ListOrigin { signer, keys: keys.clone(), ordering, ends });
            Ok(Page { prev_cursor, next_cursor, restarted: course.restarted, ..page })
        });
        pages.collect()
    }
}
