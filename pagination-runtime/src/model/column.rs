//! An expression with its types erased, so that every ordering has one Rust type.

use std::any::{Any, type_name};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql};
use diesel::query_builder::{AstPass, QueryFragment};
use diesel::serialize::ToSql;
use diesel::sql_types::HasSqlType;

use super::{KeyValue, Nullability, short_type_name};
use crate::position::{self, TypedColumn};
use crate::sql::{Rendered, Text};
use crate::{Dialect, Result};

/// A piece of SQL that statements share.
pub type Fragment<'a, DB> = Arc<dyn QueryFragment<DB> + Send + Sync + 'a>;

/// A bound value.
pub(crate) type Bind<DB> = Fragment<'static, DB>;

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

/// A column or other expression that is sorted or filtered on.
pub struct Column<'a, DB: Backend> {
    pub(crate) expression: Fragment<'a, DB>,
    /// The short name of the SQL type that Diesel was told it has.
    pub(crate) sql_type: &'static str,
    pub(crate) nullable: bool,
    /// Binds bytes in the wire format as that SQL type.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub(crate) bind_wire: fn(&[u8]) -> Option<Bind<DB>>,
    /// Present for a model's key, which has a Rust type.
    pub(crate) codec: Option<Arc<dyn Codec<DB>>>,
    /// Whether that type's serde and SQL conversions are known to lose nothing.
    pub(crate) trusted: bool,
    /// The SQL, once it is known to be a plain column's name.
    pub(crate) name: Option<Rendered>,
}

impl<DB: Backend> Clone for Column<'_, DB> {
    fn clone(&self) -> Self {
        Self {
            expression: self.expression.clone(),
            codec: self.codec.clone(),
            name: self.name.clone(),
            ..*self
        }
    }
}

impl<'a, DB: Dialect> Column<'a, DB> {
    pub(crate) fn new<ST>(expression: impl QueryFragment<DB> + Send + Sync + 'a) -> Self
    where
        ST: Nullability + 'static,
        DB: HasSqlType<ST>,
    {
        Self {
            expression: Arc::new(expression),
            sql_type: short_type_name(type_name::<ST>()),
            nullable: ST::NULLABLE,
            bind_wire: DB::bind_wire::<ST>,
            codec: None,
            trusted: false,
            name: None,
        }
    }

    /// A plain column with its name quoted once and for all, or `None` for any other expression.
    pub(crate) fn named(&self) -> Option<Self> {
        let name = Rendered::of(&*self.expression).ok().filter(Rendered::is_column)?;
        Some(Self { expression: Arc::new(Text::of(&name)), name: Some(name), ..self.clone() })
    }
}

/// Moves a key's Rust value between rows, MessagePack and binds.
pub(crate) trait Codec<DB: Backend>: Send + Sync {
    /// `None` if `typed` is not a value of the key's type.
    fn bind(&self, typed: &[u8]) -> Option<Bind<DB>>;
    fn reader(&self, rows: usize) -> Box<dyn ColumnReader<DB>>;
}

/// Collects a key's Rust values from rows.
pub(crate) trait ColumnReader<DB: Backend>: TypedColumn {
    fn read(&mut self, value: Option<DB::RawValue<'_>>) -> deserialize::Result<()>;
    /// Copies the value from a row that is the model itself, which saves parsing it twice.
    /// Returns whether it did.
    fn copy(&mut self, row: &dyn Any) -> bool;
    fn truncate(&mut self, rows: usize);
}

pub(super) struct Typed<M, ST, T> {
    pub get: Option<fn(&M) -> &T>,
    pub values: Vec<T>,
    pub sql_type: PhantomData<fn() -> ST>,
}

impl<M: 'static, ST: 'static, T, DB> Codec<DB> for Typed<M, ST, T>
where
    T: KeyValue + ToSql<ST, DB> + FromSql<ST, DB>,
    DB: Backend + HasSqlType<ST>,
{
    fn bind(&self, typed: &[u8]) -> Option<Bind<DB>> {
        position::decode(typed).map(bind::<ST, T, DB>)
    }

    fn reader(&self, rows: usize) -> Box<dyn ColumnReader<DB>> {
        Box::new(Self { values: Vec::with_capacity(rows), ..*self })
    }
}

/// Being wrong in the negative only makes a token longer, so the type's name is evidence enough.
pub(super) fn is_trusted<T>() -> bool {
    let name = type_name::<T>().trim_start_matches("core::option::Option<");
    !name.contains(':')
        || ["alloc::string::String", "alloc::vec::Vec<u8>", "chrono::", "time::", "jiff::", "uuid::"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

impl<M, ST, T: KeyValue> TypedColumn for Typed<M, ST, T> {
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        position::encode(&self.values[row], out)
    }
}

impl<M: 'static, ST, T, DB> ColumnReader<DB> for Typed<M, ST, T>
where
    T: KeyValue + FromSql<ST, DB> + Debug,
    DB: Backend,
{
    fn read(&mut self, value: Option<DB::RawValue<'_>>) -> deserialize::Result<()> {
        self.values.push(T::from_nullable_sql(value)?);
        Ok(())
    }

    fn copy(&mut self, row: &dyn Any) -> bool {
        let value = self.get.zip(row.downcast_ref()).map(|(get, model)| get(model).clone());
        value.map(|value| self.values.push(value)).is_some()
    }

    fn truncate(&mut self, rows: usize) {
        self.values.truncate(rows);
    }
}
