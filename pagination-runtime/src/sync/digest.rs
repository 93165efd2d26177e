//! Short hashes, by which a cursor knows a thing again.

use sha2::{Digest as _, Sha256};

/// The first `N` bytes of a SHA-256. A cursor has several for each table, so each is as short as it can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Digest<const N: usize>(pub [u8; N]);

impl<const N: usize> Digest<N> {
    pub(super) fn of(bytes: impl AsRef<[u8]>) -> Self {
        let hash = Sha256::digest(bytes);
        Self(std::array::from_fn(|at| hash[at]))
    }

    pub(super) fn of_number(number: i64) -> Self {
        Self::of(number.to_be_bytes())
    }
}

impl<const N: usize> Default for Digest<N> {
    fn default() -> Self {
        Self([0; N])
    }
}
