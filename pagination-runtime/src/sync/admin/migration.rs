//! The SQL that sets a feed up.

use crate::dialect::Dialect;
use crate::sync::engine;
use crate::sync::layout::Layout;
use crate::sync::model::{FeedForm, FeedModel};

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
    pub(in crate::sync) fn new<DB: Dialect>(feed: &FeedModel<DB>) -> Self {
        let (engine, layout) = (engine::of::<DB>(), Layout::of(feed));
        match layout.form {
            FeedForm::Journal => Self { up: engine.install(&layout), down: engine.uninstall(&layout) },
            FeedForm::ByTime => {
                Self { up: create_feed_index::<DB>(&layout) + ";\n", down: engine.drop_feed_index(&layout) }
            }
        }
    }
}

/// The index that has a tenant's rows in the order in which the feed walks them.
pub(in crate::sync) fn create_feed_index<DB: Dialect>(layout: &Layout) -> String {
    engine::of::<DB>().create_index(layout, "index", &layout.quote(&layout.name), &layout.index_columns())
}
