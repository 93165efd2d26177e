use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, updated_at -> Timestamp } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync(updated_at)]
    updated_at: String,
}

fn operate() {
    let _ = Order::sync_admin();
}

fn main() {}
