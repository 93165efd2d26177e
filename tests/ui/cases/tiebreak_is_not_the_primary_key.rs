use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
struct Post {
    id: i64,
    #[tiebreak]
    title: String,
}

fn main() {}
