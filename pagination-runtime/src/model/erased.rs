//! A model and a tenant with their Rust types erased.
//!
//! Everything after this point is generic over the database alone, so it is compiled once, however
//! many models a program has.

use std::any::TypeId;
use std::sync::Arc;

use diesel::backend::Backend;

use super::{Column, ModelInfo};
use crate::dialect::Dialect;
use crate::memo;
use crate::tree::{Bind, Fragment};

/// A model, as SQL for the database `DB`.
pub struct Model<DB: Backend> {
    pub(crate) id: TypeId,
    pub(crate) info: &'static ModelInfo,
    /// In the order of [`ModelInfo::fields`].
    pub(crate) fields: Arc<[Column<'static, DB>]>,
    pub(crate) table: fn() -> Fragment<'static, DB>,
    /// The model that it is `within`.
    pub(crate) parent: Option<fn() -> Self>,
}

impl<DB: Dialect> Model<DB> {
    /// `list` appends the model's columns.
    pub(super) fn new(
        id: TypeId,
        info: &'static ModelInfo,
        list: fn(&mut Vec<Column<'static, DB>>),
        table: fn() -> Fragment<'static, DB>,
        parent: Option<fn() -> Self>,
    ) -> Self {
        let build_columns = || {
            let mut columns = Vec::with_capacity(info.fields.len());
            list(&mut columns);
            columns
        };
        // Plain columns are cached for the model. A `select_expression` is code, which may give other SQL
        // each time, so a model with one caches `None` and has its columns built for every listing.
        let cached = memo::get(id).unwrap_or_else(|| {
            let columns = build_columns().into_iter().zip(info.fields);
            let named = columns.map(|(column, field)| column.with_cached_name().filter(|_| field.is_column));
            memo::keep::<Option<Arc<[_]>>>(id, named.collect())
        });
        let fields = cached.unwrap_or_else(|| build_columns().into());
        Self { id, info, fields, table, parent }
    }
}

/// The value of a `.scope(..)`.
pub struct Tenant<DB: Backend> {
    /// As one MessagePack value, which is what a token is bound to.
    pub(crate) packed: Vec<u8>,
    /// Whether its types are known to serialize two values differently whenever they bind differently.
    pub(crate) is_trusted: bool,
    /// The value of each tenant column. `None` is NULL.
    pub(crate) values: Vec<Option<Bind<DB>>>,
}
