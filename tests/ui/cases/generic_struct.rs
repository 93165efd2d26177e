use pagination_runtime::prelude::*;

#[derive(Paginate)]
struct Post<T> {
    #[tiebreak]
    id: T,
}

fn main() {}
