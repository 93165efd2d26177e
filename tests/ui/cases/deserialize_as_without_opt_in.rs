use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[sort]
    #[diesel(deserialize_as = String)]
    title: Box<str>,
}

fn main() {}
