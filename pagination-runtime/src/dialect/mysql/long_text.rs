//! Sorts long text whole.
//!
//! A sort that no index serves compares only the first `max_sort_length` bytes of a value, but a
//! `WHERE` compares all of it. Rows that agree that far come out of order, and a cursor skips them.
//! No row is misplaced unless one that was read is that long, so only then is a page read again,
//! with the session's limit raised meanwhile.

use crate::dialect::{Adjustment, Setting, TextRow};
use crate::error::{Error, Result};
use crate::value::KeyTable;

/// The shortest text that the default limit cuts: MariaDB reserves four bytes for each character.
const SHORTEST_CUT: usize = 256;

/// Room for 4,096 characters, which is more than a token holds.
const SORT_LENGTH: u64 = 16 << 10;
/// A sort fails unless its buffer takes 15 rows' keys. This leaves room for several such keys.
const SORT_BUFFER: u64 = 2 << 20;

pub(super) fn doubt_sort(keys: &KeyTable, first: usize) -> Option<Setting> {
    let setting = Setting { ask: "SELECT @@max_sort_length, @@sort_buffer_size", change: raise };
    keys.has_long_value(first, SHORTEST_CUT).then_some(setting)
}

fn raise(rows: &[TextRow]) -> Result<Option<Adjustment>> {
    let number = |column| rows.first()?.number::<u64>(column);
    let (Some(length), Some(buffer)) = (number(0), number(1)) else {
        return Err(Error::unsupported("a key is long text, and `max_sort_length` is unknown"));
    };
    let set = |length, buffer| format!("SET max_sort_length = {length}, sort_buffer_size = {buffer}");
    Ok((length < SORT_LENGTH).then(|| Adjustment {
        apply: Some(set(SORT_LENGTH, buffer.max(SORT_BUFFER))),
        undo: set(length, buffer),
    }))
}
