//! What of an error may leave the server.
//!
//! The message of a server error is for the programmer: it names columns, and can quote SQL. The
//! client gets the code alone, and the log gets the rest.

use crate::error::Error;

pub(super) fn message_for_client(error: &Error) -> String {
    if error.is_client_error() {
        error.to_string()
    } else {
        "the server could not answer the request".to_owned()
    }
}

#[cfg(any(feature = "axum", feature = "async-graphql"))]
pub(super) fn log_if_withheld(error: &Error) {
    if !error.is_client_error() {
        let (code, error): (_, &(dyn std::error::Error + 'static)) = (error.code(), error);
        tracing::error!(target: "pagination_runtime", code, error, "a request failed");
    }
}
