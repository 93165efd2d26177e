use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { orders { id -> BigInt, org_id -> Integer } }

#[derive(Queryable, Selectable, Paginate)]
struct Order {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

impl Access<i32> for Order {
    fn grant(org_id: &i32) -> Option<Grant<Self>> {
        Some(Grant::scope(org_id).narrow([1, 2]))
    }
}

fn main() {}
