use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders (id, branch_id) { id -> BigInt, branch_id -> Integer, change_seq -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sort]
    branch_id: i32,
    #[sync(commit_order)]
    change_seq: i64,
}

fn main() {}
