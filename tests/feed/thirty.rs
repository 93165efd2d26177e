//! An application of thirty tables with journals.

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use serde::Serialize;

pub struct Owner;

/// Calls a macro with each model and its table.
macro_rules! with_thirty {
    ($each:ident) => {
        $each! {
            A0 a0, A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6, A7 a7, A8 a8, A9 a9,
            B0 b0, B1 b1, B2 b2, B3 b3, B4 b4, B5 b5, B6 b6, B7 b7, B8 b8, B9 b9,
            C0 c0, C1 c1, C2 c2, C3 c3, C4 c4, C5 c5, C6 c6, C7 c7, C8 c8, C9 c9
        }
    };
}

macro_rules! models {
    ($($model:ident $table:ident),*) => {$(
        diesel::table! { $table { id -> BigInt, org -> Integer } }

        #[derive(Queryable, Selectable, Serialize, Paginate)]
        #[diesel(table_name = $table)]
        #[sync(journal)]
        pub struct $model {
            #[tiebreak]
            id: i64,
            #[tenant_scope]
            org: i32,
        }

        impl Access<Owner> for $model {
            fn grant(_: &Owner) -> Option<Grant<Self>> {
                Some(Grant::scope(1))
            }
        }
    )*};
}

with_thirty! { models }
pub(crate) use with_thirty;
