//! The filter that confines a query to one tenant's live rows.

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::sql_types::Bool;

use super::expression_node;
use crate::Dialect;
use crate::model::{Column, Fragment};

/// A filter that is always true, added just before [`Confine`].
///
/// Diesel writes a raw `a OR b` followed by a filter as `(a OR b AND filter)`, which would leave
/// `a` outside the tenant. This takes that place, so the tenant comes after the parenthesis.
#[derive(Debug, Clone, Copy)]
pub struct Neutral;

expression_node!([] Neutral: Bool);
impl<QS> diesel::AppearsOnTable<QS> for Neutral {}

impl<DB: Dialect> QueryFragment<DB> for Neutral {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql(DB::GRAMMAR.always);
        Ok(())
    }
}

pub struct Confine<DB: Backend> {
    /// Each tenant column with its value, `None` being NULL.
    pub(crate) tenants: Vec<(Fragment<'static, DB>, Option<Fragment<'static, DB>>)>,
    /// Writes `tenant >= ? AND tenant <= ?`. Given `=`, MariaDB reads from the tenant's first row.
    pub(crate) tenant_as_range: bool,
    /// A condition in parentheses, for a caller who sees part of the tenant.
    pub(crate) narrowing: Option<Fragment<'static, DB>>,
    pub(crate) soft_delete: Option<Column<'static, DB>>,
}

expression_node!([DB: Backend,] Confine<DB>: Bool);
// The FROM clause is checked once, where the listing is made.
impl<DB: Backend, QS> diesel::AppearsOnTable<QS> for Confine<DB> {}

impl<DB: Backend> Column<'_, DB> {
    /// What follows a soft-delete column to say that the row is live. It binds nothing, so that a
    /// partial index can be matched.
    pub(crate) fn live_test(&self) -> &'static str {
        match (self.sql_type, self.nullable) {
            ("Bool", true) => " IS NOT TRUE",
            ("Bool", false) => " = FALSE",
            _ => " IS NULL",
        }
    }
}

impl<DB: Dialect> QueryFragment<DB> for Confine<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if let Some(narrowing) = &self.narrowing {
            narrowing.walk_ast(out.reborrow())?;
            out.push_sql(" AND ");
        }
        let mut before = "(";
        let mut test =
            |column: &'b Fragment<'static, DB>, operator, value: Option<&'b Fragment<'static, DB>>| {
                out.push_sql(std::mem::replace(&mut before, " AND ("));
                column.walk_ast(out.reborrow())?;
                out.push_sql(")");
                out.push_sql(operator);
                value.map_or(Ok(()), |value| {
                    out.push_sql(DB::GRAMMAR.value_prefix);
                    value.walk_ast(out.reborrow())
                })
            };
        for (column, value) in &self.tenants {
            match value {
                None => test(column, " IS NULL", None)?,
                Some(_) if self.tenant_as_range => {
                    test(column, " >= ", value.as_ref())?;
                    test(column, " <= ", value.as_ref())?;
                }
                Some(_) => test(column, " = ", value.as_ref())?,
            }
        }
        match &self.soft_delete {
            Some(column) => test(&column.expression, column.live_test(), None),
            None if self.tenants.is_empty() => Neutral.walk_ast(out),
            None => Ok(()),
        }
    }
}
