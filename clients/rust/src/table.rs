//! The tables that the application reads, as it declares them.

use std::any::TypeId;

use diesel::query_source::NamedTable;
use diesel::sql_types::{self, HasSqlType, Nullable};
use diesel::sqlite::{Sqlite, SqliteType};
use serde::{Deserialize, Serialize};

pub(crate) use sealed::{Column, ColumnKind};
use sealed::{Sealed, Single, Tuple};

/// A table that the client creates in its file, and fills with the rows of one resource.
///
/// Each column takes the field of the same name, or NULL if the row has none. The table has no constraint,
/// so no row that the server sends can be refused. When a declaration changes, the table is filled again
/// from the rows that the client has kept, with no download.
///
/// ```
/// use pagination_sync_client::Table;
///
/// diesel::table! { cards { id -> BigInt, title -> Text, made_at -> Timestamp } }
///
/// let cards = Table::of(cards::table).field(cards::made_at, "madeAt").index((cards::title, cards::id));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub(crate) name: String,
    pub(crate) resource: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) indexes: Vec<Vec<String>>,
}

impl Table {
    /// The table of a `diesel::table!`, for the resource of the same name. Its primary key is indexed.
    pub fn of<T, KeyShape>(table: T) -> Self
    where
        T: NamedTable,
        T::AllColumns: Columns<Tuple>,
        T::PrimaryKey: Columns<KeyShape>,
    {
        let name = table.table().to_owned();
        let unindexed =
            Self { resource: name.clone(), name, columns: T::AllColumns::columns(), indexes: Vec::new() };
        unindexed.index(table.primary_key())
    }

    /// Names the resource, if the server calls it something else than the table.
    #[must_use]
    pub fn resource(mut self, resource: impl Into<String>) -> Self {
        self.resource = resource.into();
        self
    }

    /// Names a column's field, if the JSON calls it something else.
    #[must_use]
    pub fn field<C: diesel::Column>(mut self, _column: C, field: &str) -> Self {
        for column in self.columns.iter_mut().filter(|column| column.name == C::NAME) {
            column.field = field.to_owned();
        }
        self
    }

    /// Adds an index on a column, or on a tuple of columns.
    #[must_use]
    pub fn index<C: Columns<Shape>, Shape>(mut self, _columns: C) -> Self {
        self.indexes.push(C::columns().into_iter().map(|column| column.name).collect());
        self
    }
}

/// A column of Diesel's, or a tuple of up to 64. The compiler infers `Shape`, which only tells the two apart.
pub trait Columns<Shape>: Sealed<Shape> {}

impl<T: Sealed<Shape>, Shape> Columns<Shape> for T {}

#[allow(unnameable_types, unreachable_pub, reason = "this seals `Columns`")]
mod sealed {
    use serde::{Deserialize, Serialize};

    pub struct Single;
    pub struct Tuple;

    pub trait Sealed<Shape> {
        fn columns() -> Vec<Column>;
    }

    #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Column {
        pub(crate) name: String,
        pub(crate) field: String,
        pub(crate) kind: ColumnKind,
    }

    /// How a field's JSON becomes a value that Diesel reads, and that compares rightly with one that it binds.
    #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum ColumnKind {
        Integer,
        Real,
        Text,
        Timestamp,
        Json,
        Bytes,
    }
}

impl<C> Sealed<Single> for C
where
    C: diesel::Column,
    C::SqlType: 'static,
    Sqlite: HasSqlType<C::SqlType>,
{
    fn columns() -> Vec<Column> {
        vec![Column { name: C::NAME.to_owned(), field: C::NAME.to_owned(), kind: kind_of::<C::SqlType>() }]
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Sealed<Single>, $($rest: Sealed<Single>),*> Sealed<Tuple> for ($first, $($rest),*) {
            fn columns() -> Vec<Column> {
                [$first::columns(), $($rest::columns()),*].concat()
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(
    A0 A1 A2 A3 A4 A5 A6 A7 B0 B1 B2 B3 B4 B5 B6 B7 C0 C1 C2 C3 C4 C5 C6 C7 D0 D1 D2 D3 D4 D5 D6 D7
    E0 E1 E2 E3 E4 E5 E6 E7 F0 F1 F2 F3 F4 F5 F6 F7 G0 G1 G2 G3 G4 G5 G6 G7 H0 H1 H2 H3 H4 H5 H6 H7
);

fn kind_of<SqlType: 'static>() -> ColumnKind
where
    Sqlite: HasSqlType<SqlType>,
{
    fn is<SqlType: 'static, Wanted: 'static>() -> bool {
        [TypeId::of::<Wanted>(), TypeId::of::<Nullable<Wanted>>()].contains(&TypeId::of::<SqlType>())
    }

    if is::<SqlType, sql_types::Timestamp>() || is::<SqlType, sql_types::TimestamptzSqlite>() {
        return ColumnKind::Timestamp;
    }
    if is::<SqlType, sql_types::Json>() {
        return ColumnKind::Json;
    }
    match <Sqlite as HasSqlType<SqlType>>::metadata(&mut ()) {
        SqliteType::SmallInt | SqliteType::Integer | SqliteType::Long => ColumnKind::Integer,
        SqliteType::Float | SqliteType::Double => ColumnKind::Real,
        SqliteType::Text => ColumnKind::Text,
        SqliteType::Binary => ColumnKind::Bytes,
    }
}
