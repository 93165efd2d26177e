//! The application that both sides share. In every state of its database, the balances add up to the ledger.

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use serde::{Deserialize, Serialize};

use crate::session::Kind;

diesel::table! { accounts { id -> BigInt, org -> Integer, balance -> BigInt, note -> Text } }
diesel::table! { ledger { id -> BigInt, org -> Integer, device -> Integer, serial -> BigInt, amount -> BigInt } }
diesel::table! { labels { id -> BigInt, org -> Integer, text -> Text } }

/// The devices' tenant. It has the accounts from 1 to `ACCOUNTS`, and two labels in three.
pub const ORG: i32 = 1;
pub const ACCOUNTS: i64 = 6;
pub const LABELS: i64 = 180;

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
pub struct Account {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    balance: i64,
    note: String,
}

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[diesel(table_name = ledger)]
#[sync(journal)]
pub struct Entry {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    device: i32,
    serial: i64,
    amount: i64,
}

#[derive(Queryable, Selectable, Serialize, Paginate)]
#[sync(journal)]
pub struct Label {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org: i32,
    text: String,
}

/// The user of the device with this number.
pub struct Teller(pub i32);

macro_rules! whole_tenant {
    ($($model:ty),*) => {$(
        impl Access<Teller> for $model {
            fn grant(_: &Teller) -> Option<Grant<Self>> {
                Some(Grant::scope(ORG))
            }
        }
    )*};
}

whole_tenant!(Account, Entry, Label);

/// The one mutation. A device counts its deposits in `serial`.
#[derive(Serialize, Deserialize)]
pub struct Deposit {
    pub serial: i64,
    pub account: i64,
    pub amount: i64,
}

/// Whether the handler refuses this deposit, which it does only after it has written.
pub fn is_refused(serial: i64) -> bool {
    serial % 7 == 3
}

pub fn schema(kind: Kind) -> String {
    let generated_id = match kind {
        Kind::Sqlite => "INTEGER PRIMARY KEY",
        Kind::Postgres => "BIGSERIAL PRIMARY KEY",
        Kind::Mysql | Kind::Mariadb => "BIGINT AUTO_INCREMENT PRIMARY KEY",
    };
    let accounts: Vec<_> = (1..=ACCOUNTS).map(|id| format!("({id}, {ORG}, 0, '')")).collect();
    let labels: Vec<_> =
        (1..=LABELS).map(|id| format!("({id}, {}, 'l{id}')", ORG + i32::from(id % 3 == 0))).collect();
    format!(
        "CREATE TABLE accounts (id BIGINT NOT NULL PRIMARY KEY, org INTEGER NOT NULL, balance BIGINT NOT NULL,
             note VARCHAR(40) NOT NULL);
         CREATE TABLE ledger (id {generated_id}, org INTEGER NOT NULL, device INTEGER NOT NULL,
             serial BIGINT NOT NULL, amount BIGINT NOT NULL);
         CREATE TABLE labels (id BIGINT NOT NULL PRIMARY KEY, org INTEGER NOT NULL, text VARCHAR(40) NOT NULL);
         INSERT INTO accounts VALUES {};
         INSERT INTO labels VALUES {}",
        accounts.join(", "),
        labels.join(", ")
    )
}

/// A query for each row as a `line`, whose second word is its tenant. It runs on the database, and on a device's tables.
pub fn contents(kind: Kind) -> String {
    let line = |table: &str, columns: &str| {
        let text = match kind {
            Kind::Sqlite => format!("'{table} ' || {}", columns.replace(",", " || ' ' ||")),
            _ => format!("CONCAT_WS(' ', '{table}', {columns})"),
        };
        format!("SELECT {text} AS line FROM {table}")
    };
    let tables = [
        line("accounts", "org, id, balance, note"),
        line("ledger", "org, id, device, serial, amount"),
        line("labels", "org, id, text"),
    ];
    tables.join(" UNION ALL ")
}
