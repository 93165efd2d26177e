//! Errors as the problem details of RFC 9457.

use std::borrow::Cow;

use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::withheld::message_for_client;
use crate::error::Error;

/// The body of an error response, as RFC 9457 defines it. It is made by `from` an [`Error`], and
/// then holds nothing that is not meant for the client.
///
/// ```json
/// {"type": "about:blank", "title": "Bad Request", "status": 400,
///  "detail": "the cursor's signature is not valid", "code": "invalid_signature"}
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// `about:blank`, unless you set the address of your own page on the problem.
    #[serde(rename = "type")]
    pub type_uri: Cow<'static, str>,
    /// The status's name.
    pub title: Cow<'static, str>,
    /// The HTTP status.
    pub status: u16,
    /// The cause, for a person. Its wording may change.
    pub detail: String,
    /// The cause, for a program. It never changes.
    pub code: Cow<'static, str>,
}

impl Problem {
    /// The `Content-Type` to send it with.
    pub const CONTENT_TYPE: &'static str = "application/problem+json";

    /// A problem of your own, so that all of an API's errors have one shape.
    pub fn new(status: StatusCode, code: impl Into<Cow<'static, str>>, detail: impl Into<String>) -> Self {
        Self {
            type_uri: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.into(),
            code: code.into(),
        }
    }
}

pub(super) fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        Self::new(status_code(error.status()), error.code(), message_for_client(error))
    }
}
