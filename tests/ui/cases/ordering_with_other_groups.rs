use diesel::prelude::*;
use pagination_runtime::prelude::*;

diesel::table! { posts { id -> BigInt, org_id -> Integer, title -> Text } }
diesel::table! { notes { id -> BigInt, post_id -> BigInt, org_id -> Integer } }
diesel::joinable!(notes -> posts (post_id));
diesel::allow_tables_to_appear_in_same_query!(posts, notes);

#[derive(Queryable, Selectable, Paginate)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
}

fn list(conn: &mut SqliteConnection, paginator: &Paginator, request: &PageRequest) {
    type Grouped = diesel::dsl::GroupBy<diesel::dsl::InnerJoin<posts::table, notes::table>, posts::id>;
    let order = pagination_runtime::OrderBy::<Post, _, Grouped>::new().by(Key::asc(diesel::dsl::count(notes::id)));
    let listing = posts::table.inner_join(notes::table).paginate::<Post>(paginator, request);
    let _ = listing.scope(1).order_by(order).select(Post::as_select()).load(conn);
}

fn main() {}
