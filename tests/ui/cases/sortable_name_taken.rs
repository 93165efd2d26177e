use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }

#[derive(Paginate)]
struct Post {
    #[tiebreak]
    #[sortable]
    id: i64,
    #[sortable(name = "ID")]
    title: String,
}

fn main() {}
