//! Async connections, pools and transactions. `tokio::spawn` proves that each future is `Send`.

use diesel_async::AsyncConnection;
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, deadpool};
use futures_util::TryStreamExt;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn async_pages_equal_blocking_ones_token_for_token() {
    let (database, mut blocking) = random(61, 40);
    let mut conn = database.connect_async().await;
    let task = async move {
        for (sort, _) in ORDERINGS {
            for mut request in [PageRequest::first().limit(6), PageRequest::last().limit(6)] {
                let back = request == PageRequest::last().limit(6);
                loop {
                    let query = items::table.select(Item::as_select()).into_boxed();
                    let listing = query.paginate::<Item>(&paginator(), &request).scope(1).sort(sort);
                    let page = listing.total(CountMode::Capped(10)).load_async(&mut conn).await.unwrap();
                    let expected =
                        list(&request).sort(sort).total(CountMode::Capped(10)).load(&mut blocking).unwrap();
                    assert!(!page.items.is_empty(), "{sort}");
                    assert_eq!(format!("{page:?}"), format!("{expected:?}"));
                    let Some(token) = (if back { page.prev_cursor } else { page.next_cursor }) else { break };
                    request = request.cursor(token);
                }
            }
        }
    };
    tokio::spawn(task).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn every_async_form_runs_from_a_pool_and_in_a_transaction() {
    let (database, _) = counted(9);
    let manager = AsyncDieselConnectionManager::<AsyncConn>::new(&database.url);
    let pool = deadpool::Pool::builder(manager).max_size(1).build().unwrap();
    let task = async move {
        let mut conn = pool.get().await.unwrap();
        let window = list(&PageRequest::default().limit(3)).around_id(&5).total(CountMode::Estimate);
        let window = window.load_async(&mut conn).await?;
        assert_eq!((ids(&window), window.total.is_some()), (vec![4, 5, 6], true));

        let job = || items::table.in_batches::<Item>(4).scope(1).select(items::id);
        let mut walk = job().walk::<i64>()?;
        assert_eq!(walk.next_batch_async(&mut conn).await?.unwrap().items, [1, 2, 3, 4]);

        conn.transaction(async |conn| {
            diesel_async::RunQueryDsl::execute(diesel::delete(items::table.find(2)), conn).await?;
            let numbered =
                items::table.paginate_numbered::<Item>(&NumberedRequest::default().page(2).limit(3));
            assert_eq!(
                numbered.scope(1).select(items::id).load_async::<i64, _>(conn).await?.items,
                [5, 6, 7]
            );
            let batches: Vec<Vec<i64>> = job().stream(conn).map_ok(|batch| batch.items).try_collect().await?;
            assert_eq!(batches, [[1, 3, 4, 5], [6, 7, 8, 9]]);
            Result::<_>::Ok(())
        })
        .await
    };
    tokio::spawn(task).await.unwrap().unwrap();
}

#[test]
fn pages_load_from_a_blocking_pool_and_in_a_transaction() {
    let (database, _) = counted(5);
    let manager = diesel::r2d2::ConnectionManager::<Conn>::new(&database.url);
    let pool = diesel::r2d2::Pool::builder().max_size(2).build(manager).unwrap();
    assert_walks(&[1, 2, 3, 4, 5], &[2], |request| list_of_ids(request).load(&mut pool.get().unwrap()));
    let page: Result<Page<i64>> = pool.get().unwrap().transaction(|conn| {
        diesel::delete(items::table.find(2)).execute(conn)?;
        list_of_ids(&PageRequest::default()).load(conn)
    });
    assert_eq!(page.unwrap().items, [1, 3, 4, 5]);
}
