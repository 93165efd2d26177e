//! PostgreSQL's expressions.

use super::postgres_columns::{BERLIN, LEVELS};
use super::*;
use crate::case::Declared::*;
use crate::written::Bound;

pub fn cases() -> Vec<Case> {
    let stars = column(Integer, "INTEGER", STARS);
    let reals = column(Float, "REAL", FRACTIONS);
    let words = column(Text, "TEXT", WORDS);
    let documents = column(Jsonb, "JSONB", DOCUMENTS);
    let instants = column(Timestamptz, "TIMESTAMPTZ", CLOCK_CHANGES).session(BERLIN);
    let prose = column(Text, "TEXT", PROSE);
    let scalar = [
        stars.by(Integer, "val * 2 - grp"),
        stars.by(Numeric, "val / 3.0"),
        stars.by(Double, "val / 3.0"),
        stars.by(Integer, "val::bigint * 4000000000"),
        stars.by(Double, "val * ?").binding(Bound::Double(0.1)),
        stars.by(Float, "val * ?").binding(Bound::Float(0.1)),
        stars.by(Integer, "abs(val - ?)").binding(Bound::Integer(4)),
        stars.by(Bool, "val > 3"),
        stars.by(Bool, "val = 2 OR val = 7"),
        stars.by(Bool, "NOT val > 3"),
        stars.by(Bool, "val IS NULL"),
        stars.by(Text, "val::text"),
        stars.by(Numeric, "CASE WHEN val < 3 THEN val WHEN val < 6 THEN val / 3.0 ELSE val / 7::real END"),
        stars.by(Integer, "coalesce(val, 2.5)"),
        stars.by(Numeric, "(SELECT avg(o.val) FROM samples o WHERE o.val <= samples.val)"),
        stars.by(IntegerArray, "ARRAY[val % 2, val]"),
        stars.by(Int4range, "int4range(2, greatest(val, 2))"),
        stars.by(Record, "ROW(coalesce(val, 0) % 2, coalesce(val, 0)::text)"),
        stars.by(Record, "ROW(val % 2, val::text)"),
        stars.by(Pair, "ROW(val % 2, 'a')::pair"),
        stars.by(Interval, "val * interval '10 days'"),
        stars.by(Double, "point(val, grp) <-> point(3, 3)"),
        stars.by(Text, "ctid"),
        stars.by_view(Numeric, "val / 3.0"),
        reals.by(Float, "val / 3"),
        reals.by(Float, "val * val"),
        words.by(Text, "lower(val)"),
        stars.by(Integer, "?").binding(Bound::Integer(2)),
        stars.by(Text, "val::regclass"),
        stars.by(IntegerArray, "ARRAY[val::smallint]"),
        words.by(Text, "val::name COLLATE caseless"),
        words.by(Text, "val COLLATE caseless"),
        words.by(Text, "val COLLATE \"en-x-icu\""),
        words.by(Text, "val || ?").binding(Bound::Text("x")),
        words.by(Text, "val::char(3)"),
        words.by(Citext, "val::citext"),
        words.by(TextArray, "string_to_array(val, 'p')"),
        words.by_view(Text, "val COLLATE caseless"),
        column(Level, "level", LEVELS).by(Text, "val::text"),
        column(Level, "level", LEVELS).by(Level, "coalesce(val, 'mid')"),
        instants.by(Timestamp, "val::timestamp"),
        instants.by(Timestamp, "date_trunc('hour', val)"),
        instants.by(Timestamp, "val AT TIME ZONE 'America/New_York'"),
        instants.by(Double, "extract(epoch FROM val)"),
        instants.by(Interval, "age(val, '2024-01-31')"),
        documents.by(Jsonb, "val -> 'n'"),
        column(Json, "JSON", DOCUMENTS).by(Text, "val ->> 's'"),
        column(Json, "JSON", JSON_VALUES).by(Jsonb, "val::jsonb"),
        documents.by(Text, "val ->> ?").binding(Bound::Text("s")),
        documents.by(Numeric, "(val ->> 'n')::numeric"),
        documents.by(Jsonb, "jsonb_path_query_first(val, '$.n')"),
    ];
    let aggregates = [
        stars.by_aggregate(Numeric, "avg(parts.val)"),
        stars.by_aggregate(Double, "avg(parts.val)"),
        stars.by_aggregate(BigInt, "sum(parts.val)"),
        stars.by_aggregate(BigInt, "count(*) FILTER (WHERE parts.val > ?)").binding(Bound::Integer(3)),
        stars.by_aggregate(Numeric, "stddev(parts.val)"),
        stars.by_aggregate(Double, "percentile_cont(0.3) WITHIN GROUP (ORDER BY parts.val)"),
        reals.by_aggregate(Double, "sum(parts.val ORDER BY parts.val)"),
        words.by_aggregate(Text, "string_agg(parts.val, ',' ORDER BY parts.val)"),
        words.by_aggregate(Text, "max(parts.val) COLLATE caseless"),
        column(Text, "CHAR(5)", PADDED).by_aggregate(Text, "min(parts.val)"),
        instants.by_aggregate(Timestamp, "max(parts.val)"),
        stars.by(BigInt, "rank() OVER (ORDER BY val)"),
        stars.by(Double, "percent_rank() OVER (ORDER BY val)"),
        stars.by(Numeric, "avg(val) OVER (ORDER BY id)"),
    ];
    let cat = Bound::Text("cat");
    let relevance = [
        prose.by(Float, "ts_rank(to_tsvector('english', val), plainto_tsquery('english', ?))").binding(cat),
        prose
            .by(Double, "ts_rank_cd(to_tsvector('english', val), plainto_tsquery('english', ?), 2)")
            .binding(cat),
        prose.by(Float, "similarity(val, ?)").binding(cat),
        prose.by(Double, "val <-> ?").binding(cat),
    ];
    [
        kind("expressions", scalar),
        kind("aggregates and windows", aggregates),
        kind("full-text and trigram relevance", relevance),
    ]
    .concat()
}
