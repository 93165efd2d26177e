use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, change_seq -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
#[sync(journal)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync(commit_order)]
    change_seq: i64,
}

fn main() {}
