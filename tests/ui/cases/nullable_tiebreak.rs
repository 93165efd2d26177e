use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
struct Post {
    #[tiebreak(unique)]
    score: Option<i32>,
}

fn main() {}
