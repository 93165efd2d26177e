//! A key's Rust type, behind traits that do not name it.

use std::any::{Any, type_name};
use std::fmt::Debug;
use std::marker::PhantomData;

use diesel::backend::Backend;
use diesel::deserialize::{self, FromSql};
use diesel::serialize::ToSql;
use diesel::sql_types::HasSqlType;

use super::KeyValue;
use crate::error::{Error, Result};
use crate::tree::{Bind, bind};
use crate::value::{TypedColumn, decode, encode};

/// Moves a key's Rust value between rows, MessagePack and binds.
pub(crate) trait Codec<DB: Backend>: Send + Sync {
    /// `None` if `typed` is not a value of the key's type.
    fn bind(&self, typed: &[u8]) -> Option<Bind<DB>>;
    /// Whether it is one.
    fn reads(&self, typed: &[u8]) -> bool;
    /// `name` is the field's, for a message.
    fn reader(&self, name: &'static str, rows: usize) -> Box<dyn ColumnReader<DB>>;
}

/// Collects a key's Rust values from rows.
pub(crate) trait ColumnReader<DB: Backend>: TypedColumn {
    fn read(&mut self, value: Option<DB::RawValue<'_>>) -> deserialize::Result<()>;
    /// Copies the value from a row that is the model itself, which saves parsing it twice.
    /// Returns whether it did.
    fn copy(&mut self, row: &dyn Any) -> bool;
    fn truncate(&mut self, rows: usize);
}

/// The values of one field of the model `M`. With none, it is that field's codec.
pub(super) struct FieldValues<M, ST, T> {
    pub name: &'static str,
    pub get: Option<fn(&M) -> &T>,
    pub values: Vec<T>,
    pub sql_type: PhantomData<fn() -> ST>,
}

impl<M: 'static, ST: 'static, T, DB> Codec<DB> for FieldValues<M, ST, T>
where
    T: KeyValue + ToSql<ST, DB> + FromSql<ST, DB>,
    DB: Backend + HasSqlType<ST>,
{
    fn bind(&self, typed: &[u8]) -> Option<Bind<DB>> {
        decode(typed).map(bind::<ST, T, DB>)
    }

    fn reads(&self, typed: &[u8]) -> bool {
        decode::<T>(typed).is_some()
    }

    fn reader(&self, name: &'static str, rows: usize) -> Box<dyn ColumnReader<DB>> {
        Box::new(Self { name, values: Vec::with_capacity(rows), ..*self })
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

impl<M, ST, T: KeyValue> TypedColumn for FieldValues<M, ST, T> {
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()> {
        encode(&self.values[row], out).map_err(|_| unserializable(self.name))
    }
}

impl<M: 'static, ST, T, DB> ColumnReader<DB> for FieldValues<M, ST, T>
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

fn unserializable(key: &str) -> Error {
    Error::unsupported(format!(
        "a value of the key `{key}` could not be serialized as its Rust type; give the field a type \
         that takes every stored value, or sort by its column with `.by(..)`"
    ))
}
