//! A typed cursor as a plain Diesel filter and order, for queries that are assembled by hand.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use diesel::backend::Backend;
use diesel::expression::expression_types::NotSelectable;
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::sql_types::Bool;
use diesel::{AppearsOnTable, QueryResult};

use super::condition::{Keys, beyond};
use super::{Edge, expression_node};
use crate::error::Deferred;
use crate::model::{Bind, FieldsIn, Fragment, declared_ordering};
use crate::ordering::{Choice, Ordering};
use crate::plan::Travel;
use crate::position::Position;
use crate::{Cursor, Dialect, Error, Paginate, PaginateOn, Result};

struct Node<DB: Backend>(Result<(Ordering<'static, DB>, Edge<DB>), Deferred>);

impl<DB: Dialect> Node<DB> {
    fn new<M: PaginateOn<DB>>(
        ordering: usize,
        edge: impl FnOnce(&Ordering<'static, DB>) -> Result<Edge<DB>>,
    ) -> Self {
        let ordering = Ordering::new(M::INFO, &M::columns(), Choice::Declared(ordering));
        Self(ordering.and_then(|ordering| edge(&ordering).map(|edge| (ordering, edge))).map_err(Into::into))
    }

    fn parts(&self) -> QueryResult<(Keys<'_, 'static, DB>, &Edge<DB>)> {
        match &self.0 {
            Ok((ordering, edge)) => Ok((Keys { keys: &ordering.keys, columns: None, derived: false }, edge)),
            Err(error) => Err(diesel::result::Error::QueryBuilderError(Box::new(Error::from(error.clone())))),
        }
    }
}

/// The filter that [`Cursor::after`] and [`Cursor::before`] return.
pub struct KeysetFilter<M, DB: Backend>(Node<DB>, PhantomData<fn() -> M>);

/// The order that [`Cursor::order`] and [`Cursor::reverse_order`] return.
pub struct KeysetOrder<M, DB: Backend>(Node<DB>, PhantomData<fn() -> M>);

expression_node!([M, DB: Backend,] KeysetFilter<M, DB>: Bool);
expression_node!([M, DB: Backend,] KeysetOrder<M, DB>: NotSelectable);
impl<M: Paginate<Fields: FieldsIn<QS>>, DB: Backend, QS> AppearsOnTable<QS> for KeysetFilter<M, DB> {}
impl<M: Paginate<Fields: FieldsIn<QS>>, DB: Backend, QS> AppearsOnTable<QS> for KeysetOrder<M, DB> {}

impl<M: PaginateOn<DB>, DB: Dialect> KeysetFilter<M, DB> {
    pub(crate) fn new<C: Cursor<Model = M>>(cursor: &C, travel: Travel) -> Self {
        let edge = |ordering: &Ordering<'static, DB>| {
            let mut edge = Edge::new(ordering, &Position::typed(cursor)?, travel, false)?;
            respell_dates(ordering, &mut edge, &M::table());
            Ok(edge)
        };
        Self(Node::new::<M>(declared_ordering::<C>(), edge), PhantomData)
    }
}

impl<M: PaginateOn<DB>, DB: Dialect> KeysetOrder<M, DB> {
    pub(crate) fn new(ordering: usize, travel: Travel) -> Self {
        Self(Node::new::<M>(ordering, |ordering| Ok(Edge::open(ordering, travel))), PhantomData)
    }
}

impl<M, DB: Dialect> QueryFragment<DB> for KeysetFilter<M, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let (keys, edge) = self.0.parts()?;
        out.push_sql("(");
        // Implied by the ranges, but it lets the planner enter the index near the cursor.
        if edge.ranges.len() > 1
            && !edge.nulls[0]
            && edge.ranges.iter().all(|range| range.is_null(0, &edge.nulls) == Some(false))
        {
            keys.compare(0, beyond(edge.steps[0], true), edge, &mut out)?;
            out.push_sql(" AND ");
        }
        keys.any(&edge.ranges, edge, &mut out)?;
        out.push_sql(")");
        Ok(())
    }
}

impl<M, DB: Dialect> QueryFragment<DB> for KeysetOrder<M, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let (keys, edge) = self.0.parts()?;
        keys.terms(&edge.steps, &mut out)
    }
}

impl<M, DB: Backend> fmt::Debug for KeysetFilter<M, DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeysetFilter").finish_non_exhaustive()
    }
}

impl<M, DB: Backend> fmt::Debug for KeysetOrder<M, DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeysetOrder").finish_non_exhaustive()
    }
}

/// Where dates are stored in any spelling, binds each date as the cursor's own row spells it.
fn respell_dates<DB: Dialect>(
    ordering: &Ordering<'static, DB>,
    edge: &mut Edge<DB>,
    table: &Fragment<'static, DB>,
) {
    let Some(function) = DB::GRAMMAR.date_function else { return };
    let is_date = |sql_type| matches!(sql_type, "Date" | "Time" | "Timestamp" | "Timestamptz");
    let anchor: Vec<_> = (ordering.keys.iter().zip(&edge.values))
        .filter(|(key, _)| key.identifies && key.is_column && !is_date(key.column.sql_type))
        .filter_map(|(key, value)| Some((key.column.expression.clone(), value.clone()?)))
        .collect();
    for (key, slot) in ordering.keys.iter().zip(&mut edge.values) {
        if let Some(value) = slot.take_if(|_| key.is_column && is_date(key.column.sql_type)) {
            let column = key.column.expression.clone();
            *slot = Some(Arc::new(Respelled {
                column,
                value,
                function,
                table: table.clone(),
                anchor: anchor.clone(),
            }));
        }
    }
}

struct Respelled<DB: Backend> {
    column: Fragment<'static, DB>,
    value: Bind<DB>,
    function: &'static str,
    table: Fragment<'static, DB>,
    anchor: Vec<(Fragment<'static, DB>, Bind<DB>)>,
}

impl<DB: Backend> QueryFragment<DB> for Respelled<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let mut write = |before: &[&str], fragment: &'b Fragment<'static, DB>| {
            before.iter().for_each(|sql| out.push_sql(sql));
            fragment.walk_ast(out.reborrow())
        };
        write(&["coalesce((SELECT "], &self.column)?;
        write(&[" FROM "], &self.table)?;
        write(&[" WHERE ", self.function, "("], &self.column)?;
        write(&[") = ", self.function, "("], &self.value)?;
        let mut close = ")";
        for (column, value) in &self.anchor {
            write(&[std::mem::take(&mut close), " AND "], column)?;
            write(&[" = "], value)?;
        }
        write(&[close, "), "], &self.value)?;
        out.push_sql(")");
        Ok(())
    }
}
