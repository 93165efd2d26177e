//! How each database puts writes in commit order, and every other way in which their feeds differ.
//! Each has a file for the stamp `column`, one for the `journal`, and one for its `faults`.
//!
//! All of them provide a *horizon*: a stamp below which no transaction can still commit. What lies
//! below it can be overwritten, but never added to, so a cursor may pass it.

mod journals;
mod mysql;
mod postgres;
mod sqlite;

use std::time::Duration;

use super::fault::Fault;
use super::layout::{Layout, Tracked};
use super::statement::HOLE;
use crate::dialect::{Dialect, Family};
pub(super) use journals::{Journals, TransactionTest};

pub(super) fn of<DB: Dialect>() -> &'static dyn Engine {
    match DB::FAMILY {
        Family::Postgres => &postgres::Postgres,
        Family::Sqlite => &sqlite::Sqlite,
        Family::Mysql => &mysql::Mysql,
    }
}

/// No other error has this in its text.
pub(super) const LAG_MARK: &str = "18446744073709551613";

/// Conditions on the state row, which is `s`, under which the feed would be wrong.
pub(super) type Faults = Vec<(String, Fault)>;

/// A feed with a stamp column.
pub(super) trait Installs {
    /// `primary_key` is the quoted names of its columns.
    fn install(&self, layout: &Layout, primary_key: &[String]) -> String;

    /// Removes all of that but the index.
    fn uninstall(&self, layout: &Layout) -> String;
}

/// What would make a feed wrong.
pub(super) trait Inspects {
    /// What every pull looks for.
    fn faults(&self, layout: &Layout) -> Faults;

    /// What only `check` looks for. It costs too much, or harms only some applications.
    fn costly_faults(&self, layout: &Layout) -> Faults;
}

/// Each method returns SQL text, in which only numbers and quoted names vary.
pub(super) trait Engine: Installs + Journals + Inspects + Sync {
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

    /// A query for the horizon, to which ` AND copy = value` is added for each column of
    /// [`counter_key`](Self::counter_key).
    fn horizon(&self, layout: &Layout) -> String;

    /// The transactions from the horizon up, as `Snapshot::parse` reads them. It is NULL where
    /// nothing above the horizon is known to have ended.
    fn transactions(&self) -> &'static str {
        "NULL"
    }

    /// The condition that the stamp in `column` is among those that the text in the hole lists.
    /// Only a database with [`transactions`](Self::transactions) has such lists.
    fn is_among(&self, _column: &str) -> Option<String> {
        None
    }

    /// Those of the stamps that the first hole lists for which the second holds, as such a list. The
    /// condition calls the stamp `late`. The reader's own transaction is always a candidate.
    fn late_stamps(&self) -> Option<String> {
        None
    }

    /// Whether this tenant column has a counter for each of its values.
    fn counter_key(&self, _tenant: &Tracked) -> bool {
        false
    }

    /// How far above the horizon the next stamp to be given out is. It is NULL on a replica, which
    /// cannot know.
    fn headroom(&self) -> &'static str;

    /// A condition that raises an error with [`LAG_MARK`] in its text on a server that lacks stamps
    /// below the second hole. The first is the horizon. `None` if there are no replicas.
    fn has_reached(&self) -> Option<String>;

    /// What a `WHERE` needs, if anything, so that no part of its statement can read an uncommitted write.
    fn only_committed(&self, _layout: &Layout) -> String {
        String::new()
    }

    /// The four columns that `Durability::parse` reads. A hole is the position of the cursor's witness.
    fn durability(&self, layout: &Layout) -> String;

    /// The Unix time in milliseconds.
    fn now(&self) -> &'static str;

    /// The condition that the time in the user's `column` is at most `offset` seconds from now.
    fn is_before(&self, column: &str, offset: &str) -> String;

    /// The condition that a removal or an entry is at least `age` old, and below the horizon.
    fn is_purgeable(&self, layout: &Layout, age: Duration) -> String;

    /// What follows a table's name to have its rows found by key. A scan could wait for writers.
    fn by_key(&self) -> &'static str {
        ""
    }

    /// Deletes the rows of `table` whose numbers the query in the hole selects as `entry`, where a plain
    /// `DELETE` might scan for them.
    fn delete_by_key(&self, _table: &str) -> Option<String> {
        None
    }

    fn new_epoch(&self, layout: &Layout) -> String;

    /// Takes a restored dump into use and keeps the epoch, where that takes a statement.
    fn adopt_restore(&self, _layout: &Layout) -> Option<String> {
        None
    }

    /// A query for the fields of each `Blocker`, where transactions can hold the horizon back.
    fn blockers(&self) -> Option<&'static str> {
        None
    }

    /// What goes before and after `, value` for each column of the counter's key to make the counter
    /// if it is missing, and to lock it.
    fn lock_counter(&self, _layout: &Layout) -> Option<(String, &'static str)> {
        None
    }
}

/// Seconds with six decimals. More than a century is a century, which every calendar can subtract.
pub(super) fn seconds(duration: Duration) -> String {
    let duration = duration.min(Duration::from_secs(100 * 365 * 24 * 60 * 60));
    format!("{}.{:06}", duration.as_secs(), duration.subsec_micros())
}

/// The tracked columns under the names of their copies, each followed by a comma.
fn as_copies<'l>(columns: impl IntoIterator<Item = &'l Tracked>) -> String {
    super::layout::join(columns, "", |column| format!("{} AS {}, ", column.quoted, column.copy))
}
