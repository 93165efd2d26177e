//! All that one step of the machine reads and changes.

use std::time::Duration;

use pagination_sync_protocol::Token;

use super::call::Walk;
use super::instruction::Instruction;
use super::session::{Lane, Session, Timer};
use super::state::State;
use crate::options::Options;
use crate::status::{Fault, Progress, Status};

pub(crate) struct Machine<'a> {
    pub(crate) state: State,
    pub(crate) session: Session,
    pub(crate) instructions: Vec<Instruction>,
    pub(super) options: &'a Options,
    pub(super) now: Duration,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(state: State, session: Session, options: &'a Options) -> Self {
        Self { state, session, instructions: Vec::new(), options, now: options.environment.now() }
    }

    pub(crate) fn status(&self) -> Status {
        let faults = || self.session.pull.fault.iter().chain(self.push_fault());
        if let Some(fault) = faults().find(|fault| !fault.is_outage()) {
            return Status::Stalled(fault.clone());
        }
        if let Some(fault) = faults().next() {
            return Status::Offline(fault.clone());
        }
        if self.session.is_current && self.state.outbox.is_empty() {
            return Status::Current;
        }
        let copy = &self.state.copy;
        let total = copy.total.map(|total| total.max(copy.received));
        Status::Syncing(Progress { received: copy.received, total })
    }

    /// The fault of the push lane, if anything waits for that lane. A user who only reads need not hear of it.
    pub(super) fn push_fault(&self) -> Option<&Fault> {
        let outbox = &self.state.outbox;
        let is_needed = !outbox.is_empty() || outbox.needs_check;
        self.session.push.fault.as_ref().filter(|_| is_needed)
    }

    /// Notes a good answer in the pull lane, and pauses if asking again at once would bring nothing.
    pub(super) fn pace(&mut self, sent: Option<&Token>, walk: &Walk) {
        self.session.pull = Lane::default();
        let is_stuck = if walk.has_more { sent == Some(&walk.cursor) } else { walk.held_back };
        if is_stuck {
            self.session.pull.pause = Timer::new(self.now, self.options.first_backoff);
        }
    }
}
