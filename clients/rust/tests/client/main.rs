//! The client against scripted answers. tests/operations has it against real servers.

mod conformance;
mod driver;
#[cfg(feature = "http")]
mod http;
mod store;
mod support;
mod tables;
