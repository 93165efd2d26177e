//! Finds the row that an old link names by its id.
//!
//! The link stays good after its row has left the list, by an edit or a soft delete, as a token does.
//! So the row is looked for without the query's filters, but never outside the caller's tenant and
//! narrowing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment};

use crate::cursor::settle;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Executor;
use crate::model::Model;
use crate::scan::Rendered;
use crate::sql::{Confine, Relation, Scanned};
use crate::tree::{Focus, Fragment, Pieces, verbatim};
use crate::value::Position;

/// What a lookup needs beside the list's own relation.
pub(super) struct RowFinder<DB: Backend> {
    /// The model's table, and the caller's rows of it, if nothing else decides which those are.
    alone: Option<(Fragment<'static, DB>, Confine<DB>)>,
    filters: Arc<Liftable<DB>>,
}

impl<DB: Dialect> RowFinder<DB> {
    /// `granted` is `confine` with the deleted rows too. `confine` is changed so that its query's
    /// filters can be lifted.
    pub(super) fn new(model: &Model<DB>, confine: &mut Confine<DB>, granted: Confine<DB>) -> Self {
        let beside_tenant =
            |narrowing, soft_delete| Confine { narrowing, tenants: Vec::new(), soft_delete }.condition(false);
        let filters = Arc::new(Liftable {
            lifted: AtomicBool::new(false),
            live: beside_tenant(confine.narrowing.take(), confine.soft_delete.take()),
            granted: beside_tenant(granted.narrowing.clone(), None),
        });
        confine.narrowing = Some(filters.clone());
        let is_alone = model.parent.is_none() && model.info.fields.iter().all(|field| field.is_column);
        Self { alone: is_alone.then(|| ((model.table)(), granted)), filters }
    }

    pub(super) async fn find(
        &self,
        executor: &mut dyn Executor<DB>,
        relation: &mut Relation<'_, DB>,
        id: &Position,
    ) -> Result<Position> {
        let table = self.alone.as_ref().map(|(table, granted)| own_table(relation, table, granted.clone()));
        if let Some(mut table) = table.transpose()?.flatten() {
            return settle::find_by_id(executor, &mut table, id).await?.ok_or_else(not_found);
        }
        // A filter may be what picks the joined row that has the key, so the list is asked first.
        if let Some(position) = settle::find_by_id(executor, relation, id).await? {
            return Ok(position);
        }
        // Without its filters, a group or a window would have another value.
        if relation.source.aggregated {
            return Err(not_found());
        }
        // Parents are a filter too. Those that come from a narrowing are in `granted` as well.
        let focus = std::mem::replace(&mut relation.source.focus, Focus::Unfiltered);
        self.filters.lifted.store(true, Relaxed);
        let found = settle::find_only(executor, relation, id).await;
        self.filters.lifted.store(false, Relaxed);
        relation.source.focus = focus;
        found?.ok_or_else(not_found)
    }
}

fn not_found() -> Error {
    Error::new(ErrorKind::RowNotFound, "no row has that id")
}

/// The table with no joins, which can be filters too, or `None` if a key is not one of its columns.
///
/// It has the list's own select list with NULL for all but the keys, since MySQL's client reads each
/// column as the type that the list has in that place.
fn own_table<'a, DB: Dialect>(
    list: &Relation<'a, DB>,
    table: &Fragment<'static, DB>,
    granted: Confine<DB>,
) -> Result<Option<Relation<'a, DB>>> {
    let table = Rendered::of(&**table)?;
    let mut columns = vec!["NULL"; list.source.width];
    for (key, placed) in list.ordering.keys.iter().zip(&list.source.keys) {
        let is_own = key.sql.text().strip_prefix(table.text()).is_some_and(|rest| rest.starts_with('.'));
        match placed.place {
            Some(place) if key.is_column && is_own => columns[place] = key.sql.text(),
            _ => return Ok(None),
        }
    }
    let select = Pieces::new(format!("SELECT {} FROM {}", columns.join(", "), table.text()));
    let mut query = Scanned::own(select, verbatim(""))?;
    query.selects_keys = false;
    Relation::new(query, list.ordering.clone(), granted, false).map(Some)
}

/// The part of our condition that comes between the query's filters and the tenant.
///
/// The query cannot be edited, or cloned if it is boxed. But `AND` binds tighter than `OR`, so this can
/// cancel all that is before it, and leave all that is after it in force:
///
/// ```sql
/// WHERE (filters AND deleted_at IS NULL AND org = ?)
/// WHERE (filters AND 1 = 0 OR TRUE AND org = ?)
/// ```
struct Liftable<DB: Backend> {
    lifted: AtomicBool,
    live: Fragment<'static, DB>,
    granted: Fragment<'static, DB>,
}

impl<DB: Backend> QueryFragment<DB> for Liftable<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if self.lifted.load(Relaxed) {
            out.push_sql("1 = 0 OR ");
            return self.granted.walk_ast(out);
        }
        self.live.walk_ast(out)
    }
}
