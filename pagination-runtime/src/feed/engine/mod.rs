//! How each database stamps rows in commit order, and every other way in which their feeds differ.
//!
//! All of them provide a *horizon*: a stamp below which no transaction can still commit. What lies
//! below it can be overwritten, but never added to, so a cursor may pass it.

mod mysql;
mod postgres;
mod sqlite;

use std::time::Duration;

use super::fault::Fault;
use super::layout::{Layout, Tracked};
use crate::dialect::{Dialect, Family};

pub(super) fn of<DB: Dialect>() -> &'static dyn Engine {
    match DB::FAMILY {
        Family::Postgres => &postgres::Postgres,
        Family::Sqlite => &sqlite::Sqlite,
        Family::Mysql => &mysql::Mysql,
    }
}

/// Each method returns SQL text, in which only numbers and quoted names vary.
pub(super) trait Engine: Sync {
    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    /// Text in a form that is equal only to the same text, whatever its collation.
    fn bytewise(&self, text: &str) -> String;

    /// `table` is quoted, and has no schema.
    fn create_index(&self, layout: &Layout, suffix: &str, table: &str, columns: &str) -> String {
        format!("CREATE INDEX {} ON {} ({columns})", layout.local(suffix), layout.in_schema(table))
    }

    fn drop_feed_index(&self, layout: &Layout) -> String {
        format!("DROP INDEX {};\n", layout.object("index"))
    }

    /// Installs a feed in commit order. `primary_key` is the quoted names of its columns.
    fn install(&self, layout: &Layout, primary_key: &[String]) -> String;

    /// Removes all of that but the index.
    fn uninstall(&self, layout: &Layout) -> String;

    /// A query for the horizon, to which ` AND copy = value` is added for each column of
    /// [`counter_key`](Self::counter_key).
    fn horizon(&self, layout: &Layout) -> String;

    /// Whether this tenant column has a counter for each of its values.
    fn counter_key(&self, _tenant: &Tracked) -> bool {
        false
    }

    /// How far above the horizon the next stamp to be given out is. It is NULL on a replica, which
    /// cannot know.
    fn headroom(&self) -> &'static str;

    /// Whether two statements on one connection may reach two servers, as they do behind a proxy.
    fn has_replicas(&self) -> bool {
        true
    }

    /// Conditions on the state row, which is `s`, under which the feed would be wrong.
    fn faults(&self, layout: &Layout) -> Vec<(String, Fault)>;

    /// The same, for those that cost too much to check on every pull.
    fn costly_faults(&self, _layout: &Layout) -> Vec<(String, Fault)> {
        Vec::new()
    }

    /// The Unix time in milliseconds.
    fn now(&self) -> &'static str;

    /// The condition that the time in the user's `column` is at least `age` old.
    fn is_settled(&self, column: &str, age: Duration) -> String;

    /// The condition that a removal is at least `age` old, and below the horizon.
    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String;

    fn new_epoch(&self, layout: &Layout) -> String;

    /// Takes a restored dump into use and keeps the epoch, where that takes a statement.
    fn adopt_restore(&self, _layout: &Layout) -> Option<String> {
        None
    }

    /// A query for the fields of each `Blocker`, where transactions can hold the horizon back.
    fn blockers(&self) -> Option<&'static str> {
        None
    }

    /// What goes before and after `, value` for each column of the counter's key to lock the counter.
    fn lock_counter(&self, _layout: &Layout) -> Option<(String, &'static str)> {
        None
    }
}

/// Seconds with six decimals. More than a century is a century, which every calendar can subtract.
fn seconds(duration: Duration) -> String {
    let duration = duration.min(Duration::from_secs(100 * 365 * 24 * 60 * 60));
    format!("{}.{:06}", duration.as_secs(), duration.subsec_micros())
}

/// The tracked columns under the names of their copies, each followed by a comma.
fn as_copies<'l>(columns: impl IntoIterator<Item = &'l Tracked>) -> String {
    super::layout::join(columns, "", |column| format!("{} AS {}, ", column.quoted, column.copy))
}
