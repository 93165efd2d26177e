//! Errors as the problem details of RFC 9457.

use http::StatusCode;
pub use pagination_sync_protocol::Problem;

use super::withheld::message_for_client;
use crate::error::Error;

/// The problem holds nothing that is not meant for the client.
///
/// ```json
/// {"type": "about:blank", "title": "Bad Request", "status": 400,
///  "detail": "the cursor's signature is not valid", "code": "invalid_signature"}
/// ```
impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let status = StatusCode::from_u16(error.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut problem = Self::new(status, error.code(), message_for_client(error));
        problem.reason = error.resync_reason();
        problem.last_write = error.last_write();
        problem
    }
}
