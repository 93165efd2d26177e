//! The tables, and the oracle: plain queries that say what a caller's copy has to be.
//!
//! All four tables have the same columns. The rows whose ids are in one thousand are a *family*, which one
//! writer at a time may change. `notes` is partitioned by its id, where the database has partitions.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::Deserialize;

use crate::models::{Caller, Release};
use crate::session::{Kind, Session};

pub const FAMILIES: RangeInclusive<i64> = 1..=12;
pub const FAMILY_SIZE: i64 = 1_000;
pub const TEAMS: RangeInclusive<i32> = 1..=4;
pub const COLUMNS: &str = "id, org, team, parent, amount, title";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Boards,
    Cards,
    Notes,
    Labels,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Boards, Self::Cards, Self::Notes, Self::Labels];

    pub fn resource(self) -> &'static str {
        ["boards", "cards", "notes", "labels"][self as usize]
    }

    pub fn of(resource: &str) -> Self {
        Self::ALL.into_iter().find(|table| table.resource() == resource).expect("a known resource")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub id: i64,
    pub org: i32,
    pub team: i32,
    pub parent: i64,
    pub amount: i64,
    pub title: String,
    pub rating: Option<i32>,
}

pub type Key = (Table, i64);
pub type Rows = BTreeMap<Key, Row>;

/// A row's key, with all that decides who may read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub table: Table,
    pub id: i64,
    pub org: i32,
    pub team: i32,
}

impl Place {
    pub fn of(table: Table, row: &Row) -> Self {
        Self { table, id: row.id, org: row.org, team: row.team }
    }
}

/// What operations have made of the tables, and which releases can serve them.
#[derive(Debug, Clone)]
pub struct Schema {
    /// The release that was deployed last.
    pub release: Release,
    /// The one before it, which still answers some pulls during a rolling deploy.
    pub outgoing: Option<Release>,
    pub has_rating_column: bool,
    /// The longest title that every table takes.
    pub title_length: usize,
    /// The ids of each partition of `notes`, in order.
    pub partitions: Vec<Partition>,
    /// Whether `feed_unavailable` is a right answer.
    pub is_broken: bool,
}

#[derive(Debug, Clone)]
pub struct Partition {
    pub name: String,
    pub ids: Range<i64>,
}

impl Partition {
    pub fn postgres_bounds(&self) -> String {
        format!("FOR VALUES FROM ({}) TO ({})", self.ids.start, self.ids.end)
    }

    pub fn postgres_create(&self) -> String {
        format!("CREATE TABLE {} PARTITION OF notes {}", self.name, self.postgres_bounds())
    }

    pub fn mysql_definition(&self) -> String {
        format!("PARTITION {} VALUES LESS THAN ({})", self.name, self.ids.end)
    }
}

impl Schema {
    /// Creates the tables, with no rows and no journals.
    pub fn create(session: &mut dyn Session, release: Release) -> Self {
        let partition = |(name, ids): (&str, _)| Partition { name: name.to_owned(), ids };
        let partitions =
            [("notes_a", 0..5_000), ("notes_b", 5_000..9_000), ("notes_c", 9_000..13_000)].map(partition);
        for table in Table::ALL {
            let partitioning = match session.kind() {
                _ if table != Table::Notes => String::new(),
                Kind::Sqlite => String::new(),
                Kind::Postgres => {
                    format!(
                        "PARTITION BY RANGE (id); {}",
                        partitions.each_ref().map(Partition::postgres_create).join("; ")
                    )
                }
                Kind::Mysql | Kind::Mariadb => {
                    format!(
                        "PARTITION BY RANGE (id) ({})",
                        partitions.each_ref().map(Partition::mysql_definition).join(", ")
                    )
                }
            };
            session.run(&format!(
                "CREATE TABLE {} (id BIGINT PRIMARY KEY, org INTEGER NOT NULL, team INTEGER NOT NULL, \
                 parent BIGINT NOT NULL, amount BIGINT NOT NULL, title VARCHAR(40) NOT NULL) {partitioning}",
                release.table_name(table)
            ));
        }
        Self {
            release,
            outgoing: None,
            has_rating_column: false,
            title_length: 40,
            partitions: partitions.into(),
            is_broken: false,
        }
    }
}

/// What the caller's complete copy has to be, for the tables that `release` serves.
pub fn oracle(session: &mut dyn Session, release: Release, caller: &Caller) -> Rows {
    let mut tables = release.tables();
    tables.retain(|&table| caller.denied != Some(table));
    select(session, release, &tables, &readable_by(caller))
}

pub fn readable_by(caller: &Caller) -> String {
    let teams =
        caller.teams.as_ref().map(|teams| teams.iter().map(i32::to_string).collect::<Vec<_>>().join(", "));
    format!(
        "org = {}{}",
        caller.org,
        teams.map(|teams| format!(" AND team IN ({teams})")).unwrap_or_default()
    )
}

/// The rows that meet a condition, from one statement.
pub fn select(session: &mut dyn Session, release: Release, tables: &[Table], condition: &str) -> Rows {
    let kind = session.kind();
    let query = |&table: &Table| {
        let columns = COLUMNS.split(", ").chain(release.shape(table).has_rating.then_some("rating"));
        let pairs = columns.map(|column| format!("'{column}', {column}")).collect::<Vec<_>>().join(", ");
        let resource = table.resource();
        let line = match kind {
            Kind::Sqlite => format!("'{resource} ' || json_object({pairs})"),
            Kind::Postgres => format!("'{resource} ' || json_build_object({pairs})::text"),
            Kind::Mysql | Kind::Mariadb => {
                format!("CONCAT('{resource} ', CAST(JSON_OBJECT({pairs}) AS CHAR))")
            }
        };
        format!("SELECT {line} AS line FROM {} WHERE {condition}", release.table_name(table))
    };
    let parse = |line: String| {
        let (resource, json) = line.split_once(' ').unwrap();
        let row: Row = serde_json::from_str(json).unwrap();
        ((Table::of(resource), row.id), row)
    };
    let sql = tables.iter().map(query).collect::<Vec<_>>().join(" UNION ALL ");
    session.lines(&sql).into_iter().map(parse).collect()
}

/// The first few rows in which a copy is not what was expected. It is empty if they are equal.
pub fn difference(copy: &Rows, expected: &Rows) -> String {
    let missing = expected.keys().filter(|key| !copy.contains_key(key));
    let wrong = copy.keys().filter(|key| copy.get(key) != expected.get(key));
    let keys: Vec<_> = missing.chain(wrong).collect();
    if keys.is_empty() {
        return String::new();
    }
    let show = |key: &&Key| format!("{key:?} is {:?} and should be {:?}", copy.get(key), expected.get(key));
    format!("{} rows differ: {}", keys.len(), keys.iter().take(2).map(show).collect::<Vec<_>>().join("; "))
}
