//! Why a check failed.

use std::fmt;

use crate::inspect::IndexAdvice;

/// Why a check failed. Its `Debug` is its message, so that `unwrap` prints it readably.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// A load failed, with this message.
    Load(String),
    /// The function did not pass its request to `paginate`.
    RequestUnused,
    /// The list has too few rows for the check to show anything.
    #[non_exhaustive]
    TooFewRows {
        /// The fewest that will do.
        needed: usize,
    },
    /// A walk differs from one `ORDER BY`, or does not end.
    #[non_exhaustive]
    Differs {
        /// The page size.
        size: u32,
        /// Whether the walk started from the last page.
        backwards: bool,
        /// The first difference.
        detail: String,
    },
    /// A deep page would scan or sort.
    #[non_exhaustive]
    Unindexed {
        /// The line of the plan that shows it.
        plan: String,
        /// What to create.
        advice: IndexAdvice,
    },
}

impl Failure {
    pub(super) fn load(error: impl fmt::Display) -> Self {
        Self::Load(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load(message) => write!(f, "a page did not load: {message}"),
            Self::RequestUnused => f.write_str("the function has to pass its request on to `.paginate(..)`"),
            Self::TooFewRows { needed } => write!(f, "the list needs at least {needed} rows for this check"),
            Self::Differs { size, backwards, detail } => {
                let way = if *backwards { "backwards" } else { "forwards" };
                write!(f, "the walk {way} in pages of {size} differs from one ORDER BY: {detail}")
            }
            Self::Unindexed { plan, advice } => write!(f, "a deep page would scan or sort: {plan}\n{advice}"),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
