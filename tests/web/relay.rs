//! Real GraphQL queries, against the algorithm of the Relay cursor connections specification.

use std::sync::Mutex;

use async_graphql::{
    EmptyMutation, EmptySubscription, Enum, Object, Request, Schema, SimpleObject, Variables,
};
use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::relay;
use serde_json::{Value, json};

use crate::support::paginator;
use crate::support::sqlite::{Conn, run};

diesel::table! {
    books { id -> Integer, shelf -> Integer, year -> Nullable<Integer> }
}

#[derive(Queryable, Selectable, SimpleObject, Paginate)]
#[paginate(default_size = 3, max_size = 8, order(newest, by(year desc nulls_last)))]
struct Book {
    #[tiebreak]
    id: i32,
    #[tenant_scope]
    shelf: i32,
    year: Option<i32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
#[graphql(remote = "BookSort")]
enum BookOrder {
    Default,
    #[default]
    Newest,
}

#[derive(SimpleObject)]
struct Counted {
    total_count: u64,
}

struct Query(Mutex<Conn>);

#[Object]
#[allow(clippy::too_many_arguments)]
impl Query {
    async fn books(
        &self,
        after: Option<String>,
        before: Option<String>,
        first: Option<i32>,
        last: Option<i32>,
        #[graphql(default = 1)] shelf: i32,
        #[graphql(default)] order: BookOrder,
    ) -> async_graphql::Result<relay::Connection<Book, Counted>> {
        relay::connection_with(after, before, first, last, |request| async move {
            let listing = books::table.paginate::<Book>(&paginator(), &request).scope(shelf);
            let page =
                listing.sort(order.into()).total(CountMode::Exact).load(&mut *self.0.lock().unwrap())?;
            let total_count = page.total.map_or(0, Total::value);
            Ok((page, Counted { total_count }))
        })
        .await
    }

    async fn refused(&self) -> async_graphql::Result<relay::Connection<i32>> {
        let refusal = pagination_runtime::Error::custom(404, "no_such_shelf", "no shelf has that id");
        relay::connection(None, None, None, None, async |_| Err(refusal)).await
    }

    /// The query has an `order` of its own, which is the programmer's error.
    async fn unsupported(&self) -> async_graphql::Result<relay::Connection<i32>> {
        relay::connection(None, None, None, None, |request| async move {
            let listing = books::table.order(books::year).paginate::<Book>(&paginator(), &request).scope(1);
            Ok(listing.load(&mut *self.0.lock().unwrap())?.map(|book: Book| book.id))
        })
        .await
    }
}

/// Shelf 1, newest first.
const SHELF: [i64; 5] = [4, 2, 1, 5, 3];

struct Client(Schema<Query, EmptyMutation, EmptySubscription>);

impl Client {
    /// Shelf 2 has the ids 11 to 22, with no year.
    fn new() -> Self {
        let mut conn = Conn::establish(":memory:").unwrap();
        run(
            &mut conn,
            "CREATE TABLE books (id INTEGER PRIMARY KEY, shelf INTEGER, year INTEGER);
             INSERT INTO books VALUES (1, 1, 1990), (2, 1, 1990), (3, 1, NULL), (4, 1, 2005), (5, 1, NULL);
             WITH RECURSIVE n(id) AS (SELECT 11 UNION ALL SELECT id + 1 FROM n WHERE id < 22)
             INSERT INTO books SELECT id, 2, NULL FROM n",
        );
        Self(Schema::new(Query(Mutex::new(conn)), EmptyMutation, EmptySubscription))
    }

    async fn respond(&self, arguments: Value) -> Value {
        let query = "query ($after: String, $before: String, $first: Int, $last: Int, $shelf: Int! = 1,
                            $order: BookOrder! = NEWEST) {
            books(after: $after, before: $before, first: $first, last: $last, shelf: $shelf, order: $order) {
                edges { cursor node { id } }
                pageInfo { hasPreviousPage hasNextPage startCursor endCursor }
                totalCount
            }
        }";
        json!(self.0.execute(Request::new(query).variables(Variables::from_json(arguments))).await)
    }

    async fn books(&self, arguments: Value) -> Value {
        let response = self.respond(arguments).await;
        assert_eq!(response["errors"], Value::Null);
        response["data"]["books"].clone()
    }

    async fn error(&self, arguments: Value) -> (Value, Value) {
        let error = &self.respond(arguments).await["errors"][0];
        (error["extensions"]["code"].clone(), error["message"].clone())
    }
}

fn edges(connection: &Value, pointer: &str) -> Vec<Value> {
    connection["edges"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edge| edge.pointer(pointer).unwrap().clone())
        .collect()
}

#[tokio::test]
async fn every_combination_of_arguments_follows_the_specification() {
    let client = Client::new();
    let cursors = edges(&client.books(json!({ "first": 8 })).await, "/cursor");
    let anchors = || [None].into_iter().chain((0..SHELF.len()).map(Some));
    let counts = [None, Some(0), Some(1), Some(2), Some(5), Some(6)];
    for (after, before) in anchors().flat_map(|after| anchors().map(move |before| (after, before))) {
        for (first, last) in counts.into_iter().flat_map(|first| counts.map(|last| (first, last))).skip(1) {
            let cursor = |index: Option<usize>| index.map(|index| &cursors[index]);
            let case = format!("after {after:?}, before {before:?}, first {first:?}, last {last:?}");
            let arguments =
                json!({ "after": cursor(after), "before": cursor(before), "first": first, "last": last });
            let connection = client.books(arguments).await;

            let range: Vec<usize> =
                (after.map_or(0, |after| after + 1)..before.unwrap_or(SHELF.len())).collect();
            let kept = &range[..first.unwrap_or(usize::MAX).min(range.len())];
            let kept = &kept[last.map_or(0, |last| kept.len().saturating_sub(last))..];
            assert_eq!(
                edges(&connection, "/node/id"),
                kept.iter().map(|&i| SHELF[i]).collect::<Vec<_>>(),
                "{case}"
            );
            assert_eq!(
                edges(&connection, "/cursor"),
                kept.iter().map(|&i| cursors[i].clone()).collect::<Vec<_>>()
            );
            let page_info = json!({
                "hasPreviousPage": last.map_or(after.is_some(), |last| range.len() > last),
                "hasNextPage": first.map_or(before.is_some(), |first| range.len() > first),
                "startCursor": cursor(kept.first().copied()),
                "endCursor": cursor(kept.last().copied()),
            });
            assert_eq!(connection["pageInfo"], page_info, "{case}");
            assert_eq!(connection["totalCount"], 5);
        }
    }
}

#[tokio::test]
async fn a_missing_count_is_the_default_size_and_a_large_one_the_maximum() {
    let client = Client::new();
    let summary = async |arguments| {
        let connection = client.books(arguments).await;
        let info = &connection["pageInfo"];
        json!([edges(&connection, "/node/id"), info["hasPreviousPage"], info["hasNextPage"]])
    };
    assert_eq!(summary(json!({ "after": "" })).await, json!([[4, 2, 1], false, true]));
    let oldest = edges(&client.books(json!({ "last": 1 })).await, "/cursor");
    assert_eq!(summary(json!({ "before": oldest[0] })).await, json!([[2, 1, 5], true, true]));
    assert_eq!(
        summary(json!({ "shelf": 2, "first": i32::MAX })).await,
        json!([[22, 21, 20, 19, 18, 17, 16, 15], false, true])
    );
    assert_eq!(
        summary(json!({ "shelf": 2, "last": i32::MAX })).await,
        json!([[18, 17, 16, 15, 14, 13, 12, 11], true, false])
    );
    assert_eq!(summary(json!({ "shelf": 3, "first": 0 })).await, json!([[], false, false]));
}

#[tokio::test]
async fn last_beside_a_clamped_first_is_refused() {
    // The answer is the 10th row, and the maximum of 8 would have given the 8th.
    let (code, _) = Client::new().error(json!({ "shelf": 2, "first": 10, "last": 1 })).await;
    assert_eq!(code, "invalid_page_size");
}

#[tokio::test]
async fn errors_carry_their_code_and_no_internals() {
    let client = Client::new();
    for name in ["first", "last"] {
        let message = format!("`{name}` cannot be negative");
        assert_eq!(client.error(json!({ name: -1 })).await, (json!("invalid_page_size"), json!(message)));
    }
    let cursor = &client.books(json!({})).await["pageInfo"]["endCursor"];
    assert_eq!(client.error(json!({ "after": "?" })).await.0, "malformed_cursor");
    assert_eq!(client.error(json!({ "before": cursor, "shelf": 2 })).await.0, "invalid_signature");
    assert_eq!(client.error(json!({ "after": cursor, "order": "DEFAULT" })).await.0, "query_changed");

    let error = &json!(client.0.execute("{ unsupported { nodes } }").await)["errors"][0];
    assert_eq!(error["extensions"]["code"], "unsupported_query");
    assert_eq!(error["message"], "the server could not answer the request");
    let own = &json!(client.0.execute("{ refused { nodes } }").await)["errors"][0];
    assert_eq!([&own["extensions"]["code"], &own["message"]], ["no_such_shelf", "no shelf has that id"]);
}

#[test]
fn the_types_have_the_names_that_the_specification_requires() {
    let sdl = Client::new().0.sdl();
    for line in ["type BookConnection {", "edges: [BookEdge!]!", "pageInfo: PageInfo!", "cursor: String!"] {
        assert!(sdl.contains(line), "{line}");
    }
}
