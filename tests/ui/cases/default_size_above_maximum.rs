use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
#[paginate(default_size = 50, max_size = 10)]
struct Post {
    #[tiebreak]
    id: i64,
}

fn main() {}
