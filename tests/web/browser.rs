//! The example app's page in headless Chromium, which is found on `PATH` or through `CHROME`.
//!
//! `SCREENSHOTS=docs/images` saves the pictures for docs/surfaces.md.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use headless_chrome::protocol::cdp::Page::CaptureScreenshotFormatOption::Png;
use headless_chrome::{Browser, LaunchOptions, Tab};
use serde_json::{Value, json};

use crate::server::{NEWEST, Server, seeded_ids};

const PATIENCE: Duration = Duration::from_secs(60);
const ROWS: &str = "document.getElementById('rows')";

struct Visitor {
    tab: Arc<Tab>,
    server: Server,
    _browser: Browser,
}

/// Chromium does not start as root with its sandbox on.
fn is_root() -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::uid(&tempfile::tempfile().unwrap().metadata().unwrap()) == 0;
    #[cfg(not(unix))]
    false
}

impl Visitor {
    fn at(target: &str) -> Self {
        // It may reach the app, and nothing else.
        let args = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
            "--disable-sync",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let options = LaunchOptions {
            sandbox: !is_root(),
            port: Some(0),
            window_size: Some((720, 660)),
            idle_browser_timeout: PATIENCE,
            args: args.map(OsStr::new).into(),
            ..LaunchOptions::default()
        };
        let browser = Browser::new(options).expect("Chromium starts; install it, or set CHROME to its path");
        let visitor = Self { tab: browser.new_tab().unwrap(), server: Server::example(), _browser: browser };
        visitor.leave(&format!("location = 'http://{}{target}'", visitor.server.address));
        visitor
    }

    fn eval(&self, expression: &str) -> Option<Value> {
        let text = self.tab.evaluate(&format!("JSON.stringify({expression})"), false).ok()?.value?;
        serde_json::from_str(text.as_str()?).ok()
    }

    fn run(&self, script: &str) {
        assert_eq!(
            self.eval(&format!("(() => {{ {script}; return true }})()")),
            Some(true.into()),
            "{script}"
        );
    }

    /// Waits until `condition` holds with no load under way.
    #[track_caller]
    fn wait(&self, condition: &str) {
        let (condition, start) = (format!("{ROWS}.ariaBusy === 'false' && ({condition})"), Instant::now());
        while self.eval(&condition) != Some(true.into()) {
            assert!(
                start.elapsed() < PATIENCE,
                "{condition} at {:?}",
                self.eval("[location.href, document.body.innerText]")
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Runs a script that navigates, and waits for the new page. A page that the browser kept for
    /// Back counts as new when it is shown.
    #[track_caller]
    fn leave(&self, script: &str) {
        let mark = "window.leaving = true; addEventListener('pageshow', event => window.leaving &&= !event.persisted)";
        self.run(&format!("{mark}; setTimeout(() => {{ {script} }})"));
        self.wait("!window.leaving");
    }

    fn follow(&self, text: &str) {
        self.leave(&format!("[...document.links].find(link => link.text === {}).click()", json!(text)));
    }

    fn choose(&self, selector: &str, value: &str) {
        let field = format!("document.querySelector({})", json!(selector));
        self.leave(&format!(
            "{field}.value = {}; {field}.dispatchEvent(new Event('change', {{ bubbles: true }}))",
            json!(value)
        ));
    }

    fn ids(&self) -> Vec<i64> {
        serde_json::from_value(
            self.eval(&format!("[...{ROWS}.children].map(row => +row.dataset.id)")).unwrap(),
        )
        .unwrap()
    }

    /// The id of the row that is drawn at the top of the list.
    fn top_row(&self) -> i64 {
        let row =
            format!("document.elementFromPoint(200, {ROWS}.getBoundingClientRect().top + 10).closest('li')");
        self.eval(&format!("+{row}.dataset.id")).unwrap().as_i64().unwrap()
    }

    /// Scrolls to one end of what is loaded, again and again, until `rows` rows are.
    fn scroll_until(&self, position: &str, rows: usize) {
        self.wait(&format!("({ROWS}.scrollTop = {position}, {ROWS}.children.length >= {rows})"));
    }

    fn screenshot(&self, name: &str) {
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            let png = self.tab.capture_screenshot(Png, None, None, true).unwrap();
            std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), png).unwrap();
        }
    }
}

#[test]
fn load_more_shows_every_row_once_and_its_text_as_text() {
    let (visitor, all) = (Visitor::at("/"), seeded_ids(NEWEST));
    assert_eq!(visitor.ids(), all[..10]);
    let title = visitor.eval("document.querySelector('[data-id=\"495\"] .title').innerText");
    assert_eq!(title.unwrap(), "<img src=x onerror=alert(1)> in a comment");
    assert_eq!(visitor.eval("document.images.length").unwrap(), 0);
    visitor.screenshot("load-more");

    // An impatient double click each time.
    for shown in (20..=all.len()).step_by(10) {
        visitor.run("more.click(); more.click()");
        visitor.wait(&format!("{ROWS}.children.length >= {shown}"));
        assert_eq!(visitor.ids(), all[..shown]);
    }
    visitor.wait("!document.getElementById('more')");

    visitor.choose("#credential", "south-member");
    visitor.choose("[name=sort]", "title");
    visitor.choose("[name=search]", "Q&A");
    let expected = seeded_ids("tickets WHERE org_id = 2 AND title LIKE 'Q&A%' ORDER BY title, id LIMIT 10");
    assert_eq!(visitor.ids(), expected);
    visitor.wait("!location.href.includes('south')");
}

#[test]
fn infinite_scroll_keeps_its_place_through_reload_and_back() {
    let (visitor, all) = (Visitor::at("/?view=scroll"), seeded_ids(NEWEST));
    assert_eq!(visitor.ids(), all[..30]);
    visitor.scroll_until("1e6", 150);
    let place = all[110];
    visitor.run(&format!("document.querySelector('[data-id=\"{place}\"]').scrollIntoView()"));
    visitor.wait(&format!("location.search.endsWith('at={place}')"));

    visitor.leave("location.reload()");
    assert_eq!(visitor.top_row(), place);
    assert!(!visitor.ids().contains(&all[0]), "it does not load its way down from the start");
    visitor.screenshot("infinite-scroll");

    visitor.follow("Numbered");
    assert_eq!(visitor.ids(), all[..10]);
    visitor.leave("history.back()");
    assert_eq!(visitor.top_row(), place);

    // From the middle, it grows to both ends.
    let loaded = visitor.ids();
    let below = all.len() - all.iter().position(|&id| id == loaded[0]).unwrap();
    visitor.scroll_until("1e6", below);
    visitor.scroll_until("0", all.len());
    assert_eq!(visitor.ids(), all);
    visitor.wait(&format!("({ROWS}.scrollTop = 0, location.search === '?view=scroll')"));

    visitor.server.send("DELETE", "north-admin", &format!("/tickets/{place}"));
    visitor.leave(&format!("location = '/?view=scroll&at={place}'"));
    assert_eq!(visitor.top_row(), all[0]);
    visitor.wait("notice.innerText.includes('no longer')");
}

#[test]
fn numbered_pages_are_links() {
    let (visitor, all) = (Visitor::at("/?view=numbered"), seeded_ids(NEWEST));
    visitor.follow("3");
    visitor.follow("5");
    assert_eq!(visitor.ids(), all[40..50]);
    visitor.screenshot("numbered");
    visitor.follow("25");
    assert_eq!(visitor.ids(), all[240..]);
    visitor.leave("history.back()");
    assert_eq!(visitor.ids(), all[40..50]);

    visitor.choose("[name=open]", "false");
    assert_eq!(visitor.ids(), seeded_ids(&NEWEST.replace("= 1", "= 1 AND NOT open"))[..10]);
    visitor.leave("location = '/?view=numbered&page=first'");
    visitor.wait("notice.innerText.includes('whole number')");
}
