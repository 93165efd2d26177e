//! The SQL that sets a feed up.

use crate::dialect::Dialect;
use crate::feed::layout::Layout;
use crate::feed::model::FeedModel;
use crate::scan::Rendered;

/// The two scripts of a Diesel migration. Each is several statements, for `batch_execute`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncMigration {
    /// For `up.sql`. The table has to have its columns already.
    pub up: String,
    /// For `down.sql`. It leaves the table and its columns.
    pub down: String,
}

impl SyncMigration {
    pub(in crate::feed) fn new<DB: Dialect>(feed: &FeedModel<DB>) -> Self {
        let layout = Layout::of(feed);
        let drop_index = layout.engine.drop_feed_index(&layout);
        if !feed.info.is_commit_ordered() {
            return Self { up: layout.create_feed_index() + ";\n", down: drop_index };
        }
        // Diesel gives the primary key only as SQL: each column after its table's name and a dot.
        let key = Rendered::of(&*feed.primary_key).map(|key| format!(", {}", key.text()));
        let key: Vec<_> = key
            .unwrap_or_default()
            .split(&format!(", {}.", layout.table))
            .skip(1)
            .map(str::to_owned)
            .collect();
        if layout.is_journal() {
            return Self {
                up: layout.engine.install_journal(&layout, &key),
                down: layout.engine.uninstall_journal(&layout),
            };
        }
        Self {
            up: layout.engine.install(&layout, &key),
            down: layout.engine.uninstall(&layout) + &drop_index,
        }
    }
}
