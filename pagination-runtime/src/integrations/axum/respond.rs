//! What a handler can return.

use std::convert::Infallible;
use std::sync::Arc;

use axum::http::HeaderValue;
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::response::{IntoResponse, IntoResponseParts, Response, ResponseParts};
use axum::{Extension, Json};
use serde::Serialize;

use crate::error::Error;
use crate::feed::SyncBatch;
use crate::integrations::problem::{Problem, status_code};
use crate::integrations::withheld::log_if_withheld;
use crate::list::{Links, NumberedPage, Page};

macro_rules! respond_as_json {
    ($($body:ident<$($parameter:ident),*>),*) => {$(
        /// Responds with its JSON.
        impl<$($parameter),*> IntoResponse for $body<$($parameter),*>
        where
            Self: Serialize,
        {
            fn into_response(self) -> Response {
                Json(self).into_response()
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

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (status_code(self.status), [(CONTENT_TYPE, Self::CONTENT_TYPE)], Json(self)).into_response()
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
