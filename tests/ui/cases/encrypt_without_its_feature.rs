use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt } }

#[derive(Paginate)]
#[paginate(encrypt)]
struct Post {
    #[tiebreak]
    id: i64,
}

fn main() {}
