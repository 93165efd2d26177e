use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
}

fn pull(paginator: &Paginator) {
    let _ = Order::changes(paginator, &SyncRequest::default());
}

fn main() {}
