//! Diesel's long bounds, behind traits with plain names.

use std::marker::PhantomData;

use diesel::backend::Backend;
use diesel::connection::LoadConnection;
use diesel::deserialize::{self, FromStaticSqlRow};
use diesel::expression::{QueryMetadata, ValidGrouping};
use diesel::query_builder::{AsQuery, AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::methods::{FilterDsl, SelectDsl};
use diesel::row::Row;
use diesel::sql_types::Bool;
use diesel::{AppearsOnTable, Expression, QueryResult, SelectableExpression};

use super::executor::{EachRow, Lent, Typed, visit_row};
use crate::model::{FieldsIn, Fragment};
use crate::sql::{Confine, Neutral, Rendered, expression_node};
use crate::{Dialect, Paginate, Result};

/// A query whose `FROM` clause has the keys of the model `M`. It is implemented for you.
#[diagnostic::on_unimplemented(
    message = "the keys of `{M}` are not in this query's `FROM` clause",
    label = "this query cannot be sorted by the keys of `{M}`",
    note = "start from the table of `{M}`, or add it with `.inner_join(..)`; on the right of a left join its keys could be NULL"
)]
pub trait HasKeysOf<M> {}

#[diagnostic::do_not_recommend]
impl<M, Q: SelectDsl<FieldsOf<M>>> HasKeysOf<M> for Q {}

/// A selection that exists only for its bounds. Diesel checks it against the `FROM` clause, whose
/// type cannot be named from outside.
pub struct FieldsOf<M>(PhantomData<fn() -> M>);

expression_node!([M,] FieldsOf<M>: Bool);
impl<M, QS> AppearsOnTable<QS> for FieldsOf<M> {}
impl<M: Paginate<Fields: FieldsIn<QS>>, QS> SelectableExpression<QS> for FieldsOf<M> {}

impl<M, DB: Dialect> QueryFragment<DB> for FieldsOf<M> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        Neutral.walk_ast(out)
    }
}

/// A query with the selection that [`Listing::select`](crate::Listing::select) gave it.
#[derive(Debug, Clone, Copy)]
pub struct Selected<Q, S>(pub(crate) Q, pub(crate) S);

/// Lets a key be checked against the query after its selection is chosen.
impl<Q: SelectDsl<E>, S, E: Expression> SelectDsl<E> for Selected<Q, S> {
    type Output = Q::Output;

    fn select(self, selection: E) -> Self::Output {
        self.0.select(selection)
    }
}

/// A selection followed by the keys. Its SQL type is the selection's own, and Diesel ignores the
/// columns past it.
pub struct WithKeys<'a, S, DB: Backend>(S, Vec<Fragment<'a, DB>>);

impl<S: Expression, DB: Backend> Expression for WithKeys<'_, S, DB> {
    type SqlType = S::SqlType;
}

impl<S: ValidGrouping<G>, G, DB: Backend> ValidGrouping<G> for WithKeys<'_, S, DB> {
    type IsAggregate = S::IsAggregate;
}

impl<S: AppearsOnTable<QS>, QS, DB: Backend> AppearsOnTable<QS> for WithKeys<'_, S, DB> {}
impl<S: SelectableExpression<QS>, QS, DB: Backend> SelectableExpression<QS> for WithKeys<'_, S, DB> {}

impl<S, DB: Backend> QueryId for WithKeys<'_, S, DB> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<S: QueryFragment<DB>, DB: Backend> QueryFragment<DB> for WithKeys<'_, S, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        self.0.walk_ast(out.reborrow())?;
        for key in &self.1 {
            out.push_sql(", ");
            key.walk_ast(out.reborrow())?;
        }
        Ok(())
    }
}

/// A `SELECT` that the database `DB` can page: typed or boxed, filtered, joined or grouped.
///
/// It is implemented for you. Name it in functions that are generic over the query.
pub trait PageableQuery<'a, DB: Dialect>: Sized {
    #[doc(hidden)]
    type Statement: Confinable<'a, DB>;
    /// Whether the keys are the last columns of the select list.
    #[doc(hidden)]
    const SELECTS_KEYS: bool;

    #[doc(hidden)]
    fn into_statement(self, keys: &mut dyn Iterator<Item = Fragment<'a, DB>>) -> Self::Statement;
}

impl<'a, DB: Dialect, Q: AsQuery<Query: Confinable<'a, DB>>> PageableQuery<'a, DB> for Q {
    type Statement = Q::Query;
    const SELECTS_KEYS: bool = false;

    fn into_statement(self, _: &mut dyn Iterator<Item = Fragment<'a, DB>>) -> Q::Query {
        self.as_query()
    }
}

impl<'a, DB: Dialect, Q, S: Expression> PageableQuery<'a, DB> for Selected<Q, S>
where
    Q: SelectDsl<WithKeys<'a, S, DB>, Output: Confinable<'a, DB>>,
{
    type Statement = Q::Output;
    const SELECTS_KEYS: bool = true;

    fn into_statement(self, keys: &mut dyn Iterator<Item = Fragment<'a, DB>>) -> Q::Output {
        self.0.select(WithKeys(self.1, keys.collect()))
    }
}

pub trait Confinable<'a, DB: Backend>: Query + QueryFragment<DB> + QueryId {
    /// The SQL with a `WHERE` clause that is closed against whatever follows.
    fn open(self) -> Result<Rendered>;
    fn confine(self, filter: Confine<DB>) -> Box<dyn QueryFragment<DB> + Send + 'a>;
}

impl<'a, DB: Dialect, Q> Confinable<'a, DB> for Q
where
    Q: Query + QueryFragment<DB> + QueryId,
    Q: FilterDsl<
            Neutral,
            Output: QueryFragment<DB> + FilterDsl<Confine<DB>, Output: QueryFragment<DB> + Send + 'a>,
        >,
{
    fn open(self) -> Result<Rendered> {
        Rendered::of(&self.filter(Neutral))
    }

    fn confine(self, filter: Confine<DB>) -> Box<dyn QueryFragment<DB> + Send + 'a> {
        Box::new(self.filter(Neutral).filter(filter))
    }
}

/// A [`PageableQuery`] whose rows load as `R`.
///
/// It is implemented for you. Name it in functions that are generic over the query.
pub trait Loads<'a, DB: Dialect, R>: PageableQuery<'a, DB> {
    #[doc(hidden)]
    type SqlType: Decodes<DB, R>;
}

impl<'a, DB: Dialect, R, Q, ST> Loads<'a, DB, R> for Q
where
    Q: PageableQuery<'a, DB, Statement: Query<SqlType = ST>>,
    ST: Decodes<DB, R>,
{
    type SqlType = ST;
}

/// The SQL type of a select list that loads as `R`.
pub trait Decodes<DB: Dialect, R>: Sized + 'static {
    fn build<'r>(row: &impl Row<'r, DB>) -> deserialize::Result<R>;

    /// It is here, and not in the executor, because only this impl can state its bound.
    fn load<C: LoadConnection<Backend = DB>>(
        conn: &mut C,
        statement: Lent<'_, DB>,
        each: EachRow<'_, DB, R>,
    ) -> Result<()>;
}

// Diesel's own bound from a select list to a row type is private, but its impl for a tuple of one
// has that bound, and so infers `R` from `as_select()` too.
impl<ST: 'static, DB, R> Decodes<DB, R> for ST
where
    DB: Dialect + QueryMetadata<ST>,
    (R,): FromStaticSqlRow<(ST,), DB>,
{
    fn build<'r>(row: &impl Row<'r, DB>) -> deserialize::Result<R> {
        <(R,)>::build_from_row(row).map(|(row,)| row)
    }

    fn load<C: LoadConnection<Backend = DB>>(
        conn: &mut C,
        statement: Lent<'_, DB>,
        each: EachRow<'_, DB, R>,
    ) -> Result<()> {
        conn.load(Typed::<ST, DB>::new(statement))?.try_for_each(|row| visit_row::<ST, _, _>(&row?, each))
    }
}
