//! The endpoints.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{delete, get};
use axum::{Json, Router};
use diesel::prelude::*;
use diesel::sql_types::Text;
use diesel::sqlite::Sqlite;
use pagination_runtime::extract::{Filters, RequestTarget};
use pagination_runtime::feed::{JsonBatch, Registry};
use pagination_runtime::prelude::*;
use pagination_runtime::{Links, Problem, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use utoipa::{IntoParams, ToSchema};

use crate::auth::Caller;
use crate::models::{Invoice, Ticket, TicketSort, tickets};

pub struct App {
    paginator: Paginator,
    feeds: Registry<Caller, SqliteConnection>,
    conn: Mutex<SqliteConnection>,
}

impl App {
    /// Diesel blocks, so it runs beside the async threads. A real service takes from a pool here.
    async fn run<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self, &mut SqliteConnection) -> T + Send + 'static,
    ) -> T {
        let task = tokio::task::spawn_blocking(move || work(&self, &mut self.conn.blocking_lock()));
        task.await.expect("database work does not panic")
    }
}

pub fn router(paginator: Paginator, conn: SqliteConnection) -> Router {
    let feeds = Registry::new(&paginator).feed::<Ticket>().feed::<Invoice>();
    Router::new()
        .route("/", get(Html(include_str!("index.html"))))
        .route("/openapi.json", get(Json(crate::openapi::document())))
        .route("/tickets", get(list_tickets))
        .route("/tickets/numbered", get(number_tickets))
        .route("/tickets/{id}", delete(delete_ticket))
        .route("/sync", get(list_feeds))
        .route("/sync/{resource}", get(pull_changes))
        .with_state(Arc::new(App { paginator, feeds, conn: Mutex::new(conn) }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TicketFilter {
    /// Only open tickets, or only closed ones.
    open: Option<bool>,
    /// Only tickets whose title has this text.
    search: Option<String>,
}

diesel::define_sql_function!(fn instr(text: Text, part: Text) -> Integer);
diesel::define_sql_function!(fn lower(text: Text) -> Text);

impl TicketFilter {
    fn query(self) -> tickets::BoxedQuery<'static, Sqlite> {
        let mut query = tickets::table.into_boxed();
        if let Some(open) = self.open {
            query = query.filter(tickets::open.eq(open));
        }
        if let Some(search) = self.search {
            query = query.filter(instr(lower(tickets::title), lower(search)).gt(0));
        }
        query
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeepLink {
    /// Without a cursor, centres the page on the ticket with this id.
    around: Option<i64>,
}

/// List tickets by cursor.
#[utoipa::path(get, path = "/tickets", params(PageRequest, TicketSort, TicketFilter, DeepLink), responses(
    (status = OK, description = "A page", body = Page<Ticket>,
        headers(("Link" = String, description = "The first, prev, next and last pages"))),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn list_tickets(
    State(app): State<Arc<App>>,
    caller: Caller,
    request: PageRequest,
    sort: TicketSort,
    Filters(filter): Filters<TicketFilter>,
    Filters(DeepLink { around }): Filters<DeepLink>,
    target: RequestTarget,
) -> Result<(Links, Page<Ticket>)> {
    app.run(move |app, conn| {
        let mut listing = filter.query().paginate::<Ticket>(&app.paginator, &request).access(&caller)?;
        if let Some(id) = around {
            listing = listing.around_id(&id);
        }
        let page = listing.sort(sort).load(conn)?;
        Ok((page.links(target).without("around"), page))
    })
    .await
}

/// List tickets by page number.
#[utoipa::path(get, path = "/tickets/numbered", params(NumberedRequest, TicketSort, TicketFilter), responses(
    (status = OK, description = "A page", body = NumberedPage<Ticket>,
        headers(("Link" = String, description = "The first, prev, next and last pages"))),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn number_tickets(
    State(app): State<Arc<App>>,
    caller: Caller,
    request: NumberedRequest,
    sort: TicketSort,
    Filters(filter): Filters<TicketFilter>,
    target: RequestTarget,
) -> Result<(Links, NumberedPage<Ticket>)> {
    app.run(move |_, conn| {
        let listing = filter.query().paginate_numbered::<Ticket>(&request).access(&caller)?;
        let page = listing.sort(sort).total(CountMode::Exact).load(conn)?;
        Ok((page.links(target), page))
    })
    .await
}

/// Delete a ticket. It leaves the lists, and the feed reports it.
#[utoipa::path(delete, path = "/tickets/{id}", params(("id" = i64, Path)), responses(
    (status = NO_CONTENT, description = "Deleted"),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn delete_ticket(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(id): Path<i64>,
) -> Result<Response> {
    let ticket = tickets::table
        .find(id)
        .filter(tickets::org_id.eq(caller.org_id))
        .filter(tickets::deleted_at.is_null());
    let update = diesel::update(ticket).set(tickets::deleted_at.eq(chrono::Utc::now()));
    Ok(match app.run(|_, conn| update.execute(conn)).await? {
        0 => Problem::new(StatusCode::NOT_FOUND, "no_such_ticket", "no ticket has that id").into_response(),
        _ => StatusCode::NO_CONTENT.into_response(),
    })
}

#[derive(Serialize, ToSchema)]
pub struct Feeds {
    /// The names to pull from `/sync/{resource}`.
    resources: Vec<&'static str>,
}

/// List the feeds that the caller may sync.
#[utoipa::path(get, path = "/sync", responses(
    (status = OK, description = "The feeds", body = Feeds),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn list_feeds(State(app): State<Arc<App>>, caller: Caller) -> Json<Feeds> {
    Json(Feeds { resources: app.feeds.resources(&caller) })
}

/// Pull the changes since a cursor.
#[utoipa::path(get, path = "/sync/{resource}", params(("resource" = String, Path), SyncRequest), responses(
    (status = OK, description = "A batch", body = JsonBatch),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn pull_changes(
    State(app): State<Arc<App>>,
    caller: Caller,
    Path(resource): Path<String>,
    request: SyncRequest,
) -> Result<JsonBatch> {
    app.run(move |app, conn| app.feeds.pull(&resource, &caller, &request, conn)).await
}
