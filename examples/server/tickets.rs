//! The tickets' endpoints.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use diesel::prelude::*;
use diesel::sql_types::Text;
use diesel::sqlite::Sqlite;
use pagination_runtime::extract::{Filters, RequestTarget};
use pagination_runtime::prelude::*;
use pagination_runtime::{Error, Links, Named, ParameterNames, Problem, Result, SortOrder};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::App;
use crate::auth::Caller;
use crate::models::{Ticket, TicketSort, tickets};

/// `sort` chooses among the declared orderings, so the sort by columns needs another name.
pub struct ByColumns;

impl ParameterNames for ByColumns {
    const SORT: &str = "order_by";
}

type Columns = Named<SortOrder<Ticket>, ByColumns>;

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
#[utoipa::path(get, path = "/tickets", params(PageRequest, TicketSort, TicketFilter, DeepLink, Columns), responses(
    (status = OK, description = "A page", body = Page<Ticket>,
        headers(("Link" = String, description = "The first, prev, next and last pages"))),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn list_tickets(
    State(app): State<Arc<App>>,
    caller: Caller,
    request: PageRequest,
    (sort, columns): (TicketSort, Columns),
    Filters(filter): Filters<TicketFilter>,
    Filters(DeepLink { around }): Filters<DeepLink>,
    target: RequestTarget,
) -> Result<(Links, Page<Ticket>)> {
    app.run(move |app, conn| {
        let mut listing = filter.query().paginate::<Ticket>(&app.paginator, &request).access(&caller)?;
        if let Some(id) = around {
            listing = listing.around_id(&id);
        }
        let page = listing.sort(sort).sort_by(&columns).load(conn)?;
        Ok((page.links(target).without("around"), page))
    })
    .await
}

/// List tickets by page number.
#[utoipa::path(get, path = "/tickets/numbered", params(NumberedRequest, TicketSort, TicketFilter, Columns), responses(
    (status = OK, description = "A page", body = NumberedPage<Ticket>,
        headers(("Link" = String, description = "The first, prev, next and last pages"))),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn number_tickets(
    State(app): State<Arc<App>>,
    caller: Caller,
    request: NumberedRequest,
    (sort, columns): (TicketSort, Columns),
    Filters(filter): Filters<TicketFilter>,
    target: RequestTarget,
) -> Result<(Links, NumberedPage<Ticket>)> {
    app.run(move |_, conn| {
        let listing = filter.query().paginate_numbered::<Ticket>(&request).access(&caller)?;
        let page = listing.sort(sort).sort_by(&columns).total(CountMode::Exact).load(conn)?;
        Ok((page.links(target), page))
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Poll {
    /// The `since` of an earlier answer under the same filters. Leave it out to count from now.
    since: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Arrivals {
    /// How many tickets are newer than `since`.
    count: Option<Total>,
    /// Where the count starts.
    since: Token,
}

/// Count the tickets that have arrived.
#[utoipa::path(get, path = "/tickets/new", params(Poll, TicketFilter), responses(
    (status = OK, description = "The count", body = Arrivals),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn count_new_tickets(
    State(app): State<Arc<App>>,
    caller: Caller,
    Filters(Poll { since }): Filters<Poll>,
    Filters(filter): Filters<TicketFilter>,
) -> Result<Json<Arrivals>> {
    app.run(move |app, conn| {
        // The default ordering has the newest first, whatever sort the reader is looking at.
        let request = PageRequest::default().cursor(since.as_deref().unwrap_or_default()).limit(1);
        let listing = filter.query().paginate::<Ticket>(&app.paginator, &request).access(&caller)?;
        let page: Page<Ticket> =
            listing.total(since.is_some().then_some(CountMode::Remaining(99))).load(conn)?;
        let since = since.map_or_else(|| page.head_cursor(), |since| Ok(Token::new(since)))?;
        Ok(Json(Arrivals { count: page.total, since }))
    })
    .await
}

#[derive(Deserialize, ToSchema)]
pub struct NewTicket {
    title: String,
}

/// Open a ticket.
#[utoipa::path(post, path = "/tickets", request_body = NewTicket, responses(
    (status = CREATED, description = "Opened"),
    (status = "4XX", description = "A refusal", body = Problem, content_type = "application/problem+json"),
))]
pub async fn create_ticket(
    State(app): State<Arc<App>>,
    caller: Caller,
    Json(NewTicket { title }): Json<NewTicket>,
) -> Result<StatusCode> {
    // The title is a key, so it has to fit in a token.
    if !(1..=200).contains(&title.trim().chars().count()) {
        return Err(Error::custom(422, "invalid_title", "a title has from 1 to 200 characters"));
    }
    let insert = diesel::insert_into(tickets::table).values((
        tickets::org_id.eq(caller.org_id),
        tickets::title.eq(title.trim().to_owned()),
        tickets::open.eq(true),
    ));
    app.run(|_, conn| insert.execute(conn)).await?;
    Ok(StatusCode::CREATED)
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
) -> Result<StatusCode> {
    let ticket = tickets::table
        .find(id)
        .filter(tickets::org_id.eq(caller.org_id))
        .filter(tickets::deleted_at.is_null());
    let update = diesel::update(ticket).set(tickets::deleted_at.eq(chrono::Utc::now()));
    match app.run(|_, conn| update.execute(conn)).await? {
        0 => Err(Error::custom(404, "no_such_ticket", "no ticket has that id")),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}
