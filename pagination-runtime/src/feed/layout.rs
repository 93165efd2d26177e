//! The names of a feed's columns and bookkeeping, quoted for one database.
//!
//! A feed in commit order keeps these tables beside its own. Installed databases have them, so
//! their names and columns never change.
//!
//! | Table | Holds |
//! |---|---|
//! | `__sync_T_state` | One row: the epoch, a hash of this layout, and the database's counter or offset |
//! | `__sync_T_removals` | The scope, id and stamp of each row that left a scope |
//! | `__sync_T_purged` | For each scope, the highest stamp among its purged removals |
//! | `__sync_T_counters` | On MySQL and MariaDB, each tenant's last stamp |
//!
//! The two underscores keep them out of `diesel print-schema`.

use sha2::{Digest, Sha256};

use super::engine::{self, Engine};
use super::model::FeedModel;
use crate::dialect::Dialect;

/// With the prefix and any suffix, a name stays within PostgreSQL's 63 bytes.
const MAX_STEM: usize = 44;

pub(super) struct Layout {
    pub engine: &'static dyn Engine,
    /// Not quoted.
    pub schema: Option<String>,
    /// Not quoted.
    pub name: String,
    /// Quoted, with its schema.
    pub table: String,
    /// What the name of everything that we install starts with.
    pub prefix: String,
    pub tenants: Vec<Tracked>,
    pub narrowing: Option<Tracked>,
    pub ids: Vec<Tracked>,
    pub position: Tracked,
    /// Quoted.
    pub updated_at: Option<String>,
}

/// A column that the bookkeeping has a copy of.
pub(super) struct Tracked {
    /// An index into `ModelInfo::fields`.
    pub field: usize,
    pub name: &'static str,
    pub quoted: String,
    /// The name of the copy, which needs no quotes.
    pub copy: String,
    pub sql_type: &'static str,
    pub nullable: bool,
}

impl Tracked {
    /// Whether two values that a client tells apart can be equal under the column's collation.
    pub(crate) fn is_text(&self) -> bool {
        matches!(self.sql_type, "Text" | "Citext")
    }
}

impl Layout {
    pub(crate) fn of<DB: Dialect>(feed: &FeedModel<DB>) -> Self {
        let (engine, info, fields) = (engine::of::<DB>(), feed.model.info, &feed.model.fields);
        let (schema, name) = (feed.schema.clone(), feed.table.clone());
        let tracked = |field: usize, copy: String| Tracked {
            field,
            name: info.fields[field].source,
            quoted: engine.quote(info.fields[field].source),
            copy,
            sql_type: fields[field].sql_type.name,
            nullable: fields[field].sql_type.nullable,
        };
        let mut layout = Self {
            engine,
            prefix: prefix(&name),
            schema,
            name,
            table: String::new(),
            tenants: (1..)
                .zip(info.tenants)
                .map(|(n, &field)| tracked(field, format!("scope_{n}")))
                .collect(),
            narrowing: feed.narrowing.map(|field| tracked(field, "narrowing".to_owned())),
            ids: (1..).zip(info.tiebreaks).map(|(n, id)| tracked(id.field, format!("id_{n}"))).collect(),
            position: tracked(feed.info.position.unwrap_or_default(), "stamp".to_owned()),
            updated_at: feed.info.updated_at.map(|field| engine.quote(info.fields[field].source)),
        };
        layout.table = layout.in_schema(&engine.quote(&layout.name));
        layout
    }

    pub(crate) fn in_schema(&self, quoted: &str) -> String {
        match &self.schema {
            Some(schema) => format!("{}.{quoted}", self.engine.quote(schema)),
            None => quoted.to_owned(),
        }
    }

    /// The quoted name of something that we install.
    pub(crate) fn local(&self, suffix: &str) -> String {
        self.engine.quote(&format!("{}{suffix}", self.prefix))
    }

    /// The same, with its schema.
    pub(crate) fn object(&self, suffix: &str) -> String {
        self.in_schema(&self.local(suffix))
    }

    /// The columns that decide who sees a row.
    pub(crate) fn scope(&self) -> impl Iterator<Item = &Tracked> {
        self.tenants.iter().chain(&self.narrowing)
    }

    /// The columns that a removal records.
    pub(crate) fn recorded(&self) -> impl Iterator<Item = &Tracked> {
        self.scope().chain(&self.ids)
    }

    /// Stored by the migration, so that a pull notices triggers that were made for other columns.
    pub(crate) fn hash(&self) -> i64 {
        let columns = self.recorded().chain([&self.position]);
        let text = join(columns, "", |column| format!("{}\0{}\0", column.copy, column.name));
        Sha256::digest(text)[..6].iter().fold(0, |hash, &byte| hash << 8 | i64::from(byte))
    }

    pub(crate) fn create_feed_index(&self) -> String {
        let mut columns: Vec<&str> = Vec::new();
        for column in self.tenants.iter().chain([&self.position]).chain(&self.ids) {
            if !columns.contains(&&*column.quoted) {
                columns.push(&column.quoted);
            }
        }
        self.engine.create_index(self, "index", &self.engine.quote(&self.name), &columns.join(", "))
    }

    pub(crate) fn create_bookkeeping_indexes(&self) -> String {
        let by_stamp = self.tenants.iter().chain([&self.position]);
        let removals = join(by_stamp.chain(&self.ids), ", ", |column| column.copy.clone());
        let purged = join(self.scope().chain([&self.position]), ", ", |column| column.copy.clone());
        let index =
            |suffix, table, columns| self.engine.create_index(self, suffix, &self.local(table), columns);
        format!("{};\n{};", index("removalsix", "removals", &removals), index("purgedix", "purged", &purged))
    }

    /// The start of a statement that records the removal of the row `row`. The stamp and the time
    /// come next.
    pub(crate) fn insert_removal(&self, removals: &str, row: &str) -> String {
        let copies = join(self.recorded(), ", ", |column| column.copy.clone());
        let values = join(self.recorded(), ", ", |column| format!("{row}.{}", column.quoted));
        format!("INSERT INTO {removals} ({copies}, stamp, removed_at)\n    SELECT {values}")
    }

    /// The condition that the row `NEW` has another scope or id than the row `old`.
    pub(crate) fn has_moved(&self, old: &str) -> String {
        let differs = |column: &Tracked, exactly: bool| {
            let [old, new] = [old, "NEW"].map(|row| format!("{row}.{}", column.quoted));
            match (exactly && column.is_text(), column.nullable) {
                (true, _) => format!("{} <> {}", self.engine.bytewise(&old), self.engine.bytewise(&new)),
                (false, true) => format!("{old} <> {new} OR ({old} IS NULL) <> ({new} IS NULL)"),
                (false, false) => format!("{old} <> {new}"),
            }
        };
        let scope = self.scope().map(|column| differs(column, false));
        scope.chain(self.ids.iter().map(|column| differs(column, true))).collect::<Vec<_>>().join(" OR ")
    }
}

/// Each of `columns` as `each` writes it.
pub(super) fn join<'l>(
    columns: impl IntoIterator<Item = &'l Tracked>,
    separator: &str,
    each: impl Fn(&Tracked) -> String,
) -> String {
    columns.into_iter().map(each).collect::<Vec<_>>().join(separator)
}

/// A long name is cut, and told from its like by a hash.
fn prefix(table: &str) -> String {
    if table.len() <= MAX_STEM {
        return format!("__sync_{table}_");
    }
    let start: String = table
        .char_indices()
        .take_while(|(at, c)| at + c.len_utf8() <= MAX_STEM - 9)
        .map(|(_, c)| c)
        .collect();
    let hash = Sha256::digest(table)[..4].iter().fold(0, |hash, &byte| hash << 8 | u32::from(byte));
    format!("__sync_{start}_{hash:08x}_")
}
