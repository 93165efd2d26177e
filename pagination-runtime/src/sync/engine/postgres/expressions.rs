//! SQL that several of PostgreSQL's statements share.

use crate::sync::layout::Layout;

pub(super) const TABLES: [&str; 3] = ["state", "entries", "purged"];

pub(super) const TRANSACTION: &str = "pg_current_xact_id()::text::bigint";
pub(super) const CLUSTER: &str = "(SELECT system_identifier FROM pg_control_system())";
/// Random, because a restore brings an old epoch back, and counting on from it would repeat one.
pub(super) const NEW_EPOCH: &str = "('x' || right(gen_random_uuid()::text, 12))::bit(48)::bigint";
pub(super) const OLDEST_TRANSACTION: &str = "pg_snapshot_xmin(pg_current_snapshot())::text::bigint";

/// The offset of stamps in the cluster `cluster`, given the trigger's two arguments.
pub(super) fn offset_in(cluster: &str, [offset, its_cluster]: [&str; 2]) -> String {
    format!(
        "{offset}::bigint + CASE WHEN {its_cluster} = {cluster}::text THEN 0 \
         ELSE (1 + (hashint8({cluster}) & 4095))::bigint << 40 END"
    )
}

pub(super) fn literal(text: &str) -> String {
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}

/// The number of the table with this quoted name.
pub(super) fn class(table: &str) -> String {
    format!("{}::regclass", literal(table))
}

/// An array of the numbers of the table's partitions, at every level.
pub(super) fn partitions(layout: &Layout) -> String {
    format!("ARRAY(SELECT relid::oid FROM pg_partition_tree({}))", class(&layout.table))
}

/// A function's body in dollar quotes that it does not contain.
pub(super) fn quote_body(body: &str) -> String {
    let mut tag = "sync".to_owned();
    while body.contains(&format!("${tag}$")) {
        tag.push('_');
    }
    format!("${tag}$\n{body}\n${tag}$")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_cannot_close_its_own_quotes() {
        assert_eq!(quote_body("$sync$ $sync_$"), "$sync__$\n$sync$ $sync_$\n$sync__$");
    }
}
