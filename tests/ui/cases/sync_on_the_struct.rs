use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, change_seq -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
#[sync(commit_order)]
struct Order {
    #[tiebreak]
    id: i64,
    change_seq: i64,
}

fn main() {}
