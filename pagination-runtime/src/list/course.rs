//! Where a request's page starts, which way it runs, and what bounds it.

use super::anchor::{Anchor, Mark};
use super::bounds::Bounds;
use super::landmark::{self, Landmark};
use super::slice::{self, Slice};
use super::{PageRequest, distinct, total};
use crate::cursor::settle;
use crate::dialect::Dialect;
use crate::error::{Deferred, Error, ErrorKind, Result};
use crate::exec::{CountMode, Executor};
use crate::ordering::Ordering;
use crate::plan::Travel;
use crate::request::SizePolicy;
use crate::sql::Relation;
use crate::value::{Bookmark, Position};

/// Verifies a token. It is told the side that is wanted of an anchor, and whether with its own row.
/// A cursor knows that by itself.
pub(super) type Open<'o> = &'o dyn Fn(&str, Option<(Travel, bool)>) -> Result<Opened>;

pub(super) enum Opened {
    /// What the token holds.
    Token(Bookmark),
    /// The side that was wanted of it.
    Side(Bookmark),
}

impl Opened {
    fn into_bookmark(self) -> Bookmark {
        let (Self::Token(bookmark) | Self::Side(bookmark)) = self;
        bookmark
    }
}

pub(super) struct Course {
    pub size: usize,
    pub start: Start,
    pub bounds: Bounds,
    /// Whether the request has no token to continue from, and so begins a walk.
    begins: bool,
    /// Whether a cursor chose the start, which then takes the place of any other.
    has_cursor: bool,
    pub restarted: bool,
    /// The cap of a `CountMode::Remaining`.
    remaining: Option<u32>,
}

pub(super) enum Start {
    From(Bookmark),
    Around(Bookmark),
    AroundId(Position),
    /// At the listing's [`Landmark`], in the request's direction.
    Landmark(Travel),
    #[cfg(feature = "testing")]
    Probe(super::probe::Armed),
}

impl Course {
    /// Under `restart`, a token of another sort or filter is dropped, and the rest of the request holds.
    pub(super) fn new<DB: Dialect>(
        request: &PageRequest,
        around_id: Option<Result<Position, Deferred>>,
        restart: bool,
        sizes: SizePolicy,
        ordering: &Ordering<'_, DB>,
        open: Open<'_>,
    ) -> Result<Self> {
        request.check()?;
        let size = sizes.resolve(request.size)? as usize;
        // A position that does not fit the keys has to be found while it can still be dropped. Otherwise
        // it is found when it is bound for the page.
        let open: Open<'_> = &|token, side| {
            let opened = open(token, side)?;
            let (Opened::Token(bookmark) | Opened::Side(bookmark)) = &opened;
            if let Some(position) = bookmark.position.as_ref().filter(|_| restart) {
                ordering.bind(position, &mut Vec::new())?;
            }
            Ok(opened)
        };
        let mut restarted = false;
        let mut unless_stale = |opened: Option<Result<Bookmark>>| match opened.transpose() {
            Err(error) if restart && error.kind() == ErrorKind::QueryChanged => {
                restarted = true;
                Ok(None)
            }
            opened => opened,
        };
        let cursor = unless_stale(
            request.cursor.as_deref().map(|token| open(token, None).map(Opened::into_bookmark)),
        )?;
        let mut side = |anchor: &Option<Anchor>, travel, inclusive| {
            unless_stale(anchor.as_ref().map(|anchor| side_of(anchor, travel, inclusive, ordering, open)))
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
        let has_cursor = cursor.is_some();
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
        Ok(Self { size, start, bounds, begins, has_cursor, restarted, remaining: None })
    }

    /// Adds what the listing chose: a place to start from, and a count that goes on from the page.
    pub(super) fn chosen<DB: Dialect>(
        mut self,
        request: &PageRequest,
        landmark: Option<&Landmark<DB>>,
        count: Option<CountMode>,
    ) -> Result<Self> {
        if landmark.is_some() && !self.has_cursor {
            let Start::From(_) = self.start else { return Err(landmark::two_starts()) };
            self.start = Start::Landmark(request.travel.unwrap_or(Travel::Forward));
        }
        if let Some(CountMode::Remaining(cap)) = count {
            self.remaining = Some(cap);
        }
        Ok(self)
    }

    #[cfg(feature = "testing")]
    pub(super) fn probed(self, probe: Option<super::probe::Armed>) -> Self {
        Self { start: probe.map_or(self.start, Start::Probe), ..self }
    }

    /// The direction of a page that starts at an end of the list, and has no bounds and nothing to count on for.
    pub(super) fn end_to_start_from(&self) -> Option<Travel> {
        let is_open =
            self.bounds.lower.is_empty() && self.bounds.upper.is_empty() && self.remaining.is_none();
        match self.start {
            Start::From(Bookmark { travel, position: None, .. }) if is_open => Some(travel),
            _ => None,
        }
    }

    pub(super) async fn read<DB: Dialect>(
        self,
        executor: &mut dyn Executor<DB>,
        relation: &mut Relation<'_, DB>,
        landmark: Option<&Landmark<DB>>,
    ) -> Result<Slice> {
        let Self { size, start, mut bounds, begins, remaining, .. } = self;
        if begins {
            distinct::check(executor, relation).await?;
        }
        bounds.settle(executor, relation).await?;
        // All but the first are boxed, so that an ordinary page's future stays small.
        let mut slice = match (start, landmark) {
            (Start::From(start), _) => slice::past(executor, relation, start, &bounds, size, begins).await?,
            (Start::Around(centre), _) => {
                Box::pin(slice::around(executor, relation, centre, &bounds, size, begins)).await?
            }
            (Start::AroundId(id), _) => {
                let position = Some(settle::locate(executor, relation, &id).await?);
                let centre = Bookmark { travel: Travel::Forward, inclusive: true, position };
                Box::pin(slice::around(executor, relation, centre, &bounds, size, begins)).await?
            }
            (Start::Landmark(travel), Some(landmark)) => {
                Box::pin(landmark::read(executor, relation, (landmark, travel), &bounds, size)).await?
            }
            (Start::Landmark(_), None) => {
                return Err(Error::unsupported("this kind of list has no such start"));
            }
            #[cfg(feature = "testing")]
            (Start::Probe(probe), _) => Box::pin(probe.run(executor, relation)).await?,
        };
        if let Some(cap) = remaining {
            slice.remaining =
                Some(Box::pin(total::remaining(executor, relation, &slice, &bounds, cap)).await?);
        }
        slice.place_gap(bounds);
        Ok(slice)
    }
}

/// The rows on the `travel` side of an anchor.
fn side_of<DB: Dialect>(
    anchor: &Anchor,
    travel: Travel,
    inclusive: bool,
    ordering: &Ordering<'_, DB>,
    open: Open<'_>,
) -> Result<Bookmark> {
    let bookmark = match &anchor.0 {
        Mark::Token(token) => match open(token, Some((travel, inclusive)))? {
            Opened::Token(bookmark) => bookmark,
            Opened::Side(side) => return Ok(side),
        },
        Mark::Typed(typed) => Bookmark::past(typed.position_in(ordering)?, travel),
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
