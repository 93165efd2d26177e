//! Reads a page of each of a timeline's sources, and makes one page of them.

use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::cursor::TimelineCursor;
use super::order::{SourceRow, UnsortedSource, interleave};
use super::page::{MergedPage, SourcePage};
use super::signer::TimelineSigner;
use crate::dialect::Dialect;
use crate::error::{Deferred, Error, ErrorKind, Result};
use crate::exec::{Executor, Trace};
use crate::list::anchor::{Anchor, AnchorKind};
#[cfg(feature = "testing")]
use crate::list::diagnostic_run::DiagnosticRun;
use crate::list::page_plan::{PagePlan, PageStart};
use crate::list::prepare::ScopedList;
use crate::list::request_tokens::OpenedToken;
use crate::list::{Cursors, Page, PageRequest};
use crate::plan::ScanDirection;
use crate::request::{ParameterNameSet, SizePolicy};
use crate::sql::Relation;
use crate::token::TimelineContext;

/// A timeline's request with its tokens verified, and the sources that have been read so far.
pub struct Merge<'a, DB: Dialect> {
    waiting: VecDeque<(Relation<'a, DB>, PagePlan)>,
    merged: MergedPage,
    size: usize,
    restarted: bool,
    has_far_bound: bool,
    names: ParameterNameSet,
    trace: Arc<Trace>,
}

impl<'a, DB: Dialect> Merge<'a, DB> {
    pub(super) fn new(lists: Vec<Result<ScopedList<'a, DB>>>, mode: &Cursors) -> Result<Self> {
        // The span has the names of the first source.
        let first = lists.iter().flatten().next();
        let trace = Arc::new(Trace::page(first.map_or("", |list| list.context.resource)));
        first.inspect(|list| trace.ordering(&list.relation.ordering));
        Self::open(lists, mode, Arc::clone(&trace)).inspect_err(|error| trace.finish(Err(error)))
    }

    fn open(lists: Vec<Result<ScopedList<'a, DB>>>, mode: &Cursors, trace: Arc<Trace>) -> Result<Self> {
        let Cursors { paginator, request, restart, .. } = mode;
        let lists = lists.into_iter().collect::<Result<Vec<_>>>()?;
        let most = TimelineContext::MAX_SOURCES;
        if !(1..=most).contains(&lists.len()) {
            return Err(Error::unsupported(format!("a timeline has from 1 to {most} sources")));
        }
        let max = lists.iter().map(|list| list.sizes.max).fold(u32::MAX, u32::min);
        let sizes = SizePolicy { max, ..lists[0].sizes };
        let signer = TimelineSigner {
            paginator: paginator.clone(),
            context: TimelineContext::new(lists.iter().map(|list| list.context.clone()).collect()),
            key_names: lists.iter().flat_map(|list| list.relation.ordering.names()).collect(),
        };

        // Each token is judged once for all the sources, so that they restart together or not at all.
        // Its fault is kept until it is asked for, as the request's other faults come first.
        let mut cursors = BTreeMap::new();
        for token in tokens(request)? {
            let cursor = signer.open(token).and_then(|cursor| check_fit(cursor, &lists, *restart));
            cursors.insert(token, cursor.map_err(Deferred::from));
        }

        let mut waiting = VecDeque::new();
        for (source, list) in lists.into_iter().enumerate() {
            let open = |token: &str, wanted| match cursors.get(token) {
                Some(Ok(cursor)) => Ok(OpenedToken::WantedSide(cursor.side(source, wanted))),
                Some(Err(fault)) => Err(fault.clone().into()),
                None => Err(no_such_start()),
            };
            let plan = PagePlan::new(request, None, *restart, sizes, &list.relation.ordering, &open)?;
            #[cfg(feature = "testing")]
            let plan = plan.with_diagnostic(DiagnosticRun::new(request, &list)?);
            waiting.push_back((list.relation, plan));
        }

        // The plans differ only in their positions, so the first speaks for all.
        let (_, PagePlan { size, start, bounds, restarted, .. }) = &waiting[0];
        let (direction, size) = match start {
            PageStart::From(start) => (start.direction, *size),
            // A check from `testing` reads the whole list.
            _ => (ScanDirection::Forward, usize::MAX),
        };
        let far_bounds = if direction == ScanDirection::Forward { &bounds.upper } else { &bounds.lower };
        Ok(Self {
            merged: MergedPage { signer, sources: Vec::new(), direction, taken: Vec::new() },
            size,
            restarted: *restarted,
            has_far_bound: !far_bounds.is_empty(),
            names: request.names,
            trace,
            waiting,
        })
    }

    /// Reads the next source, and returns the numbers of its rows in the order of the scan.
    pub(super) async fn read_next(&mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<usize>> {
        let Some((mut relation, mut plan)) = self.waiting.pop_front() else { return Ok(Vec::new()) };
        // A page may take all of its rows from this source. The row after those is loaded too, so that
        // every two neighbours meet on some page, where their order is checked.
        plan.size = plan.size.saturating_add(1);

        let trace = &self.trace;
        let mut counting = trace.counting(executor);
        let read = trace.within(plan.read(counting.executor(), &mut relation, None)).await;
        let mut read = read.inspect_err(|error| trace.finish(Err(error)))?;
        if self.merged.direction == ScanDirection::Backward {
            read.rows.reverse();
            std::mem::swap(&mut read.previous, &mut read.next);
        }
        let numbers = read.rows.iter().map(|&row| read.numbers[row]).collect();
        let ordering = &relation.ordering;
        self.merged.sources.push(SourcePage { name: ordering.info.name, ordering: ordering.id, read });
        Ok(numbers)
    }

    /// `items` has what [`read_next`](Self::read_next) gave for each source.
    pub(super) fn page<T, K: Ord>(self, items: Vec<Vec<T>>, key: fn(&T) -> K) -> Result<Page<T>> {
        let keys: Vec<Vec<K>> = items.iter().map(|items| items.iter().map(key).collect()).collect();
        let trace = Arc::clone(&self.trace);
        let merged = self.merge(&|a, b| keys[a.source][a.row].cmp(&keys[b.source][b.row]));
        trace.finish(merged.as_ref().map(|(_, taken)| taken.len()));
        let (page, taken) = merged?;

        // Each item is moved out once, in the order of the page.
        let mut items: Vec<Vec<_>> =
            items.into_iter().map(|items| items.into_iter().map(Some).collect()).collect();
        Ok(page.filter_map(|index| {
            let SourceRow { source, row } = taken[index];
            items[source][row].take()
        }))
    }

    /// The page, with an index into the second value for each item.
    fn merge(
        self,
        compare_keys: &dyn Fn(SourceRow, SourceRow) -> Ordering,
    ) -> Result<(Page<usize>, Vec<SourceRow>)> {
        let Self { mut merged, size, restarted, has_far_bound, names, .. } = self;
        let direction = merged.direction;
        let lengths: Vec<_> = merged.sources.iter().map(|source| source.read.rows.len()).collect();
        let mut taken = interleave(&lengths, direction, compare_keys).map_err(|UnsortedSource(source)| {
            Error::unsupported(format!(
                "the source `{}` is not sorted by the timeline's key; give both the same directions, and \
                 the same place for NULLs",
                merged.sources[source].name
            ))
        })?;

        // Each source gave a row more than a page, if it had one.
        let has_more = taken.len() > size;
        let has_earlier = merged.sources.iter().any(|source| source.read.previous.is_some());
        taken.truncate(size);
        merged.taken.clone_from(&taken);
        let onward = has_more.then(|| merged.neighbour(direction)).transpose()?;
        let back = has_earlier.then(|| merged.neighbour(direction.reverse())).transpose()?;

        let numbers: Vec<_> = (0..taken.len()).collect();
        let (rows, prev_cursor, next_cursor) = match direction {
            ScanDirection::Forward => (numbers.clone(), back, onward),
            ScanDirection::Backward => (numbers.iter().rev().copied().collect(), onward, back),
        };
        let page = Page::of_rows(rows, &numbers, merged);
        let truncated = has_more && has_far_bound;
        Ok((Page { prev_cursor, next_cursor, restarted, names, truncated, ..page }, taken))
    }
}

/// The request's tokens. Any other kind of start is a place in one source only, and is refused.
fn tokens(request: &PageRequest) -> Result<Vec<&str>> {
    if request.around.is_some() {
        return Err(no_such_start());
    }
    let anchors = request.bounds().map(|Anchor(kind)| match kind {
        AnchorKind::Token(token) => Ok(token.as_str()),
        AnchorKind::Typed(_) => Err(no_such_start()),
    });
    request.cursor.as_deref().map(Ok).into_iter().chain(anchors).collect()
}

fn no_such_start() -> Error {
    Error::new(ErrorKind::InvalidParameter, "a timeline starts only from its own tokens, and has no `around`")
}

/// The cursor, if it has a place in every source.
fn check_fit<DB: Dialect>(
    cursor: TimelineCursor,
    lists: &[ScopedList<'_, DB>],
    restart: bool,
) -> Result<TimelineCursor> {
    if cursor.directed_positions.len() != lists.len() {
        return Err(Error::query_changed());
    }
    // Without a restart, a position that does not fit its keys is found when it is bound for the page.
    if restart {
        for (directed_position, list) in cursor.directed_positions.iter().zip(lists) {
            if let Some(position) = &directed_position.position {
                list.relation.ordering.bind(position, &mut Vec::new())?;
            }
        }
    }
    Ok(cursor)
}
