//! A thousand clients that wait, each for a tenant of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use diesel::connection::{InstrumentationEvent, SimpleConnection};
use diesel_async::AsyncConnection;
use diesel_async::pooled_connection::deadpool::Pool;
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig};
use futures_util::StreamExt;
use pagination_runtime::feed::{AsyncRegistry, Watcher};
use pagination_runtime::prelude::*;
use tokio::time::sleep;

use super::db::{AsyncConn, Database, Db, run};
use crate::boards::*;
use crate::support::paginator;

const WAITERS: i32 = 1_000;
const QUIET: Duration = Duration::from_secs(3);

#[tokio::main]
pub async fn measure() {
    let ((database, mut conn), statements) = (Database::with(&schema()), Arc::new(AtomicU32::new(0)));
    for migration in
        [Board::sync_migration::<Db>(), Card::sync_migration::<Db>(), Note::sync_migration::<Db>()]
    {
        conn.batch_execute(&migration.up).unwrap();
    }
    let (mut config, counter) = (ManagerConfig::<AsyncConn>::default(), statements.clone());
    config.custom_setup = Box::new(move |url| {
        let counter = counter.clone();
        Box::pin(async move {
            let mut conn = AsyncConn::establish(url).await?;
            conn.set_instrumentation(move |event: InstrumentationEvent<'_>| {
                counter.fetch_add(matches!(event, InstrumentationEvent::StartQuery { .. }).into(), Relaxed);
            });
            Ok(conn)
        })
    });
    let pool = Pool::builder(AsyncDieselConnectionManager::new_with_config(&database.url, config))
        .max_size(4)
        .build()
        .unwrap();
    let (feeds, source) =
        (AsyncRegistry::new(&paginator()).feed::<Board>().feed::<Card>().feed::<Note>(), pool.clone());
    let watcher = Watcher::<Member, AsyncConn>::new(feeds, move || {
        let pool = source.clone();
        async move { pool.get().await }
    });

    let (arrived, mut arrivals) = tokio::sync::mpsc::unbounded_channel();
    for org in 1..=WAITERS {
        let member = move || std::future::ready(Ok(Some(Member::owner(org))));
        let (mut stream, arrived) =
            (Box::pin(watcher.stream(member, &SyncRequest::default())), arrived.clone());
        tokio::spawn(async move {
            while let Some(Ok(batch)) = stream.next().await {
                let _ = arrived.send((Instant::now(), batch.changes.len()));
            }
        });
    }
    for _ in 0..WAITERS {
        arrivals.recv().await;
    }
    // The poller's first look wakes every waiter once.
    while pool.status().waiting > 0 || pool.status().size - pool.status().available > 1 {
        sleep(Duration::from_millis(500)).await;
    }
    let before = statements.load(Relaxed);
    sleep(QUIET).await;
    let rate = f64::from(statements.load(Relaxed) - before) / QUIET.as_secs_f64();
    let held = pool.status().size - pool.status().available;

    let (mut delays, mut rng) = (Vec::new(), fastrand::Rng::with_seed(1));
    for id in 0..30 {
        sleep(Duration::from_millis(rng.u64(..130))).await;
        run(&mut conn, &format!("INSERT INTO boards (id, org) VALUES ({id}, {})", rng.i32(1..=WAITERS)));
        let committed = Instant::now();
        let (at, changes) = arrivals.recv().await.unwrap();
        assert_eq!(changes, 1);
        delays.push(at - committed);
    }
    delays.sort();
    println!(
        "  {} waiters: {held} connection in use, {rate:.1} statements a second; a commit arrives in {:.0?}, and at worst {:.0?}",
        watcher.waiters(),
        delays[delays.len() / 2],
        delays[delays.len() - 1],
    );
}
