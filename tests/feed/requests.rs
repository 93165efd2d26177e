//! A feed's request, as clients send it.

use pagination_runtime::prelude::*;
use serde_json::json;

fn parse(query: &str) -> SyncRequest {
    serde_urlencoded::from_str(query).unwrap()
}

#[test]
fn a_query_string_and_json_give_the_same_request() {
    let expected = SyncRequest::default().cursor("abc").limit(50);
    assert_eq!(parse("cursor=abc&limit=50&device=7"), expected);
    assert_eq!(
        serde_json::from_value::<SyncRequest>(json!({"cursor": "abc", "limit": 50})).unwrap(),
        expected
    );
    assert_eq!(parse("cursor=&limit=&sort=&page="), SyncRequest::default());
    assert_eq!(
        serde_json::from_value::<SyncRequest>(json!({"cursor": null})).unwrap(),
        SyncRequest::default()
    );
}

#[test]
fn what_a_feed_does_not_take_is_refused_by_name() {
    for (query, code, name) in [
        ("sort=newest", "invalid_parameter", "`sort`"),
        ("page=2", "invalid_parameter", "`page`"),
        ("include_deleted=false", "invalid_parameter", "`include_deleted`"),
        ("cursor=a&cursor=b", "invalid_parameter", "`cursor`"),
        ("limit=1&limit=2", "invalid_parameter", "`limit`"),
        ("limit=-1", "invalid_page_size", "`limit`"),
        ("limit=abc", "invalid_page_size", "`limit`"),
    ] {
        let mut conn = crate::support::sqlite::Database::new().connect();
        let changes = crate::orders::Order::changes(&crate::support::paginator(), &parse(query));
        let error = changes.scope(1).load(&mut conn).unwrap_err();
        assert!(error.code() == code && error.to_string().contains(name), "{query}: {error:?}");
    }
}
