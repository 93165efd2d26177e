//! A typed cursor as a plain Diesel filter and order, for queries that are assembled by hand.

use std::fmt;
use std::marker::PhantomData;

use diesel::backend::Backend;
use diesel::expression::expression_types::NotSelectable;
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::sql_types::Bool;
use diesel::{AppearsOnTable, QueryResult};

use crate::dialect::{Dialect, Lookup, Printer};
use crate::error::{Deferred, Error, Result};
use crate::model::{FieldsIn, Model, Paginate, PaginateOn};
use crate::ordering::{Ordering, RequestedOrder, SortKey};
use crate::plan::ScanDirection;
use crate::tree::{Condition, Fragment, KeySql, SeekBound, expression_node};
use crate::value::Position;

/// The keys of a declared ordering, and the rows to one side of a position in it. A fault is kept
/// until Diesel asks for the SQL.
struct Keyset<DB: Backend>(Result<(Vec<KeySql<'static, DB>>, SeekBound<DB>), Deferred>);

impl<DB: Dialect> Keyset<DB> {
    /// With no position, it has every row.
    fn new(
        model: &Model<DB>,
        ordering: usize,
        position: Option<Result<Position>>,
        direction: ScanDirection,
    ) -> Self {
        let build = || {
            let ordering = Ordering::new(model, RequestedOrder::Declared(ordering))?;
            let bound = match position {
                Some(position) => {
                    use_stored_values(model, &ordering, ordering.seek_bound(&position?, direction, false)?)
                }
                None => SeekBound::open(ordering.steps(direction)),
            };
            Result::<_>::Ok((ordering.unplaced_keys(), bound))
        };
        Self(build().map_err(Into::into))
    }

    /// Conditions that fail the statement if a key is a label. A label is compared by its text and
    /// sorted by its number, and a filter cannot run a statement first to look that number up.
    fn refusals(&self, names: impl Iterator<Item = &'static str>) -> Vec<Fragment<'static, DB>> {
        let (Some(labels), Ok((keys, bound))) = (DB::LABELS, &self.0) else { return Vec::new() };
        // NULL is not compared, so it is right in any column.
        let compared = keys.iter().zip(names).zip(&bound.values).filter(|(_, value)| value.is_some());
        compared.filter_map(|((key, name), _)| (labels.refusal)(key, name)).collect()
    }

    fn printer(&self) -> QueryResult<(Printer<'_, DB>, &SeekBound<DB>)> {
        match &self.0 {
            Ok((keys, bound)) => Ok((Printer::new(keys), bound)),
            Err(error) => Err(diesel::result::Error::QueryBuilderError(Box::new(Error::from(error.clone())))),
        }
    }
}

/// Lets the dialect replace each value by the form that the cursor's own row stores.
fn use_stored_values<DB: Dialect>(
    model: &Model<DB>,
    ordering: &Ordering<'static, DB>,
    mut bound: SeekBound<DB>,
) -> SeekBound<DB> {
    let column = |key: &SortKey<'static, DB>| {
        key.is_column.then(|| (key.column.expression.clone(), key.column.sql_type))
    };
    let identity = (0..ordering.keys.len()).filter(|&key| ordering.keys[key].identifies);
    let lookup = Lookup {
        table: (model.table)(),
        columns: ordering.keys.iter().map(column).collect(),
        identity: identity.filter_map(|key| Some((key, bound.values[key].clone()?))).collect(),
    };
    for (key, value) in bound.values.iter_mut().enumerate() {
        *value = value.take().map(|value| DB::use_stored_value(value, key, &lookup));
    }
    bound
}

/// The filter that [`Cursor::after`](crate::Cursor::after) and [`Cursor::before`](crate::Cursor::before) return.
pub struct KeysetFilter<M, DB: Backend> {
    keyset: Keyset<DB>,
    refusals: Vec<Fragment<'static, DB>>,
    model: PhantomData<fn() -> M>,
}

/// The order that [`Cursor::order`](crate::Cursor::order) and
/// [`Cursor::reverse_order`](crate::Cursor::reverse_order) return.
pub struct KeysetOrder<M, DB: Backend>(Keyset<DB>, PhantomData<fn() -> M>);

expression_node!([M, DB: Backend,] KeysetFilter<M, DB>: Bool);
expression_node!([M, DB: Backend,] KeysetOrder<M, DB>: NotSelectable);
impl<M: Paginate<Fields: FieldsIn<QS>>, DB: Backend, QS> AppearsOnTable<QS> for KeysetFilter<M, DB> {}
impl<M: Paginate<Fields: FieldsIn<QS>>, DB: Backend, QS> AppearsOnTable<QS> for KeysetOrder<M, DB> {}

impl<M: PaginateOn<DB>, DB: Dialect> KeysetFilter<M, DB> {
    pub(super) fn new(ordering: usize, position: Result<Position>, direction: ScanDirection) -> Self {
        let keyset = Keyset::new(&M::erased(), ordering, Some(position), direction);
        let names = M::INFO.orderings[ordering].iter().map(|key| M::INFO.fields[key.field].name);
        Self { refusals: keyset.refusals(names), keyset, model: PhantomData }
    }
}

impl<M: PaginateOn<DB>, DB: Dialect> KeysetOrder<M, DB> {
    pub(super) fn new(ordering: usize, direction: ScanDirection) -> Self {
        Self(Keyset::new(&M::erased(), ordering, None, direction), PhantomData)
    }
}

impl<M, DB: Dialect> QueryFragment<DB> for KeysetFilter<M, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let (mut printer, bound) = self.keyset.printer()?;
        // A refusal comes after the result has begun. MariaDB's client library hangs if it runs such a
        // statement again.
        if !self.refusals.is_empty() {
            out.unsafe_to_cache_prepared();
        }
        printer.sql("(");
        for refusal in &self.refusals {
            printer.fragment(refusal);
            printer.sql(" AND ");
        }
        if bound.has_floor(&bound.ranges) {
            printer.condition(&Condition::Reaches(bound, 0));
            printer.sql(" AND ");
        }
        printer.condition(&Condition::Within(bound, &bound.ranges));
        printer.sql(")");
        printer.script.write(out)
    }
}

impl<M, DB: Dialect> QueryFragment<DB> for KeysetOrder<M, DB> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        let (mut printer, bound) = self.0.printer()?;
        printer.terms(&bound.steps);
        printer.script.write(out)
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
