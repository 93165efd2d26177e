//! Every difference between the databases.
//!
//! The ranges of a plan are the same everywhere, but each planner seeks on a different spelling of
//! them, and reads the whole list for the others. `docs/architecture.md` has the reasons.

#[cfg(any(feature = "mysql", feature = "mariadb"))]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use diesel::backend::Backend;
use diesel::sql_types::HasSqlType;

use crate::Result;
use crate::model::{Column, Fragment};
use crate::plan::Nulls;
use crate::position::{KeyTable, Stored};

/// A Diesel backend that can be paged: `Sqlite`, `Pg`, `Mysql` or `Mariadb`, each behind its
/// Cargo feature.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be paged in this build",
    note = "turn on the feature `sqlite`, `postgres`, `mysql` or `mariadb` of pagination-runtime"
)]
pub trait Dialect: Rules {}

impl<DB: Rules> Dialect for DB {}

/// The private side of [`Dialect`].
pub trait Rules: Backend<QueryBuilder: Default> + Default + Send + Sync + 'static {
    const GRAMMAR: &'static Grammar;

    /// Adds the stored form of a key's value to `out`.
    fn store(
        value: &mut Self::RawValue<'_>,
        key: &Column<'_, Self>,
        out: &mut KeyTable,
    ) -> Result<(), Unsortable>;

    /// `None` if this database never returns such a value.
    fn bind_stored(value: Stored<'_>, key: &Column<'_, Self>) -> Option<Fragment<'static, Self>>;

    /// Binds bytes in the wire format as `ST`.
    fn bind_wire<ST: 'static>(_bytes: &[u8]) -> Option<Fragment<'static, Self>>
    where
        Self: HasSqlType<ST>,
    {
        None
    }

    /// Whether this typed value might be stored in a form that compares differently.
    fn may_respell(_typed: &[u8], _key: &Column<'_, Self>) -> bool {
        false
    }

    /// Binds a row count.
    fn bind_count(count: i64) -> Fragment<'static, Self>;

    /// The planner's estimate of a query's rows, from the rows that [`Grammar::explain`] gives.
    fn estimate(_plan: &[FactRow]) -> Option<u64> {
        None
    }

    /// The text of a row from [`Grammar::explain_plan`], if that step scans a table or sorts.
    fn scans_or_sorts(step: &FactRow) -> Option<String>;

    /// A value of a statement that returns facts about the database, as text.
    fn display(value: Self::RawValue<'_>) -> String;
}

/// One row of a statement that returns facts about the database: each column's name and text.
pub type FactRow = Vec<(String, Option<String>)>;

/// Why a key cannot be sought, as the end of a sentence that starts with the key's name.
pub struct Unsortable(pub &'static str);

/// What a database's SQL looks like, and which form of it the planner seeks on.
#[derive(Debug)]
pub struct Grammar {
    pub name: &'static str,
    pub strategy: Strategy,
    /// Whether NULL sorts below every value.
    pub nulls_are_smallest: bool,
    /// Whether `NULLS FIRST` and `NULLS LAST` exist.
    pub nulls_clause: bool,
    pub row_locks: bool,
    /// Whether a sort compares only the start of long text.
    pub cuts_long_text: bool,
    /// Whether parsing a value costs more than copying it from the model, and tokens always carry
    /// the stored form, so that the copy is safe.
    pub copy_typed_keys: bool,
    /// A condition that is true, and that the planner need not evaluate.
    pub always: &'static str,
    /// What goes before each value that we bind.
    pub value_prefix: &'static str,
    /// A function that gives one value for all spellings of a date, where there are several.
    pub date_function: Option<&'static str>,
    /// What goes before a query to get the planner's estimate, where there is one.
    pub explain: Option<&'static str>,
    /// What goes before a query to get its plan.
    pub explain_plan: &'static str,
    /// A statement that makes the planner use an index even on a small table. Its first value is
    /// the statement that undoes it.
    pub prefer_indexes: Option<&'static str>,
    /// The fewest rows on which the planner's choice says anything about a long list.
    pub rows_to_plan: usize,
    pub indexes: Indexes,
    pub lexicon: Lexicon,
}

/// What a database's indexes can do.
#[derive(Debug)]
pub struct Indexes {
    /// Have a `WHERE` clause.
    pub partial: bool,
    pub expressions: bool,
    /// Hold NULLs at either end.
    pub null_order: bool,
    /// Read a range of a descending part backwards.
    pub backward_ranges: bool,
    /// Whether `CREATE INDEX` wants the schema on the index's name, and not on the table's.
    pub schema_on_name: bool,
}

/// How the ranges of a plan become statements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// Row comparisons, joined by `UNION ALL` into one statement.
    Union,
    /// A statement for each range, until the page is full.
    InTurn,
    /// The ranges joined by `OR`, with the tenant as a range at the head of the `ORDER BY`.
    OrChain,
}

/// How a database quotes and comments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lexicon {
    Postgres,
    Sqlite,
    Mysql,
}

impl Lexicon {
    /// What Diesel quotes a name with.
    pub(crate) fn quote(self) -> char {
        if self == Self::Postgres { '"' } else { '`' }
    }
}

/// The text of the column called `name`.
fn fact<'r>(row: &'r FactRow, name: &str) -> Option<&'r str> {
    row.iter().find(|(column, _)| column == name)?.1.as_deref()
}

impl Grammar {
    /// Where NULLs go when nothing is said.
    pub(crate) fn native_nulls(&self, descending: bool) -> Nulls {
        if self.nulls_are_smallest == descending { Nulls::Last } else { Nulls::First }
    }

    /// Whether a plain index holds this key's NULLs where the step wants them.
    pub(crate) fn is_native(&self, step: crate::plan::Step) -> bool {
        step.nulls == Nulls::Never || step.nulls == self.native_nulls(step.descending)
    }
}
