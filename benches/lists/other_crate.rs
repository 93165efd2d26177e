//! The same page through the crate i-love-jesus, which has one direction for all keys, no NULLs and
//! no tokens.

use chrono::NaiveDateTime;
use diesel::pg::Pg;
use diesel::prelude::*;
use diesel::query_builder::{AsQuery, AstPass, Query, QueryFragment, QueryId};
use diesel::query_dsl::RunQueryDslSupport;
use i_love_jesus::{CursorKeysModule, PaginatedQueryBuilder, asc_if};

use crate::events::{Event, EventSort, events};

#[derive(CursorKeysModule)]
#[diesel(table_name = events)]
#[cursor_keys_module(name = keys)]
pub struct Place {
    id: i64,
    created: NaiveDateTime,
    priority: i32,
    status: i32,
}

/// Up to 51 rows past `row`, nearest first, or `None` if the crate cannot express the ordering.
pub fn load(conn: &mut PgConnection, sort: EventSort, back: bool, row: &Event) -> Option<Vec<Event>> {
    let query = events::table.filter(events::org.eq(1)).select(Event::as_select()).limit(51).into_boxed();
    let place = Place { id: row.id, created: row.created, priority: row.priority, status: row.status };
    let builder = PaginatedQueryBuilder::new(query, asc_if(!back)).after(Some(place));
    let builder = match sort {
        EventSort::Default => builder.then_order_by(keys::created),
        EventSort::B => builder.then_order_by(keys::priority),
        EventSort::F => builder.then_order_by(keys::status),
        _ => return None,
    };
    Some(Loadable(builder.then_order_by(keys::id).as_query()).load(conn).unwrap())
}

/// Gives the crate's query the trait that Diesel 2.4 asks of anything that is loaded.
struct Loadable<Q>(Q);

impl<Q> RunQueryDslSupport for Loadable<Q> {}

impl<Q: Query> Query for Loadable<Q> {
    type SqlType = Q::SqlType;
}

impl<Q> QueryId for Loadable<Q> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}

impl<Q: QueryFragment<Pg>> QueryFragment<Pg> for Loadable<Q> {
    fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        self.0.walk_ast(out)
    }
}
