//! What became of one combination.

use std::fmt;

use pagination_runtime::{Error, ErrorKind};

use crate::case::Case;
use crate::plan::Setup;

pub enum Verdict {
    Right,
    /// `unsupported_query`, naming the key and a remedy.
    Refused(String),
    /// Refused because two ids come back alike, as the case declares.
    Twins(String),
    /// Refused for a value that plain Diesel cannot read as that Rust type either.
    Unreadable(String),
    /// Rows were lost, repeated or out of order, with no error.
    Wrong(String),
    /// Any other error, or a panic.
    Fault(String),
}

impl Verdict {
    /// `readable` is whether plain Diesel loads every row's key.
    pub fn of_error(error: &Error, case: &Case, setup: Setup, readable: bool) -> Self {
        let cause = error.database_error().map(|cause| format!(" ({cause})")).unwrap_or_default();
        let text = format!("{}: {error}{cause}", error.code());
        let undecoded =
            matches!(error.database_error(), Some(diesel::result::Error::DeserializationError(_)));
        let has_twins = case.has_twins && setup == Setup::Unique;
        match error.kind() {
            ErrorKind::DuplicateKey if has_twins => Self::Twins(text),
            ErrorKind::UnsupportedQuery if has_twins && text.contains("two rows come back") => {
                Self::Twins(text)
            }
            ErrorKind::UnsupportedQuery if names_key_and_remedy(&error.to_string(), case) => {
                Self::Refused(text)
            }
            ErrorKind::Database if undecoded && (!readable || case.is_converted) => Self::Unreadable(text),
            _ => Self::Fault(text),
        }
    }

    pub fn is_acceptable(&self, case: &Case) -> bool {
        match self {
            Self::Right | Self::Twins(_) | Self::Unreadable(_) => true,
            Self::Refused(_) => case.refusal.is_some(),
            Self::Wrong(_) | Self::Fault(_) => false,
        }
    }
}

/// The library's messages give the cause, a semicolon and the remedy.
fn names_key_and_remedy(message: &str, case: &Case) -> bool {
    let names_key = if case.is_column() {
        message.contains("`val`") || message.contains("\"val\"")
    } else {
        // Each database spells a placeholder its own way.
        case.key().split('?').all(|piece| message.contains(piece.trim()))
    };
    // A typed cursor is serialized whole, so that message names its type.
    (names_key && message.contains("; ")) || message.ends_with("Cursor` could not be serialized")
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, detail) = match self {
            Self::Right => return f.write_str("right"),
            Self::Refused(detail) | Self::Twins(detail) => ("refused", detail),
            Self::Unreadable(detail) => ("unreadable", detail),
            Self::Wrong(detail) => ("WRONG", detail),
            Self::Fault(detail) => ("FAULT", detail),
        };
        write!(f, "{word}\t{}", detail.replace(char::is_control, " "))
    }
}
