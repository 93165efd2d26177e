//! The parts of a query that depend on whose rows are being read.

use std::sync::Arc;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};

use super::one_of;
use crate::dialect::Dialect;
use crate::scan::Rendered;
use crate::tree::{Focus, Fragment, Parents};

/// What a relation knows of its parents' column.
pub(crate) struct ParentColumn {
    pub sql: Rendered,
    /// Its place in the select list, if it has one.
    pub place: Option<usize>,
    /// Whether the user asked for a list over parents, and did not just narrow one.
    pub is_asked_for: bool,
}

/// `(topic IN (?, ?))`, or what the focus puts in its place.
pub(crate) fn parent_condition<DB: Dialect>(
    parents: &Arc<Parents<DB>>,
    heads_order: bool,
) -> Fragment<'static, DB> {
    let any = one_of(&parents.column, &parents.values);
    Arc::new(ParentCondition { parents: parents.clone(), any, operators: DB::tenant_operators(heads_order) })
}

struct ParentCondition<DB: Backend> {
    parents: Arc<Parents<DB>>,
    any: Fragment<'static, DB>,
    operators: &'static [&'static str],
}

impl<DB: Dialect> QueryFragment<DB> for ParentCondition<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let Parents { column, values, .. } = &*self.parents;
        let (operators, value, text) = match self.parents.focus() {
            Focus::All => return self.any.walk_ast(out),
            Focus::Unfiltered => return super::AlwaysTrue.walk_ast(out),
            Focus::Lateral => (&[" = "][..], None, DB::SPREAD.lateral.unwrap_or_default()),
            Focus::One(parent) => match &values[parent] {
                Some(value) => (self.operators, Some(value), ""),
                None => (&[" IS NULL"][..], None, ""),
            },
        };
        for (i, operator) in operators.iter().enumerate() {
            out.push_sql(if i == 0 { "(" } else { " AND (" });
            column.walk_ast(out.reborrow())?;
            out.push_sql(")");
            out.push_sql(operator);
            out.push_sql(text);
            value.iter().try_for_each(|value| DB::print_value(value, &mut out))?;
        }
        Ok(())
    }
}

/// An entry for the select list: the parent where an outer query filters on it, and `0` elsewhere,
/// which changes neither a `DISTINCT` nor a `GROUP BY`.
pub(crate) fn parent_selection<DB: Dialect>(parents: &Arc<Parents<DB>>) -> Fragment<'static, DB> {
    Arc::new(ParentSelection(parents.clone()))
}

struct ParentSelection<DB: Backend>(Arc<Parents<DB>>);

impl<DB: Backend> QueryFragment<DB> for ParentSelection<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if self.0.focus() == Focus::Unfiltered {
            return self.0.column.walk_ast(out);
        }
        out.push_sql("0");
        Ok(())
    }
}
