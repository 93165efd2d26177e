use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }
diesel::table! { notes { id -> BigInt, post_id -> BigInt, org_id -> Integer } }
diesel::joinable!(notes -> posts (post_id));
diesel::allow_tables_to_appear_in_same_query!(posts, notes);

struct Post;

#[derive(Queryable, Selectable, Paginate)]
#[paginate(within = Post)]
struct Note {
    #[tiebreak]
    id: i64,
}

fn main() {}
