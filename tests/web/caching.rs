//! No cache may keep what depends on the credential.

use axum::Router;
use axum::http::header::CACHE_CONTROL;
use axum::routing::get;
use pagination_runtime::feed::JsonBatch;
use pagination_runtime::prelude::*;
use pagination_runtime::{Error, Problem};
use serde_json::json;

use crate::server::Server;

fn policies(server: &Server, method: &str, target: &str) -> Vec<String> {
    let headers = server.send(method, "north-admin", target).headers;
    headers.get_all(CACHE_CONTROL).iter().map(|policy| policy.to_str().unwrap().to_owned()).collect()
}

#[test]
fn every_response_of_the_library_is_private_unless_the_handler_says_otherwise() {
    let batch =
        || serde_json::from_value::<JsonBatch>(json!({ "changes": [], "cursor": "", "has_more": false }));
    let router = Router::new()
        .route("/page", get(async || Page::new(vec![1])))
        .route("/numbered", get(async || NumberedPage::new(vec![1], 1, 1)))
        .route("/batch", get(async move || batch().unwrap()))
        .route("/error", get(async || Error::custom(404, "gone", "it is gone")))
        .route("/problem", get(async || Problem::new(axum::http::StatusCode::GONE, "gone", "it is gone")))
        .route("/public", get(async || ([(CACHE_CONTROL, "public, max-age=60")], Page::new(vec![1]))));
    let server = Server::of(router);
    for target in ["/page", "/numbered", "/batch", "/error", "/problem"] {
        assert_eq!(policies(&server, "GET", target), ["private, no-store"], "{target}");
    }
    assert_eq!(policies(&server, "GET", "/public"), ["public, max-age=60"]);
}

#[test]
fn so_is_every_route_of_the_app_that_takes_a_credential() {
    let server = Server::example();
    for target in
        ["/tickets", "/tickets/numbered", "/tickets/new", "/sync", "/sync/tickets", "/tickets?limit=x"]
    {
        assert_eq!(policies(&server, "GET", target), ["private, no-store"], "{target}");
    }
    assert_eq!(policies(&server, "DELETE", "/tickets/1"), ["private, no-store"]);
}
