use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, org_id -> Integer } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    #[narrowing]
    org_id: i32,
}

fn main() {}
