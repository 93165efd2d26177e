//! The client against scripted answers. tests/operations has it against real servers.

mod conformance;
mod driver;
mod store;
mod support;
mod tables;
