//! Finds the columns that a query's inner joins make equal.

use std::ops::Range;

use super::lexer::{Lexer, Piece};
use crate::dialect::Lexicon;

type Lexed<'p> = &'p [(Piece, Range<usize>)];

/// Each `a = b` of two columns that is required by an `INNER JOIN .. ON (..)`, as Diesel writes one.
/// `tail` is the query from `FROM` on.
pub(super) fn equalities<'s>(tail: &'s str, lexicon: &'static Lexicon) -> Vec<(&'s str, &'s str)> {
    let pieces: Vec<_> = Lexer::new(tail, lexicon).collect();
    let (mut found, mut at, mut is_inner) = (Vec::new(), 0, false);
    while let Some((_, span)) = pieces.get(at) {
        at += 1;
        match &tail[span.clone()] {
            // The joins of a subquery say nothing of this query's rows.
            "WHERE" | "SELECT" => break,
            "INNER" => is_inner = true,
            "OUTER" => is_inner = false,
            "ON" => {
                let condition = group(&pieces[at..]).unwrap_or_default();
                if std::mem::take(&mut is_inner) {
                    required(condition, tail, lexicon, &mut found);
                }
                at += condition.len();
            }
            _ => {}
        }
    }
    found
}

/// The parenthesis that `pieces` starts with, up to its end.
fn group(pieces: Lexed<'_>) -> Option<Lexed<'_>> {
    let mut depth = 0;
    let end = pieces.iter().position(|(piece, _)| {
        depth += i32::from(*piece == Piece::Open) - i32::from(*piece == Piece::Close);
        depth <= 0
    })?;
    (end > 0).then(|| &pieces[..=end])
}

/// Takes `(a = b)`, and `((..) AND (..))` of those. Anything else might not be required.
fn required<'s>(condition: Lexed<'_>, sql: &'s str, lexicon: &Lexicon, found: &mut Vec<(&'s str, &'s str)>) {
    let [(_, open), inside @ .., (_, close)] = condition else { return };
    if let Some(left) = group(inside) {
        if let [(_, word), right @ ..] = &inside[left.len()..]
            && &sql[word.clone()] == "AND"
            && group(right).is_some_and(|whole| whole.len() == right.len())
        {
            required(left, sql, lexicon, found);
            required(right, sql, lexicon, found);
        }
        return;
    }
    let is_column = |text: &str| {
        lexicon
            .columns(text)
            .next()
            .is_some_and(|(table, column)| table.len() + column.len() + 3 == text.len())
    };
    found.extend(sql[open.end..close.start].split_once(" = ").filter(|(a, b)| is_column(a) && is_column(b)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_inner_join_requires_counts() {
        let count =
            |tail: &str| equalities(&tail.replace('#', "(`a`.`x` = `b`.`y`)"), &Lexicon::SQLITE).len();
        assert_eq!(count("FROM (`a` INNER JOIN `b` ON #)"), 1);
        assert_eq!(count("FROM (`a` INNER JOIN `b` ON ((# AND (`b`.`z` > ?)) AND #))"), 2);
        for tail in [
            "FROM (`a` LEFT OUTER JOIN `b` ON #)",
            "FROM (`a` INNER JOIN `b` ON (# OR #))",
            "FROM (`a` INNER JOIN `b` ON (# AND # OR 1))",
            "FROM (`a` INNER JOIN `b` ON (`a`.`x` = `b`.`y` + 1))",
            "FROM (`a` INNER JOIN `b` ON (NOT #))",
            "FROM `a` WHERE EXISTS (SELECT 1 FROM `a` INNER JOIN `b` ON #)",
        ] {
            assert_eq!(count(tail), 0, "{tail}");
        }
    }
}
