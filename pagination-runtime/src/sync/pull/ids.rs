//! Comparing ids as a client does. To it 'a' and 'A' are two rows, whatever the column's collation says.

use crate::dialect::Dialect;
use crate::sync::engine;
use crate::sync::layout::{Layout, TrackedColumn, join};
use crate::sync::sql::sql;
use crate::sync::view::{Columns, View};
use crate::tree::Pieces;

/// What to group entries by, to have a group for each id. `prefix` goes before each copy's name.
pub(in crate::sync) fn exact_ids<DB: Dialect>(layout: &Layout, prefix: &str) -> String {
    join(&layout.ids, ", ", |id| {
        let copy = format!("{prefix}{}", id.copy);
        if id.is_text() { format!("{copy}, {}", engine::of::<DB>().bytewise(&copy)) } else { copy }
    })
}

/// `, id_1 AS __id_1`. The underscores keep the name apart from every column of the user's.
pub(super) fn select_ids(layout: &Layout) -> String {
    join(&layout.ids, "", |id| format!(", {0} AS __{0}", id.copy))
}

/// `, __id_1`.
pub(super) fn selected_ids(layout: &Layout) -> String {
    join(&layout.ids, "", |id| format!(", __{}", id.copy))
}

/// ` AND ..` for each part of an id, whose two sides the functions give. The first side is the indexed one.
pub(super) fn is_same_id<DB: Dialect>(
    layout: &Layout,
    left: impl Fn(&TrackedColumn) -> String,
    right: impl Fn(&TrackedColumn) -> String,
) -> String {
    let engine = engine::of::<DB>();
    join(&layout.ids, "", |id| {
        let (left, right) = (left(id), right(id));
        // The plain comparison is the one that an index serves.
        let mut test = format!(" AND {left} = {right}");
        if id.is_text() {
            test += &format!(" AND {} = {}", engine.bytewise(&left), engine.bytewise(&right));
        }
        test
    })
}

/// The condition that the table's row is the tenant's, and has the id that the subquery `__j` selected.
pub(super) fn is_row_of_entry<DB: Dialect>(view: &View<DB>) -> Pieces<DB> {
    let of_row = |id: &TrackedColumn| format!("{}.{}", view.layout.table, id.quoted);
    sql![
        view.in_tenant(Columns::Original),
        is_same_id::<DB>(&view.layout, of_row, |id| format!("__j.__{}", id.copy))
    ]
}
