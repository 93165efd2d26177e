//! Has the server confirm, inside a page's own statement, that its keys are ordinary.
//!
//! Whether a value compares as it sorted depends on things that a row does not show: the column's
//! real type, its collation, the session's zone and modes. Asking first would add a round trip to
//! every page. So the statement has conditions that are true in the cases known to be right:
//!
//! ```sql
//! AND COERCIBILITY(score) > 4
//! ```
//!
//! Each depends on types and settings and never on a row's value, so a statement has all of its rows
//! or none. Only one with none has to ask which it was. Raising an error would save that question,
//! but MariaDB's client library hangs on a statement that has once failed in mid-result.

use super::sorting::DEFAULT_LENGTH;
use crate::dialect::{Printer, Syntax};
use crate::tree::{Bind, KeySql, Seek, SeekBound, Trust};

/// The blocking client converts a value to the declared type, so text can pose as a number or a date.
/// Those have the coercibility 5.
pub(super) const IS_STRING: &str = "COERCIBILITY(#) < 5";
/// Its opposite, which is never NULL.
pub(super) const NOT_TEXT: &str = "COERCIBILITY(#) > 4";

/// `IF(FALSE, k, ..)` has the type of `k` without reading it. In floats 0.1 + 0.2 is not 0.3.
pub(super) const IS_EXACT_NUMBER: &str = "IF(FALSE, # * 0, 0) + 0.1 + 0.2 = 0.3";

/// MySQL's `WEIGHT_STRING` gives what a sort compares. For a string it is cut to one byte here, by the form of the
/// call that the server writes into views. An integer keeps its eight. It is NULL for a NULL.
pub(super) const SORTS_AS_INTEGER: &str = "LENGTH(WEIGHT_STRING(#, 1, 1, 0)) = 8";

/// A `TIMESTAMP` is sorted as an instant but compared as local time, and the two differ in the hour
/// that happens twice.
const NEAR_REPEATED_HOUR: &str =
    "UNIX_TIMESTAMP(? + INTERVAL 3 HOUR) - UNIX_TIMESTAMP(? - INTERVAL 3 HOUR) > 21600";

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
    Uuid,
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
            "Uuid" => Self::Uuid,
            _ => Self::Other,
        }
    }

    /// Whether it may be a string, which a sort can cut.
    pub(super) fn is_string(self) -> bool {
        matches!(self, Self::Text | Self::Bytes | Self::Uuid | Self::Other)
    }

    /// The condition under which an index is searched in one order and its rows are then compared in
    /// another. Some rows are then neither before a value nor after it.
    pub(super) fn index_fault(self) -> Option<&'static str> {
        match self {
            Self::Float => Some(IS_EXACT_NUMBER),
            Self::Instant => Some(NEAR_REPEATED_HOUR),
            _ => None,
        }
    }

    /// A temporary table gets zeros for a date that is not in the calendar, and a `TIMESTAMP` as local time.
    /// It may round a computed float.
    pub(super) fn copy_fault(self, is_column: bool) -> Option<&'static str> {
        match self {
            Self::Float if !is_column => Some("TRUE"),
            Self::Date => Some("# + 0 = 0"),
            Self::Instant => Some(
                "# + 0 = 0 OR UNIX_TIMESTAMP(# + INTERVAL 3 HOUR) - UNIX_TIMESTAMP(# - INTERVAL 3 HOUR) > 21600",
            ),
            _ => None,
        }
    }

    /// What must not be true of a key `#` that is compared with a cursor's value `?`.
    fn faults(self) -> &'static [&'static str] {
        const IS_NO_STRING: &str = "COERCIBILITY(#) = 5";
        match self {
            Self::Integer | Self::Decimal | Self::Time => &[IS_STRING],
            // A decimal that was converted has lost digits.
            Self::Float => &[IS_STRING, IS_EXACT_NUMBER],
            // A `DATETIME` that was converted has lost its time.
            Self::Date => &[IS_STRING, "LENGTH(IF(FALSE, #, DATE '2000-01-01')) > 10"],
            Self::Instant => &[IS_STRING, NEAR_REPEATED_HOUR],
            // JSON is `binary`. In the other sets of that list, two characters can be one in Unicode.
            // And a character that Unicode lacks comes back as a question mark, which is `CHAR(63)`.
            Self::Text => &[
                "COERCIBILITY(#) = 5 OR CHARSET(#) IN ('binary', 'cp932', 'sjis', 'ujis', 'eucjpms', 'big5')",
                "LOCATE(CHAR(63), CAST(? AS BINARY)) > 0 AND CHARSET(#) NOT LIKE 'utf%' AND CHARSET(#) <> 'latin1'",
            ],
            // A `BIT` is a number that comes back as bytes.
            Self::Bytes => &[IS_NO_STRING, IS_EXACT_NUMBER, "CHARSET(#) <> 'binary'"],
            // Only text in the form of one is proven, which no character set or conversion gives by mistake.
            Self::Uuid => &[],
            // Its value is doubted, so it is never compared under a type guard.
            Self::Other => &[],
        }
    }
}

/// Sessions in which a string does not come back as it is stored, or does not go in as it is bound.
const SESSION_FAULTS: &str = "(@@character_set_results <=> 'utf8mb4') = 0 \
    OR @@character_set_client <> 'utf8mb4' OR @@character_set_connection <> 'utf8mb4' \
    OR @@sql_mode LIKE '%EMPTY_STRING_IS_NULL%'";

/// MariaDB's sort drops the accents and the case of a collation that has several levels. It also
/// pads a `CHAR` that a comparison does not pad.
const MARIADB_SORT_FAULTS: &str = "COLLATION(#) LIKE '%nopad%' OR COLLATION(#) LIKE '%w2' \
    OR COLLATION(#) LIKE '%00%_as_c_' OR COLLATION(#) LIKE '%00%_ai_cs' OR COLLATION(#) LIKE '%0900_bin'";

/// Sessions in which a sort cuts a short value, or pads a `CHAR` that its index does not pad.
const SORT_FAULTS: &str = "@@max_sort_length < 1024 OR @@sql_mode LIKE '%PAD_CHAR_TO_FULL_LENGTH%'";
const _: () = assert!(DEFAULT_LENGTH == 1024);

/// A condition that must not be true, with the key and the value that it refers to.
pub(super) struct Violation<'s, DB: Syntax>(&'static str, usize, Option<&'s Bind<DB>>);

pub(super) fn violations<'s, DB: Syntax>(
    keys: &[KeySql<'_, DB>],
    seek: &'s Seek<DB>,
    is_mariadb: bool,
) -> Vec<Violation<'s, DB>> {
    let mut all = of_values(keys, seek, |_| true);
    // On MariaDB a label is an exact number, which a key of bytes is tested for already.
    if !is_mariadb {
        all.extend(hidden_labels(keys, seek));
    }
    let mut strings = (0..keys.len()).filter(|&key| Kind::of(keys[key].sql_type).is_string()).peekable();
    all.extend(strings.peek().map(|_| Violation(SORT_FAULTS, 0, None)));
    all.extend(strings.filter(|_| is_mariadb).map(|key| Violation(MARIADB_SORT_FAULTS, key, None)));
    all
}

/// Those under which a key of bytes is an `ENUM` or a `SET` that is about to be compared as bytes.
///
/// The test reads each row's value, so it is true of all rows or none only for a key that is never NULL. The
/// catalog is asked about any other.
fn hidden_labels<'s, DB: Syntax + 's>(
    keys: &[KeySql<'_, DB>],
    seek: &Seek<DB>,
) -> impl Iterator<Item = Violation<'s, DB>> {
    let compares_bytes = |bound: &SeekBound<DB>, key: usize| {
        let is_ranked = |&(other, trust): &(usize, Trust)| other == key && matches!(trust, Trust::Ranked(_));
        !bound.values.is_empty() && !bound.unproven_keys.iter().any(is_ranked)
    };
    let bounds = || [Some(&seek.from), seek.until.as_ref()].into_iter().flatten();
    (0..keys.len())
        .filter(|&key| Kind::of(keys[key].sql_type) == Kind::Bytes && !keys[key].nullable)
        .filter(move |&key| bounds().any(|bound| compares_bytes(bound, key)))
        .map(|key| Violation(SORTS_AS_INTEGER, key, None))
}

/// Those under which the seek's value of a key that is `wanted` may not be what its row holds.
pub(super) fn of_values<'s, DB: Syntax>(
    keys: &[KeySql<'_, DB>],
    seek: &'s Seek<DB>,
    wanted: impl Fn(&KeySql<'_, DB>) -> bool,
) -> Vec<Violation<'s, DB>> {
    let bounds = || [Some(&seek.from), seek.until.as_ref()].into_iter().flatten();
    let mut all = Vec::new();
    let mut has_string = false;
    // A first page compares no value.
    if bounds().all(|bound| bound.values.is_empty()) {
        return all;
    }
    for key in (0..keys.len()).filter(|&key| wanted(&keys[key])) {
        let kind = Kind::of(keys[key].sql_type);
        has_string |= kind.is_string();
        for fault in kind.faults() {
            if fault.contains('?') {
                let values = bounds().filter_map(|bound| bound.values.get(key)?.as_ref());
                all.extend(values.map(|value| Violation(fault, key, Some(value))));
            } else {
                all.push(Violation(fault, key, None));
            }
        }
    }
    all.extend(has_string.then_some(Violation(SESSION_FAULTS, 0, None)));
    all
}

/// Writes each as a condition of its own. The server then evaluates those that name no column once,
/// before it reads a row.
pub(super) fn print<'b, DB: Syntax>(printer: &mut Printer<'b, DB>, violations: &[Violation<'b, DB>]) {
    for &Violation(fault, key, value) in violations {
        // Nearly every page has this one, so it takes its short form.
        if fault == IS_STRING {
            printer.sql(" AND ");
            printer.template(NOT_TEXT, key, None);
            continue;
        }
        printer.sql(" AND (");
        printer.template(fault, key, value);
        printer.sql(") IS NOT TRUE");
    }
}
