//! The transport `Http`, against a listener on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use pagination_sync_client::{Client, Error, Http, Request, Response, Status, Step, Transport};

use crate::support::{File, Server};

/// A client that has synced, and its next pull.
fn pulling(file: &File) -> (Client, Request) {
    let client = file.open_cards();
    client.sync(&Server::with_cards()).unwrap();
    let Step::Send(request) = client.next_step().unwrap() else { panic!("a pull is due") };
    (client, request)
}

fn direct(url: String) -> Http {
    Http::with_agent(url, ureq::Agent::config_builder().proxy(None).build().into())
}

/// Has the listener answer one request with this status and headers. Returns that request's head too.
fn exchange(listener: &TcpListener, http: &Http, request: &Request, answer: &str) -> (Vec<String>, Response) {
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect();
            write!(stream, "HTTP/1.1 {answer}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
            head
        });
        let response = http.send(request).unwrap();
        (server.join().unwrap(), response)
    })
}

#[test]
fn a_request_has_a_fresh_credential_and_the_answer_is_passed_on_as_it_is() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let tokens = AtomicU32::new(1);
    let http = direct(format!("http://{}/changes?app=7", listener.local_addr().unwrap()))
        .header("authorization", move || format!("Bearer {}", tokens.fetch_add(1, Ordering::Relaxed)));
    let file = File::new();
    let (client, request) = pulling(&file);

    let (head, response) = exchange(&listener, &http, &request, "302 Found\r\nlocation: /sign-in");
    assert!(head[0].starts_with("GET /changes?app=7&cursor=c&"), "{head:?}");
    for header in ["authorization: Bearer 1", "accept-encoding: gzip"] {
        assert!(head.iter().any(|line| line == header), "{head:?}");
    }
    client.receive(&request, Ok(response)).unwrap();
    assert!(matches!(client.status(), Status::Stalled(fault) if fault.http_status == Some(302)));

    let (head, response) = exchange(&listener, &http, &request, "429 Too Many Requests\r\nretry-after: 3000");
    assert!(head.iter().any(|line| line == "authorization: Bearer 2"), "{head:?}");
    client.receive(&request, Ok(response)).unwrap();
    assert!(matches!(client.next_step().unwrap(), Step::Sleep(pause) if pause > Duration::from_secs(60)));
}

#[test]
fn an_address_that_speaks_no_tls_is_an_error_with_or_without_the_feature() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let http = direct(format!("https://{}/changes", listener.local_addr().unwrap()));
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let file = File::new();
    let outcome = file.open_cards().sync(&http);
    assert!(matches!(&outcome, Err(Error::Sync(fault)) if fault.code == "no_answer"), "{outcome:?}");
}
