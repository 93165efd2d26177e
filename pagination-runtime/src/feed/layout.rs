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
//! A journal keeps these, so that both can be installed while a table moves from one to the other.
//!
//! | Table | Holds |
//! |---|---|
//! | `__journal_T_state`, `__journal_T_purged`, `__journal_T_counters` | The same |
//! | `__journal_T_entries` | For each write the row's scope and id, and its `step`: 1 if the row entered that scope, -1 if it left, and 0 if it stayed. SQLite also has -2, for a row that may have been replaced |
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
    /// A journal has none.
    pub position: Option<Tracked>,
    /// Quoted.
    pub updated_at: Option<String>,
    /// For a journal, the soft-delete column's name and what follows it to say that a row is live.
    liveness: Option<(&'static str, &'static str)>,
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

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.sql_type, "TinyInt" | "SmallInt" | "Integer" | "BigInt")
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
            prefix: prefix(if feed.info.position.is_some() { "sync" } else { "journal" }, &name),
            schema,
            name,
            table: String::new(),
            tenants: (1..)
                .zip(info.tenants)
                .map(|(n, &field)| tracked(field, format!("scope_{n}")))
                .collect(),
            narrowing: feed.narrowing.map(|field| tracked(field, "narrowing".to_owned())),
            ids: (1..).zip(info.tiebreaks).map(|(n, id)| tracked(id.field, format!("id_{n}"))).collect(),
            position: feed.info.position.map(|field| tracked(field, "stamp".to_owned())),
            liveness: (info.soft_delete.filter(|_| feed.info.position.is_none()))
                .map(|field| (info.fields[field].source, fields[field].live_test())),
            updated_at: feed.info.updated_at.map(|field| engine.quote(info.fields[field].source)),
        };
        layout.table = layout.in_schema(&engine.quote(&layout.name));
        layout
    }

    pub(crate) fn is_journal(&self) -> bool {
        self.position.is_none()
    }

    /// The quoted name of the position's column, or of the one that orders a journal's entries.
    pub(crate) fn stamp(&self) -> &str {
        self.position.as_ref().map_or(self.engine.entry_stamp(), |position| &position.quoted)
    }

    /// The suffix of the table that the triggers append to.
    pub(crate) fn log(&self) -> &'static str {
        if self.is_journal() { "entries" } else { "removals" }
    }

    /// The columns that a walk of the table is ordered by.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Tracked> {
        self.position.iter().chain(&self.ids)
    }

    /// The condition that the row `row` is not soft-deleted, which to a journal is being there at all.
    pub(crate) fn is_live(&self, row: &str) -> String {
        self.liveness.as_ref().map_or("1 = 1".to_owned(), |(column, test)| {
            format!("({row}.{}{test})", self.engine.quote(column))
        })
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
        let columns = self.recorded().chain(&self.position);
        let mut text = join(columns, "", |column| format!("{}\0{}\0", column.copy, column.name));
        text.extend(self.liveness.iter().map(|(column, _)| format!("soft_delete\0{column}\0")));
        Sha256::digest(text)[..6].iter().fold(0, |hash, &byte| hash << 8 | i64::from(byte))
    }

    pub(crate) fn create_feed_index(&self) -> String {
        let mut columns: Vec<&str> = Vec::new();
        for column in self.tenants.iter().chain(self.keys()) {
            if !columns.contains(&&*column.quoted) {
                columns.push(&column.quoted);
            }
        }
        self.engine.create_index(self, "index", &self.engine.quote(&self.name), &columns.join(", "))
    }

    pub(crate) fn create_bookkeeping_indexes(&self) -> String {
        let index = |suffix, table, columns: String| {
            self.engine.create_index(self, suffix, &self.local(table), columns.trim_end_matches(", "))
        };
        let log = match (self.is_journal(), self.engine.entry_stamp()) {
            (false, _) => index("removalsix", "removals", copies(self.tenants.iter().chain(self.keys()))),
            // The stamp is the table's own key, which ends every index.
            (true, "entry") if self.tenants.is_empty() => String::new(),
            (true, "entry") => index("entryix", "entries", copies(&self.tenants)),
            (true, _) => index("entryix", "entries", copies(&self.tenants) + "stamp, entry"),
        };
        let purged = index("purgedix", "purged", copies(self.scope()) + "stamp");
        if log.is_empty() { format!("{purged};") } else { format!("{log};\n{purged};") }
    }

    /// The names of the columns that say where a journal's row is, and whether it is there.
    pub(crate) fn watched(&self) -> impl Iterator<Item = &'static str> {
        self.recorded().map(|column| column.name).chain(self.liveness.map(|(name, _)| name))
    }

    /// The recorded columns of the row `row`, each followed by a comma.
    pub(crate) fn values_of(&self, row: &str) -> String {
        join(self.recorded(), "", |column| format!("{row}.{}, ", column.quoted))
    }

    /// The start of a statement that records the removal of the row `row`. The stamp and the time
    /// come next. `verb` is `SELECT ` or `VALUES (`.
    pub(crate) fn insert_removal(&self, removals: &str, verb: &str, row: &str) -> String {
        let (copies, values) = (copies(self.recorded()), self.values_of(row));
        format!(
            "INSERT INTO {removals} ({copies}stamp, removed_at)\n    {verb}{}",
            values.trim_end_matches(", ")
        )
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

/// The names of the columns' copies, each followed by a comma.
pub(super) fn copies<'l>(columns: impl IntoIterator<Item = &'l Tracked>) -> String {
    join(columns, "", |column| format!("{}, ", column.copy))
}

/// A long name is cut, and told from its like by a hash.
fn prefix(form: &str, table: &str) -> String {
    if table.len() <= MAX_STEM {
        return format!("__{form}_{table}_");
    }
    let start: String = table
        .char_indices()
        .take_while(|(at, c)| at + c.len_utf8() <= MAX_STEM - 9)
        .map(|(_, c)| c)
        .collect();
    let hash = Sha256::digest(table)[..4].iter().fold(0, |hash, &byte| hash << 8 | u32::from(byte));
    format!("__{form}_{start}_{hash:08x}_")
}
