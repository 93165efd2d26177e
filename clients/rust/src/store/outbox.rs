//! A user's pending writes, and the failures that wait to be dismissed.

use diesel::connection::DefaultLoadingMode;
use diesel::prelude::*;
use pagination_sync_protocol::{self as protocol, Refusal};
use serde_json::value::RawValue;

use super::schema::{sync_failures, sync_outbox, to_json};
use crate::effect::Effect;
use crate::error::{Error, Result};
use crate::machine::PushRange;
use crate::status::Fault;
use crate::write::{Failure, Outcome, QueuedWrite, ValidWrite, WriteId};

const REFUSED: &str = "refused";
const UNCERTAIN: &str = "uncertain";
const LOST: &str = "lost";
const FORGOTTEN: &str = "forgotten";

/// The most bytes of writes in a push. The rest of a body is at most some 200.
const PUSH_BYTES: usize = protocol::MAX_BODY_BYTES - 1024;

#[diesel::dsl::auto_type(no_type_alias)]
fn up_to<'a>(user: &'a str, number: u64) -> _ {
    let number: i64 = number.cast_signed();
    sync_outbox::table.filter(sync_outbox::user.eq(user)).filter(sync_outbox::number.le(number))
}

fn last_key(conn: &mut SqliteConnection) -> i64 {
    conn.last_insert_rowid().map_or(0, i64::from)
}

pub(super) fn append(
    conn: &mut SqliteConnection,
    user: &str,
    number: u64,
    write: &ValidWrite,
) -> QueryResult<WriteId> {
    let row = (
        sync_outbox::user.eq(user),
        sync_outbox::number.eq(number.cast_signed()),
        sync_outbox::name.eq(&write.name),
        sync_outbox::args.eq(&write.args),
        sync_outbox::effects.eq(to_json(&write.effects)),
    );
    diesel::insert_into(sync_outbox::table).values(row).execute(conn)?;
    Ok(WriteId(last_key(conn)))
}

pub(crate) fn pending(conn: &mut SqliteConnection, user: &str) -> QueryResult<Vec<QueuedWrite>> {
    let writes = sync_outbox::table.filter(sync_outbox::user.eq(user)).order(sync_outbox::number);
    let rows = writes.select((sync_outbox::key, sync_outbox::name, sync_outbox::args)).load(conn)?;
    Ok(rows.into_iter().map(|(key, name, args)| QueuedWrite { id: WriteId(key), name, args }).collect())
}

/// The effects of all pending writes, in order. They are only a forecast, so any that cannot be read are left out.
pub(super) fn effects(conn: &mut SqliteConnection, user: &str) -> QueryResult<Vec<Effect>> {
    let writes = sync_outbox::table.filter(sync_outbox::user.eq(user)).order(sync_outbox::number);
    let lists: Vec<String> = writes.select(sync_outbox::effects).load(conn)?;
    Ok(lists.iter().flat_map(|list| serde_json::from_str::<Vec<Effect>>(list).unwrap_or_default()).collect())
}

/// The writes of a push. The range is cut short if they do not all fit in a request.
pub(crate) fn fill(
    conn: &mut SqliteConnection,
    user: &str,
    push: &mut PushRange,
) -> Result<Vec<protocol::Write>> {
    let columns = (sync_outbox::number, sync_outbox::name, sync_outbox::args);
    let query = up_to(user, push.last).order(sync_outbox::number).select(columns);
    let mut rows = query.load_iter::<(i64, String, String), DefaultLoadingMode>(conn)?;
    let mut writes = Vec::new();
    let mut bytes = 0;
    for number in push.acknowledged + 1..=push.last {
        let row = rows.next().transpose()?.filter(|(stored, ..)| *stored == number.cast_signed());
        let (_, name, args) = row.ok_or_else(|| Error::Damaged(format!("write {number} is missing")))?;
        let args = RawValue::from_string(args).map_err(|error| Error::Damaged(error.to_string()))?;
        let write = protocol::Write::new(number, name, args);
        bytes += to_json(&write).len() + 1;
        if bytes > PUSH_BYTES && !writes.is_empty() {
            push.last = number - 1;
            push.is_full = true;
            break;
        }
        writes.push(write);
    }
    Ok(writes)
}

/// Takes the writes up to a number from the outbox, and returns each with its number.
fn take(conn: &mut SqliteConnection, user: &str, through: u64) -> QueryResult<Vec<(u64, QueuedWrite)>> {
    let columns = (sync_outbox::number, sync_outbox::key, sync_outbox::name, sync_outbox::args);
    let rows: Vec<(i64, i64, String, String)> =
        up_to(user, through).order(sync_outbox::number).select(columns).load(conn)?;
    diesel::delete(up_to(user, through)).execute(conn)?;
    let numbered = |(number, key, name, args)| {
        (i64::cast_unsigned(number), QueuedWrite { id: WriteId(key), name, args })
    };
    Ok(rows.into_iter().map(numbered).collect())
}

pub(super) fn settle(
    conn: &mut SqliteConnection,
    user: &str,
    through: u64,
    refused: &[Refusal],
) -> QueryResult<Vec<Failure>> {
    let mut failures = Vec::new();
    for (number, write) in take(conn, user, through)? {
        if let Some(refusal) = refused.iter().find(|refusal| refusal.number == number) {
            failures.push(report(
                conn,
                user,
                Outcome::Refused(write),
                &Fault::new(&refusal.code, &refusal.detail),
            )?);
        }
    }
    Ok(failures)
}

pub(super) fn give_up(
    conn: &mut SqliteConnection,
    user: &str,
    through: u64,
    cause: &Fault,
) -> QueryResult<Vec<Failure>> {
    let writes = take(conn, user, through)?;
    writes.into_iter().map(|(_, write)| report(conn, user, Outcome::Uncertain(write), cause)).collect()
}

pub(super) fn renumber(conn: &mut SqliteConnection, user: &str, by: u64) -> QueryResult<()> {
    let lower = sync_outbox::number.eq(sync_outbox::number - by.cast_signed());
    diesel::update(sync_outbox::table.filter(sync_outbox::user.eq(user))).set(lower).execute(conn).map(drop)
}

pub(super) fn report(
    conn: &mut SqliteConnection,
    user: &str,
    outcome: Outcome,
    cause: &Fault,
) -> QueryResult<Failure> {
    let (name, write, lost) = match &outcome {
        Outcome::Refused(write) => (REFUSED, Some(write), 0),
        Outcome::Uncertain(write) => (UNCERTAIN, Some(write), 0),
        Outcome::Lost { writes } => (LOST, None, *writes),
        Outcome::Forgotten { writes } => (FORGOTTEN, None, *writes),
    };
    let row = (
        sync_failures::user.eq(user),
        sync_failures::outcome.eq(name),
        sync_failures::code.eq(&cause.code),
        sync_failures::detail.eq(&cause.detail),
        sync_failures::lost.eq(lost.cast_signed()),
        write.map(|write| sync_failures::write_key.eq(write.id.0)),
        write.map(|write| sync_failures::name.eq(&write.name)),
        write.map(|write| sync_failures::args.eq(&write.args)),
    );
    diesel::insert_into(sync_failures::table).values(row).execute(conn)?;
    Ok(Failure { key: last_key(conn), outcome, code: cause.code.clone(), detail: cause.detail.clone() })
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = sync_failures)]
struct FailureRow {
    key: i64,
    outcome: String,
    code: String,
    detail: String,
    write_key: i64,
    name: String,
    args: String,
    lost: i64,
}

pub(crate) fn failures(conn: &mut SqliteConnection, user: &str) -> QueryResult<Vec<Failure>> {
    let of_user = sync_failures::table.filter(sync_failures::user.eq(user)).order(sync_failures::key);
    let read = |row: FailureRow| {
        let write = QueuedWrite { id: WriteId(row.write_key), name: row.name, args: row.args };
        let outcome = match row.outcome.as_str() {
            REFUSED => Outcome::Refused(write),
            LOST => Outcome::Lost { writes: row.lost.cast_unsigned() },
            FORGOTTEN => Outcome::Forgotten { writes: row.lost.cast_unsigned() },
            _ => Outcome::Uncertain(write),
        };
        Failure { key: row.key, outcome, code: row.code, detail: row.detail }
    };
    Ok(of_user.select(FailureRow::as_select()).load(conn)?.into_iter().map(read).collect())
}

pub(crate) fn dismiss(conn: &mut SqliteConnection, user: &str, failure: &Failure) -> QueryResult<()> {
    let row = sync_failures::table.find(failure.key).filter(sync_failures::user.eq(user));
    diesel::delete(row).execute(conn).map(drop)
}
