//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

use std::sync::Arc;

use super::anchor::{Anchor, Mark};
use super::bounds::Bounds;
use super::options::List;
use super::page::{Origin, Page};
use super::{PageRequest, distinct, slice};
use crate::cursor::{Paginator, Signer, settle};
use crate::dialect::Dialect;
use crate::error::{Deferred, Error, ErrorKind, Result};
use crate::exec::{CountMode, Executor, count};
use crate::plan::Travel;
use crate::sql::Relation;
use crate::value::{Bookmark, Position};

/// The mode of a [`Listing`](crate::Listing) that pages by cursor.
#[derive(Debug, Clone)]
pub struct Cursors {
    pub(crate) paginator: Paginator,
    request: PageRequest,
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
    size: usize,
    start: Start,
    bounds: Bounds,
    /// Whether the request has no token to continue from, and so begins a walk.
    begins: bool,
    restarted: bool,
}

enum Start {
    From(Bookmark),
    Around(Bookmark),
    AroundId(Position),
    #[cfg(feature = "testing")]
    Probe {
        probe: super::probe::Probe,
        max_size: u32,
        advice: crate::inspect::IndexAdvice,
    },
}

impl<'a, DB: Dialect> PageLoad<'a, DB> {
    pub(super) fn new(list: List<'a, DB>, mode: Cursors) -> Result<Self> {
        let List { relation, binding, sizes, count, .. } = list;
        mode.request.check()?;
        let size = sizes.resolve(mode.request.size)? as usize;
        let signer = Signer { paginator: mode.paginator, binding, key_names: relation.ordering.names() };
        let (start, bounds) = (Start::From(Bookmark::whole(Travel::Forward)), Bounds::default());
        let mut load = Self { relation, count, signer, size, start, bounds, begins: true, restarted: false };
        load.resolve(&mode.request, mode.around_id, mode.restart)?;
        #[cfg(feature = "testing")]
        if let Some(probe) = mode.request.probe {
            let Relation { ordering, source, .. } = &load.relation;
            let advice = crate::inspect::IndexAdvice::new(&list.model, ordering, source.aggregated)?;
            load.start = Start::Probe { probe, max_size: sizes.max, advice };
        }
        Ok(load)
    }

    fn open(&self, token: &str) -> Result<Bookmark> {
        let bookmark = self.signer.open(token)?;
        if let Some(position) = &bookmark.position {
            self.relation.ordering.bind(position, &mut Vec::new())?;
        }
        Ok(bookmark)
    }

    /// The rows on the `travel` side of an anchor.
    fn side(&self, anchor: &Anchor, travel: Travel, inclusive: bool) -> Result<Bookmark> {
        let bookmark = match &anchor.0 {
            Mark::Token(token) => self.open(token)?,
            Mark::Typed(typed) => Bookmark::past(typed.position_in(&self.relation.ordering)?, travel),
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

    /// Under `restart`, a token of another sort or filter is dropped, and the rest of the request holds.
    fn resolve(
        &mut self,
        request: &PageRequest,
        around_id: Option<Result<Position, Deferred>>,
        restart: bool,
    ) -> Result<()> {
        let mut restarted = false;
        let mut unless_stale = |opened: Option<Result<Bookmark>>| match opened.transpose() {
            Err(error) if restart && error.kind() == ErrorKind::QueryChanged => {
                restarted = true;
                Ok(None)
            }
            opened => opened,
        };
        let cursor = unless_stale(request.cursor.as_deref().map(|token| self.open(token)))?;
        let mut side = |anchor: &Option<Anchor>, travel, inclusive| {
            unless_stale(anchor.as_ref().map(|anchor| self.side(anchor, travel, inclusive)))
        };
        let lower = [
            side(&request.after, Travel::Forward, false)?,
            side(&request.starting_at, Travel::Forward, true)?,
        ];
        let upper = [
            side(&request.before, Travel::Backward, false)?,
            side(&request.ending_at, Travel::Backward, true)?,
        ];
        let bounds = Bounds {
            lower: lower.into_iter().flatten().collect(),
            upper: upper.into_iter().flatten().collect(),
        };

        let begins = cursor.as_ref().is_none_or(Bookmark::begins_a_walk);
        let start = match (cursor, around_id) {
            (Some(cursor), _) => Start::From(cursor),
            (None, Some(_)) if request.around.is_some() => {
                return Err(Error::new(
                    ErrorKind::InvalidParameter,
                    "`around` cannot be combined with `around_id`",
                ));
            }
            (None, Some(id)) => Start::AroundId(id?),
            (None, None) => side(&request.around, Travel::Forward, true)?.map_or_else(
                || {
                    // An upper bound alone asks for the rows nearest to it.
                    let backwards = bounds.lower.is_empty() && !bounds.upper.is_empty();
                    let unstated = if backwards { Travel::Backward } else { Travel::Forward };
                    Start::From(Bookmark::whole(request.travel.unwrap_or(unstated)))
                },
                Start::Around,
            ),
        };
        (self.start, self.bounds, self.begins, self.restarted) = (start, bounds, begins, restarted);
        Ok(())
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) async fn run(self, executor: &mut dyn Executor<DB>) -> Result<Page<usize>> {
        let Self { mut relation, count: mode, signer, size, start, mut bounds, begins, restarted } = self;
        let relation = &mut relation;
        if begins {
            distinct::check(executor, relation).await?;
        }
        bounds.settle(executor, relation).await?;
        let slice = match start {
            Start::From(start) => slice::past(executor, relation, start, &bounds, size, begins).await?,
            Start::Around(centre) => slice::around(executor, relation, centre, &bounds, size, begins).await?,
            Start::AroundId(id) => {
                let position = Some(settle::locate(executor, relation, &id).await?);
                let centre = Bookmark { travel: Travel::Forward, inclusive: true, position };
                slice::around(executor, relation, centre, &bounds, size, begins).await?
            }
            #[cfg(feature = "testing")]
            Start::Probe { probe, max_size, advice } => {
                probe.run(executor, relation, max_size, advice).await?
            }
        };
        let sign = |bookmark: Option<Bookmark>| bookmark.map(|bookmark| signer.sign(&bookmark)).transpose();
        let (prev_cursor, next_cursor) = (sign(slice.previous)?, sign(slice.next)?);
        Ok(Page {
            items: slice.rows.iter().map(|&row| slice.numbers[row]).collect(),
            next_cursor,
            prev_cursor,
            total: count(executor, relation, mode).await?,
            restarted,
            truncated: slice.truncated,
            rows: slice.rows,
            origin: Some(Arc::new(Origin { signer, keys: slice.keys, ordering: relation.ordering.id })),
        })
    }
}
