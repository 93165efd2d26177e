//! SQLite. It compares values as they are stored, whatever the column's declared type, so a token
//! always carries the stored form.

use diesel::sql_types::{BigInt, Binary, Double, Text};
use diesel::sqlite::{Sqlite, SqliteType, SqliteValue};

use super::{FactRow, Grammar, Indexes, Lexicon, Rules, Strategy, Unsortable, fact};
use crate::model::{Bind, Column, bind};
use crate::position::{KeyTable, Stored};

impl Rules for Sqlite {
    const GRAMMAR: &'static Grammar = &Grammar {
        name: "SQLite",
        // A row comparison does not seek on a trailing INTEGER PRIMARY KEY, and a statement costs
        // no round trip.
        strategy: Strategy::InTurn,
        nulls_are_smallest: true,
        nulls_clause: true,
        row_locks: false,
        cuts_long_text: false,
        copy_typed_keys: true,
        always: "1",
        // A plus changes no value, but hides it from the planner. SQLite compiles a statement again
        // on every run if a bound value, such as the limit, had a part in its plan.
        value_prefix: "+",
        date_function: Some("julianday"),
        explain: None,
        explain_plan: "EXPLAIN QUERY PLAN ",
        prefer_indexes: None,
        rows_to_plan: 8,
        indexes: Indexes {
            partial: true,
            expressions: true,
            null_order: false,
            backward_ranges: true,
            schema_on_name: true,
        },
        lexicon: Lexicon::Sqlite,
    };

    #[inline]
    fn store(
        value: &mut SqliteValue<'_, '_, '_>,
        _: &Column<'_, Self>,
        out: &mut KeyTable,
    ) -> Result<(), Unsortable> {
        let stored = match value.value_type() {
            None => Stored::Null,
            Some(SqliteType::Double | SqliteType::Float) => Stored::Double(value.read_double()),
            Some(SqliteType::Binary) => Stored::Bytes(value.read_blob()),
            Some(SqliteType::Text) => {
                let text = value.read_text();
                out.push(Stored::Text(text), false);
                // Diesel replaces what is not UTF-8, and the replacement sorts elsewhere.
                if !text.is_ascii() && text.contains('\u{fffd}') && str::from_utf8(value.read_blob()).is_err()
                {
                    return Err(Unsortable(
                        "holds text that is not UTF-8; repair it, or sort by `CAST(.. AS BLOB)`",
                    ));
                }
                return Ok(());
            }
            Some(_) => Stored::Int(value.read_long()),
        };
        out.push(stored, false);
        Ok(())
    }

    fn bind_stored(value: Stored<'_>, _: &Column<'_, Self>) -> Option<Bind<Self>> {
        Some(match value {
            Stored::Int(value) => bind::<BigInt, _, _>(value),
            Stored::Double(value) => bind::<Double, _, _>(value),
            Stored::Text(value) => bind::<Text, _, _>(value.to_owned()),
            Stored::Bytes(value) => bind::<Binary, _, _>(value.to_vec()),
            _ => return None,
        })
    }

    fn may_respell(_: &[u8], key: &Column<'_, Self>) -> bool {
        !matches!(key.sql_type, "SmallInt" | "Integer" | "BigInt" | "Double" | "Text" | "Binary")
    }

    fn bind_count(count: i64) -> Bind<Self> {
        bind::<BigInt, _, _>(count)
    }

    fn scans_or_sorts(step: &FactRow) -> Option<String> {
        let detail = fact(step, "detail")?;
        let scans = detail.starts_with("SCAN ") && !detail.contains("CONSTANT ROW");
        (scans || detail.starts_with("USE TEMP B-TREE") || detail.contains(" AUTOMATIC "))
            .then(|| detail.to_owned())
    }

    fn display(mut value: SqliteValue<'_, '_, '_>) -> String {
        value.read_text().to_owned()
    }
}
