//! The change feed.

pub(crate) mod root {}
pub(crate) mod prelude {}
pub(crate) mod private {}
