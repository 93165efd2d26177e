//! Schemas of what clients send and receive.

#[cfg(feature = "schemars")]
pub(super) mod schemars;
mod shapes;
#[cfg(feature = "utoipa")]
pub(super) mod utoipa;

const SORT: &str = "The order of the list. It has to stay the same while a cursor is followed.";
