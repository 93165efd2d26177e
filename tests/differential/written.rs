//! SQL from a case's text, as a Diesel expression of any SQL type.

use std::marker::PhantomData;

use diesel::backend::Backend;
use diesel::expression::{TypedExpressionType, ValidGrouping, is_aggregate};
use diesel::query_builder::{AstPass, Query, QueryFragment, QueryId};
use diesel::serialize::ToSql;
use diesel::sql_types::{Double, Float, HasSqlType, Integer, SqlType, Text};
use diesel::{AppearsOnTable, Expression, QueryResult, SelectableExpression};

use crate::case::Case;

/// The value of a `?`.
#[derive(Debug, Clone, Copy)]
pub enum Bound {
    Integer(i32),
    Float(f32),
    Double(f64),
    Text(&'static str),
}

pub struct Written<ST> {
    /// `None` is the column `val`, quoted as `table!` quotes it.
    text: Option<String>,
    binds: Vec<Bound>,
    sql_type: PhantomData<fn() -> ST>,
}

impl<ST> Written<ST> {
    /// The values start again if the text has more `?`s, as it does when it repeats a key.
    pub fn new(text: &str, binds: &[Bound]) -> Self {
        Self { text: Some(text.to_owned()), binds: binds.to_vec(), sql_type: PhantomData }
    }

    pub fn key(case: &Case) -> Self {
        let key = Self::new(case.key(), &case.binds);
        if case.is_column() { Self { text: None, ..key } } else { key }
    }
}

impl<ST, DB> QueryFragment<DB> for Written<ST>
where
    DB: Backend + HasSqlType<Integer> + HasSqlType<Float> + HasSqlType<Double> + HasSqlType<Text>,
    i32: ToSql<Integer, DB>,
    f32: ToSql<Float, DB>,
    f64: ToSql<Double, DB>,
    str: ToSql<Text, DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let Some(text) = &self.text else {
            out.push_identifier("samples")?;
            out.push_sql(".");
            return out.push_identifier("val");
        };
        let mut pieces = text.split('?');
        out.push_sql(pieces.next().unwrap_or_default());
        for (piece, value) in pieces.zip(self.binds.iter().cycle()) {
            match value {
                Bound::Integer(value) => out.push_bind_param::<Integer, _>(value)?,
                Bound::Float(value) => out.push_bind_param::<Float, _>(value)?,
                Bound::Double(value) => out.push_bind_param::<Double, _>(value)?,
                Bound::Text(value) => out.push_bind_param::<Text, str>(value)?,
            }
            out.push_sql(piece);
        }
        Ok(())
    }
}

impl<ST: SqlType + TypedExpressionType> Expression for Written<ST> {
    type SqlType = ST;
}

/// The oracle's whole statement is written this way too.
impl Query for Written<Ids> {
    type SqlType = Integer;
}

/// Marks a whole statement that returns ids, which is not an expression.
pub struct Ids;

impl<ST> QueryId for Written<ST> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<ST, G> ValidGrouping<G> for Written<ST> {
    type IsAggregate = is_aggregate::Never;
}

impl<ST, QS> AppearsOnTable<QS> for Written<ST> where Self: Expression {}
impl<ST, QS> SelectableExpression<QS> for Written<ST> where Self: Expression {}
