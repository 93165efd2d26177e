//! The client's decisions, as a state machine that does no I/O.
//!
//! [`Machine::next`] says what to do: make a call, add up the copy, or rest. [`Machine::receive`] takes the
//! answer to a call. Both change the [`State`], and leave [`Instruction`]s for the store, which carries them
//! out and saves the state in one transaction. So a client that is killed is always at the end of a step.
//!
//! There are two lanes, each with a backoff of its own. One registers and pushes, and the other pulls and
//! repairs. A write that the server keeps failing on therefore stops no download.

mod call;
mod context;
mod instruction;
mod next;
mod pull;
mod push;
mod receive;
mod repair;
mod session;
mod state;

pub(crate) use call::{Answer, Batch, Call, Change, Failed, Pull, PushRange, Walk};
pub(crate) use context::Machine;
pub(crate) use instruction::{Instruction, Selection};
pub(crate) use next::{Mode, Next};
pub(crate) use session::Session;
pub(crate) use state::{CopyState, OutboxState, State};
