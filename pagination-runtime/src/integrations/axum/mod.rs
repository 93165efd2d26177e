//! axum: requests and sorts are extractors; pages, links and errors are responses.

pub mod extract;
mod respond;
pub(super) mod sort;

use axum::http::request::Parts;

fn query(parts: &Parts) -> &str {
    parts.uri.query().unwrap_or_default()
}
