use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    #[sync(commit_order)]
    id: i64,
}

fn main() {}
