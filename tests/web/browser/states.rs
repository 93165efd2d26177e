//! What the page shows while it waits, when there is nothing, when something fails, and after Back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;

use super::*;
use crate::support::paginator;
use crate::{api, database};

/// Stands between the page and the app's lists.
#[derive(Default)]
struct Gateway {
    is_down: AtomicBool,
    /// Requests wait while it is locked.
    turn: tokio::sync::Mutex<()>,
}

fn behind(gateway: &Arc<Gateway>) -> Server {
    let gateway = Arc::clone(gateway);
    let pass = move |request: Request, next: Next| {
        let gateway = Arc::clone(&gateway);
        async move {
            if request.uri().path().starts_with("/tickets") {
                drop(gateway.turn.lock().await);
                if gateway.is_down.load(SeqCst) {
                    return (StatusCode::BAD_GATEWAY, "no upstream").into_response();
                }
            }
            next.run(request).await
        }
    };
    Server::of(api::router(paginator(), database::seeded().unwrap()).layer(from_fn(pass)))
}

#[test]
fn each_surface_waits_fails_and_is_empty_with_a_way_on() {
    let (gateway, all) = (Arc::<Gateway>::default(), seeded_ids(NEWEST));
    let visitor = Visitor::of(behind(&gateway), "/");
    let retry = || {
        visitor.wait("notice.innerText.includes('did not answer') && !loading.checkVisibility()");
        gateway.is_down.store(false, SeqCst);
        let held = gateway.turn.blocking_lock();
        visitor.run("retry.click()");
        assert_eq!(visitor.eval("[loading.checkVisibility(), notice.innerText]").unwrap(), json!([true, ""]));
        drop(held);
        visitor.wait("!notice.innerText");
    };
    for (view, more) in
        [("more", Some("more.click()")), ("scroll", Some("rows.scrollTop = 1e6")), ("numbered", None)]
    {
        visitor.leave(&format!("location = '/?view={view}&search=nothing'"));
        visitor.wait("notice.innerText.includes('No tickets match')");
        gateway.is_down.store(true, SeqCst);
        visitor.follow("Show all tickets");
        retry();
        let shown = visitor.ids().len();
        assert!(shown > 0 && visitor.ids() == all[..shown], "{view}");

        let Some(more) = more else { continue };
        gateway.is_down.store(true, SeqCst);
        visitor.run(more);
        retry();
        assert_eq!(visitor.ids(), all[..2 * shown], "{view}");
    }

    for (query, way_on, first) in [
        ("view=numbered&page=0", Some("Go to the first page"), 0),
        ("view=numbered&page=99999", Some("Go to the first page"), 0),
        ("view=numbered&page=26", Some("Go to the last page"), 240),
        ("order_by=org_id", Some("Show all tickets"), 0),
        ("view=scroll&open=maybe&at=5", Some("Show all tickets"), 0),
        ("view=scroll&at=five", None, 0),
    ] {
        visitor.leave(&format!("location = '/?{query}'"));
        visitor.wait("/^[A-Z][^`_]*$/.test(notice.innerText)");
        way_on.into_iter().for_each(|link| visitor.follow(link));
        assert_eq!(visitor.ids()[0], all[first], "{query}");
    }
}

#[test]
fn back_never_shows_the_rows_of_another_credential() {
    let visitor = Visitor::at("/?view=numbered");
    let south = seeded_ids(&NEWEST.replace("= 1", "= 2"));
    // Whether Back takes a request from the HTTP cache depends on its timing, so ask the cache itself.
    visitor.run(
        "const { name } = performance.getEntriesByType('resource').find(entry => entry.name.includes('/numbered'));
         fetch(name, { cache: 'force-cache' }).then(response => window.answer = response.status)",
    );
    visitor.wait("window.answer > 0");
    assert_eq!(visitor.eval("answer").unwrap(), 401, "a request with no credential got the cache's rows");

    // The browser keeps the later pages whole. It cannot keep one that holds a lock, so Back runs this
    // one again.
    visitor.run("navigator.locks.request('held', () => new Promise(() => window.holds = true))");
    visitor.wait("window.holds");
    visitor.follow("2");
    visitor.follow("Infinite scroll");
    visitor.choose("#credential", "south-admin");
    assert_eq!(visitor.ids(), south[..30]);
    for (query, expected) in
        [("view=scroll", &south[..30]), ("page=2", &south[10..20]), ("view=numbered", &south[..10])]
    {
        visitor.leave("history.back()");
        visitor.wait(&format!(
            "location.search.endsWith('{query}') && {ROWS}.checkVisibility({{ visibilityProperty: true }})"
        ));
        assert_eq!(visitor.ids(), expected, "{query}");
        assert_eq!(visitor.eval("credential.value").unwrap(), "south-admin");
    }
}
