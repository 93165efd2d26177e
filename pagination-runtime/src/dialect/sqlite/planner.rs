//! SQLite's plans and indexes.

use diesel::sqlite::Sqlite;

use crate::dialect::{Planner, TextRow};

impl Planner for Sqlite {
    const EXPLAIN: &'static str = "EXPLAIN QUERY PLAN ";

    fn scans_or_sorts(step: &TextRow) -> Option<String> {
        let detail = step.named("detail")?;
        let scans = detail.starts_with("SCAN ") && !detail.contains("CONSTANT ROW");
        (scans || detail.starts_with("USE TEMP B-TREE") || detail.contains(" AUTOMATIC "))
            .then(|| detail.to_owned())
    }

    /// The schema goes on the index's name, and the table is found there.
    fn create_index(name: &str, schema: &str, table: &str) -> String {
        format!("CREATE INDEX {schema}{name} ON {table}")
    }
}
