//! The keys whose tokens are saved in this folder: every stored form of docs/token-format.md, and
//! the SQL types whose name enters the fingerprint in an odd way.
//!
//! A case's name, types and values are part of its saved tokens, so they never change.

use pagination_runtime::{Page, PageRequest, Result, Token};

/// The row that every token stands after. Row 4 has the same key, so a token that binds a value a
/// little too low repeats this row, and one that binds a value a little too high skips that one.
pub const ANCHOR: i32 = 3;

pub type Load<Conn> = fn(&mut Conn, &PageRequest) -> Result<Page<i32>>;

/// A table `samples` with one key, `val`.
pub struct Case<Conn> {
    pub name: &'static str,
    pub column: &'static str,
    /// A low, a middle and a high value, as SQL. The tokens hold the middle one.
    pub values: [&'static str; 3],
    /// Pages by `.by(Key::asc(samples::val))`.
    pub by_expression: Load<Conn>,
    /// `None` for an SQL type that is only tried as an expression.
    pub model: Option<Model<Conn>>,
}

pub struct Model<Conn> {
    /// Pages by the model's `#[sort]` field.
    pub load: Load<Conn>,
    /// Signs the typed cursor of the row [`ANCHOR`].
    pub sign: fn(&mut Conn) -> Token,
}

/// A [`Case`] for the `Conn` that is in scope.
macro_rules! case {
    ($name:literal, $sql_type:ty $(=> $rust:ty)?, $column:expr, $values:expr) => {{
        use diesel::prelude::*;
        use pagination_runtime::prelude::*;
        use $crate::support::paginator;

        mod schema {
            #[allow(unused_imports)]
            use diesel::sql_types::*;

            pub type Value = $sql_type;
            diesel::table! {
                use diesel::sql_types::Integer;
                use super::Value;

                samples { id -> Integer, val -> Value }
            }
        }
        use schema::samples;

        #[derive(Queryable, Selectable, Paginate)]
        struct Sample {
            #[tiebreak]
            id: i32,
            $(#[sort] val: $rust,)?
        }

        $crate::golden::Case::<Conn> {
            name: $name,
            column: $column,
            values: $values,
            by_expression: |conn, request| {
                let listing = samples::table.paginate::<Sample>(&paginator(), request);
                listing.by(Key::asc(samples::val)).select(samples::id).load(conn)
            },
            model: None$(.or(Some($crate::golden::Model {
                load: |conn: &mut Conn, request| {
                    samples::table.paginate::<Sample>(&paginator(), request).select(samples::id).load(conn)
                },
                sign: |conn| {
                    let id = $crate::golden::ANCHOR;
                    let val: $rust = samples::table.find(id).select(samples::val).get_result(conn).unwrap();
                    paginator().sign(&SampleCursor { val, id }, (), &()).unwrap()
                },
            })))?,
        }
    }};
}

pub(crate) use case;
