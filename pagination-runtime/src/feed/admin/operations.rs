//! The statements of each operation.

use std::time::Duration;

use super::Blocker;
use crate::dialect::{Dialect, TextRow};
use crate::error::{Error, Result};
use crate::exec::{Executor, RawRow};
use crate::feed::health::Health;
use crate::feed::layout::{Tracked, copies};
use crate::feed::pull::{View, in_transaction, lock_counter, stamp_tenant};
use crate::model::Tenant;
use crate::tree::{Bind, Pieces};
use crate::value::{KeyTable, decode};

pub(super) async fn check<DB: Dialect>(
    View { layout, .. }: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<()> {
    let health = Health::new(layout, true);
    let rows = executor
        .text_rows(&mut Pieces::new(format!(
            "{} FROM {} s WHERE s.slot = 0",
            health.select(),
            layout.object("state")
        )))
        .await?;
    health.check(rows.first(), layout).map(drop)
}

pub(super) async fn purge<DB: Dialect>(
    view: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
    older_than: Duration,
) -> Result<usize> {
    if view.layout.is_journal()
        && view.layout.engine.stamp_entries(&view.layout).is_some()
        && !in_transaction(executor, view.layout.engine).await?
    {
        stamp(view, executor).await?;
    }
    super::purge::purge(&view.layout, executor, older_than).await
}

pub(super) async fn stamp<DB: Dialect>(
    view: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<usize> {
    if !view.layout.is_journal() || view.layout.engine.stamp_entries(&view.layout).is_none() {
        return Ok(0);
    }
    if in_transaction(executor, view.layout.engine).await? {
        return Err(Error::unsupported(
            "`stamp` cannot run inside a transaction, whose rollback would give its stamps out again",
        ));
    }
    let mut count = 0;
    for tenant in waiting_tenants(view, executor).await? {
        view.tenant = tenant;
        // Not without end, as a busy tenant's writers never pause.
        count += stamp_tenant(executor, view, 10_000_000).await?.0;
    }
    Ok(count)
}

/// The values of each tenant that has entries without a stamp.
async fn waiting_tenants<DB: Dialect>(
    view: &View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<Vec<Vec<Option<Bind<DB>>>>> {
    let (layout, first, mut tenants) = (&view.layout, view.width()?, Vec::new());
    let mut query = view.select_nothing()?.text(format!(
        "waiting.* FROM (SELECT DISTINCT {}1 AS one FROM {} WHERE stamp IS NULL) waiting",
        copies(&layout.tenants),
        layout.object("entries")
    ));
    let mut sink = |row: &mut dyn RawRow<DB>| {
        let value = |(tenant, column): (&Tracked, usize)| {
            let (sql_type, mut bind) = (&view.feed.model.fields[tenant.field].sql_type, None);
            row.field(column, &mut |value| {
                let Some(mut value) = value else { return Ok(()) };
                let mut table = KeyTable::with_capacity(1, 1);
                table.typed.push(None);
                let unreadable = || {
                    Error::unsupported(format!(
                        "`stamp` cannot read the tenant `{}`; pulls still stamp",
                        tenant.name
                    ))
                };
                DB::store(&mut value, sql_type, &mut table).map_err(|_| unreadable())?;
                let stored =
                    table.position(0)?.values.pop().and_then(|value| value.stored).ok_or_else(unreadable)?;
                bind = Some(
                    decode(&stored)
                        .and_then(|stored| DB::bind_stored(stored, sql_type))
                        .ok_or_else(unreadable)?,
                );
                Ok(())
            })?;
            Ok(bind)
        };
        tenants.push(layout.tenants.iter().zip(first..).map(value).collect::<Result<_>>()?);
        Ok(())
    };
    executor.rows(&mut query, &mut sink).await?;
    Ok(tenants)
}

pub(super) async fn new_epoch<DB: Dialect>(
    View { layout, .. }: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<()> {
    executor.execute(&mut Pieces::new(layout.engine.new_epoch(layout))).await.map(drop)
}

pub(super) async fn adopt_restore<DB: Dialect>(
    View { layout, .. }: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<()> {
    let Some(statement) = layout.engine.adopt_restore(layout) else { return Ok(()) };
    executor.execute(&mut Pieces::new(statement)).await.map(drop)
}

pub(super) async fn blockers<DB: Dialect>(
    View { layout, .. }: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
) -> Result<Vec<Blocker>> {
    let Some(query) = layout.engine.blockers() else { return Ok(Vec::new()) };
    let blocker = |row: TextRow| {
        let mut values = row.0.into_iter().map(|(_, text)| text.filter(|text| !text.is_empty()));
        let mut next = || values.next().flatten();
        Some(Blocker {
            transaction_id: next()?.parse().ok()?,
            process_id: next().and_then(|text| text.parse().ok()),
            database: next(),
            user: next(),
            application: next(),
            state: next(),
            prepared_as: next(),
            open_for: next().and_then(|text| text.parse().ok()).map(Duration::from_millis),
        })
    };
    Ok(executor.text_rows(&mut Pieces::new(query)).await?.into_iter().filter_map(blocker).collect())
}

pub(super) async fn lock_scope<DB: Dialect>(
    view: &mut View<DB>,
    executor: &mut dyn Executor<DB>,
    tenant: Result<Tenant<DB>>,
) -> Result<()> {
    view.tenant = tenant?.values;
    if view.layout.is_journal() { Ok(()) } else { lock_counter(executor, view).await }
}
