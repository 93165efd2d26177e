//! A case: everything about a key that can be data.
//!
//! Every case has the table `samples (id, grp, val)`. Only the column `val` differs.

use crate::written::Bound;

/// The SQL type that Diesel is told the key has. It is nullable unless its name says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Declared {
    Bool, TinyInt, SmallInt, Integer, BigInt, Float, Double, Numeric, Text, Binary,
    Date, Time, Timestamp, Timestamptz, Datetime, Interval, Json, Jsonb, Uuid,
    UnsignedTinyInt, UnsignedSmallInt, UnsignedInteger, UnsignedBigInt,
    Oid, Money, MacAddr, MacAddr8, Inet, Cidr, CChar, Citext, Bpchar, PgLsn,
    IntegerArray, NullableIntegerArray, TextArray, DoubleArray, NumericArray, TimeArray, LevelArray,
    Int4range, Int8range, Numrange, Daterange, Tsrange, Tstzrange,
    Int4multirange, Int8multirange, Nummultirange, Datemultirange, Tsmultirange, Tstzmultirange,
    Record, Pair, Level, Positive, Timetz, Varbit, Tsvector,
    NotNullBigInt, NotNullDouble, NotNullText, NotNullTimestamp,
    // These are read by the Rust types that are a user's own.
    OwnDouble, OwnText, OwnTimestamp,
}

/// Where the key's value comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The column `val`.
    Column,
    /// An expression over `samples`.
    Expression(&'static str),
    /// An aggregate over `parts.val`, of which each sample has from two to eight.
    Aggregate(&'static str),
    /// An expression behind a view, so that the library takes it for a column.
    View(&'static str),
}

#[derive(Debug, Clone)]
pub struct Case {
    /// What the table in `docs/databases.md` calls keys like this one.
    pub kind: &'static str,
    pub declared: Declared,
    pub column: String,
    /// SQL literals. Each is stored twice, so that every value has a tie.
    pub values: Vec<&'static str>,
    pub source: Source,
    /// The values of the `?`s in the key.
    pub binds: Vec<Bound>,
    /// A statement that creates `samples`, in place of the usual one.
    pub table: Option<&'static str>,
    pub filter: Option<&'static str>,
    /// What each connection runs before it reads.
    pub session: Option<&'static str>,
    /// Whether the case runs a second time, with indexes on `val`.
    pub indexable: bool,
    /// Whether Diesel reads the key only where its client converts it to the declared type. That is
    /// so for a selected column, and not for one that a listing adds.
    pub is_converted: bool,
    pub refusal: Option<&'static str>,
    /// Whether two of its values come back alike, so that it is refused as an id.
    pub has_twins: bool,
    note: Option<&'static str>,
}

/// A case of a plain column. `values` are SQL literals with ` | ` between them.
pub fn column(declared: Declared, column: impl Into<String>, values: &'static str) -> Case {
    Case {
        kind: "",
        declared,
        column: column.into(),
        values: values.split(" | ").collect(),
        source: Source::Column,
        binds: Vec::new(),
        table: None,
        filter: None,
        session: None,
        indexable: true,
        is_converted: false,
        refusal: None,
        has_twins: false,
        note: None,
    }
}

/// Gives cases their kind.
pub fn kind(kind: &'static str, cases: impl IntoIterator<Item = Case>) -> Vec<Case> {
    cases.into_iter().map(|case| Case { kind, ..case }).collect()
}

impl Case {
    /// Tells the case from another with the same column.
    pub fn note(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }

    /// The same rows, sorted by an expression.
    pub fn by(&self, declared: Declared, key: &'static str) -> Self {
        self.with_source(declared, Source::Expression(key))
    }

    /// The same rows, grouped and sorted by an aggregate.
    pub fn by_aggregate(&self, declared: Declared, key: &'static str) -> Self {
        self.with_source(declared, Source::Aggregate(key))
    }

    /// The same rows, sorted by a view's computed column.
    pub fn by_view(&self, declared: Declared, key: &'static str) -> Self {
        self.with_source(declared, Source::View(key))
    }

    fn with_source(&self, declared: Declared, source: Source) -> Self {
        Self { declared, source, indexable: false, ..self.clone() }
    }

    pub fn binding(self, value: Bound) -> Self {
        Self { binds: [self.binds, vec![value]].concat(), ..self }
    }

    pub fn in_table(self, table: &'static str) -> Self {
        Self { table: Some(table), indexable: false, ..self }
    }

    pub fn filter(self, filter: &'static str) -> Self {
        Self { filter: Some(filter), ..self }
    }

    pub fn session(self, session: &'static str) -> Self {
        Self { session: Some(session), ..self }
    }

    pub fn converted(self) -> Self {
        Self { is_converted: true, ..self }
    }

    pub fn with_twins(self) -> Self {
        Self { has_twins: true, ..self }
    }

    pub fn unindexed(self) -> Self {
        Self { indexable: false, ..self }
    }

    /// Allows `unsupported_query`. A run of every combination also fails if none gets it.
    pub fn refused(self, as_documented: &'static str) -> Self {
        Self { refusal: Some(as_documented), ..self }
    }

    pub fn has_nulls(&self) -> bool {
        use Declared::{NotNullBigInt, NotNullDouble, NotNullText, NotNullTimestamp};
        !matches!(self.declared, NotNullBigInt | NotNullDouble | NotNullText | NotNullTimestamp)
    }

    /// Whether a model can have the key as a field.
    pub fn is_column(&self) -> bool {
        matches!(self.source, Source::Column | Source::View(_))
    }

    /// The key as SQL.
    pub fn key(&self) -> &'static str {
        match self.source {
            Source::Column | Source::View(_) => "samples.val",
            Source::Expression(key) | Source::Aggregate(key) => key,
        }
    }

    pub fn name(&self) -> String {
        let mut name = format!("{:?} over {}", self.declared, self.column);
        name.extend(self.note.map(|note| format!(" ({note})")));
        match self.source {
            Source::Column => {}
            Source::Expression(key) | Source::Aggregate(key) => name += &format!(" by {key}"),
            Source::View(key) => name += &format!(" by a view of {key}"),
        }
        name.extend(self.binds.iter().map(|value| format!(" with {value:?}")));
        name.extend(self.session.map(|session| format!(" after {session}")));
        name
    }

    /// The statements that create and fill the tables.
    pub fn create(&self, random: &mut fastrand::Rng) -> Vec<String> {
        let nulls = self.has_nulls().then_some(&"NULL");
        let mut values: Vec<_> = self.values.iter().chain(nulls).flat_map(|value| [value, value]).collect();
        random.shuffle(&mut values);
        let rows: Vec<_> =
            (1..).zip(values).map(|(id, value)| format!("({id}, {}, {value})", random.u8(..2))).collect();
        let table = if matches!(self.source, Source::View(_)) { "originals" } else { "samples" };
        let usual = format!(
            "CREATE TABLE {table} (id INTEGER PRIMARY KEY, grp INTEGER NOT NULL, val {})",
            self.column
        );
        let mut statements = vec![
            self.table.map_or(usual, str::to_owned),
            format!("INSERT INTO {table} (id, grp, val) VALUES {}", rows.join(", ")),
        ];
        match self.source {
            Source::Aggregate(_) => statements.push(
                "CREATE TABLE parts AS SELECT a.id AS sample_id, b.val AS val \
                 FROM samples a JOIN samples b ON b.id <= a.id % 7 + 2"
                    .into(),
            ),
            Source::View(key) => {
                statements.push(format!("CREATE VIEW samples AS SELECT id, grp, {key} AS val FROM originals"))
            }
            Source::Column | Source::Expression(_) => {}
        }
        statements
    }

    pub fn drop(&self) -> &'static str {
        match self.source {
            Source::View(_) => "DROP VIEW IF EXISTS samples; DROP TABLE IF EXISTS originals",
            _ => "DROP TABLE IF EXISTS samples; DROP TABLE IF EXISTS parts",
        }
    }
}
