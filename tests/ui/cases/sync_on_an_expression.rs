use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, change_seq -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync(commit_order)]
    #[diesel(select_expression = orders::change_seq + 1_i64)]
    stamp: i64,
}

fn main() {}
