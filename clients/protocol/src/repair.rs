//! The two walks of a repair: one that compares a copy with the server, and one that fetches the difference.

use serde::{Deserialize, Serialize};

use crate::batch::AppChange;
use crate::grouping::Grouping;
use crate::token::Token;

/// Asks for the sums of the next part of the caller's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncCompare))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncCompare"))]
#[non_exhaustive]
pub struct Compare {
    /// It stays the same for a whole repair.
    pub grouping: Grouping,
    /// The `cursor` of the previous [`Sums`]. The first request has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Token>,
}

impl Compare {
    /// The request that follows `cursor`.
    pub fn new(grouping: Grouping, cursor: Option<Token>) -> Self {
        Self { grouping, cursor }
    }
}

/// The answer to a [`Compare`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncSums))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncSums"))]
#[non_exhaustive]
pub struct Sums {
    /// For each group, the sum of this part's row hashes, modulo 2^32.
    pub sums: Vec<u32>,
    /// Where the next `compare` starts. The last one is the `since` of a [`Fetch`].
    pub cursor: Token,
    /// Whether the next part can be asked for at once.
    pub has_more: bool,
    /// Whether the next part has to be asked for after a pause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
}

impl Sums {
    /// The last answer of a walk.
    pub fn new(sums: Vec<u32>, cursor: Token) -> Self {
        Self { sums, cursor, has_more: false, held_back: false }
    }

    /// Whether the walk is over.
    pub fn is_last(&self) -> bool {
        !self.has_more && !self.held_back
    }
}

/// Asks for the next rows of the groups that differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncFetch))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncFetch"))]
#[non_exhaustive]
pub struct Fetch {
    /// That of the [`Compare`].
    pub grouping: Grouping,
    /// The groups that differ, numbered from 0.
    pub wanted: Vec<u32>,
    /// The `cursor` of the last [`Sums`].
    pub since: Token,
    /// The `cursor` of the previous [`Fetched`]. The first request has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Token>,
}

impl Fetch {
    /// The request that follows `cursor`.
    pub fn new(grouping: Grouping, wanted: Vec<u32>, since: Token, cursor: Option<Token>) -> Self {
        Self { grouping, wanted, since, cursor }
    }
}

/// The answer to a [`Fetch`]. It never completes a copy: the pull that follows the last one does.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncFetched))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncFetched"))]
#[non_exhaustive]
pub struct Fetched {
    /// Changes for the inbox, in order. A later one of a row replaces an earlier one.
    pub changes: Vec<AppChange>,
    /// Where the next `fetch` starts. The last one is where the next pull starts.
    pub cursor: Token,
    /// Whether the next part can be asked for at once.
    pub has_more: bool,
    /// Whether the next part has to be asked for after a pause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
}

impl Fetched {
    /// The last answer of a walk.
    pub fn new(changes: Vec<AppChange>, cursor: Token) -> Self {
        Self { changes, cursor, has_more: false, held_back: false }
    }

    /// Whether the walk is over.
    pub fn is_last(&self) -> bool {
        !self.has_more && !self.held_back
    }
}
