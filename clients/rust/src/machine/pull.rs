//! Pulling: batches go to the inbox, and a complete one shows them.

use std::time::Duration;

use super::call::{Batch, Call, Pull};
use super::context::Machine;
use super::instruction::{Instruction, Selection};
use super::session::Timer;
use super::state::Standing;

/// The time between pulls, if the server answers at once where it was asked to wait.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

impl Machine<'_> {
    pub(super) fn pull_call(&mut self, wait: Option<Duration>) -> Call {
        let copy = &mut self.state.copy;
        // The choice is stored. If it could change midway, half of some other resource would be shown.
        if copy.cursor.is_none() && !copy.is_loaded {
            copy.only_resources.clone_from(&self.options.first_resources);
        }
        Call::Pull(Pull {
            cursor: self.state.copy.cursor.clone(),
            limit: self.options.batch_size,
            wait_seconds: wait.map(|wait| wait.as_secs_f64().ceil() as u64),
            acknowledge: self.id_to_acknowledge(),
            only_resources: self.state.copy.only_resources.clone(),
            generation: self.session.generation,
            sent_at: self.now,
        })
    }

    /// A pull of some resources asks for no acknowledgement, since a write's effects may be in the others.
    fn id_to_acknowledge(&self) -> Option<String> {
        let outbox = &self.state.outbox;
        let is_wanted = outbox.standing == Standing::Registered && self.state.copy.only_resources.is_empty();
        is_wanted.then(|| outbox.client.clone())
    }

    pub(super) fn awaits_pull(&self, pull: &Pull) -> bool {
        let copy = &self.state.copy;
        copy.repair.is_none()
            && !self.state.outbox.is_hidden()
            && pull.cursor == copy.cursor
            && pull.only_resources == copy.only_resources
            && pull.acknowledge == self.id_to_acknowledge()
    }

    pub(super) fn pulled(&mut self, pull: &Pull, batch: Batch) {
        self.pace(pull.cursor.as_ref(), &batch.walk);
        let is_complete = batch.walk.is_over();
        let is_empty =
            batch.changes.is_empty() && batch.replace.is_empty() && batch.acknowledgement.is_none();
        if is_complete && is_empty && pull.wait_seconds.is_some() {
            self.session.pull.pause = Timer::new(pull.sent_at, POLL_INTERVAL);
        }

        let copy = &mut self.state.copy;
        copy.cursor = Some(batch.walk.cursor);
        copy.received += batch.changes.len() as u64;
        copy.total = batch.total.or(copy.total);
        if pull.acknowledge.is_some() && batch.acknowledgement.is_some() {
            copy.acknowledgement = batch.acknowledgement;
        }
        let removals = batch.replace.into_iter().map(Selection::Resource).map(Instruction::StageRemoval);
        self.instructions.extend(removals);
        self.instructions.push(Instruction::Stage(batch.changes));

        if is_complete {
            self.publish(pull);
        } else {
            self.session.is_current = false;
        }
    }

    fn publish(&mut self, pull: &Pull) {
        self.instructions.push(Instruction::Publish);
        let copy = &mut self.state.copy;
        if !copy.only_resources.is_empty() {
            copy.only_resources.clear();
            return;
        }

        if copy.verified_at.is_none() {
            copy.verified_at = Some(self.now);
            // A new cursor always brings the acknowledgement, unless the server no longer knows this client. It
            // may then have been restored to a time before writes that it had acknowledged.
            let outbox = &mut self.state.outbox;
            outbox.needs_check |= copy.acknowledgement.is_none() && outbox.acknowledged > 0;
            // A first sync has only just filled the tables.
            if copy.is_loaded {
                self.instructions.push(Instruction::CheckTables);
            }
        }
        copy.is_loaded = true;
        copy.received = 0;
        copy.total = None;
        self.session.restarts = 0;

        let is_recent = pull.generation == self.session.generation;
        self.session.is_current = is_recent;
        if let Some(acknowledgement) = copy.acknowledgement.take() {
            self.settle(acknowledgement);
        }
        if is_recent {
            self.resend_unacknowledged();
        }
    }
}
