//! A transport on ureq.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ureq::{Agent, RequestBuilder};

use crate::transport::{Message, Request, Response, Transport, TransportError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a server may take to begin its answer, beyond the time that it was asked to wait.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a body may take either way, on a slow network.
const BODY_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MOST_ANSWER_BYTES: u64 = 256 << 20;

type HeaderValue = Arc<dyn Fn() -> String + Send + Sync>;

/// Blocking HTTP with gzip. An `https` address needs the feature of that name.
///
/// ```
/// # fn access_token() -> String { String::new() }
/// let server = pagination_sync_client::Http::new("http://127.0.0.1:3000/changes")
///     .header("authorization", || format!("Bearer {}", access_token()));
/// ```
#[derive(Clone)]
pub struct Http {
    agent: Agent,
    url: String,
    headers: Vec<(String, HeaderValue)>,
}

impl Http {
    /// A transport to the address that the server has mounted sync at.
    pub fn new(url: impl Into<String>) -> Self {
        Self::with_agent(url, Agent::new_with_defaults())
    }

    /// The same through an agent of your own, as for a proxy or other root certificates.
    pub fn with_agent(url: impl Into<String>, agent: Agent) -> Self {
        Self { agent, url: url.into(), headers: Vec::new() }
    }

    /// Adds a header. `value` is called for each request, so that a credential can be renewed.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl Fn() -> String + Send + Sync + 'static) -> Self {
        self.headers.push((name.to_owned(), Arc::new(value)));
        self
    }

    fn prepare<Body>(&self, builder: RequestBuilder<Body>, request: &Request) -> RequestBuilder<Body> {
        self.headers
            .iter()
            .fold(builder, |builder, (name, value)| builder.header(name, value()))
            .config()
            .http_status_as_error(false)
            // A redirect could take the credential elsewhere, and turns a `POST` into a `GET`.
            .max_redirects(0)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_send_body(Some(BODY_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT + request.wait().unwrap_or_default()))
            .timeout_recv_body(Some(BODY_TIMEOUT))
            .build()
    }
}

impl Transport for Http {
    fn send(&self, request: &Request) -> Result<Response, TransportError> {
        let mut answer = match request.message() {
            Message::Get { query } => {
                let separator = if self.url.contains('?') { '&' } else { '?' };
                self.prepare(self.agent.get(format!("{}{separator}{query}", self.url)), request).call()?
            }
            Message::Post { body } => self
                .prepare(self.agent.post(&self.url), request)
                .content_type("application/json")
                .send(body)?,
        };
        let body = answer.body_mut().with_config().limit(MOST_ANSWER_BYTES).read_to_vec()?;
        let seconds = answer.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
        Ok(Response { status: answer.status().as_u16(), body, retry_after: seconds.map(Duration::from_secs) })
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").field("url", &self.url).finish_non_exhaustive()
    }
}
