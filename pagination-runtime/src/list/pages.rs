//! Pages by cursor: from a request's tokens, through the rows, to the next tokens.

use std::sync::Arc;

use super::anchor::{Anchor, Mark};
use super::options::List;
use super::page::{Origin, Page};
use super::{PageRequest, slice};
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
    restarted: bool,
}

enum Start {
    From {
        from: Bookmark,
        until: Option<Bookmark>,
    },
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
        let first_page = Start::From { from: Bookmark::whole(Travel::Forward), until: None };
        let mut load = Self { relation, count, signer, size, start: first_page, restarted: false };
        match load.resolve(&mode.request, mode.around_id) {
            Ok(start) => load.start = start,
            Err(error) if mode.restart && error.kind() == ErrorKind::QueryChanged => load.restarted = true,
            Err(error) => return Err(error),
        }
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
            self.relation.ordering.bind(position)?;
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

    fn resolve(&self, request: &PageRequest, around_id: Option<Result<Position, Deferred>>) -> Result<Start> {
        let side = |bound: &Option<(Anchor, bool)>, travel| {
            bound.as_ref().map(|(anchor, inclusive)| self.side(anchor, travel, *inclusive)).transpose()
        };
        let cursor = request.cursor.as_deref().map(|token| self.open(token)).transpose()?;
        let (after, before) =
            (side(&request.after, Travel::Forward)?, side(&request.before, Travel::Backward)?);
        match (&cursor, around_id, &request.around) {
            (None, Some(id), _) => return Ok(Start::AroundId(id?)),
            (None, None, Some(anchor)) => {
                return Ok(Start::Around(self.side(anchor, Travel::Forward, true)?));
            }
            _ => {}
        }
        let unstated = if before.is_some() && after.is_none() { Travel::Backward } else { Travel::Forward };
        let travel = cursor.as_ref().map(|cursor| cursor.travel).or(request.travel).unwrap_or(unstated);
        let (near, until) = if travel == Travel::Forward { (after, before) } else { (before, after) };
        let from =
            cursor.filter(|cursor| cursor.position.is_some()).or(near).unwrap_or(Bookmark::whole(travel));
        Ok(Start::From { from, until })
    }

    /// The page, with the numbers of its rows for its items.
    pub(super) async fn run(self, executor: &mut dyn Executor<DB>) -> Result<Page<usize>> {
        let Self { mut relation, count: mode, signer, size, start, restarted } = self;
        let relation = &mut relation;
        let slice = match start {
            Start::From { from, until } => slice::past(executor, relation, from, until, size).await?,
            Start::Around(centre) => slice::around(executor, relation, centre, size).await?,
            Start::AroundId(id) => {
                let position = Some(settle::locate(executor, relation, &id).await?);
                let centre = Bookmark { travel: Travel::Forward, inclusive: true, position };
                slice::around(executor, relation, centre, size).await?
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
