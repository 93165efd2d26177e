use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, org_id -> Integer, branch_id -> Integer } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[narrowing]
    org_id: i32,
    #[narrowing]
    branch_id: i32,
}

fn main() {}
