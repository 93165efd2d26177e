use pagination_runtime::prelude::*;

#[derive(Paginate)]
union Post {
    id: i64,
}

fn main() {}
