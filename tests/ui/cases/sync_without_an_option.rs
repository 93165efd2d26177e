use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, change_seq -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync]
    change_seq: i64,
}

fn pull(conn: &mut SqliteConnection, paginator: &Paginator) {
    let _ = Order::changes(paginator, &SyncRequest::default()).load(conn);
}

fn main() {}
