//! One caller's part of a feed's table, as SQL.

use std::sync::OnceLock;

use super::layout::{Layout, TrackedColumn, join};
use super::model::{FeedForm, FeedModel};
use super::selection::Selection;
use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::error::Result;
use crate::sql::{AccessCondition, one_of};
use crate::tree::{Bind, Fragment, ScopeColumn, verbatim};

/// Which table a condition is written for.
#[derive(Clone, Copy)]
pub(super) enum Columns {
    /// The user's table.
    Original,
    /// The journal's table with this suffix, which has copies of the columns.
    CopiesIn(&'static str),
    /// A subquery that selects the copies.
    #[cfg(feature = "wait")]
    Copies,
}

pub(super) const ENTRIES: Columns = Columns::CopiesIn("entries");
pub(super) const PURGED: Columns = Columns::CopiesIn("purged");

pub(super) struct View<DB: Dialect> {
    pub feed: FeedModel<DB>,
    pub layout: Layout,
    /// The value of each tenant column, `None` being NULL.
    pub tenant: Vec<Option<Bind<DB>>>,
    pub narrowing: Option<Narrowing<DB>>,
    /// See [`type_tag`](Self::type_tag).
    pub column_types: Option<i64>,
    selection: OnceLock<Selection>,
}

impl<DB: Dialect> View<DB> {
    pub(super) fn new(
        feed: FeedModel<DB>,
        tenant: Vec<Option<Bind<DB>>>,
        narrowing: Option<Narrowing<DB>>,
    ) -> Self {
        Self {
            layout: Layout::of(&feed),
            feed,
            tenant,
            narrowing,
            column_types: None,
            selection: OnceLock::new(),
        }
    }

    pub(super) fn column(&self, columns: Columns, column: &TrackedColumn) -> Fragment<'static, DB> {
        match columns {
            Columns::Original => self.feed.model.fields[column.field].expression.clone(),
            Columns::CopiesIn(table) => verbatim(&format!("{}.{}", self.layout.object(table), column.copy)),
            #[cfg(feature = "wait")]
            Columns::Copies => verbatim(&column.copy),
        }
    }

    /// The rows of the whole tenant. Deleted rows are among them, since a feed has to report those.
    pub(super) fn confine_to_tenant(&self, columns: Columns) -> AccessCondition<DB> {
        let scope_column = |tenant: &TrackedColumn| {
            // The statement that reads a journal's state refuses an integer with several spellings.
            let is_checked = self.layout.form == FeedForm::Journal && tenant.is_integer();
            let converts_text = self.feed.model.fields[tenant.field].sql_type.converts_text;
            ScopeColumn { sql: self.column(columns, tenant), converts_text: converts_text && !is_checked }
        };
        let tenants = self.layout.tenants.iter().map(scope_column).zip(self.tenant.clone());
        AccessCondition { narrowing: None, tenants: tenants.collect(), soft_delete: None }
    }

    /// The same, as a condition.
    pub(super) fn in_tenant(&self, columns: Columns) -> Fragment<'static, DB> {
        self.confine_to_tenant(columns).condition(false)
    }

    /// The caller's part of the tenant's rows.
    pub(super) fn confine_to_grant(&self) -> AccessCondition<DB> {
        let narrowing = self.narrowing.as_ref().zip(self.layout.narrowing.as_ref());
        let narrowing = narrowing
            .map(|(narrowing, column)| one_of(&self.column(Columns::Original, column), &narrowing.values));
        AccessCondition { narrowing, ..self.confine_to_tenant(Columns::Original) }
    }

    /// The copies of the tenant's columns for the head of an `ORDER BY`, as they head the entries' index.
    /// One that is NULL would spoil MySQL's use of that.
    pub(super) fn tenant_order(&self, direction: &str) -> String {
        let tenants = self.layout.tenants.iter().zip(&self.tenant).filter(|(_, value)| value.is_some());
        join(tenants.map(|(tenant, _)| tenant), "", |tenant| format!("{}{direction}, ", tenant.copy))
    }

    /// ` AND ..` or nothing, for a statement that returns the table's columns. PostgreSQL fails a prepared
    /// statement whose result has changed type, and Diesel would keep that one. Other text is another statement.
    pub(super) fn type_tag(&self) -> String {
        self.column_types.map_or(String::new(), |types| format!(" AND {types} = {types}"))
    }

    pub(super) fn selection(&self) -> Result<&Selection> {
        match self.selection.get() {
            Some(known) => Ok(known),
            None => Selection::of(&self.feed).map(|selection| self.selection.get_or_init(|| selection)),
        }
    }

    /// How many columns the model selects.
    pub(super) fn width(&self) -> Result<usize> {
        Ok(self.selection()?.width)
    }

    /// `NULL, NULL`, in place of the model's columns, for a statement that has no row but is read by the
    /// model's executor.
    pub(super) fn null_row(&self) -> Result<String> {
        Ok(vec!["NULL"; self.width()?].join(", "))
    }

    /// The field name of one of [`Layout::keys`], for the message about a key that is too long for a token.
    pub(super) fn key_name(&self, key: usize) -> String {
        let field = self.layout.keys().nth(key).map(|key| &self.feed.model.info.fields[key.field]);
        field.map_or("", |field| field.name).to_owned()
    }
}
