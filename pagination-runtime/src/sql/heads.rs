//! Confirms that no [head](crate::tree::Head) of a relation's order is text that is compared as a number.

use super::Relation;
use crate::dialect::Dialect;
use crate::scan::Rendered;
use crate::tree::{Condition, Pieces, Source};

/// The conditions that all hold unless one is.
pub(crate) fn conditions<'s, DB: Dialect>(
    source: &Source<'_, DB>,
) -> impl Iterator<Item = Condition<'s, DB>> {
    source.heads_to_confirm(true).map(Condition::NotText)
}

/// A statement that has a row if one is. It reads nothing, so a search without hits is not run twice:
///
/// ```sql
/// SELECT 1 FROM DUAL WHERE NOT (TRUE AND COERCIBILITY((SELECT org FROM posts WHERE FALSE)) > 4)
/// ```
///
/// `None` unless they are columns of the model's own table. Another name may be an alias.
pub(crate) fn any_is_text<DB: Dialect>(relation: &Relation<'_, DB>) -> Option<Pieces<DB>> {
    let Relation { ordering, source, .. } = relation;
    let is_column = |field: usize| ordering.info.fields[field].is_column;
    let own = ordering.keys.iter().find(|key| key.field.is_some_and(is_column))?;
    let (table, [before, after]) = (DB::LEXICON.table(own.sql.text())?, DB::NOT_TEXT);
    let mut sql = String::from("SELECT 1 FROM DUAL WHERE NOT (TRUE");
    for column in source.heads_to_confirm(true).filter_map(|head| source.head(head)) {
        let column = Rendered::of(&*column.sql).ok().filter(Rendered::is_column)?;
        if DB::LEXICON.table(column.text()) != Some(table) {
            return None;
        }
        sql += &format!(" AND {before}(SELECT {} FROM {table} WHERE FALSE){after}", column.text());
    }
    Some(Pieces::new(sql + ")"))
}
