//! Writes a plan's ranges as a condition, and its keys as an `ORDER BY` list.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};

use crate::dialect::Strategy;
use crate::model::Bind;
use crate::ordering::{Ordering, SortKey};
use crate::plan::{self, Nulls, Range, Step, Test, Travel};
use crate::position::Position;
use crate::{Dialect, Result};

/// The rows to one side of a position.
pub(crate) struct Edge<DB: Backend> {
    pub steps: Vec<Step>,
    /// `None` is NULL.
    pub values: Vec<Option<Bind<DB>>>,
    pub nulls: Vec<bool>,
    pub ranges: Vec<Range>,
}

impl<DB: Dialect> Edge<DB> {
    pub fn new(
        ordering: &Ordering<'_, DB>,
        position: &Position,
        travel: Travel,
        inclusive: bool,
    ) -> Result<Self> {
        let steps = ordering.steps(travel);
        let values = ordering.bind(position)?;
        let nulls: Vec<bool> = values.iter().map(Option::is_none).collect();
        let mut ranges = plan::ranges(&steps, &nulls, inclusive);
        if DB::GRAMMAR.strategy == Strategy::Union {
            ranges = plan::merge_runs(&steps, ranges);
        }
        Ok(Self { steps, values, nulls, ranges })
    }

    /// Every row.
    pub fn open(ordering: &Ordering<'_, DB>, travel: Travel) -> Self {
        Self {
            steps: ordering.steps(travel),
            values: Vec::new(),
            nulls: Vec::new(),
            ranges: vec![Range::ALL],
        }
    }
}

/// The keys as a statement refers to them.
pub(crate) struct Keys<'b, 'a, DB: Backend> {
    pub keys: &'b [SortKey<'a, DB>],
    /// Each key's place in the select list, where there is one.
    pub columns: Option<&'b [usize]>,
    /// Whether the query is a derived table, whose columns are named by their places.
    pub derived: bool,
}

impl<'b, DB: Dialect> Keys<'b, '_, DB> {
    pub fn key(&self, key: usize, out: &mut AstPass<'_, 'b, DB>) -> QueryResult<()> {
        match self.columns {
            Some(columns) if self.derived => {
                out.push_sql(&format!("c{}", columns[key]));
                Ok(())
            }
            _ if self.keys[key].is_column => self.keys[key].column.expression.walk_ast(out.reborrow()),
            _ => {
                out.push_sql("(");
                self.keys[key].column.expression.walk_ast(out.reborrow())?;
                out.push_sql(")");
                Ok(())
            }
        }
    }

    pub fn compare(
        &self,
        key: usize,
        operator: &str,
        edge: &'b Edge<DB>,
        out: &mut AstPass<'_, 'b, DB>,
    ) -> QueryResult<()> {
        self.key(key, out)?;
        match &edge.values[key] {
            Some(value) => {
                out.push_sql(operator);
                out.push_sql(DB::GRAMMAR.value_prefix);
                value.walk_ast(out.reborrow())
            }
            None => {
                out.push_sql(" IS NULL");
                Ok(())
            }
        }
    }

    /// Writes ` AND (..)` for the rows in any of `ranges`.
    pub fn and_any(
        &self,
        ranges: &[Range],
        edge: &'b Edge<DB>,
        out: &mut AstPass<'_, 'b, DB>,
    ) -> QueryResult<()> {
        if ranges != [Range::ALL] {
            out.push_sql(" AND ");
            self.any(ranges, edge, out)?;
        }
        Ok(())
    }

    pub fn any(
        &self,
        ranges: &[Range],
        edge: &'b Edge<DB>,
        out: &mut AstPass<'_, 'b, DB>,
    ) -> QueryResult<()> {
        out.push_sql(if ranges.is_empty() { "(1 = 0" } else { "(" });
        for (i, range) in ranges.iter().enumerate() {
            out.push_sql(if i == 0 { "" } else { " OR " });
            self.range(*range, edge, out)?;
        }
        out.push_sql(")");
        Ok(())
    }

    fn range(
        &self,
        Range { pinned, test }: Range,
        edge: &'b Edge<DB>,
        out: &mut AstPass<'_, 'b, DB>,
    ) -> QueryResult<()> {
        // Told that a key is constant, PostgreSQL sees that the primary key gives the rest of the
        // order, and may walk that index instead.
        let hide_constant =
            DB::GRAMMAR.strategy == Strategy::Union && self.keys[pinned..].iter().all(|key| key.identifies);
        for key in 0..pinned {
            if hide_constant && key + 1 == pinned && !edge.nulls[key] && !self.keys[key].identifies {
                self.compare(key, " >= ", edge, out)?;
                out.push_sql(" AND ");
                self.compare(key, " <= ", edge, out)?;
            } else {
                self.compare(key, " = ", edge, out)?;
            }
            out.push_sql(" AND ");
        }
        match test {
            Test::Any => out.push_sql("1 = 1"),
            Test::IsNull | Test::NotNull => {
                self.key(pinned, out)?;
                out.push_sql(if test == Test::IsNull { " IS NULL" } else { " IS NOT NULL" });
            }
            Test::Beyond { keys: 1, inclusive } => {
                self.compare(pinned, beyond(edge.steps[pinned], inclusive), edge, out)?
            }
            Test::Beyond { keys, inclusive } => {
                for key in pinned..pinned + keys {
                    out.push_sql(if key == pinned { "(" } else { ", " });
                    self.key(key, out)?;
                }
                out.push_sql(")");
                out.push_sql(beyond(edge.steps[pinned], inclusive));
                for key in pinned..pinned + keys {
                    out.push_sql(if key == pinned { "(" } else { ", " });
                    edge.values[key].walk_ast(out.reborrow())?;
                }
                out.push_sql(")");
            }
        }
        Ok(())
    }

    /// Writes one `ORDER BY` term. `has_nulls` is false where the rows are known to have none.
    pub fn term(
        &self,
        key: usize,
        step: Step,
        has_nulls: bool,
        out: &mut AstPass<'_, 'b, DB>,
    ) -> QueryResult<()> {
        let placed = has_nulls && !DB::GRAMMAR.is_native(step);
        if placed && !DB::GRAMMAR.nulls_clause {
            self.key(key, out)?;
            out.push_sql(if step.nulls == Nulls::First { " IS NULL DESC, " } else { " IS NULL, " });
        }
        match self.columns {
            // By place: with its values bound again, the expression would not be the selected one.
            Some(columns) if !self.derived && !self.keys[key].is_column => {
                out.push_sql(&(columns[key] + 1).to_string())
            }
            _ => self.key(key, out)?,
        }
        direction(step, placed && DB::GRAMMAR.nulls_clause, out);
        Ok(())
    }

    /// Writes every key as an `ORDER BY` term.
    pub fn terms(&self, steps: &[Step], out: &mut AstPass<'_, 'b, DB>) -> QueryResult<()> {
        for (key, step) in steps.iter().enumerate() {
            out.push_sql(if key == 0 { "" } else { ", " });
            self.term(key, *step, true, out)?;
        }
        Ok(())
    }
}

pub(crate) fn direction<DB: Backend>(step: Step, place_nulls: bool, out: &mut AstPass<'_, '_, DB>) {
    out.push_sql(if step.descending { " DESC" } else { " ASC" });
    if place_nulls {
        out.push_sql(if step.nulls == Nulls::First { " NULLS FIRST" } else { " NULLS LAST" });
    }
}

pub(crate) fn beyond(step: Step, inclusive: bool) -> &'static str {
    match (step.descending, inclusive) {
        (false, false) => " > ",
        (false, true) => " >= ",
        (true, false) => " < ",
        (true, true) => " <= ",
    }
}
