//! The rows of a model that a caller may read: the tenant's, the narrowing's, and the live ones.

use crate::dialect::Dialect;
use crate::model::Model;
use crate::sql::Confine;
use crate::tree::{Bind, Fragment};

/// Whether soft-deleted rows are left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deleted {
    Hidden,
    Shown,
}

/// `tenant` has the values of the model's tenant columns, or of its parent's if it is `within` one.
pub(super) fn of<DB: Dialect>(
    model: &Model<DB>,
    tenant: Vec<Option<Bind<DB>>>,
    narrowing: Option<Fragment<'static, DB>>,
    deleted: Deleted,
) -> Confine<DB> {
    let Model { info, fields, parent, .. } = model;
    let soft_delete =
        info.soft_delete.filter(|_| deleted == Deleted::Hidden).map(|field| fields[field].clone());
    if let Some(parent) = parent {
        // To this table the parent's confinement is a filter. As a tenant it could be put at the head
        // of the `ORDER BY`, and no index has columns of two tables.
        let narrowing = Some(of(&parent(), tenant, narrowing, deleted).condition(false));
        return Confine { narrowing, tenants: Vec::new(), soft_delete };
    }
    let tenants = info.tenants.iter().map(|&field| (&fields[field]).into()).zip(tenant).collect();
    Confine { narrowing, tenants, soft_delete }
}
