//! What differs between databases in a journal.

use super::HOLE;
use crate::feed::layout::Layout;

/// How to learn whether a connection is inside a transaction, whoever began it.
pub(in crate::feed) enum TransactionTest {
    /// This statement does nothing, and inside one it fails with these words.
    Fails(&'static str, &'static str),
    /// This query gives the same answer twice only inside one.
    Repeats(&'static str),
    /// Beginning another fails, with these words.
    BeginSays(&'static str),
}

/// Each method returns SQL text, in which only numbers and quoted names vary.
pub(in crate::feed) trait Journals {
    /// `primary_key` is the quoted names of its columns.
    fn install_journal(&self, layout: &Layout, primary_key: &[String]) -> String;

    fn uninstall_journal(&self, layout: &Layout) -> String;

    /// The column that orders the entries. Within one stamp, `entry` does.
    fn entry_stamp(&self) -> &'static str {
        "stamp"
    }

    /// The table of entries, for a statement that reads it by tenant and stamp.
    fn entries_by_stamp(&self, layout: &Layout) -> String {
        layout.object("entries")
    }

    /// The condition that an entry follows a place. The holes are its stamp and its number, in turn.
    fn follows(&self) -> String {
        format!("(stamp, entry) > ({HOLE}, {HOLE})")
    }

    /// An entry's time, in a form that reads as a timestamp.
    fn written_at(&self) -> &'static str {
        "written_at"
    }

    /// The epoch, from the state row `s`.
    fn epoch(&self, _layout: &Layout) -> String {
        "s.epoch".to_owned()
    }

    /// Whether entries have to be joined to their rows by a lateral subquery, for the planner to
    /// look each one up.
    fn joins_laterally(&self) -> bool {
        false
    }

    /// Where readers stamp the entries: the statement that gives a lot the stamp after the counter's.
    /// The holes are that stamp twice, a condition on the counter `c` and one on the entries `e`.
    fn stamp_entries(&self, _layout: &Layout) -> Option<String> {
        None
    }

    /// Whether the newest entry has to stay, as its number would otherwise be given out again.
    fn keeps_newest_entry(&self) -> bool {
        false
    }

    /// Whether a walk needs to know if an index starts with the tenant and the id, as it has to be
    /// written in another way without one.
    fn walks_by_index(&self) -> bool {
        false
    }

    fn probe(&self) -> TransactionTest;

    /// What to run before and after `BEGIN`, so that the transaction reads one snapshot.
    fn one_snapshot(&self) -> [Option<&'static str>; 2];
}
