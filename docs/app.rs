// What the axum recipe in web.md takes from the app around it.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use diesel_async::AsyncConnection;
use diesel_async::sync_connection_wrapper::SyncConnectionWrapper;

#[derive(Clone)]
pub struct App {
    pub paginator: Paginator,
}

impl App {
    pub async fn conn(&self) -> SyncConnectionWrapper<Conn> {
        SyncConnectionWrapper::establish("blog.sqlite").await.expect("the database opens")
    }
}

#[derive(Clone)]
pub struct User {
    pub org_id: i32,
}

/// Middleware has verified the credential, and left its user in the request.
impl FromRequestParts<App> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}
