//! The errors of a feed, each with its remedy.

use diesel::result::DatabaseErrorInformation;
use diesel::result::Error::DatabaseError;

use pagination_sync_protocol::ResyncReason;

use super::layout::Layout;
use crate::error::{Error, ErrorKind};

/// The error for a feed that cannot be served. `cause` ends with the remedy.
pub(super) fn unavailable(layout: &Layout, cause: &str) -> Error {
    let message = format!("the feed of the table `{}` is unavailable: {cause}", layout.name);
    Error::new(ErrorKind::FeedUnavailable, message)
}

pub(super) fn not_installed(layout: &Layout) -> Error {
    let cause = format!(
        "its tables `{}*` are missing, empty, or of an earlier layout; run the SQL of `pending_sql`, or for a \
         new journal that of `sync_migration`",
        layout.prefix
    );
    unavailable(layout, &cause)
}

/// The SQLSTATE of an error from a database server. SQLite has none.
pub(super) fn sqlstate(error: &Error) -> Option<String> {
    Some(database_cause(error)?.sqlstate()?.to_string())
}

/// Whether a server refused a statement for lack of a privilege.
pub(super) fn is_denied(error: &Error) -> bool {
    matches!(sqlstate(error).as_deref(), Some("42501" | "42000"))
}

fn database_cause(error: &Error) -> Option<&(dyn DatabaseErrorInformation + Send + Sync)> {
    match (error.kind(), error.database_error()?) {
        (ErrorKind::Database, DatabaseError(_, cause)) => Some(&**cause),
        _ => None,
    }
}

/// Puts an error from the lists' code or from the database in the terms of the feed that it is about.
pub(super) fn explain<'l>(error: Error, layouts: impl IntoIterator<Item = &'l Layout>) -> Error {
    if error.kind() == ErrorKind::QueryChanged {
        return Error::resync(
            ResyncReason::AccessChanged,
            "the cursor was issued for other access or another version of the feed",
        );
    }
    let Some(cause) = database_cause(&error) else { return error };
    // In whatever language a server writes, its message has the name of the table. One table's prefix can
    // be the start of another's.
    let named = layouts.into_iter().filter(|layout| cause.message().contains(&layout.prefix));
    let Some(layout) = named.max_by_key(|layout| layout.prefix.len()) else { return error };
    let fault = match sqlstate(&error).as_deref() {
        _ if is_denied(&error) => unavailable(
            layout,
            &format!("this user lacks a privilege on the tables `{}*`; grant it", layout.prefix),
        ),
        // No such table or column. SQLite names one of our tables for no other reason.
        Some("42P01" | "42703" | "42S02" | "42S22") | None => not_installed(layout),
        Some(_) => return error,
    };
    fault.caused_by(error)
}
