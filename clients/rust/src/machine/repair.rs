//! Repairing: compare the copy's sums with the server's, and fetch the groups that differ.
//!
//! A repair that has a cause drops the cursor. One that is only due keeps it until a difference shows, so that
//! it can be put off if the server cannot compare just now.

use std::time::Duration;

use pagination_sync_protocol::{Compare, Fetch, Grouping, Token};

use super::call::{Call, Change, Walk};
use super::context::Machine;
use super::instruction::{Instruction, Selection};
use super::session::Timer;
use super::state::{CopyState, Repair};

const POSTPONEMENT: Duration = Duration::from_secs(60 * 60);

impl Machine<'_> {
    /// Begins a repair, in place of any that is under way. The copy stays on show.
    pub(crate) fn doubt_copy(&mut self) {
        self.state.copy = CopyState { is_loaded: self.state.copy.is_loaded, ..CopyState::in_doubt() };
        self.session.expect_news();
    }

    /// The inbox is empty while the copy is current, so nothing is thrown away for this.
    pub(super) fn verify_if_due(&mut self) {
        let copy = &mut self.state.copy;
        let Some(verified_at) = copy.verified_at else { return };
        let is_due = Timer::new(verified_at, self.options.verify_every).left(self.now).is_none()
            && self.session.verify_postponed.left(self.now).is_none();
        let is_idle = self.session.is_current && copy.received == 0 && copy.acknowledgement.is_none();
        if is_due && is_idle && copy.repair.is_none() {
            copy.repair = Some(Repair::Sum);
        }
    }

    pub(super) fn needs_sums(&self) -> bool {
        self.state.copy.repair == Some(Repair::Sum)
    }

    pub(super) fn repair_call(&self) -> Option<Call> {
        match self.state.copy.repair.clone()? {
            Repair::Sum => None,
            Repair::Compare { grouping, cursor, .. } => Some(Call::Compare(Compare::new(grouping, cursor))),
            Repair::Fetch { grouping, wanted, since, cursor } => {
                Some(Call::Fetch(Fetch::new(grouping, wanted, since, cursor)))
            }
        }
    }

    pub(crate) fn summed(&mut self, rows: u64, grouping: Grouping, sums: Vec<u32>) {
        let copy = &mut self.state.copy;
        if copy.cursor.is_none() {
            self.instructions.push(Instruction::ClearInbox);
        }
        if rows == 0 && copy.cursor.is_none() {
            copy.repair = None;
        } else {
            copy.repair = Some(Repair::Compare { grouping, differences: sums, cursor: None });
        }
    }

    pub(super) fn compared(&mut self, sums: &[u32], walk: Walk) {
        let Some(Repair::Compare { grouping, mut differences, cursor }) = self.state.copy.repair.take()
        else {
            return;
        };
        self.pace(cursor.as_ref(), &walk);
        for (difference, sum) in differences.iter_mut().zip(sums) {
            *difference = difference.wrapping_sub(*sum);
        }
        if !walk.is_over() {
            self.state.copy.repair =
                Some(Repair::Compare { grouping, differences, cursor: Some(walk.cursor) });
            return;
        }

        // From here on the repair's cursors take the place of the copy's, and so of all that came with it.
        self.doubt_copy();
        self.instructions.push(Instruction::ClearInbox);
        let wanted: Vec<u32> = (0..)
            .zip(differences)
            .filter(|(_, difference)| *difference != 0)
            .map(|(group, _)| group)
            .collect();
        if wanted.is_empty() {
            return self.end_repair(walk.cursor);
        }
        self.instructions
            .push(Instruction::StageRemoval(Selection::Groups { grouping, wanted: wanted.clone() }));
        self.state.copy.repair = Some(Repair::Fetch { grouping, wanted, since: walk.cursor, cursor: None });
    }

    pub(super) fn fetched(&mut self, changes: Vec<Change>, walk: Walk) {
        let Some(Repair::Fetch { grouping, wanted, since, cursor }) = self.state.copy.repair.take() else {
            return;
        };
        self.pace(cursor.as_ref(), &walk);
        self.state.copy.received += changes.len() as u64;
        self.instructions.push(Instruction::Stage(changes));
        if walk.is_over() {
            self.end_repair(walk.cursor);
        } else {
            self.state.copy.repair =
                Some(Repair::Fetch { grouping, wanted, since, cursor: Some(walk.cursor) });
        }
    }

    /// The next complete batch shows what the repair has put in the inbox.
    fn end_repair(&mut self, cursor: Token) {
        self.state.copy.repair = None;
        self.state.copy.cursor = Some(cursor);
    }

    /// Whether a repair is under way for no other reason than that it was due.
    pub(super) fn is_repair_optional(&self) -> bool {
        self.state.copy.repair.is_some() && self.state.copy.cursor.is_some()
    }

    pub(super) fn postpone_repair(&mut self) {
        self.state.copy.repair = None;
        self.session.verify_postponed = Timer::new(self.now, POSTPONEMENT);
    }

    /// Replaces the copy by a first sync, for a server that cannot repair. The old copy shows until that is complete.
    pub(super) fn download_again(&mut self) {
        // No resource goes first: that would show the removal of all the others.
        self.state.copy = CopyState { is_loaded: true, ..CopyState::default() };
        self.instructions.extend([Instruction::ClearInbox, Instruction::StageRemoval(Selection::All)]);
    }
}
