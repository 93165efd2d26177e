//! JSON Schema, through schemars.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::shapes;
use crate::Sort;

macro_rules! described_by_shape {
    ($($name:ident $(<$($parameter:ident),*>)?),*) => {$(
        impl$(<$($parameter: JsonSchema),*>)? JsonSchema for crate::$name$(<$($parameter),*>)? {
            fn schema_name() -> Cow<'static, str> {
                <shapes::$name$(<$($parameter),*>)?>::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                <shapes::$name$(<$($parameter),*>)?>::schema_id()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <shapes::$name$(<$($parameter),*>)?>::json_schema(generator)
            }
        }
    )*};
}

described_by_shape!(PageRequest, NumberedRequest, Token, Page<R>, NumberedPage<R>, Total);
#[cfg(feature = "http")]
described_by_shape!(Problem);

/// The names of a model's orderings.
pub fn sort_json_schema<S: Sort>() -> Schema {
    json_schema!({ "description": super::SORT, "type": "string", "enum": S::NAMES, "default": S::default().name() })
}

#[doc(hidden)]
#[macro_export]
macro_rules! __sort_schemars {
    ($sort:ident) => {
        impl $crate::__private::schemars::JsonSchema for $sort {
            fn schema_name() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                ::std::borrow::Cow::Borrowed(::core::stringify!($sort))
            }

            fn schema_id() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                ::std::borrow::Cow::Borrowed(::core::any::type_name::<Self>())
            }

            fn json_schema(
                _: &mut $crate::__private::schemars::SchemaGenerator,
            ) -> $crate::__private::schemars::Schema {
                $crate::__private::sort_json_schema::<Self>()
            }
        }
    };
}
