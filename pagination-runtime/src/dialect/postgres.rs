//! PostgreSQL. A stored value is its bytes in the binary wire format, bound as the type that the
//! server said it has. That is exact for every type, including those that Rust knows nothing of.

use std::io::Write;
use std::marker::PhantomData;

use diesel::pg::{Pg, PgMetadataLookup, PgTypeMetadata, PgValue};
use diesel::serialize::{self, IsNull, Output, ToSql};
use diesel::sql_types::{BigInt, HasSqlType, Text};

use super::{FactRow, Grammar, Indexes, Lexicon, Rules, Strategy, Unsortable, fact};
use crate::model::{Bind, Column, bind};
use crate::position::{self, KeyTable, Stored};

const INT8: u32 = 20;
const INT4: u32 = 23;
const TEXT: u32 = 25;
const VARCHAR: u32 = 1043;
/// Stands for a type that is bound as Diesel declares it. The numbers of types that are not built
/// in differ between databases, so they stay out of tokens.
const AS_DECLARED: u32 = 0;

/// The built-in types with fixed numbers: `number, number of its array => Diesel's name if the
/// typed form is exact`.
macro_rules! built_in {
    ($($oid:literal, $array:literal => $exact:expr;)*) => {
        /// `None` if the type is not listed.
        fn exact_as(oid: u32) -> Option<Option<&'static str>> {
            match oid { $($oid => Some($exact),)* _ => None }
        }

        fn bind_built_in(oid: u32, bytes: &[u8]) -> Option<Bind<Pg>> {
            match oid { $($oid => Pg::bind_wire::<BuiltIn<$oid, $array>>(bytes),)* _ => None }
        }
    };
}

built_in! {
    16, 1000 => Some("Bool");
    17, 1001 => Some("Binary");
    19, 1003 => None; // name
    20, 1016 => Some("BigInt");
    21, 1005 => Some("SmallInt");
    23, 1007 => Some("Integer");
    700, 1021 => Some("Float");
    701, 1022 => Some("Double");
    // char(n). Diesel calls it text, and as text its padding would count.
    1042, 1014 => None;
    1082, 1182 => Some("Date");
    1083, 1183 => Some("Time");
    1114, 1115 => Some("Timestamp");
    1184, 1185 => Some("Timestamptz");
    1186, 1187 => None; // interval
    1700, 1231 => None; // numeric
    2950, 2951 => Some("Uuid");
}

struct BuiltIn<const OID: u32, const ARRAY: u32>;

impl<const OID: u32, const ARRAY: u32> HasSqlType<BuiltIn<OID, ARRAY>> for Pg {
    fn metadata(_: &mut (dyn PgMetadataLookup + 'static)) -> PgTypeMetadata {
        PgTypeMetadata::new(OID, ARRAY)
    }
}

struct Wire<ST>(Vec<u8>, PhantomData<fn() -> ST>);

impl<ST> std::fmt::Debug for Wire<ST> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl<ST> ToSql<ST, Pg> for Wire<ST> {
    fn to_sql<'b>(&'b self, out: &mut Output<'b, '_, Pg>) -> serialize::Result {
        out.write_all(&self.0)?;
        Ok(IsNull::No)
    }
}

impl Rules for Pg {
    const GRAMMAR: &'static Grammar = &Grammar {
        name: "PostgreSQL",
        strategy: Strategy::Union,
        nulls_are_smallest: false,
        nulls_clause: true,
        row_locks: true,
        cuts_long_text: false,
        copy_typed_keys: false,
        always: "TRUE",
        value_prefix: "",
        date_function: None,
        explain: Some("EXPLAIN "),
        explain_plan: "EXPLAIN (COSTS OFF) ",
        prefer_indexes: Some(
            "SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, setting), ', '), \
             count(set_config(name, 'off', false)) FROM pg_settings \
             WHERE name IN ('enable_seqscan', 'enable_sort', 'enable_incremental_sort', 'jit')",
        ),
        rows_to_plan: 8,
        indexes: Indexes {
            partial: true,
            expressions: true,
            null_order: true,
            backward_ranges: true,
            schema_on_name: false,
        },
        lexicon: Lexicon::Postgres,
    };

    #[inline]
    fn store(value: &mut PgValue<'_>, key: &Column<'_, Self>, out: &mut KeyTable) -> Result<(), Unsortable> {
        let (oid, bytes) = (value.get_oid().get(), value.as_bytes());
        if let Some(exact_as) = exact_as(oid) {
            out.push(Stored::Wire(oid, bytes), key.trusted && exact_as == Some(key.sql_type));
            return Ok(());
        }
        if let (TEXT | VARCHAR, Ok(text)) = (oid, str::from_utf8(bytes)) {
            out.push(Stored::Text(text), key.trusted && key.sql_type == "Text");
            return Ok(());
        }
        // Type numbers from 16384 up are the database's own. The name `Text` also ends `Array<Text>`,
        // whose number is built in.
        if oid >= 16384 && key.sql_type == "Text" {
            return Err(Unsortable(
                "is declared as `Text` but has a type of its own, such as citext, which compares \
                 differently; declare that type, such as `Citext`, in `table!`",
            ));
        }
        out.push(Stored::Wire(AS_DECLARED, bytes), false);
        Ok(())
    }

    fn bind_stored(value: Stored<'_>, key: &Column<'_, Self>) -> Option<Bind<Self>> {
        match value {
            Stored::Text(text) => Some(bind::<Text, _, _>(text.to_owned())),
            Stored::Wire(AS_DECLARED, bytes) => (key.bind_wire)(bytes),
            Stored::Wire(oid, bytes) => bind_built_in(oid, bytes),
            _ => None,
        }
    }

    fn bind_wire<ST: 'static>(bytes: &[u8]) -> Option<Bind<Self>>
    where
        Self: HasSqlType<ST>,
    {
        Some(bind::<ST, _, _>(Wire::<ST>(bytes.to_vec(), PhantomData)))
    }

    /// A trailing space may be the padding of a char(n).
    fn may_respell(typed: &[u8], key: &Column<'_, Self>) -> bool {
        key.sql_type == "Text" && position::decode::<&str>(typed).is_some_and(|text| text.ends_with(' '))
    }

    fn bind_count(count: i64) -> Bind<Self> {
        bind::<BigInt, _, _>(count)
    }

    /// The plan's first line is its top node: `Seq Scan on posts  (cost=0.00..1.05 rows=5 width=4)`.
    fn estimate(plan: &[FactRow]) -> Option<u64> {
        let line = fact(plan.first()?, "QUERY PLAN")?;
        line.rsplit_once(" rows=")?.1.split(' ').next()?.parse().ok()
    }

    fn scans_or_sorts(step: &FactRow) -> Option<String> {
        let node = fact(step, "QUERY PLAN")?.trim_start_matches([' ', '-', '>']);
        let scans = node.trim_start_matches("Parallel ").starts_with("Seq Scan ");
        (scans || matches!(node, "Sort" | "Incremental Sort")).then(|| node.to_owned())
    }

    fn display(value: PgValue<'_>) -> String {
        let bytes = value.as_bytes();
        match (value.get_oid().get(), bytes.try_into(), bytes.try_into()) {
            (INT8, Ok(bytes), _) => i64::from_be_bytes(bytes).to_string(),
            (INT4, _, Ok(bytes)) => i32::from_be_bytes(bytes).to_string(),
            _ => String::from_utf8_lossy(bytes).into_owned(),
        }
    }
}
