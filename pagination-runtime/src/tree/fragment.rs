//! The leaves of a statement: bound values, and SQL that is already written.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::serialize::ToSql;
use diesel::sql_types::HasSqlType;

/// A piece of SQL that statements share.
pub(crate) type Fragment<'a, DB> = Arc<dyn QueryFragment<DB> + Send + Sync + 'a>;

/// A bound value.
pub(crate) type Bind<DB> = Fragment<'static, DB>;

/// Where SQL is written to. `'b` is how long its bound values live.
pub(crate) type Out<'o, 'p, 'b, DB> = &'o mut AstPass<'p, 'b, DB>;

pub(crate) fn bind<ST, T, DB>(value: T) -> Bind<DB>
where
    ST: 'static,
    T: ToSql<ST, DB> + Send + Sync + 'static,
    DB: Backend + HasSqlType<ST>,
{
    Arc::new(Bound::<ST, T>(value, PhantomData))
}

struct Bound<ST, T>(T, PhantomData<fn() -> ST>);

impl<ST, T: ToSql<ST, DB>, DB: Backend + HasSqlType<ST>> QueryFragment<DB> for Bound<ST, T> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_bind_param::<ST, T>(&self.0)
    }
}

/// SQL that binds nothing.
pub(crate) fn verbatim<DB: Backend>(sql: &str) -> Fragment<'static, DB> {
    Arc::new(Verbatim(sql.into()))
}

struct Verbatim(Box<str>);

impl<DB: Backend> QueryFragment<DB> for Verbatim {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        out.push_sql(&self.0);
        Ok(())
    }
}

/// SQL of our own, with bound values and the model's expressions in between:
/// `Pieces::new("stamp >= ").then(&value)`.
pub(crate) struct Pieces<DB: Backend>(Vec<(Cow<'static, str>, Option<Fragment<'static, DB>>)>);

impl<DB: Backend + 'static> Pieces<DB> {
    pub(crate) fn new(text: impl Into<Cow<'static, str>>) -> Self {
        Self(vec![(text.into(), None)])
    }

    pub(crate) fn text(mut self, text: impl Into<Cow<'static, str>>) -> Self {
        self.0.push((text.into(), None));
        self
    }

    pub(crate) fn then(mut self, fragment: &Fragment<'static, DB>) -> Self {
        self.0.push((Cow::Borrowed(""), Some(fragment.clone())));
        self
    }

    pub(crate) fn shared(self) -> Fragment<'static, DB> {
        Arc::new(self)
    }
}

impl<DB: Backend> QueryFragment<DB> for Pieces<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        for (text, fragment) in &self.0 {
            out.push_sql(text);
            if let Some(fragment) = fragment {
                fragment.walk_ast(out.reborrow())?;
            }
        }
        Ok(())
    }
}

/// The impls that make a type one of Diesel's expressions, valid under any `GROUP BY`.
///
/// Its `QueryId` is never static: with a static one Diesel would reuse the statement that it
/// cached for another value of the type. Statements are still cached by their text.
macro_rules! expression_node {
    ([$($generics:tt)*] $node:ty: $sql_type:ty) => {
        impl<$($generics)*> diesel::Expression for $node {
            type SqlType = $sql_type;
        }

        impl<$($generics)* GroupBy> diesel::expression::ValidGrouping<GroupBy> for $node {
            type IsAggregate = diesel::expression::is_aggregate::Never;
        }

        impl<$($generics)*> diesel::query_builder::QueryId for $node {
            type QueryId = ();
            const HAS_STATIC_QUERY_ID: bool = false;
        }
    };
}

pub(crate) use expression_node;
