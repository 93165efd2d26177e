//! Reads the list of values that `diesel::debug_query` shows, for the form of a description that has it.

use std::ops::Range;
use std::sync::Arc;

/// The last entries of a query's list. They are looked for only when they are read.
pub(crate) struct DebugText {
    /// The output of `diesel::debug_query`.
    pub(super) full: Arc<String>,
    pub(super) binds_at: usize,
    /// It ends at the number of values that were bound.
    pub(super) entries: Range<usize>,
}

impl DebugText {
    pub(crate) fn as_str(&self) -> &str {
        entries_from(of(&self.full, self.binds_at), self.entries.start, self.entries.end)
    }
}

/// The list that starts at `binds_at` in the output of `diesel::debug_query`, without its brackets.
pub(super) fn of(full: &str, binds_at: usize) -> &str {
    let list = &full[binds_at..];
    list.strip_suffix(']').unwrap_or(list)
}

/// The entries of `list` from the one at `first` on. `count` is how many values were bound.
///
/// A hand-written `Debug` can make the list split into another number of entries. It is then kept whole.
fn entries_from(list: &str, first: usize, count: usize) -> &str {
    if first == 0 {
        return list;
    }
    if first == count {
        return "";
    }
    let starts = entry_starts(list);
    if starts.len() != count {
        return list;
    }
    list.get(starts[first]..).unwrap_or(list)
}

fn entry_starts(list: &str) -> Vec<usize> {
    let mut starts = vec![0];
    let mut depth = 0_usize;
    let (mut quoted, mut escaped) = (false, false);
    for (at, byte) in list.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => starts.push(at + ", ".len()),
            _ => {}
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_quotes_and_brackets_separate_nothing() {
        let list = r#""x, \"y", [1, 2], 7"#;
        assert_eq!([0, 1, 2, 3].map(|first| entries_from(list, first, 3)), [list, "[1, 2], 7", "7", ""]);
    }

    #[test]
    fn a_list_that_splits_wrongly_is_kept_whole() {
        assert_eq!(entries_from("a, b, 7", 1, 2), "a, b, 7");
        assert_eq!(entries_from("a,", 1, 2), "a,");
    }
}
