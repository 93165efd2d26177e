//! Finds the numbers of a seek's labels, on a database that sorts a label by its number.

use super::{Executor, Reader, run, type_guard};
use crate::dialect::{Dialect, Label, Labels};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::ScanDirection;
use crate::sql::{Relation, lower};
use crate::tree::{Condition, ParentFilter, Pieces, SeekBound, Select, Trust};
use crate::value::{DirectedPosition, Position, Stored, decode};

/// Gives each label among the bound's values its [rank](Trust::Ranked). One that stays
/// [incomparable](Trust::Incomparable) has its row found by its place.
///
/// `position` is what the bound was made from. A value that a row gave nearly always says whether it is a
/// label, so most lists ask nothing. A Rust value does not say, and has no row to be found: it is ranked,
/// or refused. Returns the key of such a value, if one was ranked.
pub(super) async fn rank<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    bound: &mut SeekBound<DB>,
    position: Option<&Position>,
) -> Result<Option<usize>> {
    let Some(labels) = DB::LABELS.filter(|_| executor.is_real()) else { return Ok(None) };
    let mut ranked_rust_value = None;
    for key in 0..bound.values.len() {
        let is_from_row = position.is_some_and(|position| position.values[key].stored.is_some());
        if position.is_some_and(|position| may_hide(relation, &labels, position, key)) {
            match Box::pin(ask_catalog(executor, relation, &labels, bound, key)).await? {
                CatalogEntry::Ordinary => {}
                CatalogEntry::Labels(Label::Known(rank)) => set_trust(bound, key, Trust::Ranked(rank)),
                CatalogEntry::Labels(_) => set_trust(bound, key, Trust::Incomparable),
                CatalogEntry::Missing => set_trust(bound, key, Trust::Doubtful),
            }
            continue;
        }
        let may_be_label = match is_from_row {
            true => bound.unproven_keys.contains(&(key, Trust::Incomparable)),
            false => !relation.is_own && (labels.may_have)(&relation.source.keys[key]),
        };
        if !may_be_label || bound.values[key].is_none() {
            continue;
        }
        let rank = match Box::pin(look_up(executor, relation, &labels, bound, key, is_from_row)).await? {
            None => continue,
            Some(Label::Known(rank)) => rank,
            Some(_) if is_from_row => continue,
            Some(Label::Ambiguous(rank)) => rank,
            Some(Label::Unreadable) => return Err(cannot_compare(relation, key)),
            Some(Label::Unknown) => {
                let name = &relation.ordering.names()[key];
                let message = format!("the value to start from is not one of the labels of `{name}`");
                return Err(Error::new(ErrorKind::InvalidParameter, message));
            }
        };
        set_trust(bound, key, Trust::Ranked(rank));
        if !is_from_row {
            ranked_rust_value = Some(key);
        }
    }
    Ok(ranked_rust_value)
}

fn set_trust<DB: Dialect>(bound: &mut SeekBound<DB>, key: usize, trust: Trust) {
    bound.unproven_keys.retain(|&(other, _)| other != key);
    bound.unproven_keys.push((key, trust));
}

/// Whether a row gave the position's value, and may have hidden that it is a label.
fn may_hide<DB: Dialect>(
    relation: &Relation<'_, DB>,
    labels: &Labels<DB>,
    position: &Position,
    key: usize,
) -> bool {
    let stored = position.values[key].stored.as_deref().and_then(decode::<Stored<'_>>);
    !relation.is_own && stored.is_some_and(|value| (labels.may_hide)(&relation.source.keys[key], value))
}

/// What the catalog says of a key.
enum CatalogEntry {
    /// It is a column of labels, to which the value is this.
    Labels(Label),
    /// It is a column of another type.
    Ordinary,
    /// The catalog has no expression, no alias and no temporary table.
    Missing,
}

async fn ask_catalog<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    labels: &Labels<DB>,
    bound: &SeekBound<DB>,
    key: usize,
) -> Result<CatalogEntry> {
    let sql = &relation.source.keys[key];
    let column = DB::LEXICON.columns(sql.sql()).next().filter(|_| sql.is_column);
    let Some(((table, column), value)) = column.zip(bound.values[key].as_ref()) else {
        return Ok(CatalogEntry::Missing);
    };
    let mut question = Pieces::new("").then(&(labels.ask)(table, column, value));
    let rows = executor.text_rows(&mut question).await?;
    let Some(row) = rows.first() else { return Ok(CatalogEntry::Missing) };
    Ok((labels.read)(row).map_or(CatalogEntry::Ordinary, CatalogEntry::Labels))
}

/// What the bound's value is to its column. `None` if that is not known to be one of labels.
async fn look_up<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    labels: &Labels<DB>,
    bound: &SeekBound<DB>,
    key: usize,
    is_from_row: bool,
) -> Result<Option<Label>> {
    match ask_catalog(executor, relation, labels, bound, key).await? {
        CatalogEntry::Labels(label) => return Ok(Some(label)),
        CatalogEntry::Ordinary => return Ok(None),
        CatalogEntry::Missing => {}
    }
    // Only a row can show the type now.
    if !is_from_row
        && let Some(row) = sample(executor, relation, Some(key)).await?
        && verdicts(executor, relation, labels, &row).await?[key] == Verdict::Label
    {
        return Err(cannot_compare(relation, key));
    }
    Ok(None)
}

pub(super) fn cannot_compare<DB: Dialect>(relation: &Relation<'_, DB>, key: usize) -> Error {
    Error::unsupported(format!(
        "the key `{}` is an ENUM or a SET whose labels cannot be compared with a Rust value here; start from a \
         token, or sort by the table's own column on a connection with the default settings",
        relation.ordering.names()[key]
    ))
}

/// Whether any key may be a label. It reads them straight from their table, since a union turns them into text.
pub(super) async fn are_among_keys<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
) -> Result<bool> {
    let Some(labels) = DB::LABELS else { return Ok(false) };
    let keys = &relation.source.keys;
    let nullable: Vec<_> = (0..keys.len()).filter(|&key| keys[key].nullable).collect();
    let mut has_seen_row = false;
    // A NULL shows nothing, so each key that can be one gets a row in which it is not.
    for key in nullable {
        let Some(row) = sample(executor, relation, Some(key)).await? else { continue };
        if may_have_label(executor, relation, &labels, row).await? {
            return Ok(true);
        }
        has_seen_row = true;
    }
    if has_seen_row {
        return Ok(false);
    }
    match sample(executor, relation, None).await? {
        Some(row) => may_have_label(executor, relation, &labels, row).await,
        None => Ok(false),
    }
}

async fn may_have_label<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    labels: &Labels<DB>,
    row: Position,
) -> Result<bool> {
    let verdicts = verdicts(executor, relation, labels, &row).await?;
    if verdicts.contains(&Verdict::Label) || verdicts.contains(&Verdict::Unknown) {
        return Ok(true);
    }
    if !verdicts.contains(&Verdict::LeftToTypeGuard) {
        return Ok(false);
    }
    // A first page compares no value, and so has no such guard. A seek from this row has one.
    let seek = relation.seek(&DirectedPosition::past(row, ScanDirection::Forward), None)?;
    Ok(!type_guard::holds(executor, relation, &seek).await?)
}

/// The keys of one row of any parent, if there is a row whose `present` key is not NULL.
async fn sample<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    present: Option<usize>,
) -> Result<Option<Position>> {
    let conditions = present.map(Condition::NotNull).into_iter().collect();
    let any =
        Select { parent_filter: Some(ParentFilter::Unfiltered), ..lower::find(&relation.source, conditions) };
    let mut reader = Reader::of_keys(&relation.ordering, 1);
    run::once(executor, relation, &any, &mut reader).await?;
    reader.first_position()
}

/// Whether a row's value is a label.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Label,
    Ordinary,
    /// The client does not say, and a type guard fails if it is one.
    LeftToTypeGuard,
    /// The client does not say, and neither does the catalog.
    Unknown,
}

/// The verdict on each of the row's keys.
async fn verdicts<DB: Dialect>(
    executor: &mut dyn Executor<DB>,
    relation: &mut Relation<'_, DB>,
    labels: &Labels<DB>,
    row: &Position,
) -> Result<Vec<Verdict>> {
    let bound = relation.ordering.seek_bound(row, ScanDirection::Forward, false)?;
    let mut verdicts = Vec::new();
    for key in 0..bound.values.len() {
        verdicts.push(if bound.unproven_keys.contains(&(key, Trust::Incomparable)) {
            Verdict::Label
        } else if may_hide(relation, labels, row, key) {
            match ask_catalog(executor, relation, labels, &bound, key).await? {
                CatalogEntry::Labels(_) => Verdict::Label,
                CatalogEntry::Ordinary => Verdict::Ordinary,
                CatalogEntry::Missing => Verdict::Unknown,
            }
        } else if bound.values[key].is_some() && (labels.may_be_unmarked)(&relation.source.keys[key]) {
            Verdict::LeftToTypeGuard
        } else {
            Verdict::Ordinary
        });
    }
    Ok(verdicts)
}
