//! Signing plus verifying, beside the usual token of JSON, HMAC-SHA256 and base64.

use std::hint::black_box;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::events::EventCursor;
use crate::support::{SECRET, paginator};
use crate::timing::medians;

const BATCH: u32 = 1_000;

/// It is bound to the resource, the ordering and the tenant, as ours is.
#[derive(Serialize, Deserialize)]
struct Claims<'c> {
    v: u8,
    resource: &'c str,
    sort: &'c str,
    org: i32,
    cursor: EventCursor,
}

fn usual(cursor: &EventCursor) -> EventCursor {
    let mac = |json: &[u8]| Hmac::<Sha256>::new_from_slice(SECRET).unwrap().chain_update(json);
    let claims = Claims { v: 1, resource: "events", sort: "created", org: 1, cursor: cursor.clone() };
    let json = serde_json::to_vec(&claims).unwrap();
    let tag = mac(&json).finalize().into_bytes();
    let token = black_box(format!("{}.{}", URL_SAFE_NO_PAD.encode(json), URL_SAFE_NO_PAD.encode(tag)));

    let (json, tag) = token.split_once('.').unwrap();
    let json = URL_SAFE_NO_PAD.decode(json).unwrap();
    mac(&json).verify_slice(&URL_SAFE_NO_PAD.decode(tag).unwrap()).unwrap();
    let claims: Claims<'_> = serde_json::from_slice(&json).unwrap();
    assert_eq!((claims.v, claims.resource, claims.sort, claims.org), (1, "events", "created", 1));
    claims.cursor
}

pub fn run() {
    let cursor = EventCursor { created: "2024-03-01T10:00:00.123456".parse().unwrap(), id: 9_876_543_210 };
    let paginators = [paginator(), paginator().encrypt()];
    let round_trip = |contender: usize| match paginators.get(contender) {
        Some(paginator) => {
            let token = black_box(paginator.sign(black_box(&cursor), 1, &()).unwrap());
            paginator.verify(token, 1, &()).unwrap()
        }
        None => usual(black_box(&cursor)),
    };
    let times = medians(3, 15, Duration::from_secs(3), |contender| {
        (0..BATCH).for_each(|_| assert!(round_trip(contender) == cursor));
    });
    println!("\n## Tokens\n\n| Token | Sign and verify, ns | Speed-up |\n|---|--:|--:|");
    for (name, time) in ["Signed", "Encrypted", "JSON, HMAC and base64"].into_iter().zip(&times) {
        println!("| {name} | {:.0} | {:.2} |", time * 1e3 / f64::from(BATCH), times[2] / time);
    }
}
