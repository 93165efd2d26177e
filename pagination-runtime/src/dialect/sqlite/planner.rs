//! SQLite's plans and indexes.

use diesel::sql_types::Text;
use diesel::sqlite::Sqlite;

use crate::dialect::{Planner, Surveying, TextRow};
use crate::tree::{Edge, Fragment, Pieces, Source, Support, bind};

impl Planner for Sqlite {
    const EXPLAIN: &'static str = "EXPLAIN QUERY PLAN ";
    const SURVEYING: Surveying = Surveying::Apart;

    fn useful_support(source: &Source<'_, Self>, edge: &Edge<Self>) -> Option<Support> {
        (edge.ranges.len() > 1 && !source.keys[0].identifies).then_some(Support::Some)
    }

    /// The indexes of constraints have no SQL of their own. A virtual table has no root page.
    fn survey(table: &str) -> Fragment<'static, Self> {
        let name = bind::<Text, _, _>(table.trim_matches('`').to_owned());
        let sql =
            "SELECT CASE type WHEN 'table' THEN 'table' ELSE sql END FROM sqlite_master WHERE tbl_name = +";
        let constraints = " COLLATE NOCASE AND rootpage > 0 UNION ALL SELECT '(' || \
            (SELECT group_concat(quote(name)) FROM pragma_index_info(list.name)) || ')' FROM pragma_index_list(+";
        Pieces::new(sql).then(&name).text(constraints).then(&name).text(") list WHERE origin <> 'c'").shared()
    }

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
