//! Errors as problem details.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::reason::ResyncReason;

/// The body of an error response, as RFC 9457 defines it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Problem {
    /// A URI for the kind of problem, or `about:blank`.
    #[serde(rename = "type")]
    pub type_uri: Cow<'static, str>,
    /// The status's name.
    pub title: Cow<'static, str>,
    /// The HTTP status.
    pub status: u16,
    /// The cause, for a person. Its wording may change.
    pub detail: String,
    /// The cause, for a program, such as `invalid_signature`. It never changes.
    pub code: Cow<'static, str>,
    /// Why, if the code is `resync_required`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<ResyncReason>,
    /// The number of the last write that the database has, if the code is `writes_lost`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_write: Option<u64>,
}

impl Problem {
    /// The `Content-Type` to send it with.
    pub const CONTENT_TYPE: &'static str = "application/problem+json";

    /// A problem of your own, so that all of an API's errors have one shape.
    #[cfg(feature = "http")]
    pub fn new(
        status: http::StatusCode,
        code: impl Into<Cow<'static, str>>,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            type_uri: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.into(),
            code: code.into(),
            reason: None,
            last_write: None,
        }
    }
}
