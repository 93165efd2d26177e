//! SQLite, where any column can hold any storage class.

use super::*;
use crate::case::Declared::*;
use crate::written::Bound;

const MIXED: &str =
    "1 | 1.0 | 1.5 | '1' | '10' | '2' | ' 3' | 'a' | x'31' | x'' | 9007199254740993 | 9007199254740992.0";
const SPELLINGS: &str = "'2024-02-29 12:00:00' | '2024-02-29T12:00:00' | '2024-02-29 12:00:00.000' | \
    '2024-02-29T11:00:00Z' | '2024-02-29 13:00' | '2024-02-29 12:30:00+02:00' | '2024-03-01 00:00:00'";
const NOT_UTF8: &str = "'a' | CAST(x'61ff' AS TEXT) | CAST(x'61fe' AS TEXT) | 'a\u{fffd}' | 'b'";

pub fn cases() -> Vec<Case> {
    [columns(), expressions()].concat()
}

fn columns() -> Vec<Case> {
    let numbers = [
        column(Bool, "BOOLEAN", "0 | 1"),
        column(Bool, "BOOLEAN", "-1 | 0 | 1 | 2").note("other numbers"),
        column(SmallInt, "SMALLINT", SMALL_INTS),
        column(SmallInt, "INTEGER", INTEGERS),
        column(Integer, "INTEGER", INTEGERS),
        column(Integer, "BIGINT", BIG_INTS),
        column(Integer, "DECIMAL(10, 2)", FRACTIONS),
        column(BigInt, "BIGINT", BIG_INTS),
        column(NotNullBigInt, "BIGINT NOT NULL", BIG_INTS),
        column(Float, "REAL", FLOATS),
        column(Double, "REAL", DOUBLES),
        column(Double, "REAL", "-9e999 | -1 | 1 | 9e999").note("infinities"),
        column(Double, "BIGINT", BIG_INTS),
        column(NotNullDouble, "REAL NOT NULL", DOUBLES),
        column(Numeric, "NUMERIC", "-1.5 | 0.1 | 0.30000000000000004 | 0.3 | 2 | 9007199254740993 | 1e300"),
        column(Numeric, "TEXT", "'1.10' | '1.1' | '10' | '2' | '-3'"),
    ];
    let text = [
        column(Text, "TEXT", WORDS),
        column(Text, "TEXT", PADDED).note("padding"),
        column(Text, "TEXT", UNICODE).note("Unicode"),
        column(Text, "TEXT", "'a' | 'a' || char(0) | 'a' || char(0) || 'b' | 'a' || char(0) || 'c' | 'b'")
            .note("NUL"),
        column(Text, "TEXT", "hex(zeroblob(3000)) || 'a' | hex(zeroblob(3000)) || 'b' | '1'").note("long"),
        column(Text, "TEXT", NOT_UTF8).note("not UTF-8").refused("text that is not UTF-8"),
        column(Text, "TEXT COLLATE NOCASE", WORDS),
        column(Text, "TEXT COLLATE RTRIM", PADDED),
        column(NotNullText, "TEXT NOT NULL COLLATE NOCASE", WORDS),
        column(Binary, "BLOB", "x'' | x'00' | x'0000' | x'61' | x'6100' | x'ff'"),
    ];
    let dates = [
        column(Date, "DATE", DATES),
        column(Date, "DATE", "'0000-00-00' | '2023-02-30' | '2024-1-5' | '2024-02-29'").note("invalid"),
        column(Time, "TIME", TIMES),
        column(Time, "TIME", "'09:00' | '09:00:00' | '09:00:00.000' | '09:00:00Z' | '10:00'")
            .note("spellings"),
        column(Time, "TIME", "'23:59:59' | '23:59:59.5' | '23:59:60' | '23:59:60.5'").note("a leap second"),
        column(Time, "TIME", "'09:00:00' | '24:00:00'").note("24:00"),
        column(Timestamp, "TIMESTAMP", TIMESTAMPS),
        column(Timestamp, "TIMESTAMP", SPELLINGS).note("spellings"),
        column(Timestamp, "TIMESTAMP", "2460000.5 | 2460000.50000001 | 2460001 | '2024-02-29 12:00:00'")
            .note("Julian days"),
        column(Timestamp, "TIMESTAMP", "0 | 1700000000 | 1700000001").note("Unix seconds"),
        column(NotNullTimestamp, "TIMESTAMP NOT NULL", TIMESTAMPS),
        column(Timestamptz, "TEXT", TIMESTAMPS),
        column(Timestamptz, "TEXT", SPELLINGS).note("spellings"),
    ];
    let json = [
        column(Json, "TEXT", JSON_VALUES),
        column(Json, "JSON", JSON_VALUES),
        column(Json, "TEXT", JSON_NULL).note("null"),
        column(
            Jsonb,
            "BLOB",
            r#"jsonb('1') | jsonb('1.0') | jsonb('10') | jsonb('"a"') | jsonb('{"b":1,"a":2}')"#,
        ),
        column(Jsonb, "BLOB", "jsonb('null') | jsonb('1')").note("null"),
    ];
    let affinities = ["", "INTEGER", "REAL", "NUMERIC", "TEXT", "BLOB"];
    let mixed = affinities.iter().flat_map(|affinity| {
        [BigInt, Double, Text, Binary]
            .map(|declared| column(declared, format!("{affinity} NULL"), MIXED).note("mixed"))
    });
    [
        kind("numbers and booleans", numbers),
        kind("text in any collation, and blobs", text),
        kind("dates and times in any spelling", dates),
        kind("JSON", json),
        kind("mixed storage classes", mixed),
    ]
    .concat()
}

fn expressions() -> Vec<Case> {
    let stars = column(Integer, "INTEGER", STARS);
    let reals = column(Double, "REAL", FRACTIONS);
    let words = column(Text, "TEXT", WORDS);
    let mixed = column(Text, "BLOB", MIXED);
    let documents = column(Text, "TEXT", DOCUMENTS);
    let scalar = [
        stars.by(Integer, "val * 2 - grp"),
        stars.by(Double, "val / 3.0"),
        stars.by(Integer, "val / 3.0"),
        stars.by(Double, "val * ?").binding(Bound::Double(0.1)),
        stars.by(Float, "val * ?").binding(Bound::Float(0.1)),
        stars.by(Integer, "abs(val - ?)").binding(Bound::Integer(4)),
        stars.by(Integer, "val & 3"),
        stars.by(Bool, "val > 3"),
        stars.by(Bool, "val = 2 OR val = 7"),
        stars.by(Bool, "NOT val > 3"),
        stars.by(Bool, "val BETWEEN 2 AND 5"),
        stars.by(Bool, "val IS NULL"),
        stars.by(Integer, "10 / (val - 2)"),
        stars.by(BigInt, "val * 2000000000000000000"),
        stars.by(Text, "CAST(val AS TEXT)"),
        stars.by(Text, "CASE WHEN val < 3 THEN val WHEN val < 6 THEN val / 2.0 ELSE 'x' || val END"),
        stars.by(Text, "coalesce(val, 'none')"),
        stars.by(Double, "(SELECT avg(o.val) FROM samples o WHERE o.val <= samples.val)"),
        stars.by_view(Double, "val / 3.0"),
        stars.by_view(Text, "CASE WHEN val < 5 THEN val ELSE CAST(val AS TEXT) END"),
        reals.by(Double, "round(val / 7, 3)"),
        words.by(Text, "lower(val)"),
        stars.by(Integer, "?").binding(Bound::Integer(2)),
        column(Text, "TEXT COLLATE NOCASE", WORDS).by(Text, "coalesce(val, 'B')"),
        column(Text, "INTEGER", MIXED).by(Text, "(SELECT o.val FROM samples o WHERE o.id = samples.id)"),
        mixed.by_view(Text, "CAST(val AS NUMERIC)"),
        words.by(Text, "val COLLATE NOCASE"),
        words.by(Text, "val || ?").binding(Bound::Text("x")),
        words.by(Bool, "val LIKE ?").binding(Bound::Text("a%")),
        words.by_view(Text, "val COLLATE NOCASE"),
        column(Text, "TEXT COLLATE NOCASE", WORDS).by(Text, "CAST(val AS TEXT)"),
        column(Text, "TEXT COLLATE NOCASE", WORDS)
            .by(Text, "(SELECT o.val FROM samples o WHERE o.id = samples.id)"),
        column(Text, "TEXT", NOT_UTF8).by(Binary, "CAST(val AS BLOB)"),
        mixed.by(Numeric, "CAST(val AS NUMERIC)"),
        mixed.by(Double, "CAST(val AS REAL)"),
        mixed.by(Text, "+val"),
        column(Timestamp, "TIMESTAMP", SPELLINGS).by(Double, "julianday(val)"),
        column(Timestamp, "TIMESTAMP", SPELLINGS).by(Timestamp, "datetime(val)"),
        documents.by(Text, "json_extract(val, '$.n')"),
        documents.by(Json, "val -> '$.n'"),
        documents.by(Text, "val ->> ?").binding(Bound::Text("$.s")),
    ];
    let aggregates = [
        stars.by_aggregate(Numeric, "avg(parts.val)"),
        stars.by_aggregate(BigInt, "sum(parts.val)"),
        stars.by_aggregate(BigInt, "count(parts.val)"),
        stars.by_aggregate(Double, "avg(parts.val) * ?").binding(Bound::Double(0.1)),
        reals.by_aggregate(Double, "total(parts.val)"),
        words.by_aggregate(Text, "group_concat(parts.val ORDER BY parts.val)"),
        words.by_aggregate(Text, "max(parts.val) COLLATE NOCASE"),
        mixed.by_aggregate(Text, "min(parts.val)"),
        stars.by(BigInt, "rank() OVER (ORDER BY val)"),
        stars.by(Double, "percent_rank() OVER (ORDER BY val)"),
        stars.by(Double, "avg(val) OVER (ORDER BY id)"),
        column(Text, "TEXT COLLATE NOCASE", WORDS).by(Text, "lag(val) OVER (ORDER BY id)"),
    ];
    let search = column(Text, "FTS5", PROSE)
        .in_table("CREATE VIRTUAL TABLE samples USING fts5(id UNINDEXED, grp UNINDEXED, val)")
        .filter("samples MATCH 'cat OR bird'");
    let relevance = [
        search.by(Double, "bm25(samples)"),
        search.by(Double, "bm25(samples, 0, 0, ?)").binding(Bound::Double(2.5)),
        search.by(Double, "rank"),
        search.by(Double, "`samples`.`rank`"),
        search.by(NotNullDouble, "`samples`.`rank`"),
        search.by(Text, "highlight(samples, 2, '[', ']')"),
        search.by(Text, "`samples`.`val`"),
    ];
    [
        kind("expressions", scalar),
        kind("aggregates and windows", aggregates),
        kind("FTS5 relevance", relevance),
    ]
    .concat()
}
