use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

type Title = Option<String>;

#[derive(Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[sort]
    title: Title,
}

fn main() {}
