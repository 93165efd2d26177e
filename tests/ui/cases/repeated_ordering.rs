use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }

#[derive(Paginate)]
#[paginate(order(top, by(title)), order(top, by(id)))]
struct Post {
    #[tiebreak]
    id: i64,
    title: String,
}

fn main() {}
