//! One caller's part of a feed's tables, as SQL.

use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::exec::RawRow;
use crate::feed::layout::{Layout, Tracked};
use crate::feed::model::FeedModel;
use crate::feed::statement::fill;
use crate::scan::Outline;
use crate::sql::{Confine, one_of};
use crate::tree::{Bind, Fragment, Pieces, ScopeColumn};
use crate::value::Stored;

/// A row that has been read.
pub(in crate::feed) enum Content {
    /// Its number among those that the executor has loaded.
    Loaded(usize),
    #[cfg(feature = "registry")]
    Json(Box<serde_json::value::RawValue>),
}

pub(in crate::feed) struct View<DB: Dialect> {
    pub feed: FeedModel<DB>,
    pub layout: Layout,
    /// The value of each tenant column, `None` being NULL.
    pub tenant: Vec<Option<Bind<DB>>>,
    pub narrowing: Option<Narrowing<DB>>,
    pub keep: fn(&mut dyn RawRow<DB>) -> Result<Content>,
    /// Whether its statements share a snapshot with the one that read the feed's state.
    pub is_one_snapshot: bool,
}

impl<DB: Dialect> View<DB> {
    pub(in crate::feed) fn new(
        feed: FeedModel<DB>,
        tenant: Vec<Option<Bind<DB>>>,
        narrowing: Option<Narrowing<DB>>,
    ) -> Self {
        Self {
            layout: Layout::of(&feed),
            feed,
            tenant,
            narrowing,
            keep: |row| row.load().map(Content::Loaded),
            is_one_snapshot: false,
        }
    }

    /// Each tracked column's copy in the bookkeeping table `table`.
    pub(in crate::feed) fn copies(
        &self,
        table: &str,
    ) -> impl Fn(&Tracked) -> Fragment<'static, DB> + use<DB> {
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
        let tenant = |tenant: &Tracked| {
            // The state's statement refuses an integer with several spellings.
            let is_checked = self.has_state() && tenant.is_integer();
            let converts_text = self.feed.model.fields[tenant.field].sql_type.converts_text && !is_checked;
            ScopeColumn { sql: column(tenant), converts_text }
        };
        Confine {
            narrowing: narrowing.map(|(narrowing, tracked)| one_of(&column(tracked), &narrowing.values)),
            tenants: self.layout.tenants.iter().map(tenant).zip(self.tenant.clone()).collect(),
            soft_delete: None,
        }
    }

    /// The same, as a condition for a subquery.
    pub(in crate::feed) fn in_scope(
        &self,
        column: impl Fn(&Tracked) -> Fragment<'static, DB>,
        narrowed: bool,
    ) -> Fragment<'static, DB> {
        self.confine(column, narrowed).condition(false)
    }

    /// Each column of the tenant's counter, with its value.
    pub(in crate::feed) fn counter_key(&self) -> impl Iterator<Item = (&Tracked, &Bind<DB>)> {
        let key = self.layout.tenants.iter().zip(&self.tenant);
        key.filter_map(|(tenant, value)| Some((tenant, value.as_ref()?)))
            .filter(|(tenant, _)| self.layout.engine.counter_key(tenant))
    }

    /// The horizon, as a subquery.
    pub(super) fn horizon(&self) -> Fragment<'static, DB> {
        let query = Pieces::new("(").text(self.layout.engine.horizon(&self.layout));
        let of_tenant = |sql: Pieces<DB>, (tenant, value): (&Tracked, _)| {
            sql.text(format!(" AND {} = ", tenant.copy)).then(value)
        };
        self.counter_key().fold(query, of_tenant).text(")").shared()
    }

    /// ` AND ..`, which fails the statement on a server that lacks stamps below `end`. A proxy may send
    /// each statement to another replica, and an empty answer would look like no changes.
    pub(super) fn has_reached(&self, end: i64) -> Fragment<'static, DB> {
        let test = self.layout.engine.has_reached().filter(|_| !self.is_one_snapshot);
        let test = test.map(|test| format!(" AND {test}"));
        fill(&test.unwrap_or_default(), &[self.horizon(), DB::bind_count(end)])
    }

    fn has_state(&self) -> bool {
        self.layout.is_journal() || self.feed.info.is_commit_ordered()
    }

    /// ` AND ..` or nothing, for each statement of a pull. A feed by update time has no table to name in it.
    pub(super) fn only_committed(&self) -> String {
        if self.has_state() { self.layout.engine.only_committed(&self.layout) } else { String::new() }
    }

    /// The stamps as one bound text, so that their number makes no new statement.
    pub(super) fn list(&self, stamps: impl IntoIterator<Item = i64>) -> Bind<DB> {
        let text = stamps.into_iter().map(|stamp| stamp.to_string()).collect::<Vec<_>>().join(",");
        let any_type = &self.feed.model.fields[self.layout.ids[0].field].sql_type;
        DB::bind_stored(Stored::Text(&text), any_type).expect("every database binds text")
    }

    /// The condition that the stamp in `column` is one of these.
    pub(super) fn is_among(&self, column: &str, stamps: &[i64]) -> Fragment<'static, DB> {
        let test = self.layout.engine.is_among(column).unwrap_or("1 = 0".to_owned());
        fill(&test, &[self.list(stamps.iter().copied())])
    }

    /// The condition that the table's row is the tenant's, and has the id that `id` names.
    pub(super) fn has_id(&self, id: impl Fn(&Tracked) -> String) -> Pieces<DB> {
        let Layout { engine, table, ids, .. } = &self.layout;
        ids.iter().fold(Pieces::new("").then(&self.in_scope(self.originals(), false)), |sql, column| {
            let (row, other) = (format!("{table}.{}", column.quoted), id(column));
            let exactly = format!(" AND {} = {}", engine.bytewise(&row), engine.bytewise(&other));
            sql.text(format!(" AND {row} = {other}")).text(if column.is_text() {
                exactly
            } else {
                String::new()
            })
        })
    }

    /// How many columns the model selects.
    pub(in crate::feed) fn width(&self) -> Result<usize> {
        Ok(Outline::of(&Pieces::new("SELECT ").then(&self.feed.selection).text(" FROM t"))?.width())
    }

    /// `SELECT NULL, NULL, `, for a statement that has no row but is read by the model's executor.
    pub(in crate::feed) fn select_nothing(&self) -> Result<Pieces<DB>> {
        Ok(Pieces::new(format!("SELECT {}", "NULL, ".repeat(self.width()?))))
    }
}
