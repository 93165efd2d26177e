//! Text and bytes on MySQL and MariaDB: collations, character sets, widths and sessions.

use super::*;
use crate::case::Declared::*;

const BYTES: &str = "x'' | x'00' | x'0000' | x'20' | x'61' | x'6100' | x'6120' | x'c3a9' | x'ff'";
const LATIN: &str = "'a' | 'A' | 'ä' | 'ae' | 'ß' | 'ss' | 'ÿ' | 'Ã©' | 'z'";
const LONG: &str =
    "concat(repeat('x', 1100), 'b') | concat(repeat('x', 1100), 'a') | concat(repeat('x', 300), 'z') | 'y'";
const VERY_LONG: &str = "concat(repeat('x', 20000), 'b') | concat(repeat('x', 20000), 'a') | 'y'";
const SHARED_START: &str =
    "concat(repeat('x', 70), 'c') | concat(repeat('x', 70), 'a') | concat(repeat('x', 70), 'B') | 'y'";
/// U+FDFA is three bytes long and has the weights of up to 18 letters.
const EXPANDING: &str = "concat(repeat('\u{fdfa}', 80), 'b') | concat(repeat('\u{fdfa}', 80), 'a') | 'y'";

const NO_PAD: &str = "an indexed `CHAR` in a `NO PAD` collation, if the server takes it in two orders";

pub fn cases(is_mariadb: bool) -> Vec<Case> {
    [
        kind("text in any collation and character set", collations(is_mariadb)),
        kind("bytes", bytes()),
        kind("long text", long(is_mariadb)),
        kind("any SQL mode", sessions(is_mariadb)),
    ]
    .concat()
}

fn collations(is_mariadb: bool) -> Vec<Case> {
    let own: &[&str] = match is_mariadb {
        true => {
            &["uca1400_ai_ci", "uca1400_as_cs", "uca1400_nopad_ai_cs", "nopad_bin", "unicode_520_nopad_ci"]
        }
        false => &["0900_ai_ci", "0900_as_cs", "0900_as_ci", "0900_bin", "ja_0900_as_cs_ks"],
    };
    let mut cases = Vec::new();
    for collation in ["general_ci", "bin", "unicode_ci", "czech_ci"].iter().chain(own) {
        let of =
            |column_type, values| column(Text, format!("{column_type} COLLATE utf8mb4_{collation}"), values);
        cases.extend([
            of("VARCHAR(100)", WORDS),
            of("VARCHAR(3)", UNICODE),
            of("VARCHAR(10)", PADDED),
            of("CHAR(10)", PADDED),
            of("TEXT", WORDS).unindexed(),
        ]);
    }
    for set in [
        "latin1",
        "latin1 COLLATE latin1_german2_ci",
        "latin1 COLLATE latin1_bin",
        "utf8mb3",
        "utf16 COLLATE utf16_bin",
    ] {
        cases.push(column(Text, format!("VARCHAR(10) CHARACTER SET {set}"), LATIN));
    }
    cases.extend([
        column(
            Text,
            "VARCHAR(2) CHARACTER SET latin1 COLLATE latin1_german2_ci",
            "'ää' | 'äö' | 'äü' | 'ä' | 'af'",
        ),
        column(
            Text,
            "VARCHAR(2) COLLATE utf8mb4_unicode_520_ci",
            "'\u{fdfa}b' | '\u{fdfa}a' | '\u{fdfa}' | 'ßß' | 'ßt'",
        ),
        column(Text, "VARCHAR(10) CHARACTER SET ascii", PADDED),
        column(
            Text,
            "VARCHAR(10) CHARACTER SET cp932",
            "_cp932 x'81e0' | _cp932 x'8790' | _cp932 x'82a0' | _cp932 x'ed40' | _cp932 x'fa5c' | 'a'",
        )
        .with_twins(),
        column(
            Text,
            "VARCHAR(10) CHARACTER SET cp1250",
            "_cp1250 x'81' | _cp1250 x'83' | _cp1250 x'8a' | 'a' | '!'",
        )
        .with_twins(),
        column(Text, "VARCHAR(10) CHARACTER SET cp1250", "_cp1250 x'81' | '?' | 'a' | 'b' | '!'")
            .note("a real question mark")
            .with_twins(),
        column(Text, "VARCHAR(10) CHARACTER SET cp1250", "_cp1250 x'81' | 'a' | 'b' | '!'")
            .note("one character lost"),
        column(Text, "VARCHAR(10)", r"'a' | 'a\0' | 'a\0b' | '\0' | 'a\\' | 'a''' | 'b'").note("NUL"),
        column(NotNullText, "VARCHAR(100) NOT NULL", WORDS),
        column(Binary, "VARCHAR(100)", WORDS),
        column(Binary, "VARCHAR(10) CHARACTER SET latin1", LATIN),
    ]);
    cases
}

fn bytes() -> Vec<Case> {
    vec![
        column(Binary, "VARBINARY(10)", BYTES),
        column(Binary, "BINARY(4)", BYTES),
        column(Binary, "BLOB", BYTES).unindexed(),
        column(Text, "VARBINARY(10)", WORDS),
    ]
}

fn long(is_mariadb: bool) -> Vec<Case> {
    const LOWERED: &str = "SET max_sort_length = 64";
    let levels = if is_mariadb { "utf8mb4_uca1400_as_cs" } else { "utf8mb4_0900_as_cs" };
    let cases = [
        column(Text, "TEXT", LONG),
        column(Text, "VARCHAR(2000)", LONG),
        column(Text, format!("VARCHAR(2000) COLLATE {levels}"), LONG),
        column(Text, format!("VARCHAR(2000) COLLATE {levels}"), WORDS).note("short values"),
        column(Text, format!("LONGTEXT COLLATE {levels}"), WORDS),
        column(Text, format!("TINYTEXT COLLATE {levels}"), SHARED_START),
        column(Text, "TEXT COLLATE utf8mb4_unicode_520_ci", EXPANDING),
        column(Text, format!("TEXT COLLATE {levels}"), EXPANDING).note("expansions"),
        column(Text, "MEDIUMTEXT", VERY_LONG),
        column(Binary, "BLOB", LONG).note("long"),
        column(Binary, "LONGBLOB", VERY_LONG),
        column(Text, "VARCHAR(200)", SHARED_START).session(LOWERED),
        column(Text, "TEXT", SHARED_START).session(LOWERED),
        column(Binary, "VARBINARY(200)", SHARED_START).session(LOWERED),
    ];
    cases.map(Case::unindexed).into()
}

fn sessions(is_mariadb: bool) -> Vec<Case> {
    let padded = |column_type: &str| column(Text, column_type, PADDED);
    let no_pad =
        if is_mariadb { "CHAR(5) COLLATE utf8mb4_nopad_bin" } else { "CHAR(5) COLLATE utf8mb4_0900_bin" };
    let full_length = padded(no_pad).session("SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'");
    let narrow = column(Text, "VARCHAR(10)", UNICODE).session("SET NAMES utf8mb3");
    let mut cases = vec![
        padded("CHAR(5) COLLATE utf8mb4_general_ci").session("SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'"),
        if is_mariadb { full_length } else { full_length.refused(NO_PAD) },
        padded("VARCHAR(5)").session("SET sql_mode = 'ANSI'"),
        padded("VARCHAR(5)").session("SET sql_mode = 'ANSI_QUOTES,HIGH_NOT_PRECEDENCE'"),
        column(Text, "VARCHAR(5)", r"'a' | 'a\\' | '\\' | 'a''' | '%'")
            .session("SET sql_mode = 'NO_BACKSLASH_ESCAPES'"),
        column(Integer, "INTEGER", STARS).session("SET sql_auto_is_null = 1, sql_select_limit = 1000"),
        column(Text, "VARCHAR(10)", LATIN).session("SET NAMES latin1"),
        column(Text, "VARCHAR(10) CHARACTER SET latin1", LATIN).session("SET NAMES latin1"),
        // To MariaDB's default collation, the characters that are lost are equal anyway.
        if is_mariadb { narrow } else { narrow.with_twins() },
        column(Text, "VARCHAR(10)", WORDS).session("SET NAMES binary"),
        column(Text, "VARCHAR(10)", WORDS).session("SET collation_connection = utf8mb4_bin"),
        column(Text, "VARCHAR(10) CHARACTER SET latin1", LATIN).session("SET character_set_results = NULL"),
        column(Binary, "VARBINARY(10)", BYTES).session("SET character_set_connection = latin1"),
    ];
    if is_mariadb {
        cases.extend([
            padded("VARCHAR(5)").session("SET sql_mode = 'EMPTY_STRING_IS_NULL'"),
            column(Binary, "VARBINARY(10)", BYTES).session("SET sql_mode = 'EMPTY_STRING_IS_NULL'"),
            padded("VARCHAR(5)").session("SET sql_mode = 'ORACLE'"),
            column(Date, "DATE", DATES).session("SET sql_mode = 'ORACLE'"),
        ]);
    }
    cases
}
