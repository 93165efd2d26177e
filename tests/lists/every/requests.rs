//! Every part of a request holds, whatever it is combined with, or the request is refused by name.
//!
//! The judge is a plain model: the list as a `Vec`, and the request as a range of its indices.

use std::collections::BTreeSet;

use pagination_runtime::Anchor;

use super::*;

/// A row by its index in the list, or a token of another ordering.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    Token(usize),
    Typed(usize),
    Stale,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Continue {
    After(usize),
    Before(usize),
    LastPage,
    Stale,
}

#[derive(Debug, Clone, Copy, Default)]
struct Parts {
    cursor: Option<Continue>,
    after: Option<Place>,
    starting_at: Option<Place>,
    before: Option<Place>,
    ending_at: Option<Place>,
    around: Option<Place>,
    around_id: Option<usize>,
    from_the_end: Option<bool>,
    restart: bool,
    size: usize,
}

/// The indices of a page's rows, and whether it restarted; or an error's code.
type Outcome = std::result::Result<(Vec<usize>, bool), &'static str>;

impl Parts {
    fn random(rng: &mut fastrand::Rng, rows: usize) -> Self {
        let mut place = |one_in: u8| match (rng.u8(..one_in), rng.u8(..12)) {
            (1.., _) => None,
            (_, 0) => Some(Place::Stale),
            (_, 1..4) => Some(Place::Typed(rng.usize(..rows))),
            _ => Some(Place::Token(rng.usize(..rows))),
        };
        let (after, starting_at, before, ending_at, around) =
            (place(3), place(5), place(3), place(5), place(8));
        let cursors = [
            Continue::After(rng.usize(..rows)),
            Continue::Before(rng.usize(1..rows)),
            Continue::LastPage,
            Continue::Stale,
        ];
        Self {
            cursor: [0, 0, 1, 1, 2, 3].get(rng.usize(..11)).map(|&kind| cursors[kind]),
            after,
            starting_at,
            before,
            ending_at,
            around,
            around_id: (rng.u8(..5) == 0).then(|| rng.usize(..rows)),
            from_the_end: [None, Some(false), Some(true)][rng.usize(..3)],
            restart: rng.bool(),
            size: [1, 2, 3, 5, 50][rng.usize(..5)],
        }
    }

    fn expected(&self, rows: usize) -> Outcome {
        let bounds = [self.after, self.starting_at, self.before, self.ending_at];
        if self.around.is_some() && bounds.iter().any(Option::is_some) {
            return Err("invalid_parameter");
        }
        let cursor = self.cursor.filter(|cursor| *cursor != Continue::Stale);
        let mut stale = cursor != self.cursor || bounds.contains(&Some(Place::Stale));
        if stale && !self.restart {
            return Err("query_changed");
        }
        if cursor.is_none() && self.around.is_some() && self.around_id.is_some() {
            return Err("invalid_parameter");
        }
        stale |= cursor.is_none() && self.around == Some(Place::Stale);
        if stale && !self.restart {
            return Err("query_changed");
        }

        let index = |place| match place {
            Some(Place::Token(at) | Place::Typed(at)) => Some(at),
            _ => None,
        };
        let lowest = index(self.after).map(|at| at + 1).max(index(self.starting_at));
        let end = index(self.before).into_iter().chain(index(self.ending_at).map(|at| at + 1)).min();
        let range: Vec<usize> = (lowest.unwrap_or(0)..end.unwrap_or(rows)).collect();
        let count_below = |at| range.iter().filter(|&&row| row < at).count();
        let first = |rows: &[usize]| rows[..self.size.min(rows.len())].to_vec();
        let last = |rows: &[usize]| rows[rows.len().saturating_sub(self.size)..].to_vec();
        let page = match (cursor, self.around_id.or(index(self.around))) {
            (Some(Continue::After(at)), _) => first(&range[count_below(at + 1)..]),
            (Some(Continue::Before(at)), _) => last(&range[..count_below(at)]),
            (Some(_), _) => last(&range),
            (None, Some(centre)) => {
                let start = count_below(centre).saturating_sub((self.size - 1) / 2);
                first(&range[start.min(range.len().saturating_sub(self.size))..])
            }
            (None, None) if self.from_the_end.unwrap_or(lowest.is_none() && end.is_some()) => last(&range),
            (None, None) => first(&range),
        };
        Ok((page, stale))
    }
}

/// A list in an ordering with several ranges, and a token and a typed cursor for each of its rows.
struct Fixture {
    conn: Conn,
    ids: Vec<i64>,
    all: Page<Item>,
    /// The `prev_cursor` of a page that starts at each row.
    backward: Vec<Option<Token>>,
    stale: Token,
}

const SORT: ItemSort = ItemSort::TwoNullable;

impl Fixture {
    fn new(mut conn: Conn) -> Self {
        let ids = oracle(&mut conn, ORDERINGS[7].1);
        let all = page(&mut conn, SORT, &PageRequest::default().limit(100)).unwrap();
        assert!(ids.len() > 8 && super::ids(&all) == ids);
        let from = |at| PageRequest::default().starting_at(all.token(at).unwrap());
        let backward =
            (0..ids.len()).map(|at| page(&mut conn, SORT, &from(at)).unwrap().prev_cursor).collect();
        let stale = page(&mut conn, ItemSort::Due, &PageRequest::default()).unwrap().token(3).unwrap();
        Self { conn, ids, all, backward, stale }
    }

    fn request(&self, parts: &Parts) -> PageRequest {
        let anchor = |place: Option<Place>| match place {
            None => Anchor::from(""),
            Some(Place::Token(at)) => self.all.token(at).unwrap().into(),
            Some(Place::Typed(at)) => (&ItemTwoNullableCursor::from(&self.all.items[at])).into(),
            Some(Place::Stale) => self.stale.clone().into(),
        };
        let cursor = parts.cursor.map(|cursor| match cursor {
            Continue::After(at) => self.all.token(at).unwrap(),
            Continue::Before(at) => self.backward[at].clone().unwrap(),
            Continue::LastPage => self.all.last_cursor().unwrap(),
            Continue::Stale => self.stale.clone(),
        });
        let end = |last| if last { PageRequest::last() } else { PageRequest::first() };
        (parts.from_the_end.map(end).unwrap_or_default())
            .limit(parts.size as u32)
            .cursor(cursor.as_deref().unwrap_or(""))
            .after(anchor(parts.after))
            .starting_at(anchor(parts.starting_at))
            .before(anchor(parts.before))
            .ending_at(anchor(parts.ending_at))
            .around(anchor(parts.around))
    }

    fn load(&mut self, parts: &Parts) -> Outcome {
        let mut listing = list(&self.request(parts)).sort(SORT);
        if parts.restart {
            listing = listing.restart_on_change();
        }
        if let Some(at) = parts.around_id {
            listing = listing.around_id(&self.ids[at]);
        }
        let page: Page<Item> = listing.load(&mut self.conn).map_err(|error| error.code())?;
        let index = |item: &Item| self.ids.iter().position(|&id| id == item.id).unwrap();
        Ok((page.iter().map(index).collect(), page.restarted))
    }
}

#[test]
fn generated_requests_equal_the_model() {
    let (_database, conn) = random(81, 20);
    let mut fixture = Fixture::new(conn);
    let (mut rng, mut seen, mut rows) = (fastrand::Rng::with_seed(81), BTreeSet::new(), 0);
    for _ in 0..1_000 {
        let parts = Parts::random(&mut rng, fixture.ids.len());
        let outcome = fixture.load(&parts);
        assert_eq!(outcome, parts.expected(fixture.ids.len()), "{parts:?}");
        rows += outcome.as_ref().map_or(0, |(page, _)| page.len());
        seen.insert(outcome.map(|(_, restarted)| restarted));
    }
    assert!(seen.len() == 4 && rows > 1_000, "{seen:?}, {rows}");
}

#[test]
fn a_bound_holds_beside_a_cursor_a_restart_and_a_deep_link() {
    let (_database, mut conn) = counted(20);
    let by_id = |request: PageRequest| list(&request.limit(3)).sort(ItemSort::ById);
    let (request, at) = (PageRequest::default, |id| ItemByIdCursor { id });
    let at_3 = by_id(request()).load(&mut conn).unwrap().next_cursor.unwrap();
    let back_from_18 = by_id(PageRequest::last()).load(&mut conn).unwrap().prev_cursor.unwrap();
    let stale = page(&mut conn, ItemSort::Due, &request().limit(1)).unwrap().next_cursor.unwrap();
    let listings = [
        (by_id(request().after(&at(10)).cursor(at_3)), [11, 12, 13]),
        (by_id(request().before(&at(10)).cursor(back_from_18)), [7, 8, 9]),
        (by_id(request().after(&at(10)).before(&at(15)).cursor(&stale)).restart_on_change(), [11, 12, 13]),
        (by_id(PageRequest::last().cursor(&stale)).restart_on_change(), [18, 19, 20]),
        (by_id(request().after(&at(10))).around_id(&3), [11, 12, 13]),
    ];
    for (listing, expected) in listings {
        assert_eq!(ids(&listing.load(&mut conn).unwrap()), expected);
    }
}

#[test]
fn tokens_follow_their_rows_through_a_reversed_iterator() {
    let (_database, mut conn) = counted(4);
    let whole = page_of_ids(&mut conn, ItemSort::ById, &PageRequest::default()).unwrap();
    let cursor = |token| paginator().verify::<ItemByIdCursor>(token, 1, &()).unwrap().id;
    let pairs =
        whole.iter_with_tokens().rev().map(|row| row.map(|(&id, token)| (id, cursor(token))).unwrap());
    assert_eq!(pairs.collect::<Vec<_>>(), [(4, 4), (3, 3), (2, 2), (1, 1)]);
}
