//! A network that loses, repeats and delays.

use std::sync::Mutex;

use fastrand::Rng;
use pagination_sync_client::{Http, Request, Response, Transport, TransportError};

/// A good connection to the service, as the user of this device.
pub fn http(url: &str, device: i32) -> Http {
    let agent = ureq::Agent::config_builder().proxy(None).build().into();
    Http::with_agent(url, agent).header("authorization", move || device.to_string())
}

pub struct Unreliable {
    http: Http,
    rng: Mutex<Rng>,
    /// Any of these may reach the server once more, long after its time.
    past: Mutex<Vec<Request>>,
    /// It is called before each request.
    announce: fn(),
}

impl Unreliable {
    pub fn new(http: Http, rng: Rng, announce: fn()) -> Self {
        Self { http, rng: Mutex::new(rng), past: Mutex::default(), announce }
    }
}

impl Transport for Unreliable {
    fn send(&self, request: &Request) -> Result<Response, TransportError> {
        (self.announce)();
        let mut rng = self.rng.lock().unwrap().fork();
        let earlier = {
            let mut past = self.past.lock().unwrap();
            past.push(request.clone());
            past[rng.usize(..past.len())].clone()
        };
        match rng.u8(..14) {
            0 => Err("the request was lost".into()),
            1 | 2 => self.http.send(request).and(Err("the answer was lost".into())),
            3 => self.http.send(request).and_then(|_| self.http.send(request)),
            4 => self.http.send(&earlier).and_then(|_| self.http.send(request)),
            5 => std::thread::scope(|scope| {
                scope.spawn(|| self.http.send(request));
                self.http.send(request)
            }),
            _ => self.http.send(request),
        }
    }
}
