use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, change_seq -> BigInt, updated_at -> Timestamp } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync(updated_at)]
    change_seq: i64,
}

fn main() {}
