//! The same model for a release of the library, which `scripts/bench-release` adds to the build.

use chrono::NaiveDateTime;
use diesel::prelude::*;
use pagination_release::prelude::*;

use crate::events::{self as today, events};

#[derive(Queryable, Selectable, Paginate)]
#[paginate(
    crate = pagination_release,
    order(b, by(priority)),
    order(c, by(priority desc, created)),
    order(d_first, by(due nulls_first)),
    order(d_last, by(due nulls_last)),
    order(e_first, by(priority, due nulls_first)),
    order(e_last, by(priority, due nulls_last)),
    order(f, by(status)),
    order(g, by(status desc, id))
)]
pub struct Event {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    #[sort]
    created: NaiveDateTime,
    priority: i32,
    due: Option<i32>,
    status: i32,
    title: String,
}

/// The two structs have one layout, so converting a page reuses its memory and costs next to nothing.
impl From<Event> for today::Event {
    fn from(Event { id, org, created, priority, due, status, title }: Event) -> Self {
        Self { id, org, created, priority, due, status, title }
    }
}

/// A page's request, in the release's own types.
pub struct Request {
    pub paginator: Paginator,
    pub page: PageRequest,
    pub sort: EventSort,
}

impl Request {
    /// The working tree issued `token`. For ordinary keys such as these the release issues the same.
    pub fn new(sort: today::EventSort, back: bool, size: u32, token: &str) -> Self {
        let page = PageRequest::default().limit(size);
        Self {
            paginator: Paginator::new(crate::support::SECRET).unwrap(),
            page: if back { page.before(token) } else { page.after(token) },
            sort: sort.to_string().parse().unwrap(),
        }
    }
}
