//! How a client is getting on.

use std::fmt;

/// What a client is doing, for the application to show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// It has changes to fetch or writes to send, or has not heard from the server since it was opened.
    Syncing(Progress),
    /// The last batch completed the copy, and the outbox is empty.
    Current,
    /// The server cannot be reached, or is busy. The client tries again.
    Offline(Fault),
    /// Something needs attention, such as a credential that has ended. The client still tries again.
    Stalled(Fault),
}

/// How far the download of the next complete state has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many changes have arrived.
    pub received: u64,
    /// In a first sync, about how many there will be. It is never less than `received`.
    pub total: Option<u64>,
}

/// Why a client is offline or stalled.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The cause, for a program: the `code` of the server's problem, or `no_answer`, `invalid_answer`,
    /// `http_error` or `store_error`.
    pub code: String,
    /// The cause, for a person.
    pub detail: String,
    /// The HTTP status, if the server answered with an error.
    pub http_status: Option<u16>,
}

impl Fault {
    pub(crate) const NO_ANSWER: &str = "no_answer";
    pub(crate) const INVALID_ANSWER: &str = "invalid_answer";
    pub(crate) const HTTP_ERROR: &str = "http_error";
    pub(crate) const STORE_ERROR: &str = "store_error";

    pub(crate) fn new(code: &str, detail: impl fmt::Display) -> Self {
        Self { code: code.to_owned(), detail: detail.to_string(), http_status: None }
    }

    /// Whether the network or the server is away, so that nobody here can do anything but wait.
    pub(crate) fn is_outage(&self) -> bool {
        self.code == Self::NO_ANSWER || matches!(self.http_status, Some(408 | 429 | 502..=504))
    }

    /// Whether the server does not take this kind of request at all.
    pub(crate) fn is_unsupported(&self) -> bool {
        matches!(self.http_status, Some(404 | 405 | 501))
            || matches!(self.code.as_str(), "invalid_request" | "unsupported_protocol")
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.detail, self.code)
    }
}
