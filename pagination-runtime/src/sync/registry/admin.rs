//! An operator's calls, for all the feeds of a registry.

use std::time::Duration;

use crate::dialect::Dialect;
use crate::error::Result;
use crate::sync::admin::{self, operations};
use crate::sync::fault::explain;
use crate::sync::layout::Layout;
use crate::sync::model::{FeedForm, FeedModel};
use crate::sync::session::Driver;
use crate::sync::view::View;

type Models<C, DB> = Vec<(FeedModel<DB>, Driver<C, DB>)>;

pub(super) async fn pending_sql<C: Send, DB: Dialect>(models: Models<C, DB>, conn: &mut C) -> Result<String> {
    // No statement loads a model's rows, so any driver serves.
    let Some(&(_, driver)) = models.first() else { return Ok(String::new()) };
    let feeds: Vec<_> = models.into_iter().map(|(feed, _)| feed).collect();
    let layouts: Vec<_> = feeds.iter().map(Layout::of).collect();
    let mut executor = (driver.executor)(conn);
    admin::pending_sql(&Vec::from_iter(&feeds), &mut *executor)
        .await
        .map_err(|error| explain(error, &layouts))
}

pub(super) async fn check<C: Send, DB: Dialect>(models: Models<C, DB>, conn: &mut C) -> Result<()> {
    for (mut view, driver) in journals(models) {
        let mut executor = (driver.executor)(conn);
        let outcome = operations::check(&mut view, &mut *executor).await;
        outcome.map_err(|error| explain(error, [&view.layout]))?;
    }
    Ok(())
}

pub(super) async fn purge<C: Send, DB: Dialect>(
    models: Models<C, DB>,
    conn: &mut C,
    older_than: Duration,
) -> Result<usize> {
    let mut count = 0;
    for (mut view, driver) in journals(models) {
        let mut executor = (driver.executor)(conn);
        let outcome = operations::purge(&mut view, &mut *executor, older_than).await;
        count += outcome.map_err(|error| explain(error, [&view.layout]))?;
    }
    Ok(count)
}

fn journals<C, DB: Dialect>(models: Models<C, DB>) -> Vec<(View<DB>, Driver<C, DB>)> {
    let journals = models.into_iter().filter(|(feed, _)| feed.info.form == FeedForm::Journal);
    journals.map(|(feed, driver)| (View::new(feed, Vec::new(), None), driver)).collect()
}
