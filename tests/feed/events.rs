//! The long poll and the server-sent events of axum.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::FromRequestParts;
use axum::http::Request;
use futures_util::StreamExt;
use pagination_runtime::Result;
use pagination_runtime::extract::{SyncEvents, Wait};
use pagination_runtime::feed::{AppBatch, FeedDsl};

use super::db::run;
use super::every::app::with_families;
use super::every::waiting::{holder, watcher};
use crate::boards::*;

async fn extract<T: FromRequestParts<(), Rejection = pagination_runtime::Error>>(
    uri: &str,
    last_id: &str,
) -> Result<T> {
    let request = Request::get(uri).header("Last-Event-ID", last_id).body(Body::empty()).unwrap();
    T::from_request_parts(&mut request.into_parts().0, &()).await
}

/// The next event's name, id and data.
async fn next(events: &mut BodyDataStream) -> [String; 3] {
    let text = String::from_utf8(events.next().await.unwrap().unwrap().into()).unwrap();
    ["event: ", "id: ", "data: "]
        .map(|field| text.lines().find_map(|line| line.strip_prefix(field)).unwrap_or_default().to_owned())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_resumes_from_its_last_event_and_ends_with_a_problem() {
    let (database, mut conn) = with_families(&[(1, 1)]);
    let (watcher, credential) = (watcher(&database), Arc::new(Mutex::new(Some(Member::owner(1)))));
    let open = async |last_id: &str| {
        let response =
            extract::<SyncEvents>("/?limit=2", last_id).await?.respond(&watcher, holder(&credential)).await?;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Result::<_>::Ok(response.into_body().into_data_stream())
    };
    let mut device = Device::new(Member::owner(1), 2);
    let mut apply = |[name, id, data]: [String; 3]| {
        let batch: AppBatch = serde_json::from_str(&data).unwrap();
        assert_eq!((&*name, &*id), ("batch", batch.cursor.as_str()));
        (device.apply(&batch), id)
    };
    let (first, id) = apply(next(&mut open("").await.unwrap()).await);
    assert_eq!((first, watcher.waiters()), (vec!["+boards 1".to_owned(), "+cards 1".to_owned()], 0));
    assert_eq!(open(&id[1..]).await.unwrap_err().status(), 400);

    let mut events = open(&id).await.unwrap();
    assert_eq!(apply(next(&mut events).await).0, ["+notes 1"]);
    run(&mut conn, "DELETE FROM notes");
    assert_eq!(apply(next(&mut events).await).0, ["-notes 1"]);
    *credential.lock().unwrap() = None;
    run(&mut conn, "DELETE FROM cards");
    let [name, _, problem] = next(&mut events).await;
    assert!(name == "problem" && problem.contains("forbidden") && events.next().await.is_none());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_source_is_told_to_wait_or_to_start_again_and_its_stream_outlives_an_outage() {
    let (database, mut conn) = with_families(&[(1, 1)]);
    let (watcher, is_away) = (watcher(&database), Arc::new(AtomicBool::new(true)));
    let open = async |last_id: &str| {
        let request =
            Request::get("/").header("Last-Event-ID", last_id).header("Accept", "text/event-stream");
        let events =
            SyncEvents::from_request_parts(&mut request.body(()).unwrap().into_parts().0, &()).await.unwrap();
        let is_away = is_away.clone();
        let authorize = move || {
            let away = pagination_runtime::Error::other("the pool timed out");
            std::future::ready(if is_away.load(Ordering::Relaxed) {
                Err(away)
            } else {
                Ok(Some(Member::owner(1)))
            })
        };
        events.respond(&watcher, authorize).await.unwrap().into_body().into_data_stream()
    };
    let mut events = open("").await;
    assert_eq!(next(&mut events).await[0], "unavailable");
    is_away.store(false, Ordering::Relaxed);
    let [name, cursor, _] = next(&mut events).await;
    assert_eq!(name, "batch");

    Card::sync_admin().new_epoch(&mut conn).unwrap();
    for mut events in [events, open(&cursor).await] {
        let [name, _, problem] = next(&mut events).await;
        assert!(name == "problem" && problem.contains("table_changed") && events.next().await.is_none());
    }
}

#[tokio::test]
async fn the_wait_of_a_long_poll_is_bounded() {
    for (uri, wait) in
        [("/", Duration::ZERO), ("/?wait=3&limit=1", Duration::from_secs(3)), ("/?wait=9999", Wait::MAX)]
    {
        assert_eq!(extract::<Wait>(uri, "").await.unwrap(), Wait(wait));
    }
    assert_eq!(extract::<Wait>("/?wait=-1", "").await.unwrap_err().code(), "invalid_parameter");
}
