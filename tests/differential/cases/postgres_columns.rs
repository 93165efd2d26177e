//! PostgreSQL's column types.

use super::*;
use crate::case::Declared::*;

pub const PREPARATION: &str = "
    CREATE EXTENSION citext; CREATE EXTENSION pg_trgm;
    CREATE TYPE level AS ENUM ('low', 'mid', 'high');
    CREATE TYPE pair AS (number INTEGER, word TEXT);
    CREATE DOMAIN positive AS INTEGER CHECK (VALUE > 0);
    CREATE DOMAIN email AS citext;
    CREATE DOMAIN code AS CHAR(5);
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1-ka-shifted', deterministic = false);
    CREATE COLLATION numbered (provider = icu, locale = 'und-u-kn-true');
    CREATE DOMAIN title AS TEXT COLLATE caseless";

pub const BERLIN: &str = "SET TIME ZONE 'Europe/Berlin'";
pub const LEVELS: &str = "'low' | 'mid' | 'high'";
const NOT_FINITE: &str = "'-Infinity' | '-0' | '0' | '1' | 'Infinity' | 'NaN'";
const ENDLESS: &str = "'-infinity' | '2024-02-29' | 'infinity'";
const ANCIENT: &str = "'4713-01-01 BC' | '0001-12-31 BC' | '0001-01-01' | '1582-10-10' | '1969-12-31'";
const OWN_TYPE: &str = "`citext`, an enum or another type of the database's own that is declared as `Text`";

const BEFORE_1970: &str = "a `SystemTime` before 1970";

pub fn cases() -> Vec<Case> {
    [
        kind("numbers and booleans", numbers()),
        kind("text in any collation, and bytes", text()),
        kind("dates, times and intervals", times()),
        kind("arrays", arrays()),
        kind("ranges and multiranges", ranges()),
        kind("enums, composites and domains", own_types()),
        kind("`jsonb`, UUIDs, addresses and the other built-in types", others()),
    ]
    .concat()
}

fn numbers() -> Vec<Case> {
    vec![
        column(Bool, "BOOLEAN", "false | true"),
        column(SmallInt, "SMALLINT", SMALL_INTS),
        column(Integer, "INTEGER", INTEGERS),
        column(Integer, "BIGINT", BIG_INTS),
        column(Integer, "NUMERIC(10, 2)", FRACTIONS),
        column(Integer, "OID", "0 | 1 | 2147483648 | 4294967295"),
        column(BigInt, "BIGINT", BIG_INTS),
        column(BigInt, "INTEGER", INTEGERS),
        column(BigInt, "MONEY", FRACTIONS),
        column(NotNullBigInt, "BIGINT NOT NULL", BIG_INTS),
        column(Float, "REAL", FLOATS),
        column(Float, "REAL", NOT_FINITE).note("not finite"),
        column(Double, "DOUBLE PRECISION", DOUBLES),
        column(Double, "DOUBLE PRECISION", DOUBLES).session("SET extra_float_digits = -3"),
        column(Double, "DOUBLE PRECISION", NOT_FINITE).note("not finite"),
        column(Double, "REAL", FLOATS),
        column(Double, "NUMERIC", FRACTIONS),
        column(NotNullDouble, "DOUBLE PRECISION NOT NULL", DOUBLES),
        column(
            Numeric,
            "NUMERIC",
            "-1.5 | 0 | 0.00 | 1.1 | 1.10 | 10000 | 0.00001 | 1.00000000000000000000000000000001",
        ),
        column(Numeric, "NUMERIC", "1e-2000 | 2e-2000 | 0 | 1e2000 | 1e2000 + 1 | -1e2000")
            .note("huge scales"),
        column(Numeric, "NUMERIC", NOT_FINITE).note("not finite"),
        column(Numeric, "NUMERIC(5, -2)", "-100 | 0 | 149 | 151 | 99900"),
        column(Money, "MONEY", "'-92233720368547758.08' | -1.5 | 0 | 0.01 | '92233720368547758.07'"),
        column(Oid, "OID", "0 | 1 | 2147483648 | 4294967295"),
    ]
}

fn text() -> Vec<Case> {
    let mut cases = vec![
        column(Text, "TEXT", WORDS),
        column(Text, "TEXT", PADDED).note("padding"),
        column(Text, "TEXT", "repeat('x', 5000) || 'a' | repeat('x', 5000) || 'b' | 'y'").note("long"),
        column(Text, "TEXT", WORDS).session("SET client_encoding = 'LATIN1'"),
        column(Text, "VARCHAR(10)", PADDED),
        column(Text, "CHAR(5)", PADDED),
        column(Text, "CHAR(5) COLLATE caseless", WORDS),
        column(Text, "BPCHAR", PADDED),
        column(Bpchar, "CHAR(5)", PADDED),
        column(Text, "NAME", WORDS),
        column(Text, "NAME COLLATE caseless", WORDS),
        column(Text, "\"char\"", "'a' | 'B' | 'b' | ''"),
        column(CChar, "\"char\"", r"'a' | 'B' | '' | '\377' | '\200'"),
        column(Citext, "CITEXT", WORDS),
        column(Citext, "TEXT", WORDS),
        column(Text, "CITEXT", WORDS).refused(OWN_TYPE),
        column(NotNullText, "TEXT COLLATE caseless NOT NULL", WORDS),
        column(Binary, "BYTEA", r"'' | '\x00' | '\x0000' | '\x61' | '\x6100' | '\xff'"),
        column(Binary, "TEXT COLLATE caseless", WORDS),
        column(Text, "BYTEA", WORDS),
        column(Text, "TEXT COLLATE numbered", "'a1' | 'a01' | 'a2' | 'a10' | 'A2'"),
    ];
    for collation in ["\"C\"", "\"en-x-icu\"", "\"cs-x-icu\"", "caseless", "loose"] {
        cases.push(column(Text, format!("TEXT COLLATE {collation}"), UNICODE));
    }
    cases
}

fn times() -> Vec<Case> {
    vec![
        column(Date, "DATE", DATES),
        column(Date, "DATE", ANCIENT).note("BC"),
        column(Date, "DATE", ENDLESS).note("infinities"),
        column(Date, "DATE", "'2024-01-01' | '10000-01-01' | '200000-01-01'").note("far"),
        column(Date, "TIMESTAMP", TIMESTAMPS),
        column(Time, "TIME", TIMES),
        column(Time, "TIME", "'00:00' | '09:00' | '23:00' | '23:59:60' | '24:00'").note("24:00"),
        column(Time, "TIME(0)", TIMES),
        column(Time, "INTERVAL", "'1 hour' | '25 hours' | '1 day'"),
        column(Timetz, "TIMETZ", "'12:00+00' | '13:00+01' | '11:00-01' | '24:00-15:59' | '00:00+15:59'"),
        column(Timestamp, "TIMESTAMP", TIMESTAMPS),
        column(Timestamp, "TIMESTAMP", ANCIENT).note("BC").refused(BEFORE_1970),
        column(Timestamp, "TIMESTAMP", ENDLESS).note("infinities").refused(BEFORE_1970),
        column(Timestamp, "TIMESTAMP", "'2024-01-01' | '10000-01-01' | '200000-01-01 00:00:00.000001'")
            .note("far"),
        column(Timestamp, "TIMESTAMP(0)", TIMESTAMPS),
        column(Timestamp, "TIMESTAMP", CLOCK_CHANGES).session(BERLIN),
        column(Timestamp, "TIMESTAMPTZ", CLOCK_CHANGES).session(BERLIN),
        column(NotNullTimestamp, "TIMESTAMP NOT NULL", TIMESTAMPS),
        column(Timestamptz, "TIMESTAMPTZ", TIMESTAMPS),
        column(Timestamptz, "TIMESTAMPTZ", ANCIENT).note("BC"),
        column(Timestamptz, "TIMESTAMPTZ", ENDLESS).note("infinities"),
        column(Timestamptz, "TIMESTAMPTZ", CLOCK_CHANGES).session(BERLIN),
        column(Timestamptz, "TIMESTAMP", CLOCK_CHANGES).session(BERLIN),
        column(
            Interval,
            "INTERVAL",
            "'-1 day' | '0' | '1 microsecond' | '24 hours' | '1 day' | '30 days' | '1 month'",
        ),
        column(
            Interval,
            "INTERVAL",
            "'360 days' | '1 year' | '364 days' | '1 month -31 days' | '178000000 years'",
        )
        .note("years"),
    ]
}

fn arrays() -> Vec<Case> {
    const NULLS: &str = "'{1}' | '{1,NULL}' | '{NULL}' | '{NULL,1}' | '{1,2}'";
    const BOUNDS: &str = "'{1,2}' | '[0:1]={1,2}' | '[5:6]={1,2}' | '{1,3}'";
    vec![
        column(IntegerArray, "INTEGER[]", "'{}' | '{1}' | '{1,2}' | '{2}' | '{10}' | '{-1,5}'"),
        column(IntegerArray, "INTEGER[]", NULLS).note("NULLs"),
        column(IntegerArray, "INTEGER[]", BOUNDS).note("lower bounds"),
        column(IntegerArray, "INTEGER[]", "'{1,2,3,4}' | '{{1,2},{3,4}}' | '{{1},{2},{3},{4}}'")
            .note("dimensions"),
        column(IntegerArray, "BIGINT[]", "'{}' | '{1}' | '{4294967297}'"),
        column(NullableIntegerArray, "INTEGER[]", NULLS),
        column(TextArray, "TEXT[]", r#"'{}' | '{""}' | '{a}' | '{A}' | '{a,b}' | '{"a,b"}' | '{"NULL"}'"#),
        column(TextArray, "TEXT[] COLLATE caseless", "'{a}' | '{A}' | '{B}' | '{b,a}'"),
        column(TextArray, "VARCHAR(10)[]", "'{}' | '{a}' | '{B}' | '{a,b}'"),
        column(TextArray, "CHAR(3)[]", "'{}' | '{a}' | '{B}' | '{a,b}'"),
        column(TextArray, "CITEXT[]", "'{a}' | '{A}' | '{B}' | '{b,a}'").refused(OWN_TYPE),
        column(DoubleArray, "DOUBLE PRECISION[]", "'{NaN}' | '{0}' | '{-0}' | '{0.1}' | '{Infinity,1}'"),
        column(NumericArray, "NUMERIC[]", "'{1.0}' | '{1.00}' | '{0.1,2}' | '{10}'"),
        column(TimeArray, "TIME[]", "'{00:00}' | '{09:00}' | '{24:00}'"),
        column(LevelArray, "level[]", "'{}' | '{low}' | '{high}' | '{mid,low}'"),
    ]
}

fn ranges() -> Vec<Case> {
    const WHOLE: &str = "'[1,5)' | '[1,4]' | '(,3)' | '[1,)' | '(,)' | '[2,3)'";
    const DAYS: &str =
        "'[2024-01-01,2024-02-01)' | '(2024-01-01,2024-02-01]' | '(,2024-01-01)' | '[2024-01-01,)'";
    const SETS: &str = "'{}' | '{[1,2)}' | '{[1,2),[5,7)}' | '{(,3)}' | '{[1,)}'";
    const DAY_SETS: &str = "'{}' | '{[2024-01-01,2024-02-01)}' | '{(,2024-01-01],[2024-03-01,)}'";
    vec![
        column(Int4range, "INT4RANGE", WHOLE),
        column(Int4range, "INT4RANGE", "'empty' | '[0,1)' | '(,)' | '(,0)'").note("empty"),
        column(Int4range, "INT8RANGE", WHOLE),
        column(Int8range, "INT8RANGE", WHOLE),
        column(Numrange, "NUMRANGE", "'[1.0,2)' | '[1.00,2]' | '(1,2)' | '(,1.5]' | '[1,1]'"),
        column(Numrange, "NUMRANGE", "'empty' | '[0,1)' | '(,)'").note("empty"),
        column(Daterange, "DATERANGE", DAYS),
        column(Daterange, "DATERANGE", "'[2024-01-01,infinity)' | '[2024-01-01,)' | '[-infinity,)'")
            .note("infinities"),
        column(Tsrange, "TSRANGE", DAYS),
        column(Tsrange, "TSTZRANGE", DAYS).session(BERLIN),
        column(Tstzrange, "TSTZRANGE", DAYS).session(BERLIN),
        column(Int4multirange, "INT4MULTIRANGE", SETS),
        column(Int8multirange, "INT8MULTIRANGE", SETS),
        column(Nummultirange, "NUMMULTIRANGE", SETS),
        column(Datemultirange, "DATEMULTIRANGE", DAY_SETS),
        column(Tsmultirange, "TSMULTIRANGE", DAY_SETS),
        column(Tstzmultirange, "TSTZMULTIRANGE", DAY_SETS),
    ]
}

fn own_types() -> Vec<Case> {
    const PAIRS: &str = "'(1,a)' | '(1,b)' | '(2,a)' | '(10,a)'";
    const HOLES: &str = "'(1,a)' | '(1,)' | '(,a)' | '(,)' | '(2,a)'";
    vec![
        column(Level, "level", LEVELS),
        column(Text, "level", LEVELS).refused(OWN_TYPE),
        column(Pair, "pair", PAIRS),
        column(Pair, "pair", HOLES).note("NULL fields"),
        column(Record, "pair", PAIRS),
        column(Positive, "positive", STARS),
        column(Integer, "positive", STARS),
        column(Text, "title", WORDS),
        column(Text, "code", PADDED),
        column(Citext, "email", WORDS),
    ]
}

fn others() -> Vec<Case> {
    const NETWORKS: &str =
        "'0.0.0.0/0' | '10.0.0.0/8' | '10.0.0.0/16' | '9.0.0.0/8' | '::/0' | '::ffff:10.0.0.0/120'";
    const HOSTS: &str = "'10.0.0.1' | '10.0.0.1/8' | '10.0.0.2/8' | '9.255.0.1' | '::1' | '::ffff:10.0.0.1'";
    vec![
        column(Jsonb, "JSONB", JSON_VALUES),
        column(Jsonb, "JSONB", JSON_NULL).note("null"),
        column(
            Jsonb,
            "JSONB",
            "'0.1' | '0.10000000000000000001' | '18446744073709551616' | '18446744073709551617' | '[]'",
        )
        .note("long numbers"),
        column(Json, "JSONB", JSON_VALUES),
        column(Json, "TEXT", JSON_VALUES),
        column(Text, "JSONB", JSON_VALUES),
        column(Uuid, "UUID", UUIDS),
        column(Text, "UUID", UUIDS),
        column(Binary, "UUID", UUIDS),
        column(Inet, "INET", HOSTS),
        column(Inet, "CIDR", NETWORKS),
        column(Cidr, "CIDR", NETWORKS),
        column(Cidr, "INET", HOSTS),
        column(Text, "INET", HOSTS),
        column(MacAddr, "MACADDR", "'00:00:00:00:00:00' | '08:00:2b:01:02:03' | 'ff:ff:ff:ff:ff:ff'"),
        column(
            MacAddr8,
            "MACADDR8",
            "'00:00:00:00:00:00:00:00' | '08:00:2b:01:02:03' | 'ff:ff:ff:ff:ff:ff:ff:ff'",
        ),
        column(PgLsn, "PG_LSN", "'0/0' | '0/FFFFFFFF' | '1/0' | 'FFFFFFFF/FFFFFFFF'"),
        column(Varbit, "VARBIT", "B'' | B'0' | B'00' | B'1' | B'10' | B'111111111'"),
        column(Varbit, "BIT(3)", "B'000' | B'001' | B'100'"),
        column(Binary, "BIT(3)", "B'000' | B'001' | B'100'"),
        column(Tsvector, "TSVECTOR", "'' | 'a' | 'a:1' | 'a:2A' | 'a b' | 'b'"),
    ]
}
