use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[sort]
    score: i32,
}

fn main() {}
