use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }

#[derive(Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[sortable(desc)]
    title: String,
}

fn main() {}
