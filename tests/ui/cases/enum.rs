use pagination_runtime::prelude::*;

#[derive(Paginate)]
enum Post {
    Draft,
}

fn main() {}
