//! One caller's part of a feed's tables, as SQL.

use diesel::backend::Backend;

use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::feed::layout::{Layout, Tracked};
use crate::feed::model::FeedModel;
use crate::sql::{Confine, one_of};
use crate::tree::{Bind, Fragment, Pieces};

pub(super) struct View<DB: Backend> {
    pub feed: FeedModel<DB>,
    pub layout: Layout,
    /// The value of each tenant column, `None` being NULL.
    pub tenant: Vec<Option<Bind<DB>>>,
    pub narrowing: Option<Narrowing<DB>>,
}

impl<DB: Dialect> View<DB> {
    /// Each tracked column's copy in the bookkeeping table `table`.
    pub(super) fn copies(&self, table: &str) -> impl Fn(&Tracked) -> Fragment<'static, DB> {
        let (engine, table) = (self.layout.engine, self.layout.object(table));
        move |column| Pieces::new(format!("{table}.{}", engine.quote(&column.copy))).shared()
    }

    /// Each tracked column itself.
    pub(super) fn originals(&self) -> impl Fn(&Tracked) -> Fragment<'static, DB> {
        |column| self.feed.model.fields[column.field].expression.clone()
    }

    /// The rows of the tenant, and if `narrowed` only those in the caller's part of it. Deleted rows
    /// are among them, since a feed has to report those.
    pub(super) fn confine(
        &self,
        column: impl Fn(&Tracked) -> Fragment<'static, DB>,
        narrowed: bool,
    ) -> Confine<DB> {
        let narrowing = self.narrowing.as_ref().zip(self.layout.narrowing.as_ref()).filter(|_| narrowed);
        Confine {
            narrowing: narrowing.map(|(narrowing, tracked)| one_of(&column(tracked), &narrowing.values)),
            tenants: self.layout.tenants.iter().map(&column).zip(self.tenant.clone()).collect(),
            soft_delete: None,
        }
    }

    /// The same, as a condition for a subquery.
    pub(super) fn in_scope(
        &self,
        column: impl Fn(&Tracked) -> Fragment<'static, DB>,
        narrowed: bool,
    ) -> Fragment<'static, DB> {
        self.confine(column, narrowed).condition(false)
    }

    /// The horizon, as a subquery.
    pub(super) fn horizon(&self) -> Fragment<'static, DB> {
        let Layout { engine, tenants, .. } = &self.layout;
        let mut sql = Pieces::new("(").text(engine.horizon(&self.layout));
        for (tenant, value) in tenants.iter().zip(&self.tenant) {
            if let Some(value) = value.as_ref().filter(|_| engine.counter_key(tenant)) {
                sql = sql.text(format!(" AND {} = ", tenant.copy)).then(value);
            }
        }
        sql.text(")").shared()
    }
}
