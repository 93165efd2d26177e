//! Reads a page of each of a timeline's sources, and makes one page of them.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::cut::Cut;
use super::woven::{Slot, Strand, Woven};
use crate::cursor::Signer;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Executor, Trace};
use crate::list::anchor::{Anchor, Mark};
use crate::list::course::{Course, Opened, Start};
use crate::list::options::List;
use crate::list::{Cursors, Page, PageRequest};
use crate::plan::Travel;
use crate::request::{Names, SizePolicy};
use crate::sql::Relation;
use crate::token::Binding;

/// A token counts them in one byte.
const MAX_SOURCES: usize = 255;

/// A timeline's request with its tokens verified, and the sources that have been read so far.
pub struct Merge<'a, DB: Dialect> {
    waiting: VecDeque<(Relation<'a, DB>, Course)>,
    woven: Woven,
    size: usize,
    restarted: bool,
    has_far_bound: bool,
    names: Names,
    trace: Arc<Trace>,
}

impl<'a, DB: Dialect> Merge<'a, DB> {
    pub(super) fn new(lists: Vec<Result<List<'a, DB>>>, mode: &Cursors) -> Result<Self> {
        // The span has the names of the first source, as the token does.
        let first = lists.iter().flatten().next();
        let trace = Arc::new(Trace::page(first.map_or("", |list| list.binding.resource)));
        first.inspect(|list| trace.ordering(&list.relation.ordering));
        Self::open(lists, mode, Arc::clone(&trace)).inspect_err(|error| trace.finish(Err(error)))
    }

    fn open(lists: Vec<Result<List<'a, DB>>>, mode: &Cursors, trace: Arc<Trace>) -> Result<Self> {
        let (lists, Cursors { paginator, request, restart, .. }) =
            (lists.into_iter().collect::<Result<Vec<_>>>()?, mode);
        let first = lists.first().filter(|_| lists.len() <= MAX_SOURCES);
        let first = first
            .ok_or_else(|| Error::unsupported(format!("a timeline has from 1 to {MAX_SOURCES} sources")))?;
        refuse_one_source_anchors(request)?;
        let sizes = SizePolicy {
            max: lists.iter().map(|list| list.sizes.max).fold(u32::MAX, u32::min),
            ..first.sizes
        };
        let key_names = lists.iter().flat_map(|list| list.relation.ordering.names()).collect();
        let signer = Signer { paginator: paginator.clone(), binding: binding(first, &lists), key_names };

        let mut waiting = VecDeque::new();
        for (source, list) in lists.into_iter().enumerate() {
            let open = |token: &str, wanted| {
                let cut = Cut::from_payload(&signer.paginator.0.open(&signer.binding, token)?);
                cut.ok_or_else(Error::query_changed)?.side(source, wanted).map(Opened::Side)
            };
            let course = Course::new(request, None, *restart, sizes, &list.relation.ordering, &open)?;
            #[cfg(feature = "testing")]
            let course = course.probed(crate::list::probe::Armed::new(request, &list)?);
            waiting.push_back((list.relation, course));
        }
        let Course { size, start, bounds, restarted, .. } = &waiting[0].1;
        // A check reads the whole list.
        let (travel, size) = if let Start::From(start) = start {
            (start.travel, *size)
        } else {
            (Travel::Forward, usize::MAX)
        };
        let has_far_bound = !if travel == Travel::Forward { &bounds.upper } else { &bounds.lower }.is_empty();
        let woven = Woven { signer, strands: Vec::new(), travel, taken: Vec::new() };
        Ok(Self { restarted: *restarted, waiting, woven, size, has_far_bound, names: request.names, trace })
    }

    /// Reads the next source, and returns the numbers of its rows in the order of travel.
    pub(super) async fn read_next(&mut self, executor: &mut dyn Executor<DB>) -> Result<Vec<usize>> {
        let Some((mut relation, course)) = self.waiting.pop_front() else { return Ok(Vec::new()) };
        let (trace, mut counting) = (&self.trace, self.trace.counting(executor));
        let slice = trace.within(course.read(counting.executor(), &mut relation, None)).await;
        let mut slice = slice.inspect_err(|error| trace.finish(Err(error)))?;
        if self.woven.travel == Travel::Backward {
            slice.rows.reverse();
            std::mem::swap(&mut slice.previous, &mut slice.next);
        }
        let numbers = slice.rows.iter().map(|&row| slice.numbers[row]).collect();
        self.woven.strands.push(Strand {
            name: relation.ordering.info.name,
            ordering: relation.ordering.id,
            slice,
        });
        Ok(numbers)
    }

    pub(super) fn page<T, K: Ord>(self, items: Vec<Vec<T>>, key: fn(&T) -> K) -> Result<Page<T>> {
        let keys: Vec<Vec<K>> = items.iter().map(|items| items.iter().map(key).collect()).collect();
        let lengths: Vec<_> = keys.iter().map(Vec::len).collect();
        let trace = Arc::clone(&self.trace);
        let woven = self.weave(&lengths, &|(a, i), (b, j)| keys[a][i].cmp(&keys[b][j]));
        trace.finish(woven.as_ref().map(|(_, taken)| taken.len()));
        let (page, taken) = woven?;
        let mut items: Vec<Vec<_>> =
            items.into_iter().map(|items| items.into_iter().map(Some).collect()).collect();
        Ok(page.filter_map(|row| items[taken[row].0][taken[row].1].take()))
    }

    /// The page, with an index into the second value for each item.
    fn weave(
        self,
        lengths: &[usize],
        compare: &dyn Fn(Slot, Slot) -> Ordering,
    ) -> Result<(Page<usize>, Vec<Slot>)> {
        let Self { mut woven, size, restarted, has_far_bound, names, .. } = self;
        let forwards = woven.travel == Travel::Forward;
        let compare = |a: Slot, b: Slot| {
            let order = compare(a, b).then(a.0.cmp(&b.0));
            if forwards { order } else { order.reverse() }
        };
        for (source, &length) in lengths.iter().enumerate() {
            if (1..length).any(|row| compare((source, row - 1), (source, row)).is_gt()) {
                return Err(Error::unsupported(format!(
                    "the source `{}` is not sorted by the timeline's key; give both the same directions, and \
                     the same place for NULLs",
                    woven.strands[source].name
                )));
            }
            woven.taken.extend((0..length).map(|row| (source, row)));
        }
        woven.taken.sort_by(|&a, &b| compare(a, b));
        let more = woven.taken.len() > size || woven.strands.iter().any(|strand| strand.slice.next.is_some());
        woven.taken.truncate(size);

        let (taken, behind) =
            (woven.taken.clone(), woven.strands.iter().any(|strand| strand.slice.previous.is_some()));
        let onward = more.then(|| woven.sign(taken.len(), true)).transpose()?;
        let back = behind.then(|| woven.sign(0, false)).transpose()?;
        let numbers: Vec<_> = (0..taken.len()).collect();
        let (rows, prev_cursor, next_cursor) = if forwards {
            (numbers.clone(), back, onward)
        } else {
            (numbers.iter().rev().copied().collect(), onward, back)
        };
        let page = Page::of_rows(rows, &numbers, woven);
        Ok((
            Page { prev_cursor, next_cursor, restarted, names, truncated: more && has_far_bound, ..page },
            taken,
        ))
    }
}

fn refuse_one_source_anchors(request: &PageRequest) -> Result<()> {
    let anchors = [&request.after, &request.starting_at, &request.before, &request.ending_at];
    if request.around.is_some()
        || anchors.into_iter().flatten().any(|Anchor(mark)| !matches!(mark, Mark::Token(_)))
    {
        return Err(Error::new(
            ErrorKind::InvalidParameter,
            "a timeline starts only from its own tokens, and has no `around`",
        ));
    }
    Ok(())
}

/// The first source's resource, with the array of every source's scope, and all their descriptions.
fn binding<DB: Dialect>(first: &List<'_, DB>, lists: &[List<'_, DB>]) -> Binding {
    let mut all = Binding { scope: Vec::new(), description: Vec::new(), ..first.binding };
    // Writing to a `Vec` cannot fail.
    let _ = rmp::encode::write_array_len(&mut all.scope, lists.len() as u32);
    for List { binding, .. } in lists {
        all.scope.extend(&binding.scope);
        let _ = rmp::encode::write_str(&mut all.description, binding.resource);
        let _ = rmp::encode::write_bin(&mut all.description, &binding.description);
        all.confidential |= binding.confidential;
    }
    all
}
