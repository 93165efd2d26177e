//! JSON Schema, through schemars.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::shapes;
use crate::exec::Total;
use crate::feed::{Change, SyncBatch, SyncRequest};
#[cfg(feature = "http")]
use crate::integrations::Problem;
use crate::list::{NumberedPage, NumberedRequest, Page, PageRequest};
use crate::model::Sort;
use crate::token::Token;

macro_rules! described_by {
    ($($name:ident $(<$($parameter:ident),*>)? => $shape:ty;)*) => {$(
        impl$(<$($parameter: JsonSchema),*>)? JsonSchema for $name$(<$($parameter),*>)? {
            fn schema_name() -> Cow<'static, str> {
                <$shape>::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                <$shape>::schema_id()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <$shape>::json_schema(generator)
            }
        }
    )*};
}

described_by! {
    PageRequest => shapes::PageRequest;
    NumberedRequest => shapes::NumberedRequest;
    SyncRequest => shapes::SyncRequest;
    Token => shapes::Token;
    Total => shapes::Total;
    Page<R> => shapes::Page<R>;
    NumberedPage<R> => shapes::NumberedPage<R>;
    Change<T, Id, Time> => shapes::Change<T, Id, Time>;
    SyncBatch<T, Id, Time> => shapes::SyncBatch<shapes::Change<T, Id, Time>>;
}
#[cfg(feature = "http")]
described_by!(Problem => shapes::Problem;);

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
