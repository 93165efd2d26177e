//! The names of SQL types, as fingerprints hold them.
//!
//! A name is that of the innermost type: `Integer` for `Nullable<Array<Integer>>`. Stored tokens
//! depend on the exact text, and Rust does not promise that of `std::any::type_name`. So Diesel's
//! types are listed here, under names that never change even if Diesel's do.

use std::any::{TypeId, type_name};

use diesel::sql_types::{self, Nullable};

/// The name of the SQL type `ST`.
pub fn sql_type_name<ST: 'static>() -> &'static str {
    frozen(TypeId::of::<ST>()).unwrap_or_else(|| innermost(type_name::<ST>()))
}

/// A type of the user's own has no other name than the compiler's. Only its last word is used,
/// which is the one in the user's source.
fn innermost(full: &'static str) -> &'static str {
    let name = full.trim_end_matches('>');
    name.rsplit(':').next().unwrap_or(name)
}

/// Each type with its name. A type stands for its `Nullable` too.
macro_rules! frozen {
    ($($(#[$condition:meta])* $name:literal => $sql_type:ty;)*) => {
        fn frozen(id: TypeId) -> Option<&'static str> {
            $($(#[$condition])*
            if id == TypeId::of::<$sql_type>() || id == TypeId::of::<Nullable<$sql_type>>() {
                return Some($name);
            })*
            $($(#[$condition])*
            if is_wrapped::<$sql_type>(id) {
                return Some($name);
            })*
            None
        }

        #[cfg(test)]
        #[test]
        fn each_name_is_the_one_that_the_compiler_gave_when_it_was_frozen() {
            $($(#[$condition])*
            assert_eq!([innermost(type_name::<$sql_type>()), sql_type_name::<Nullable<$sql_type>>()], [$name; 2]);)*
        }
    };
}

/// Whether `id` is an array, a range or the unsigned form of `ST`.
#[allow(clippy::extra_unused_type_parameters, reason = "SQLite has none of these")]
fn is_wrapped<ST: 'static>(id: TypeId) -> bool {
    #[allow(unused_macros)]
    macro_rules! either {
        ($sql_type:ty) => {
            [TypeId::of::<$sql_type>(), TypeId::of::<Nullable<$sql_type>>()]
        };
    }
    let wrapped: &[[TypeId; 2]] = &[
        #[cfg(feature = "postgres")]
        either!(sql_types::Array<ST>),
        #[cfg(feature = "postgres")]
        either!(sql_types::Array<Nullable<ST>>),
        #[cfg(feature = "postgres")]
        either!(sql_types::Range<ST>),
        #[cfg(feature = "postgres")]
        either!(sql_types::Multirange<ST>),
        #[cfg(any(feature = "mysql", feature = "mariadb"))]
        either!(diesel::mysql_like::sql_types::Unsigned<ST>),
    ];
    wrapped.as_flattened().contains(&id)
}

frozen! {
    "BigInt" => sql_types::BigInt;
    "Integer" => sql_types::Integer;
    "Text" => sql_types::Text;
    "Timestamp" => sql_types::Timestamp;
    "Binary" => sql_types::Binary;
    "Bool" => sql_types::Bool;
    "Date" => sql_types::Date;
    "Double" => sql_types::Double;
    "Float" => sql_types::Float;
    "Interval" => sql_types::Interval;
    "Json" => sql_types::Json;
    "Jsonb" => sql_types::Jsonb;
    "Numeric" => sql_types::Numeric;
    "SmallInt" => sql_types::SmallInt;
    "Time" => sql_types::Time;
    "TinyInt" => sql_types::TinyInt;
    #[cfg(feature = "sqlite")] "Timestamptz" => sql_types::TimestamptzSqlite;
    #[cfg(any(feature = "mysql", feature = "mariadb"))] "Datetime" => diesel::mysql_like::sql_types::Datetime;
    #[cfg(feature = "postgres")] "Timestamptz" => sql_types::Timestamptz;
    #[cfg(feature = "postgres")] "Uuid" => sql_types::Uuid;
    #[cfg(feature = "postgres")] "Bpchar" => sql_types::Bpchar;
    #[cfg(feature = "postgres")] "CChar" => sql_types::CChar;
    #[cfg(feature = "postgres")] "Cidr" => sql_types::Cidr;
    #[cfg(feature = "postgres")] "Citext" => sql_types::Citext;
    #[cfg(feature = "postgres")] "Inet" => sql_types::Inet;
    #[cfg(feature = "postgres")] "MacAddr" => sql_types::MacAddr;
    #[cfg(feature = "postgres")] "MacAddr8" => sql_types::MacAddr8;
    #[cfg(feature = "postgres")] "Money" => sql_types::Money;
    #[cfg(feature = "postgres")] "Oid" => sql_types::Oid;
    #[cfg(feature = "postgres")] "PgLsn" => sql_types::PgLsn;
}
