//! The application: its models, its callers, and the releases that a deploy goes between.

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use serde::Serialize;

use crate::schema::{Place, Table};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    pub id: usize,
    pub org: i32,
    /// `None` is the whole tenant.
    pub teams: Option<Vec<i32>>,
    pub denied: Option<Table>,
}

impl Caller {
    pub fn may_read(&self, place: &Place) -> bool {
        self.denied != Some(place.table)
            && self.org == place.org
            && self.teams.as_ref().is_none_or(|teams| teams.contains(&place.team))
    }
}

/// One version of the server program. It decides what the registry has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Release {
    pub cards_have_rating: bool,
    pub serves_labels: bool,
    /// Whether the resource `labels` is read from the table `tags`.
    pub labels_are_renamed: bool,
    /// The `.epoch` of each table, in the order of [`Table::ALL`].
    pub epochs: [u32; 4],
}

/// What a release sends for a table. Its rows are due again when this changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub has_rating: bool,
    pub epoch: u32,
}

impl Release {
    pub fn tables(self) -> Vec<Table> {
        Table::ALL.into_iter().filter(|&table| table != Table::Labels || self.serves_labels).collect()
    }

    pub fn table_name(self, table: Table) -> &'static str {
        if table == Table::Labels && self.labels_are_renamed { "tags" } else { table.resource() }
    }

    pub fn shape(self, table: Table) -> Shape {
        Shape {
            has_rating: table == Table::Cards && self.cards_have_rating,
            epoch: self.epochs[table as usize],
        }
    }
}

macro_rules! table {
    ($name:ident $(, $more:ident)?) => {
        diesel::table! {
            $name {
                id -> BigInt,
                org -> Integer,
                team -> Integer,
                parent -> BigInt,
                amount -> BigInt,
                title -> Text,
                $($more -> Integer,)?
            }
        }
    };
}

table!(boards);
table!(cards, rating);
table!(notes);
table!(labels);
table!(tags);

macro_rules! model {
    ($model:ident, $name:ident, $resource:literal, $table:expr $(, $more:ident)?) => {
        #[derive(Queryable, Selectable, Serialize, Paginate)]
        #[diesel(table_name = $name)]
        #[paginate(resource = $resource)]
        #[sync(journal)]
        pub struct $model {
            #[tiebreak]
            pub id: i64,
            #[tenant_scope]
            org: i32,
            #[narrowing]
            team: i32,
            parent: i64,
            amount: i64,
            #[sort(asc)]
            title: String,
            $($more: i32,)?
        }

        impl Access<Caller> for $model {
            fn grant(caller: &Caller) -> Option<Grant<Self>> {
                let whole = (caller.denied != Some($table)).then(|| Grant::scope(caller.org))?;
                Some(if let Some(teams) = &caller.teams { whole.narrow(teams) } else { whole })
            }
        }
    };
}

model!(Board, boards, "boards", Table::Boards);
model!(Card, cards, "cards", Table::Cards);
model!(RatedCard, cards, "cards", Table::Cards, rating);
model!(Note, notes, "notes", Table::Notes);
model!(Label, labels, "labels", Table::Labels);
model!(Tag, tags, "labels", Table::Labels);
