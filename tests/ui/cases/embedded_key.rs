use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, score -> Nullable<Integer>, title -> Text } }
diesel::table! { users { id -> BigInt } }
diesel::allow_tables_to_appear_in_same_query!(posts, users);

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
}

#[derive(Queryable, Selectable, Paginate)]
struct User {
    #[tiebreak]
    id: i64,
    #[sort]
    #[diesel(embed)]
    post: Post,
}

fn main() {}
