//! The OpenAPI document. Its paths, parameters and schemas come from the handlers.

use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

use crate::api::{self, changes, tickets};

#[derive(OpenApi)]
#[openapi(
    info(title = "Help desk", description = "The example app of pagination-runtime."),
    paths(
        tickets::list_tickets,
        tickets::number_tickets,
        tickets::count_new_tickets,
        tickets::create_ticket,
        tickets::delete_ticket,
        api::list_feeds,
        api::pull_changes,
        changes::poll_changes,
        changes::stream_changes,
    ),
    security(("credential" = []))
)]
struct Document;

pub fn document() -> utoipa::openapi::OpenApi {
    let mut document = Document::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("credential", bearer);
    document
}
