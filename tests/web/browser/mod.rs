//! The example app's page in headless Chromium, which is found on `PATH` or through `CHROME`.
//!
//! `SCREENSHOTS=docs/images` saves the pictures for docs/surfaces.md.

mod states;
mod surfaces;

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
        Self::of(Server::example(), target)
    }

    fn of(server: Server, target: &str) -> Self {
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
        let visitor = Self { tab: browser.new_tab().unwrap(), server, _browser: browser };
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
