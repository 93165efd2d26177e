//! Compares a copy with what the server would send, and sends the difference. `docs/protocol.md` has the
//! client's side.
//!
//! Both steps are an ordinary first sync. `compare` hashes its changes in place of sending them, and `fetch`
//! sends those of some groups. So a repair sees exactly what a pull would, under any rule of access, and all its
//! state is in ordinary cursors.

mod compare;
mod fetch;
mod walk;

pub(super) use compare::compare;
pub(super) use fetch::fetch;
pub(super) use walk::Puller;
