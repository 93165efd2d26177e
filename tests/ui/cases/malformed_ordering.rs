use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
#[paginate(order(top, score desc))]
struct Post {
    #[tiebreak]
    id: i64,
    score: Option<i32>,
}

fn main() {}
