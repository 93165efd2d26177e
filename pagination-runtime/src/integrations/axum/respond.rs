//! What a handler can return.
//!
//! A URL does not say whose rows it has: the credential does. So no cache may keep an answer, or the
//! next user of the browser would be shown it. A `Cache-Control` that the handler returns beside the
//! answer replaces ours.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, LINK};
use axum::response::{IntoResponse, IntoResponseParts, Response, ResponseParts};
use axum::{Extension, Json};
use serde::Serialize;

use crate::error::Error;
use crate::feed::SyncBatch;
use crate::integrations::problem::{Problem, status_code};
use crate::integrations::withheld::log_if_withheld;
use crate::list::{Links, NumberedPage, Page};

fn uncached_json(body: impl Serialize) -> Response {
    let mut response = Json(body).into_response();
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-store"));
    response
}

macro_rules! respond_as_json {
    ($($body:ident<$($parameter:ident),*>),*) => {$(
        /// Responds with its JSON, and `Cache-Control: private, no-store`.
        impl<$($parameter),*> IntoResponse for $body<$($parameter),*>
        where
            Self: Serialize,
        {
            fn into_response(self) -> Response {
                uncached_json(self)
            }
        }
    )*};
}

respond_as_json!(Page<R>, NumberedPage<R>, SyncBatch<T, Id, Time>);

/// Adds a `Link` header, beside any that the response has.
impl IntoResponseParts for Links {
    type Error = Infallible;

    fn into_response_parts(self, mut parts: ResponseParts) -> Result<ResponseParts, Infallible> {
        let value = HeaderValue::try_from(self.to_string()).expect("links are percent-encoded ASCII");
        parts.headers_mut().append(LINK, value);
        Ok(parts)
    }
}

/// Responds with its status, its JSON and `Cache-Control: private, no-store`.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (status_code(self.status), [(CONTENT_TYPE, Self::CONTENT_TYPE)], uncached_json(self)).into_response()
    }
}

/// Responds with its [`Problem`]. A server error is logged through `tracing`, and every error is in
/// the response's extensions as an `Arc<Error>`, for middleware.
impl IntoResponse for Error {
    fn into_response(self) -> Response {
        log_if_withheld(&self);
        let problem = Problem::from(&self);
        (Extension(Arc::new(self)), problem).into_response()
    }
}
