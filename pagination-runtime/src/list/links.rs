//! The `Link` header of RFC 8288.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// What a URL cannot hold before its query. `%` stays, as the path is encoded already.
const NOT_IN_A_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The addresses of the pages around one page, from [`Page::links`](crate::Page::links) or
/// [`NumberedPage::links`](crate::NumberedPage::links).
///
/// It displays as the value of a `Link` header, which is printable ASCII whatever the request held:
///
/// ```text
/// </posts?tag=a%26b>; rel="first", </posts?tag=a%26b&cursor=AQ..>; rel="next", ..
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Links {
    /// The URL up to its query.
    path: String,
    /// The request's other parameters, decoded.
    kept: Vec<(String, String)>,
    /// The parameter that chooses the page. Its values follow; the first page needs none.
    parameter: &'static str,
    prev: Option<String>,
    next: Option<String>,
    last: Option<String>,
}

impl Links {
    pub(super) fn new(url: &str, parameter: &'static str, [prev, next, last]: [Option<String>; 3]) -> Self {
        let url = url.split_once('#').map_or(url, |(url, _)| url);
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        // A client can ask for the path `//other.example/`, which as a link would name a host.
        let guard = if path.starts_with("//") { "/." } else { "" };
        let path = format!("{guard}{}", utf8_percent_encode(path, NOT_IN_A_PATH));
        let kept = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self { path, kept, parameter, prev, next, last }.without(parameter)
    }

    /// Leaves a parameter out of every link. Use it for one of your own that says where to start,
    /// such as the id of a deep link, which would turn `first` into that page again.
    #[must_use]
    pub fn without(mut self, parameter: &str) -> Self {
        self.kept.retain(|(name, _)| name != parameter);
        self
    }

    /// The address of the first page.
    pub fn first(&self) -> String {
        self.url(None)
    }

    /// The address of the page before.
    pub fn prev(&self) -> Option<String> {
        Some(self.url(Some(self.prev.as_ref()?)))
    }

    /// The address of the page after.
    pub fn next(&self) -> Option<String> {
        Some(self.url(Some(self.next.as_ref()?)))
    }

    /// The address of the last page.
    pub fn last(&self) -> Option<String> {
        Some(self.url(Some(self.last.as_ref()?)))
    }

    fn url(&self, position: Option<&str>) -> String {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.kept)
            .extend_pairs(position.map(|position| (self.parameter, position)))
            .finish();
        // A link that is empty altogether would mean the current page, its query included.
        if query.is_empty() && !self.path.is_empty() {
            self.path.clone()
        } else {
            format!("{}?{query}", self.path)
        }
    }
}

impl fmt::Display for Links {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{}>; rel=\"first\"", self.first())?;
        for (relation, url) in [("prev", self.prev()), ("next", self.next()), ("last", self.last())] {
            if let Some(url) = url {
                write!(f, ", <{url}>; rel=\"{relation}\"")?;
            }
        }
        Ok(())
    }
}
