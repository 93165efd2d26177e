use pagination_runtime::prelude::*;

diesel::table! { votes (post_id, user_id) { post_id -> BigInt, user_id -> BigInt } }

#[derive(Paginate)]
struct Vote {
    #[tiebreak]
    post_id: i64,
    user_id: i64,
}

fn main() {}
