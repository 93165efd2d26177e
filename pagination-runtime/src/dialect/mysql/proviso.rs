//! Has the server confirm, inside a page's own statement, that its keys are ordinary.
//!
//! Whether a value compares as it sorted depends on things that a row does not show: the column's
//! real type, its collation, the session's zone and modes. Asking first would add a round trip to
//! every page. So the statement has conditions that are true in the cases known to be right, and
//! fail it in any other:
//!
//! ```sql
//! AND CASE WHEN COERCIBILITY(score) < 5 THEN 18446744073709551615 + 4242 ELSE 1 END
//! ```
//!
//! SQL has no way to raise an error, but that sum overflows, and the message quotes it. The page is
//! then read again with every check. An error does not end a transaction on these servers.

use diesel::QueryResult;

use super::sorting::DEFAULT_LENGTH;
use crate::dialect::{Printer, Syntax};
use crate::error::Error;
use crate::tree::{KeySql, Seek};

const OVERFLOW: &str = "18446744073709551615 + 4242";

pub(super) fn is_broken(error: &Error) -> bool {
    error.database_error().is_some_and(|cause| cause.to_string().contains(OVERFLOW))
}

/// What a key is declared as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Float,
    Decimal,
    Date,
    Time,
    Instant,
    Text,
    Bytes,
    Other,
}

impl Kind {
    pub(super) fn of(sql_type: &str) -> Self {
        match sql_type {
            "Bool" | "TinyInt" | "SmallInt" | "Integer" | "BigInt" => Self::Integer,
            "Float" | "Double" => Self::Float,
            "Numeric" => Self::Decimal,
            "Date" => Self::Date,
            "Time" => Self::Time,
            "Timestamp" | "Datetime" => Self::Instant,
            "Text" => Self::Text,
            "Binary" => Self::Bytes,
            _ => Self::Other,
        }
    }

    /// Whether it may be a string, which a sort can cut.
    pub(super) fn is_string(self) -> bool {
        matches!(self, Self::Text | Self::Bytes | Self::Other)
    }

    /// What must not be true of a key `#` that is compared with a cursor's value.
    fn faults(self) -> &'static str {
        match self {
            // The blocking client converts a value to the declared type, so text can pose as a
            // number or a date. Those have the coercibility 5.
            Self::Integer | Self::Time | Self::Instant => "COERCIBILITY(#) < 5",
            // A decimal that was converted has lost digits. Only in decimals is 0.1 + 0.2 exactly 0.3.
            Self::Float => "COERCIBILITY(#) < 5 OR # * 0 + 0.1 + 0.2 = 0.3",
            // A quotient in a view has more digits than it shows.
            Self::Decimal => "COERCIBILITY(#) < 5 OR # <> CAST(CONCAT(#) AS DECIMAL(65, 30))",
            Self::Date => "COERCIBILITY(#) < 5 OR # <> DATE(#)",
            // In other character sets, such as cp932, two characters can be one in UTF-8. JSON is `binary`.
            Self::Text => {
                "COERCIBILITY(#) = 5 OR CHARSET(#) NOT IN ('utf8mb4', 'utf8mb3', 'utf8', 'latin1', 'ascii')"
            }
            Self::Bytes => "COERCIBILITY(#) = 5 OR CHARSET(#) <> 'binary'",
            // Its value is doubted, so it is never compared under a proviso.
            Self::Other => "",
        }
    }
}

/// Sessions in which a string does not come back as it is stored, or does not go in as it is bound.
const SESSION_FAULTS: &str = "NOT (@@character_set_results <=> 'utf8mb4') \
    OR @@character_set_client <> 'utf8mb4' OR @@character_set_connection <> 'utf8mb4' \
    OR @@sql_mode LIKE '%PAD_CHAR_TO_FULL_LENGTH%' OR @@sql_mode LIKE '%EMPTY_STRING_IS_NULL%'";

/// MariaDB's sort drops the accents and the case of a collation that has several levels. It also
/// pads a `CHAR` that a comparison does not pad.
const MARIADB_SORT_FAULTS: &str = "COLLATION(#) LIKE '%nopad%' OR COLLATION(#) LIKE '%w2' \
    OR COLLATION(#) LIKE '%00%_as_c_' OR COLLATION(#) LIKE '%00%_ai_cs' OR COLLATION(#) LIKE '%0900_bin'";

/// A value `?` within three hours of a clock change backwards. A `TIMESTAMP` is sorted as an instant
/// but compared as local time, and the two differ in the hour that happens twice.
const REPEATED_HOUR: &str =
    "UNIX_TIMESTAMP(? + INTERVAL 3 HOUR) - UNIX_TIMESTAMP(? - INTERVAL 3 HOUR) > 21600";

/// Writes each part as ` AND CASE ..`. The parts that name no column are apart from those that do,
/// so that the server evaluates them even if it finds no row.
pub(super) fn print<'b, DB: Syntax>(
    printer: &mut Printer<'_, 'b, DB>,
    seek: &'b Seek<DB>,
    is_mariadb: bool,
) -> QueryResult<()> {
    let (keys, edges) = (printer.keys, [Some(&seek.from), seek.until.as_ref()]);
    let is_compared = edges.iter().flatten().any(|edge| !edge.values.is_empty());
    let kind = |key: &KeySql<'_, DB>| Kind::of(key.sql_type);
    let mut unless = |fault: &str, key: usize, value| {
        printer.sql(" AND CASE WHEN ");
        for piece in fault.split_inclusive(['#', '?']) {
            printer.sql(piece.trim_end_matches(['#', '?']));
            match (piece.as_bytes().last(), value) {
                (Some(b'#'), _) => printer.key(key)?,
                (Some(b'?'), Some(value)) => printer.value(value)?,
                _ => {}
            }
        }
        for sql in [" THEN ", OVERFLOW, " ELSE 1 END"] {
            printer.sql(sql);
        }
        QueryResult::Ok(())
    };
    if keys.iter().any(|key| kind(key).is_string()) {
        unless(&format!("@@max_sort_length < {DEFAULT_LENGTH}"), 0, None)?;
        if is_compared {
            unless(SESSION_FAULTS, 0, None)?;
        }
    }
    for (key, kind) in keys.iter().map(kind).enumerate() {
        if is_mariadb && kind.is_string() {
            unless(MARIADB_SORT_FAULTS, key, None)?;
        }
        if is_compared && kind != Kind::Other {
            unless(kind.faults(), key, None)?;
        }
        if kind == Kind::Instant {
            for value in edges.iter().flatten().filter_map(|edge| edge.values.get(key)?.as_ref()) {
                unless(REPEATED_HOUR, key, Some(value))?;
            }
        }
    }
    Ok(())
}
