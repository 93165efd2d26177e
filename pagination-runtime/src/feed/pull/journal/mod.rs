//! A pull from the journals of one or more tables.
//!
//! A client advances in *rounds*. A round takes a snapshot, walks the rows of whatever the caller has
//! gained, and reads the entries that the snapshot has and the last one lacked. An entry only names a
//! row. What is delivered is that row's present state, so nothing depends on the entries' order.
//!
//! A round that begins and ends in one pull, inside one transaction, leaves the copy equal to that
//! transaction's snapshot. That is why a pull that ends a round goes on to the next.

mod loss;
mod part;
mod payload;
mod progress;
mod stamping;
mod values;
mod walk;
mod window;

pub(in crate::feed) use part::{Part, tag};
pub(in crate::feed) use payload::{JournalCursor, Spelling};
pub(in crate::feed) use progress::Headway;
pub(in crate::feed) use stamping::{in_transaction, stamp_tenant};
pub(in crate::feed) use values::ValueSet;
pub(in crate::feed) use window::exact_ids;

use super::found::{Found, keep_latest};
use super::state::State;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::Executor;
use window::Pass;

/// A connection, as an executor for each table's rows.
pub(in crate::feed) trait Desk<DB: Dialect>: Send {
    /// `table` is a [`Part::table`].
    fn seat(&mut self, table: usize) -> Seat<'_, DB>;
}

pub(in crate::feed) enum Seat<'d, DB: Dialect> {
    Borrowed(&'d mut (dyn Executor<DB> + 'd)),
    #[cfg(feature = "registry")]
    Boxed(Box<dyn Executor<DB> + 'd>),
}

impl<DB: Dialect> Seat<'_, DB> {
    pub(crate) fn executor(&mut self) -> &mut dyn Executor<DB> {
        match self {
            Self::Borrowed(executor) => &mut **executor,
            #[cfg(feature = "registry")]
            Self::Boxed(executor) => &mut **executor,
        }
    }
}

impl<DB: Dialect> Desk<DB> for &mut (dyn Executor<DB> + '_) {
    fn seat(&mut self, _: usize) -> Seat<'_, DB> {
        Seat::Borrowed(&mut **self)
    }
}

/// The changes of a batch.
pub(in crate::feed) struct Basket {
    found: Vec<Found>,
    size: usize,
    /// The most that one walk has added.
    walked: usize,
}

impl Basket {
    /// The last change of each row, in the order that they were read.
    pub(crate) fn into_changes(mut self) -> Vec<Found> {
        // One walk has no row twice.
        if self.walked < self.found.len() {
            keep_latest(&mut self.found);
        }
        self.found
    }

    fn room(&self) -> usize {
        self.size - self.found.len()
    }
}

/// One pull.
pub(in crate::feed) struct Journey<DB: Dialect> {
    /// Parents first. There is at least one.
    pub parts: Vec<Part<DB>>,
    pub basket: Basket,
    pub has_more: bool,
    pub held_back: bool,
    /// Whether the copy has to come out equal to one moment of the database, across its tables.
    is_joint: bool,
    states: Vec<State>,
    /// Whether this connection may stamp entries, as far as is known.
    can_stamp: bool,
}

/// The most entries that one pull stamps before it begins a walk, and before a plain round of one table.
const STAMPING: [usize; 2] = [20_000, 1_000];

impl<DB: Dialect> Journey<DB> {
    pub(crate) fn new(parts: Vec<Part<DB>>, size: usize, is_joint: bool) -> Self {
        let basket = Basket { found: Vec::new(), size, walked: 0 };
        Self {
            parts,
            basket,
            has_more: false,
            held_back: false,
            is_joint,
            states: Vec::new(),
            can_stamp: true,
        }
    }

    /// Reads every table's state, and fails unless each still has all that follows the cursor.
    /// Returns false on a server that is behind the cursor.
    pub(crate) async fn survey(&mut self, desk: &mut dyn Desk<DB>) -> Result<bool> {
        let mut seat = desk.seat(self.parts[0].table);
        self.states =
            State::read_all(seat.executor(), self.parts.iter().map(Part::inquiry).collect()).await?;
        let mut is_level = true;
        for (part, state) in self.parts.iter_mut().zip(&self.states) {
            is_level &= part.admit(seat.executor(), state).await?;
            self.can_stamp &= state.is_primary();
        }
        self.held_back |= !is_level;
        Ok(is_level)
    }

    /// Whether a round is under way, so that there is surely something to read.
    pub(crate) fn is_under_way(&self) -> bool {
        self.parts.iter().any(|part| part.progress.round.is_some())
    }

    /// Does what comes before the reading, and returns whether there is anything to read.
    pub(crate) async fn prepare(&mut self, desk: &mut dyn Desk<DB>) -> Result<bool> {
        // The later epoch's rows have fields that this version of the program would leave out.
        self.held_back = self.parts.iter().any(|part| part.progress.epoch > part.epoch);
        if self.held_back || (self.is_joint && self.is_under_way()) {
            return Ok(!self.held_back);
        }
        if !self.survey(desk).await? {
            return Ok(false);
        }
        if self.can_stamp && !self.is_under_way() && self.states.iter().any(|state| state.unstamped.is_some())
        {
            // A walk that began before its entries were stamped would be followed by all of them.
            let is_strict = self.is_joint || self.parts.iter().any(Part::has_gained);
            {
                let mut seat = desk.seat(self.parts[0].table);
                self.can_stamp = !in_transaction(seat.executor(), self.parts[0].view.layout.engine).await?;
                let unstamped =
                    self.parts.iter().zip(&self.states).filter(|(_, state)| state.unstamped.is_some());
                for (part, _) in unstamped.filter(|_| self.can_stamp) {
                    let most = STAMPING[usize::from(!is_strict)].max(self.basket.size);
                    self.has_more |= !stamp_tenant(seat.executor(), &part.view, most).await?.1;
                }
            }
            if self.can_stamp {
                return Ok(!(self.has_more && is_strict) && (self.is_joint || self.survey(desk).await?));
            }
        }
        let has_news = self.has_news();
        if !has_news {
            self.held_back = self.is_held();
            self.parts.iter_mut().zip(&self.states).for_each(|(part, state)| part.rest(state));
        }
        Ok(has_news)
    }

    fn has_news(&self) -> bool {
        self.parts.iter().zip(&self.states).any(|(part, state)| part.has_news(state))
    }

    /// Whether there are entries that this connection cannot put in order.
    fn is_held(&self) -> bool {
        let is_held = |state: &State| {
            state.last_logged >= Some(state.present.end) || (state.unstamped.is_some() && !self.can_stamp)
        };
        self.states.iter().any(is_held)
    }

    /// Fills the batch, after a [`survey`](Self::survey). `is_one_snapshot` says that the survey and
    /// every statement here see the same database.
    pub(crate) async fn read(&mut self, desk: &mut dyn Desk<DB>, is_one_snapshot: bool) -> Result<()> {
        self.parts.iter_mut().for_each(|part| part.view.is_one_snapshot = is_one_snapshot);
        let has_unstamped = self.states.iter().any(|state| state.unstamped.is_some());
        let was_under_way = self.is_under_way();
        let mut is_done = !was_under_way || self.end_round(desk).await?;
        // Unstamped entries wait for the next pull, which begins by stamping them.
        is_done &= !(was_under_way && has_unstamped && self.can_stamp);
        if is_done {
            self.parts.iter_mut().zip(&self.states).for_each(|(part, state)| part.begin_round(state));
            is_done = self.end_round(desk).await?;
        }
        if is_done && is_one_snapshot && self.can_stamp {
            // What was committed since the stamping is part of the snapshot. It will come once more.
            for (part, _) in
                self.parts.iter().zip(&self.states).filter(|(_, state)| state.unstamped.is_some())
            {
                is_done = is_done
                    && part.read_unstamped(desk.seat(part.table).executor(), &mut self.basket).await?;
            }
        }
        self.has_more |= !is_done;
        self.held_back |= self.is_held();

        if !is_one_snapshot {
            // A purge may have taken entries meanwhile, and the rows that were read may be newer still.
            self.survey(desk).await?;
            self.held_back |= self.is_joint && self.is_held();
            let has_news = self.has_news() || self.states.iter().any(|state| state.unstamped.is_some());
            self.has_more |= self.is_joint && !self.held_back && has_news;
        }
        self.parts.iter_mut().zip(&self.states).for_each(|(part, state)| part.note(state));
        Ok(())
    }

    /// Reads upserts with parents first, and then tombstones with children first. Returns false if the
    /// batch was full before that.
    async fn end_round(&mut self, desk: &mut dyn Desk<DB>) -> Result<bool> {
        let first = if self.is_joint { Pass::Upserts } else { Pass::Both };
        for (part, state) in self.parts.iter_mut().zip(&self.states) {
            if !part.read_upserts(desk.seat(part.table).executor(), state, first, &mut self.basket).await? {
                return Ok(false);
            }
        }
        for (part, state) in self.parts.iter_mut().zip(&self.states).rev() {
            if !part.read_tombstones(desk.seat(part.table).executor(), state, &mut self.basket).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
