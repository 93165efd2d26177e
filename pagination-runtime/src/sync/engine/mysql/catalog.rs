//! What the catalog of MySQL and MariaDB says of a table and its journal, as SQL.

use super::names::{IS_READ_ONLY, TRIGGERS, counter_key, literal, schema};
use crate::sync::layout::{Layout, TrackedColumn, join};

/// A copy of text has at least this many characters, so that its column can grow or gain a label.
pub(super) const COPY_LENGTH: usize = 64;

/// The `FROM` and `WHERE` of a query for the table's triggers.
pub(super) fn triggers(layout: &Layout) -> String {
    format!(
        "FROM information_schema.triggers WHERE event_object_schema = {} AND event_object_table = {}",
        schema(layout),
        literal(&layout.name)
    )
}

pub(super) fn our_triggers(layout: &Layout) -> String {
    let names = TRIGGERS.map(|name| literal(&layout.own_name(name)));
    format!("{} AND trigger_name IN ({})", triggers(layout), names.join(", "))
}

/// The `FROM` and `WHERE` of a query in one of the catalog's tables, for the table with this name.
pub(super) fn about(catalog: &str, layout: &Layout, table: &str) -> String {
    let (schema, table) = (schema(layout), literal(table));
    format!("FROM information_schema.{catalog} WHERE table_schema = {schema} AND table_name = {table}")
}

/// Joins `made`: how many of the table's triggers this user sees, how many are ours, their identity and the
/// time of the newest. It is one lookup, because MariaDB makes a temporary table on disk for each.
pub(super) fn trigger_summary(layout: &Layout) -> String {
    let names = TRIGGERS.map(|name| literal(&layout.own_name(name))).join(", ");
    format!(
        " JOIN (SELECT count(*) AS seen, count(IF(trigger_name IN ({names}), 1, NULL)) AS ours, \
         CAST(sum(IF(trigger_name IN ({names}), UNIX_TIMESTAMP(created) * 100, NULL)) AS SIGNED) AS identity, \
         max(IF(trigger_name IN ({names}), UNIX_TIMESTAMP(created), NULL)) AS newest {}) made",
        triggers(layout)
    )
}

/// The sum of the times at which the triggers were made, in hundredths of a second. A replica has its source's.
/// It is NULL for a user who may not see them.
pub(super) fn trigger_identity(layout: &Layout) -> String {
    format!("(SELECT CAST(sum(UNIX_TIMESTAMP(created) * 100) AS SIGNED) {})", our_triggers(layout))
}

/// How far an identity is from the state row's `baseline`, or NULL if either is. Each node of a Galera cluster
/// makes the triggers itself, and has the origin's time only to the second.
pub(super) fn drift(identity: &str) -> String {
    let tolerance = 100 * TRIGGERS.len();
    format!(
        "IF(ABS({identity} - baseline) < 1 /*M! + {tolerance} * @@global.wsrep_on */, 0, {identity} - baseline)"
    )
}

/// The condition that the journal's newest entry was written under another server's id.
pub(super) fn has_foreign_origin(layout: &Layout) -> String {
    let entries = layout.object("entries");
    format!(
        "coalesce((SELECT {entries}.origin FROM {entries} ORDER BY entry DESC LIMIT 1) <> @@global.server_id, FALSE)"
    )
}

/// 0 for the triggers of the state row's baseline, and otherwise a number that tells them from any others.
///
/// A replica that was filled from a dump has later triggers than its source. Whoever stamps has first resealed any
/// that were made again. So a stamp on an entry that is later still shows that the difference is the replica's own.
pub(super) fn tampering(layout: &Layout) -> String {
    format!(
        "CASE WHEN coalesce({drift}, 0) = 0 THEN 0 WHEN ({IS_READ_ONLY} OR {foreign}) AND \
         (SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', written_at) FROM {entries} FORCE INDEX (PRIMARY) \
         WHERE stamp > 0 ORDER BY entry DESC LIMIT 1) > made.newest * 1000000 THEN 0 ELSE {drift} END",
        drift = drift("made.identity"),
        foreign = has_foreign_origin(layout),
        entries = layout.object("entries"),
    )
}

/// What decides how a column's values are read and compared. Its size does not. For `column_type`, MariaDB
/// would make a temporary table on disk.
const KIND: &str = "CASE WHEN data_type LIKE '%int' THEN 'int' WHEN collation_name IS NOT NULL THEN 'text' \
    WHEN data_type LIKE '%binary' OR data_type LIKE '%blob' THEN 'binary' \
    ELSE CONCAT_WS(' ', CONVERT(data_type USING utf8mb4), numeric_scale, datetime_precision) END";

/// A subquery for the named columns' `capacity`, and for `definitions` that change when their values may have.
/// A column that is dropped and added again moves
/// to the end, so the last of them is known by its default too.
pub(super) fn served_columns<'n>(layout: &Layout, names: impl Iterator<Item = &'n str>) -> String {
    let names: Vec<_> = names.map(literal).collect();
    // `GROUP_CONCAT` stops at 1,024 characters.
    format!(
        "(SELECT CONCAT(GROUP_CONCAT(CONV((CRC32(LOWER(column_name)) + CRC32({KIND})) % 46656, 10, 36) \
         ORDER BY ordinal_position SEPARATOR ''), ' ', \
         max(ordinal_position * 4294967296 + coalesce(CRC32(column_default), 0)) % 4294967296) AS definitions, \
         CAST(sum(LEAST(coalesce(character_maximum_length, numeric_precision, 0), 20000)) AS SIGNED) AS capacity \
         {} AND column_name IN ({}))",
        about("columns", layout, &layout.name),
        names.join(", "),
    )
}

/// The condition that a copy would be read or compared in another way than its column.
pub(super) fn is_retyped(layout: &Layout) -> String {
    let kinds = |table: &str, name: fn(&TrackedColumn) -> &str| {
        let each = |column: &TrackedColumn| {
            format!(
                "max(IF(column_name = {}, CRC32({KIND}) + coalesce(CRC32(collation_name), 0), 0))",
                literal(name(column))
            )
        };
        format!(
            "(SELECT CONCAT_WS(' ', {}) {})",
            join(layout.recorded(), ", ", each),
            about("columns", layout, table)
        )
    };
    let originals = kinds(&layout.name, |column| column.name);
    format!("{originals} <> {}", kinds(&layout.own_name("entries"), |column| &column.copy))
}

/// The statements that give its column's type to each copy that cannot hold all that the column can, or NULL.
pub(super) fn retyping(layout: &Layout) -> String {
    let copies = (layout.recorded().map(|column| ("entries", column)))
        .chain(layout.scope().map(|column| ("purged", column)))
        .chain(counter_key(layout).map(|column| ("counters", column)));
    let statements = copies.map(|(table, column)| {
        let describe = |table: &str, column: &str| {
            format!(
                "(SELECT CONVERT(column_type USING utf8mb4) AS type, data_type, is_nullable, \
                 character_maximum_length AS length, CONVERT(collation_name USING utf8mb4) AS collation_name \
                 {} AND column_name = {})",
                about("columns", layout, table),
                literal(column),
            )
        };
        let is_short_text = "original.data_type IN ('char', 'varchar', 'enum')";
        format!(
            "(SELECT CONCAT({alter}, IF({is_short_text}, CONCAT('varchar(', GREATEST(original.length, {COPY_LENGTH}), ')'), original.type), \
             coalesce(CONCAT(' COLLATE ', original.collation_name), ''), ';', CHAR(10 USING utf8mb4)) \
             FROM {original} original, {copy} copy WHERE NOT (original.collation_name <=> copy.collation_name \
             AND (original.type = copy.type OR {is_short_text} AND copy.data_type = 'varchar' AND original.length <= copy.length) \
             AND (original.is_nullable = 'NO' OR copy.is_nullable = 'YES' OR {is_key})))",
            alter = literal(&format!("ALTER TABLE {} MODIFY {} ", layout.object(table), column.copy)),
            original = describe(&layout.name, column.name),
            copy = describe(&layout.own_name(table), &column.copy),
            is_key = table == "counters",
        )
    });
    format!("nullif(CONCAT_WS('', {}), '')", statements.collect::<Vec<_>>().join(", "))
}
