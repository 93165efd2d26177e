//! Listings of the kinds that a package registry, a forum and a control plane have. In each, the
//! model's attributes and the function `list` are all of the pagination code.
//!
//! Two more, which need PostgreSQL's text search and `ltree`, are in `only/listings.rs`.

mod control_plane;
mod forum;
mod registry;

use super::{AsyncConn, Conn, Database, KIND, Uuid, UuidSql, run};
