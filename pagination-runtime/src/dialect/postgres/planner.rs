//! PostgreSQL's plans, and its indexes, which can hold any ordering.

use diesel::pg::Pg;

use crate::dialect::{Adjustment, Estimator, Obstacle, Planner, Setting, Syntax, TextRow};
use crate::plan::{Nulls, Step};
use crate::tree::IndexPart;

impl Planner for Pg {
    /// The plan's first line is its top node: `Seq Scan on posts  (cost=0.00..1.05 rows=5 width=4)`.
    const ESTIMATOR: Option<Estimator> = Some(Estimator {
        explain: "EXPLAIN ",
        read: |plan| {
            plan.first()?.named("QUERY PLAN")?.rsplit_once(" rows=")?.1.split(' ').next()?.parse().ok()
        },
    });

    const EXPLAIN: &'static str = "EXPLAIN (COSTS OFF) ";

    /// The query turns the settings off, and returns the statement that puts them back.
    const PREFER_INDEXES: Option<Setting> = Some(Setting {
        ask: "SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, setting), ', '), \
              count(set_config(name, 'off', false)) FROM pg_settings \
              WHERE name IN ('enable_seqscan', 'enable_sort', 'enable_incremental_sort', 'jit')",
        wanted: 0,
        change: |rows, _| {
            let undo = rows.first().and_then(|row| row.text(0));
            Ok(undo.map(|undo| Adjustment { apply: None, undo: undo.to_owned() }))
        },
    });

    fn scans_or_sorts(step: &TextRow) -> Option<String> {
        let node = step.named("QUERY PLAN")?.trim_start_matches([' ', '-', '>']);
        let scans = node.trim_start_matches("Parallel ").starts_with("Seq Scan ");
        (scans || matches!(node, "Sort" | "Incremental Sort")).then(|| node.to_owned())
    }

    fn obstacle(_: &IndexPart) -> Option<Obstacle> {
        None
    }

    fn index_order(step: Step) -> String {
        let nulls = match step.nulls {
            _ if Self::is_native(step) => "",
            Nulls::First => " NULLS FIRST",
            _ => " NULLS LAST",
        };
        format!("{}{nulls}", if step.descending { " DESC" } else { "" })
    }
}
