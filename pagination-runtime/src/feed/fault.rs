//! The errors of a feed, each with its remedy.

use diesel::result::Error::DatabaseError;

use super::engine::LAG_MARK;
use super::layout::Layout;
use crate::error::{Error, ErrorKind};

/// Why a feed cannot be served.
#[derive(Debug, Clone, Copy)]
pub(super) enum Fault {
    Missing,
    OtherColumns,
    Triggers,
    Restored,
    Collation,
    Retyped,
    Denied,
    Lagging,
    /// Something in one kind of database, as its cause and its remedy.
    Setup(&'static str),
}

impl Fault {
    pub(crate) fn error(self, layout: &Layout) -> Error {
        let Layout { name, prefix, .. } = layout;
        let cause = match self {
            Self::Missing => format!(
                "its tables `{prefix}*` are missing, empty, or made for other columns; run the SQL of `sync_migration`"
            ),
            Self::OtherColumns => "its triggers were made for another tenant, narrowing, tiebreak, stamp or \
                 soft-delete column; run the old migration's `down`, then the `up` of today's `sync_migration`"
                .to_owned(),
            Self::Triggers => format!(
                "its triggers `{prefix}*` are missing or disabled, so writes go unrecorded; run the `down` \
                 and then the `up` of `sync_migration`"
            ),
            Self::Restored => "the database was restored from a dump or moved to another cluster; run \
                 `sync_admin().adopt_restore` if it has every commit, and `sync_admin().new_epoch` if not"
                .to_owned(),
            Self::Collation => format!(
                "a tenant or narrowing column has a collation that its copies in `{prefix}{}` and \
                 `{prefix}purged` lack; add the same `COLLATE` to them in the migration",
                layout.log()
            ),
            Self::Retyped => format!(
                "a tenant, narrowing or tiebreak column has another type or collation than its copies in the \
                 tables `{prefix}*`; alter them alike, or run the `down` and then the `up` of `sync_migration`"
            ),
            Self::Denied => format!("this user lacks a privilege on the tables `{prefix}*`; grant it"),
            Self::Setup(cause) => cause.to_owned(),
            Self::Lagging => "the statements of one pull reached replicas at different positions; pull \
                 inside a transaction, which a proxy keeps on one server"
                .to_owned(),
        };
        let message = format!("the feed of the table `{name}` is unavailable: {cause}");
        Error::new(ErrorKind::FeedUnavailable, message)
    }
}

pub(super) fn resync(reason: &str) -> Error {
    Error::new(ErrorKind::ResyncRequired, format!("{reason}; drop the copy and pull again without a cursor"))
}

/// Puts an error from the lists' code or from the database in the terms of the feed that it is about.
pub(super) fn explain<'l>(error: Error, layouts: impl IntoIterator<Item = &'l Layout>) -> Error {
    if error.kind() == ErrorKind::QueryChanged {
        return resync("the cursor was issued for other access or another version of the feed");
    }
    let (ErrorKind::Database, Some(DatabaseError(_, cause))) = (error.kind(), error.database_error()) else {
        return error;
    };
    // Diesel gives these no kinds of their own, but every database names the table.
    let says = |words: &[&str]| words.iter().any(|words| cause.message().contains(words));
    let fault = match () {
        () if says(&[LAG_MARK]) => Fault::Lagging,
        () if says(&["denied"]) => Fault::Denied,
        () if says(&["not exist", "n't exist", "no such", "Unknown column"]) => Fault::Missing,
        () => return error,
    };
    let named =
        layouts.into_iter().filter(|layout| matches!(fault, Fault::Lagging) || says(&[&layout.prefix]));
    match named.max_by_key(|layout| layout.prefix.len()) {
        Some(layout) => fault.error(layout).caused_by(error),
        None => error,
    }
}
