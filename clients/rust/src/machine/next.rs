//! What to do next.

use std::time::Duration;

use super::call::Call;
use super::context::Machine;
use crate::status::Fault;

/// How long the server is asked to wait for news. Many proxies end a request that is silent for a minute.
const WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Keep the copy current for good.
    Live,
    /// Stop once the copy is complete and the outbox empty, or at a fault.
    Once,
}

#[derive(Debug)]
pub(crate) enum Next {
    Call(Call),
    /// Add up the copy's rows under this seed, and give the sums to [`Machine::summed`].
    Sum {
        seed: u32,
    },
    Sleep(Duration),
    /// The attempt is over, on this fault if any. It is only for [`Mode::Once`].
    Done(Option<Fault>),
}

impl Machine<'_> {
    pub(crate) fn next(&mut self, mode: Mode) -> Next {
        let push_pause = self.session.push.pause.left(self.now);
        let pull_pause = self.session.pull.pause.left(self.now);
        // Nothing is downloaded into this file until it is known whose credential this is.
        let may_pull = !self.state.outbox.is_hidden();
        let has_push = self.has_push() && !(mode == Mode::Once && self.session.push.has_had_its_try);

        let yields_to_pull = self.session.is_pulls_turn && may_pull && pull_pause.is_none();
        if has_push && push_pause.is_none() && !yields_to_pull {
            return Next::Call(self.push_call());
        }

        self.verify_if_due();
        let is_pulled = !may_pull || (self.session.is_current && self.state.copy.repair.is_none());
        if mode == Mode::Once && self.session.pull.has_had_its_try {
            return Next::Done(self.session.pull.fault.clone());
        }
        if mode == Mode::Once && is_pulled {
            return match push_pause {
                Some(pause) if has_push => Next::Sleep(pause),
                _ => Next::Done(self.push_fault().cloned()),
            };
        }

        let until_push = push_pause.filter(|_| has_push);
        if !may_pull {
            return Next::Sleep(until_push.unwrap_or(WAIT));
        }
        if let Some(pause) = pull_pause {
            return Next::Sleep(until_push.map_or(pause, |until_push| until_push.min(pause)));
        }

        if self.needs_sums() {
            return Next::Sum { seed: self.options.environment.seed() };
        }
        self.session.is_pulls_turn = false;
        if let Some(call) = self.repair_call() {
            return Next::Call(call);
        }
        // After a failure the pull does not wait, so that the status is put right at once.
        let may_wait = mode == Mode::Live && is_pulled && self.session.pull.fault.is_none();
        let wait = if has_push { until_push.map(|pause| pause.min(WAIT)) } else { Some(WAIT) };
        Next::Call(self.pull_call(wait.filter(|_| may_wait)))
    }
}
