//! Takes the keys out of a row.
//!
//! This runs for every row of every page. So it is compiled for each kind of row that a connection
//! has, with no call through a pointer for each value.

use diesel::row::{Field, Row};

use crate::dialect::{Dialect, Unsortable};
use crate::error::{Error, Result};
use crate::model::ColumnReader;
use crate::ordering::{Ordering, SortKey};
use crate::tree::Source;
use crate::value::{KeyTable, Stored};

/// Where a statement's keys are, and where they go.
pub(crate) struct KeySink<'s, DB: Dialect> {
    pub ordering: &'s Ordering<'s, DB>,
    pub source: &'s Source<'s, DB>,
    pub table: &'s mut KeyTable,
    pub typed: &'s mut [Option<Box<dyn ColumnReader<DB>>>],
}

impl<DB: Dialect> KeySink<'_, DB> {
    /// Keeps each key's stored form, and its typed form unless that is copied from the loaded row.
    pub(super) fn take<'r>(&mut self, row: &impl Row<'r, DB>) -> Result<()> {
        let Self { ordering, source, table, typed } = self;
        for ((key, placed), typed) in ordering.keys.iter().zip(&source.keys).zip(&mut **typed) {
            let Some(field) = placed.place.and_then(|column| row.get(column)) else {
                return Err(too_short());
            };
            let sql_type = &key.column.sql_type;
            // Borrowed where it lands. A move would have to wait for the stores that have just written it.
            let stored = match &mut field.value() {
                Some(value) => DB::store(value, sql_type, table),
                None if sql_type.nullable => {
                    table.push(Stored::Null, sql_type.trusted);
                    Ok(())
                }
                None => {
                    Err(Unsortable("is NULL in a row, but its SQL type is not `Nullable`; correct the type"))
                }
            };
            if let Err(reason) = stored {
                return Err(unsortable(ordering, key, reason));
            }
            if let Some(values) = typed.as_mut().filter(|_| !DB::COPIES_TYPED_KEYS) {
                values
                    .read(field.value())
                    .map_err(|cause| Error::unreadable_key(&key.name(ordering.info), cause))?;
            }
        }
        Ok(())
    }
}

#[cold]
pub(super) fn too_short() -> Error {
    Error::unreadable(Box::new(diesel::result::UnexpectedEndOfRow))
}

#[cold]
fn unsortable<DB: Dialect>(
    ordering: &Ordering<'_, DB>,
    key: &SortKey<'_, DB>,
    Unsortable(reason): Unsortable,
) -> Error {
    Error::unsupported(format!("the key `{}` {reason}", key.name(ordering.info)))
}
