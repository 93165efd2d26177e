//! These types as axum's responses, and the one cache policy of those and of all of pagination-runtime's.
//!
//! A URL does not say whose rows it has: the credential does. So no cache may keep an answer, or the
//! next user of the browser would be shown it. A `Cache-Control` that the handler returns beside the
//! answer replaces ours.

use axum::Json;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

#[cfg(feature = "batch")]
use crate::batch::AppBatch;
#[cfg(feature = "batch")]
use crate::command::Answer;
use crate::problem::Problem;

/// The value of `Cache-Control`.
pub const POLICY: HeaderValue = HeaderValue::from_static("private, no-store");

/// The response with our policy, in place of any that axum gave it.
pub fn uncached(response: impl IntoResponse) -> Response {
    ([(CACHE_CONTROL, POLICY)], response).into_response()
}

/// Responds with its status, its JSON and `Cache-Control: private, no-store`.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        uncached((status, [(CONTENT_TYPE, Self::CONTENT_TYPE)], Json(self)))
    }
}

/// Responds with its JSON, and `Cache-Control: private, no-store`.
#[cfg(feature = "batch")]
impl IntoResponse for AppBatch {
    fn into_response(self) -> Response {
        uncached(Json(self))
    }
}

/// Responds with its JSON, and `Cache-Control: private, no-store`.
#[cfg(feature = "batch")]
impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        uncached(Json(self))
    }
}
