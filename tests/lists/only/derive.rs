//! What the derive reads and generates. It knows no backend, so SQLite shows it all.

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use crate::support::sqlite::{Conn, Database};
use crate::support::*;

mod schema {
    diesel::table! {
        #[sql_name = "order"]
        shelf (aisle, slot) {
            aisle -> Integer,
            slot -> Integer,
            r#type -> Text,
            #[sql_name = "unit \"price\""]
            price -> Nullable<Integer>,
            code -> Text,
        }
    }
}

use schema::shelf;

fn stocked() -> (Database, Conn) {
    Database::with(
        r#"CREATE TABLE "order" (aisle INTEGER, slot INTEGER, type TEXT NOT NULL, "unit ""price""" INTEGER,
               code TEXT NOT NULL UNIQUE, PRIMARY KEY (aisle, slot));
           INSERT INTO "order" VALUES (1, 1, 'b', 5, 'd'), (1, 2, 'a', NULL, 'C'), (2, 1, 'b', 5, 'b'), (2, 2, 'a', 3, 'A')"#,
    )
}

/// Walks the model `$model`, and compares the rows' codes.
macro_rules! assert_codes {
    ($model:ty, $sort:expr, $expected:literal) => {
        let (_database, mut conn) = stocked();
        assert_walks(&$expected.chars().map(String::from).collect::<Vec<_>>(), &[1, 3], |request| {
            let list = shelf::table
                .select((<$model>::as_select(), shelf::code))
                .paginate::<$model>(&paginator(), request);
            Ok(list.sort($sort).load(&mut conn)?.map(|(_, code): ($model, String)| code))
        });
    };
}

type Price = Option<i32>;

#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = schema::shelf)]
#[paginate(order(r#loop, by(r#type desc)), order(cheap_first, by(cost nulls_last)))]
struct Named {
    #[tiebreak]
    aisle: i32,
    #[tiebreak(asc)]
    slot: i32,
    #[sort(position = 2)]
    r#type: String,
    #[sort(desc, nulls_first, position = 1)]
    #[diesel(column_name = price)]
    cost: Price,
}

#[test]
fn raw_identifiers_aliases_renamed_columns_and_positions() {
    assert_codes!(Named, NamedSort::Default, "CdbA");
    assert_codes!(Named, NamedSort::Loop, "bdAC");
    assert_codes!(Named, NamedSort::CheapFirst, "AdbC");
    let cursor = NamedLoopCursor::from(&Named { aisle: 1, slot: 2, r#type: "a".into(), cost: None });
    assert_eq!(serde_json::to_string(&cursor).unwrap(), r#"{"type":"a","aisle":1,"slot":2}"#);
}

#[test]
fn sorts_parse_as_people_type_them() {
    for text in ["cheap_first", "Cheap-First", " CHEAP_FIRST "] {
        assert_eq!(text.parse::<NamedSort>().unwrap(), NamedSort::CheapFirst);
    }
    assert_eq!(
        serde_json::from_str::<[NamedSort; 2]>(r#"["", "loop"]"#).unwrap(),
        [NamedSort::Default, NamedSort::Loop]
    );
    let error = "dear".parse::<NamedSort>().unwrap_err();
    assert!(
        error.code() == "unknown_sort" && error.to_string().ends_with("default, loop, cheap_first"),
        "{error}"
    );
}

define_sql_function!(fn lower(text: diesel::sql_types::Text) -> diesel::sql_types::Text);

#[derive(Queryable, Selectable)]
#[diesel(table_name = shelf)]
#[allow(dead_code)]
struct Details {
    price: Option<i32>,
}

#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = shelf)]
#[paginate(order(spread, by(spread desc)))]
#[allow(dead_code)]
struct Computed {
    #[diesel(embed)]
    details: Details,
    #[tiebreak(unique)]
    code: String,
    #[sort]
    #[diesel(select_expression = lower(shelf::code))]
    folded: String,
    #[diesel(select_expression = shelf::aisle * 10 - shelf::slot)]
    #[diesel(select_expression_type = <<shelf::aisle as std::ops::Mul<i32>>::Output as std::ops::Sub<shelf::slot>>::Output)]
    spread: i32,
}

#[test]
fn select_expressions_embeds_and_a_vouched_tiebreak() {
    assert_codes!(Computed, ComputedSort::Default, "AbCd");
    assert_codes!(Computed, ComputedSort::Spread, "bAdC");
}

/// The sort key is half of the primary key, so the tiebreak is not unique by itself.
#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = shelf)]
#[paginate(default_size = 2, max_size = 3)]
struct Halved {
    #[sort(desc)]
    aisle: i32,
    #[tiebreak]
    slot: i32,
}

#[test]
fn a_composed_ordering_keeps_the_whole_primary_key() {
    let (_database, mut conn) = stocked();
    let list =
        |request: &PageRequest| shelf::table.paginate::<Halved>(&paginator(), request).select(shelf::code);
    assert_walks(&["A", "C", "b", "d"].map(String::from), &[1], |request| {
        list(request).by(Key::asc(shelf::r#type)).load(&mut conn)
    });
    let sizes = [0, 9].map(|size| {
        list(&PageRequest::default().limit(size)).load::<String, _>(&mut conn).unwrap().items.len()
    });
    assert_eq!(sizes, [2, 3]);
}

#[derive(Queryable, Selectable, Paginate)]
#[diesel(table_name = shelf)]
struct Converted {
    #[tiebreak(unique)]
    #[diesel(deserialize_as = String)]
    #[paginate(lossless)]
    code: Box<str>,
}

#[test]
fn a_lossless_conversion_is_a_key() {
    assert_codes!(Converted, ConvertedSort::Default, "ACbd");
    assert_eq!(ConvertedCursor::from(&Converted { code: "a".into() }).code, "a");
}

/// The generated code leans on no name in scope, and passes strict lints.
#[deny(warnings, missing_docs, missing_debug_implementations, clippy::pedantic)]
#[allow(dead_code)]
pub mod hostile {
    use pagination_runtime as renamed;

    struct Option;
    struct Result;
    struct Some;
    struct Ok;
    struct Default;
    struct String;
    mod core {}
    mod serde {}

    /// Its fields have the names that generated code might want.
    #[derive(Debug, renamed::Paginate)]
    #[diesel(table_name = super::shelf)]
    #[paginate(crate = renamed, resource = "stock")]
    pub struct Clashing {
        #[tiebreak]
        #[diesel(column_name = aisle)]
        model: i32,
        #[tiebreak]
        #[diesel(column_name = slot)]
        serializer: i32,
        #[sort]
        #[diesel(column_name = code)]
        order: std::string::String,
    }
}

#[test]
fn a_token_is_bound_to_its_resource() {
    let cursor = hostile::ClashingCursor { order: "a".into(), model: 1, serializer: 1 };
    let token = paginator().sign(&cursor, (), &()).unwrap();
    assert_eq!(paginator().verify::<hostile::ClashingCursor>(&token, (), &()).unwrap(), cursor);
    assert_eq!(paginator().verify::<HalvedCursor>(&token, (), &()).unwrap_err().code(), "wrong_resource");
}
