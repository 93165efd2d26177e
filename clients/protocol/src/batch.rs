//! What a pull of the whole application answers with.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::push::Acknowledgement;
use crate::reason::ResyncReason;
use crate::token::Token;

/// One pull's changes, in every table. Show them once a batch has neither `has_more` nor `held_back`:
/// the copy then equals the database at one moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AppBatch {
    /// Resources to forget before `changes` are applied, as all their rows are sent again. Only a request
    /// with `can_replace` gets any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<Replacement>,
    /// Upserts with parents first, then tombstones with children first. A row has at most one.
    pub changes: Vec<AppChange>,
    /// Where the next pull starts. An empty batch has one too.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    #[cfg_attr(feature = "schemars", schemars(with = "String"))]
    pub cursor: Token,
    /// Whether more changes can be pulled at once.
    pub has_more: bool,
    /// Whether newer changes exist that cannot be delivered yet. Pull again after a pause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
    /// Which of the client's writes have been run, if the request has `acknowledge` and that has changed.
    /// Like a change, it counts once the copy is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acknowledgement: Option<Acknowledgement>,
    /// How many rows of each resource the caller may read, if the request has `with_totals`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<BTreeMap<String, u64>>,
}

/// The present state of one row of one resource: its content, or a tombstone.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AppChange {
    /// The resource's name.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    pub resource: Cow<'static, str>,
    /// The row's id, or an array of its parts.
    #[cfg_attr(feature = "utoipa", schema(value_type = Value))]
    #[cfg_attr(feature = "schemars", schemars(with = "serde_json::Value"))]
    pub id: Box<RawValue>,
    /// Whether the row is gone for this caller. The client may never have had it.
    pub deleted: bool,
    /// When the row changed, where the resource has such a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(value_type = Option<Value>))]
    #[cfg_attr(feature = "schemars", schemars(with = "Option<serde_json::Value>"))]
    pub updated_at: Option<Box<RawValue>>,
    /// The row. A tombstone never has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "utoipa", schema(value_type = Option<Value>))]
    #[cfg_attr(feature = "schemars", schemars(with = "Option<serde_json::Value>"))]
    pub data: Option<Box<RawValue>>,
}

/// Tells a client to forget all that it has of one resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Replacement {
    /// The resource's name.
    #[cfg_attr(feature = "utoipa", schema(value_type = String))]
    pub resource: Cow<'static, str>,
    /// Why its rows cannot be trusted.
    pub reason: ResyncReason,
}

impl Replacement {
    /// The replacement of this resource.
    pub fn new(resource: impl Into<Cow<'static, str>>, reason: ResyncReason) -> Self {
        Self { resource: resource.into(), reason }
    }
}

impl AppBatch {
    /// A batch that leaves the copy complete.
    pub fn new(changes: Vec<AppChange>, cursor: Token) -> Self {
        Self {
            replace: Vec::new(),
            changes,
            cursor,
            has_more: false,
            held_back: false,
            acknowledgement: None,
            totals: None,
        }
    }

    /// Whether a copy that has applied this batch is complete: nothing more, and nothing held back.
    pub fn is_caught_up(&self) -> bool {
        !self.has_more && !self.held_back
    }
}

impl AppChange {
    /// A row's content, or without any its tombstone.
    pub fn new(
        resource: impl Into<Cow<'static, str>>,
        id: Box<RawValue>,
        data: Option<Box<RawValue>>,
    ) -> Self {
        Self { resource: resource.into(), id, deleted: data.is_none(), updated_at: None, data }
    }
}
