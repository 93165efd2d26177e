//! A listing after its checks: confined to its tenant, and with its types erased.

use std::any::TypeId;

use diesel::backend::Backend;
use diesel::query_builder::QueryFragment;

use super::listing::Options;
use super::scanned::Scanned;
use super::size::SizePolicy;
use super::{CountMode, Listing, PageableQuery};
use crate::dialect::Strategy;
use crate::fingerprint::{self, Filter};
use crate::model::{Column, Fragment, HasScope};
use crate::ordering::{Choice, Ordering};
use crate::sql::{Body, Confine, Outline, Shape, Statement};
use crate::token::Binding;
use crate::{Dialect, Error, PaginateOn, Result};

pub(crate) struct Prepared<'a, DB: Backend> {
    pub query: Box<dyn QueryFragment<DB> + Send + 'a>,
    pub shape: Shape<'a, DB>,
    pub model: TypeId,
    /// Which of the model's orderings it is, unless it was composed.
    pub declared: Option<usize>,
    pub sizes: SizePolicy,
    pub count: Option<CountMode>,
}

type Scan<'a, Q, DB> = (Ordering<'a, DB>, Scanned<Q, DB>);

impl<'a, Q, M, DB, Mode, S> Listing<'a, Q, M, DB, Mode, S>
where
    Q: PageableQuery<'a, DB>,
    M: PaginateOn<DB>,
    DB: Dialect,
{
    /// The total ordering, and the query with its final select list.
    pub(crate) fn scan(
        query: Q,
        choice: Choice<'a, DB>,
        reversed: bool,
        fields: &[Column<'static, DB>],
    ) -> Result<Scan<'a, Q::Statement, DB>> {
        let ordering = Ordering::new(M::INFO, fields, choice)?.reverse_if(reversed);
        let statement =
            query.into_statement(&mut ordering.keys.iter().map(|key| key.column.expression.clone()));
        Ok((ordering, Scanned::new(statement)?))
    }

    pub(crate) fn prepare(self) -> Result<(Prepared<'a, DB>, Binding, Mode)>
    where
        S: HasScope<M>,
    {
        let Options { choice, reversed, filter_key, sizes, count, lock, narrowing } = self.options;
        let declared = if let Choice::Declared(index) = choice { Some(index) } else { None };
        let fields = M::columns();
        let (ordering, statement) = Self::scan(self.query, choice, reversed, &fields)?;

        let mut description = ordering.describe();
        match filter_key {
            Some(key) => description.extend(key?),
            None => Filter::write_query(&statement.outline, &mut description),
        }
        let (narrowing, narrowed_to) = narrowing.unzip();
        description.extend(narrowed_to.unwrap_or_default());
        let scope = self.scope.into_scope();
        let binding = fingerprint::binding(M::INFO, &scope, description)?;

        let (shape, confine) =
            arrange(ordering, &statement.outline, Q::SELECTS_KEYS, lock, &fields, M::scope_binds(scope)?)?;
        Ok((
            Prepared {
                query: statement.confine(Confine { narrowing, ..confine }),
                shape,
                model: TypeId::of::<M>(),
                declared,
                sizes,
                count,
            },
            binding,
            self.mode,
        ))
    }
}

pub(crate) fn arrange<'a, DB: Dialect>(
    ordering: Ordering<'a, DB>,
    outline: &Outline,
    selects_keys: bool,
    lock: bool,
    fields: &[Column<'static, DB>],
    scope: Vec<Option<Fragment<'static, DB>>>,
) -> Result<(Shape<'a, DB>, Confine<DB>)> {
    let (info, width, derived) = (ordering.info, outline.width(), outline.is_aggregated());
    if lock && !DB::GRAMMAR.row_locks {
        return Err(Error::unsupported(format!(
            "{} has no `FOR UPDATE`; load the page in an immediate transaction instead",
            DB::GRAMMAR.name
        )));
    }
    if lock && derived {
        return Err(Error::unsupported(
            "`for_update` cannot lock the rows of a query with groups or windows",
        ));
    }
    let columns = ordering.keys.iter().enumerate().map(|(i, key)| {
        let column = if selects_keys {
            (width + i).checked_sub(ordering.keys.len())
        } else {
            outline.column_of(&key.sql)
        };
        column.ok_or_else(|| {
            Error::unsupported(format!(
                "the key `{}` is not in the select list; select it, or move `.select(..)` after \
                 `.paginate(..)`, where it adds the keys by itself",
                key.name(info)
            ))
        })
    });
    let columns = columns.collect::<Result<_>>()?;

    // A DISTINCT query can only be ordered by what it selects.
    let tenant_as_range = DB::GRAMMAR.strategy == Strategy::OrChain && !derived && !outline.is_distinct();
    let tenants: Vec<_> =
        info.tenants.iter().map(|&field| fields[field].expression.clone()).zip(scope).collect();
    let leading = tenants
        .iter()
        .filter(|(_, value)| tenant_as_range && value.is_some())
        .map(|(column, _)| column.clone());
    let shape = Shape { ordering, columns, width, derived, leading: leading.collect(), lock };
    Ok((
        shape,
        Confine {
            tenants,
            tenant_as_range,
            narrowing: None,
            soft_delete: info.soft_delete.map(|field| fields[field].clone()),
        },
    ))
}

impl<'a, DB: Dialect> Prepared<'a, DB> {
    pub fn statement<'s>(&'s mut self, body: Body<'s, DB>) -> Statement<'s, 'a, DB> {
        Statement { prefix: "", query: &mut *self.query, shape: &self.shape, body }
    }
}
