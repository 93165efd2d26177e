use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, updated_at -> Timestamp, edited_at -> Nullable<Timestamp> } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[sync(updated_at)]
    edited_at: Option<String>,
}

fn main() {}
