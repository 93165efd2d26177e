//! What of an error may leave the server.
//!
//! The message of a server error is for the programmer: it names columns, and can quote SQL. The
//! client gets the code alone, and the log gets the rest.

use crate::Error;

impl Error {
    pub(super) fn message_for_client(&self) -> String {
        if self.is_client_error() {
            self.to_string()
        } else {
            "the server could not answer the request".to_owned()
        }
    }

    #[cfg(any(feature = "axum", feature = "async-graphql"))]
    pub(super) fn log_if_withheld(&self) {
        if !self.is_client_error() {
            let error: &(dyn std::error::Error + 'static) = self;
            tracing::error!(target: "pagination_runtime", code = self.code(), error, "a request failed");
        }
    }
}
