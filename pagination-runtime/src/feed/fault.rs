//! The errors of a feed, each with its remedy.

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
    Cascade,
    Lagging,
}

impl Fault {
    pub(crate) fn error(self, layout: &Layout) -> Error {
        let Layout { name, prefix, .. } = layout;
        let cause = match self {
            Self::Missing => format!(
                "its tables `{prefix}*` are missing, empty, closed to this user or made for other \
                 columns; run the SQL of `sync_migration`"
            ),
            Self::OtherColumns => "its triggers were made for another tenant, narrowing, tiebreak or stamp \
                 column; run the old migration's `down`, then the `up` of today's `sync_migration`"
                .to_owned(),
            Self::Triggers => format!(
                "its triggers `{prefix}*` are missing or disabled, so writes go unrecorded; run the `down` \
                 and then the `up` of `sync_migration`"
            ),
            Self::Restored => "the database was restored from a dump or moved to another cluster; run \
                 `sync_admin().adopt_restore` if it has every commit, and `sync_admin().new_epoch` if not"
                .to_owned(),
            Self::Collation => format!(
                "a tenant or narrowing column has a collation that its copies in `{prefix}removals` and \
                 `{prefix}purged` lack; add the same `COLLATE` to them in the migration"
            ),
            Self::Cascade => "a foreign key of its table has a CASCADE or SET NULL action, which fires no \
                 trigger; make it RESTRICT, and change these rows with statements of their own"
                .to_owned(),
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

/// Puts an error from the lists' code or from the database in the feed's terms.
pub(super) fn explain(error: Error, layout: &Layout) -> Error {
    if error.kind() == ErrorKind::QueryChanged {
        return resync("the cursor was issued for other access or another version of the feed");
    }
    // Diesel gives a missing table no kind of its own, but every database names it.
    match error.database_error() {
        Some(diesel::result::Error::DatabaseError(_, cause)) if cause.message().contains(&layout.prefix) => {
            Fault::Missing.error(layout)
        }
        _ => error,
    }
}
