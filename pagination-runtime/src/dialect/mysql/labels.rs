//! An `ENUM` or a `SET` sorts by its number. It is compared by its text with a string, and by its number
//! with a number.
//!
//! A token holds the label, which stays right when the column gains another. Each page looks its number up
//! in the column's definition. No index serves `status > 2`, so the numbers past it are listed:
//!
//! ```sql
//! status = 2 AND id > ? OR status IN (3, 4)
//! ```

use diesel::mysql_like::MysqlLikeBackend;
use diesel::sql_types::Text;

use super::planner::of_table;
use super::type_guard::{IS_EXACT_NUMBER, IS_STRING, Kind, SORTS_AS_INTEGER};
use crate::dialect::{Label, Labels, Lexicon, Printer, Syntax, TextRow};
use crate::tree::{Bind, Fragment, KeySql, Pieces, Rank, bind};
use crate::value::Stored;

/// The most numbers that a comparison lists. Only a `SET` is likely to have more.
const MOST_LISTED: u64 = 1024;
/// Each number makes other statements, which stay prepared for a column with no more than this.
const MOST_CACHED: u64 = 32;
/// The length of a UUID.
const SHORTEST_BINARY_ID: usize = 16;

pub(super) const fn lookup<DB: MysqlLikeBackend + 'static, const IS_MARIADB: bool>() -> Labels<DB> {
    Labels {
        may_have,
        may_be_unmarked,
        may_hide,
        refusal: if IS_MARIADB { mariadb_refusal } else { mysql_refusal },
        ask,
        read,
    }
}

/// On MariaDB, whether a key has the type of a label, without reading it.
///
/// A time that is made from text has six decimals, and one that is made from a label has none. `COALESCE` turns a
/// label into text, which tells it from a `BIT`. Arithmetic would be plainer, but fails on a `UUID` column.
const HAS_TYPE_OF_LABEL: &str = "COERCIBILITY(#) = 2 AND LENGTH(IF(FALSE, UNIX_TIMESTAMP(#), 0)) = 1 \
    AND LENGTH(IF(FALSE, UNIX_TIMESTAMP(COALESCE(#)), 0)) > 1";

fn may_have<DB: MysqlLikeBackend>(key: &KeySql<'_, DB>) -> bool {
    matches!(Kind::of(key.sql_type), Kind::Text | Kind::Bytes | Kind::Other)
}

/// The blocking client drops the mark of an `ENUM` from a column that is declared as `Binary`.
fn may_be_unmarked<DB: MysqlLikeBackend>(key: &KeySql<'_, DB>) -> bool {
    Kind::of(key.sql_type) == Kind::Bytes
}

fn may_hide<DB: MysqlLikeBackend>(key: &KeySql<'_, DB>, value: Stored<'_>) -> bool {
    match value {
        _ if !may_be_unmarked(key) => false,
        Stored::Text(_) => true,
        // The pages of a UUID or a hash do not pay for the question, since their type guard fails on a label.
        // On MySQL that guard tests each row's value, which a NULL does not have.
        Stored::Bytes(bytes) => bytes.len() < SHORTEST_BINARY_ID || key.nullable,
        _ => false,
    }
}

/// Of all strings, only a label and a `BIT` sort as integers. A `BIT` is exact in arithmetic, and a label is not.
fn mysql_refusal<DB: MysqlLikeBackend + 'static>(
    key: &KeySql<'static, DB>,
    name: &str,
) -> Option<Fragment<'static, DB>> {
    let is_label = format!("{IS_STRING} AND {SORTS_AS_INTEGER} AND NOT {IS_EXACT_NUMBER}");
    Some(fail_if(with_key(&is_label, key), name))
}

fn mariadb_refusal<DB: MysqlLikeBackend + 'static>(
    key: &KeySql<'static, DB>,
    name: &str,
) -> Option<Fragment<'static, DB>> {
    // What a function or a subquery makes of a label is text, and a cast to text would pass the test.
    if !key.is_column && key.sql().trim_start_matches(['(', ' ']).contains('(') {
        return None;
    }
    let mut is_label = with_key(HAS_TYPE_OF_LABEL, key);
    // A view's column can be such a cast too. The catalog is read only for a key that has passed the test.
    let column = Lexicon::MYSQL.columns(key.sql()).next().filter(|_| key.is_column && may_have(key));
    if let Some((table, column)) = column {
        let sql = is_label.text(
            " AND NOT EXISTS (SELECT 1 FROM information_schema.columns \
             WHERE data_type NOT IN ('enum', 'set') AND column_name = ",
        );
        is_label = of_table(sql.then(&bind::<Text, _, DB>(column.to_owned())), table).text(")");
    }
    Some(fail_if(is_label, name))
}

/// `template`, with the key for each `#`.
fn with_key<DB: MysqlLikeBackend + 'static>(template: &str, key: &KeySql<'static, DB>) -> Pieces<DB> {
    let mut parts = template.split('#').map(str::to_owned);
    let start = Pieces::new(parts.next().unwrap_or_default());
    parts.fold(start, |sql, part| sql.text("(").then(&key.expression).text(")").text(part))
}

/// An expression cannot raise an error of its own. But the error of an overflow quotes the sum, and so
/// carries the message.
fn fail_if<DB: MysqlLikeBackend + 'static>(is_label: Pieces<DB>, name: &str) -> Fragment<'static, DB> {
    // The error would not show a bound value, so the name is written out, less what a literal cannot hold.
    let name = name.replace(|character: char| !character.is_alphanumeric(), "_");
    let message = format!(
        "the key {name} is an ENUM or a SET, which after() and before() would compare as text; use paginate()"
    );
    Pieces::new(format!("(('{message}' <> '-' AND "))
        .then(&is_label.shared())
        .text(") IS TRUE) + ~0 > 0")
        .shared()
}

fn ask<DB: MysqlLikeBackend + 'static>(table: &str, column: &str, value: &Bind<DB>) -> Fragment<'static, DB> {
    let sql = Pieces::new("SELECT column_type, CAST(").then(value);
    let sql = sql.text(" AS CHAR) FROM information_schema.columns WHERE column_name = ");
    of_table(sql.then(&bind::<Text, _, DB>(column.to_owned())), table).shared()
}

fn read(row: &TextRow) -> Option<Label> {
    let label = find(row.text(0)?, row.text(1).unwrap_or_default())?;
    // Bytes that are no text are cast to NULL.
    Some(if row.text(1).is_some() { label } else { Label::Unreadable })
}

/// `definition` is a column's type, such as `enum('low','high')`.
fn find(definition: &str, text: &str) -> Option<Label> {
    let (kind, list) = definition.split_once('(')?;
    if !matches!(kind, "enum" | "set") {
        return None;
    }
    // The catalog puts a question mark for a character past 16 bits, as some connections do for others.
    let text = text.replace(|character| character > '\u{ffff}', "?");
    let Some(labels) = parse(list) else { return Some(Label::Unreadable) };
    let has_duplicate = |label: &String| labels.iter().filter(|&other| other == label).count() > 1;
    if text.contains('?') && labels.iter().any(has_duplicate) {
        return Some(Label::Unreadable);
    }
    Some(if kind == "enum" { in_enum(&labels, &text) } else { in_set(&labels, &text) })
}

/// The labels count from 1. A value that was not valid is stored as 0, and reads as the empty string.
fn in_enum(labels: &[String], text: &str) -> Label {
    let rank = |number: usize| Rank { number: number as u64, last: labels.len() as u64 };
    match place(labels, text) {
        Some(place) if text.is_empty() => Label::Ambiguous(rank(place + 1)),
        Some(place) => Label::Known(rank(place + 1)),
        None if text.is_empty() => Label::Known(rank(0)),
        None => Label::Unknown,
    }
}

/// Each member is a bit. The servers take the 64th for a sign, and an empty member does not show in the text.
fn in_set(labels: &[String], text: &str) -> Label {
    if labels.len() >= 64 || labels.iter().any(String::is_empty) {
        return Label::Unreadable;
    }
    let mut number = 0;
    for member in text.split_terminator(',') {
        let Some(place) = place(labels, member) else { return Label::Unknown };
        number |= 1 << place;
    }
    Label::Known(Rank { number, last: (1 << labels.len()) - 1 })
}

/// The one label that is `text`, or failing that differs from it only in case.
fn place(labels: &[String], text: &str) -> Option<usize> {
    let only = |is_match: &dyn Fn(&str) -> bool| {
        let mut places = (0..labels.len()).filter(|&place| is_match(&labels[place]));
        places.next().filter(|_| places.next().is_none())
    };
    only(&|label| label == text).or_else(|| only(&|label| label.eq_ignore_ascii_case(text)))
}

/// Reads `'a','it''s')`. `None` if a label is written in another way, as MySQL writes the byte `x'ff'`.
fn parse(list: &str) -> Option<Vec<String>> {
    let mut labels = Vec::new();
    let mut characters = list.chars().peekable();
    while characters.next_if_eq(&'\'').is_some() {
        let mut label = String::new();
        while let Some(character) = characters.next() {
            match character {
                '\'' if characters.next_if_eq(&'\'').is_none() => break,
                '\\' => label.extend(characters.next().map(unescape)),
                _ => label.push(character),
            }
        }
        labels.push(label);
        characters.next_if_eq(&',');
    }
    (characters.next() == Some(')')).then_some(labels)
}

fn unescape(character: char) -> char {
    match character {
        '0' => '\0',
        'n' => '\n',
        'r' => '\r',
        other => other,
    }
}

/// The numbers are written out, since MySQL would convert a bound one to the column's type, which is text.
pub(super) fn print<DB: Syntax>(printer: &mut Printer<'_, DB>, key: usize, operator: &str, rank: Rank) {
    if rank.last > MOST_CACHED {
        printer.script.may_be_cached = false;
    }
    if let Some(comparison) = comparison(operator, rank) {
        return printer.template(&comparison, key, None);
    }
    // No number passes. Told so plainly, the server would take the key for a constant, and then sort its
    // rows. So this names another number, and is false only on account of the last key.
    printer.template(&format!("(# = {} AND ", u8::from(rank.number == 0)), key, None);
    printer.template("# < NULL)", printer.keys.len() - 1, None)
}

/// `None` if no number passes.
fn comparison(operator: &str, Rank { number, last }: Rank) -> Option<String> {
    let numbers = match operator.trim() {
        "<" => 0..number,
        "<=" => 0..number + 1,
        ">" => number + 1..last + 1,
        ">=" => number..last + 1,
        _ => return Some(format!("# = {number}")),
    };
    if numbers.is_empty() {
        None
    } else if numbers.end - numbers.start > MOST_LISTED {
        Some(format!("#{operator}{number}"))
    } else {
        Some(format!("# IN ({})", numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_has_the_number_of_its_place() {
        let known = |number, last| Some(Label::Known(Rank { number, last }));
        let definition = r"enum('3','it''s','a,b)','\\\n','Low')";
        for (number, text) in (0..).zip(["", "3", "it's", "a,b)", "\\\n", "low"]) {
            assert_eq!(find(definition, text), known(number, 5), "{text}");
        }
        assert_eq!(find(definition, "1"), Some(Label::Unknown));
        assert_eq!(find("enum('?','?')", "😀"), Some(Label::Unreadable));
        assert_eq!(find("enum('a','x?')", "x😀"), known(2, 2));
        assert_eq!(find("enum('a','')", ""), Some(Label::Ambiguous(Rank { number: 2, last: 2 })));
        assert_eq!(find("set('b','a','c')", "b,c"), known(5, 7));
        assert_eq!(find("set('b','a','c')", ""), known(0, 7));
        assert_eq!(find("enum('a',x'ff','c')", "a"), Some(Label::Unreadable));
        assert_eq!(find("varchar(9)", "a"), None);
    }

    #[test]
    fn a_comparison_lists_the_numbers_that_pass() {
        let rank = Rank { number: 2, last: 3 };
        assert_eq!(comparison(" < ", rank).unwrap(), "# IN (0, 1)");
        assert_eq!(comparison(" >= ", rank).unwrap(), "# IN (2, 3)");
        assert_eq!(comparison(" > ", Rank { number: 3, ..rank }), None);
        assert_eq!(comparison(" > ", Rank { last: 1 << 40, ..rank }).unwrap(), "# > 2");
    }
}
