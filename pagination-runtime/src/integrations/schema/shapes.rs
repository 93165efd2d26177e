//! The JSON and the parameters, described for a client.
//!
//! The real types take their schemas from these, because their own docs speak of Rust, and a
//! request's fields are not its parameters. The tests check real responses against them.

#![allow(dead_code, reason = "no shape is ever built")]

use serde::Serialize;

/// A request for one page of a list.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub(crate) struct PageRequest {
    /// A page's `next_cursor` or `prev_cursor`. Leave it out for the first page.
    cursor: Option<String>,
    /// The most items to return. Leave it out, or send 0, for the default.
    limit: Option<u32>,
}

/// A request for one numbered page.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub(crate) struct NumberedRequest {
    /// The page's number. The first is 1.
    #[cfg_attr(feature = "schemars", schemars(range(min = 1)))]
    #[cfg_attr(feature = "utoipa", schema(minimum = 1), param(minimum = 1))]
    page: Option<u32>,
    /// The most items to return. Leave it out, or send 0, for the default.
    limit: Option<u32>,
}

/// A request for the next batch of a feed.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[cfg(feature = "sync")]
pub(crate) struct SyncRequest {
    /// The last batch's `cursor`. Leave it out to start from the beginning.
    cursor: Option<String>,
    /// The most changes to return. Leave it out, or send 0, for the default.
    limit: Option<u32>,
    /// Whether the client can replace one resource, and so need not start again for a doubt about it.
    can_replace: Option<bool>,
    /// In a pull of all resources: a client's id, to learn what became of its writes.
    acknowledge: Option<String>,
    /// In a pull of all resources: those to read, with commas between them. The others stay where they are.
    only_resources: Option<String>,
    /// In a pull of all resources that has no cursor: whether to count the rows of each.
    with_totals: Option<bool>,
}

/// One page of a list.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", schemars(rename = "Page_{R}"))]
pub(crate) struct Page<R> {
    /// The items, in order. Only a null `next_cursor` ends the list, never a short page.
    items: Vec<R>,
    /// Send it as the cursor for the items that follow. Null at the end of the list.
    #[cfg_attr(feature = "utoipa", schema(required))]
    next_cursor: Option<String>,
    /// Send it as the cursor for the items that precede. Null at the start of the list.
    #[cfg_attr(feature = "utoipa", schema(required))]
    prev_cursor: Option<String>,
    /// The length of the whole list, where the server counts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(nullable = false))]
    total: Option<Total>,
    /// The cursor was of another sort or filter, and this is the first page instead.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    restarted: bool,
    /// The page filled before it reached the far end of the requested range.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

/// One numbered page of a list.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", schemars(rename = "NumberedPage_{R}"))]
pub(crate) struct NumberedPage<R> {
    /// The items, in order.
    items: Vec<R>,
    /// This page's number. The first is 1.
    page: u32,
    /// The page size that was applied.
    limit: u32,
    /// Whether items follow this page.
    has_next: bool,
    /// The highest page number that the server serves at this size.
    max_page: u32,
    /// The length of the whole list, where the server counts it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(nullable = false))]
    total: Option<Total>,
}

/// One pull's changes. Apply them in order, and store the cursor with them.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", schemars(rename = "SyncBatch_{C}"))]
#[cfg(feature = "sync")]
pub(crate) struct SyncBatch<C> {
    /// At most one for each id.
    changes: Vec<C>,
    /// Send it as the cursor in the next pull. An empty batch has one too.
    cursor: String,
    /// Whether more changes can be pulled at once.
    has_more: bool,
    /// Newer changes exist that cannot be delivered yet. Pull again after a pause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    held_back: bool,
}

/// The present state of one row: its content, or a tombstone.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", schemars(rename = "Change_{T}"))]
#[cfg(feature = "sync")]
pub(crate) struct Change<T, Id, Time> {
    /// The row's id, or an array of its parts.
    id: Id,
    /// Whether the row is gone. The client may never have had it.
    deleted: bool,
    /// When the row changed, where the resource has such a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(nullable = false))]
    updated_at: Option<Time>,
    /// The row. A tombstone never has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(nullable = false))]
    data: Option<T>,
}

/// The length of a whole list.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
pub(crate) struct Total {
    #[cfg_attr(feature = "utoipa", schema(inline))]
    kind: TotalKind,
    /// A number of items.
    value: u64,
}

/// Whether the list has exactly `value` items, more than that, or about that many.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schemars", schemars(inline))]
enum TotalKind {
    Exact,
    MoreThan,
    Estimate,
}
