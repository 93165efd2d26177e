//! HTTP as plain values, so that any library can carry them.

use std::time::Duration;

use crate::machine::Call;

/// Why a request got no answer.
pub type TransportError = Box<dyn std::error::Error + Send + Sync>;

/// Carries requests to the server's one address, with the application's credential.
///
/// The feature `http` has one. A closure of the same signature as `send` is one too.
pub trait Transport {
    /// Sends a request, and returns the answer, whatever its status. It has to give up at some point, but not
    /// before [`Request::wait`] has passed.
    ///
    /// # Errors
    /// If no whole answer came.
    fn send(&self, request: &Request) -> Result<Response, TransportError>;
}

impl<F: Fn(&Request) -> Result<Response, TransportError>> Transport for F {
    fn send(&self, request: &Request) -> Result<Response, TransportError> {
        self(request)
    }
}

/// A request to the server.
#[derive(Debug, Clone)]
pub struct Request {
    pub(crate) call: Call,
    pub(crate) message: Message,
}

/// What a [`Request`] is in HTTP.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    /// A `GET`.
    Get {
        /// The query string, encoded and without its `?`.
        query: String,
    },
    /// A `POST` of `application/json`.
    Post {
        /// The JSON.
        body: String,
    },
}

impl Request {
    /// What to send.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// How long the server may wait for news before it answers. Such a request can be abandoned at any time.
    pub fn wait(&self) -> Option<Duration> {
        match &self.call {
            Call::Pull(pull) => pull.wait_seconds.map(Duration::from_secs),
            _ => None,
        }
    }
}

/// The server's answer.
#[derive(Debug, Clone)]
pub struct Response {
    pub(crate) status: u16,
    pub(crate) body: Vec<u8>,
    pub(crate) retry_after: Option<Duration>,
}

impl Response {
    /// An answer with this status and body, which is no longer compressed.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), retry_after: None }
    }

    /// Adds the answer's `Retry-After`.
    #[must_use]
    pub fn retry_after(mut self, pause: Duration) -> Self {
        self.retry_after = Some(pause);
        self
    }
}
