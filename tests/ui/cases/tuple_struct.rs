use pagination_runtime::prelude::*;

#[derive(Paginate)]
struct Post(#[tiebreak] i64);

fn main() {}
