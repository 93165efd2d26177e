//! How much of the benchmark one run does.

use std::time::Duration;

use crate::report::{Contender, ROWS};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plan {
    Full,
    /// Without the slow alternatives.
    Quick,
    /// Enough to see whether a change slowed the library down.
    Short,
}

impl Plan {
    /// The sizes of the tables.
    pub fn rows(self) -> &'static [u32] {
        if self == Self::Short { &ROWS[..1] } else { &ROWS }
    }

    pub fn includes(self, contender: Contender) -> bool {
        self == Self::Full || !contender.is_slow()
    }

    /// How long the quick contenders take turns at one ordering in one direction.
    pub fn budget(self) -> Duration {
        Duration::from_secs(if self == Self::Short { 1 } else { 2 })
    }
}
