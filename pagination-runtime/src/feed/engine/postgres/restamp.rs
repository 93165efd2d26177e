//! Stamping rows that the application did not write: the existing ones, and those of a restored dump.

use super::faults::{has_foreign_stamps, highest_stamp, is_restored};
use super::setup::row_triggers;
use super::{CLUSTER, journal, literal, quote_body};
use crate::feed::layout::Layout;

/// A block that has the trigger stamp the rows that pass `filter`. The table's other triggers are
/// off meanwhile, or Diesel's `set_updated_at` would give every one of them today's date.
pub(super) fn stamp_rows(layout: &Layout, filter: &str) -> String {
    format!(
        "<<own>> DECLARE statement text; statements text[] := ARRAY(
  SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) FROM pg_catalog.pg_trigger
  WHERE (tgrelid = {name}::regclass OR tgrelid IN (SELECT relid FROM pg_partition_tree({name})))
    AND tgenabled = 'O' AND NOT tgisinternal AND NOT starts_with(tgname, {prefix}));
BEGIN
  FOREACH statement IN ARRAY own.statements LOOP EXECUTE own.statement; END LOOP;
  UPDATE {table} SET {stamp} = 0{filter};
  FOREACH statement IN ARRAY own.statements LOOP
    EXECUTE replace(own.statement, ' DISABLE TRIGGER ', ' ENABLE TRIGGER ');
  END LOOP;
END;",
        name = literal(&layout.table),
        prefix = literal(&layout.prefix),
        table = layout.table,
        stamp = layout.stamp(),
    )
}

/// One atomic statement that moves a restored feed's stamps above every cursor, runs `restamp`, and
/// then runs `last` in any case. In `restamp`, `vars.low` and `vars.high` bound the stamps that
/// were given out since the restore, and `vars.raised` is the new offset.
pub(super) fn rehome(layout: &Layout, restamp: &str, last: &str) -> String {
    let (table, state) = (&layout.table, layout.object("state"));
    let replace = |trigger: &String| {
        let create = literal(&format!("CREATE OR REPLACE {trigger}("));
        format!("EXECUTE {create} || quote_literal(vars.raised) || ')';")
    };
    let mut replace_triggers: Vec<_> = row_triggers(layout).iter().map(replace).collect();
    replace_triggers.extend(layout.is_journal().then(|| journal::enable_always(layout)));
    // A cursor can lie above every surviving stamp, hence the wide margin.
    let body = format!(
        "#variable_conflict use_column
<<vars>> DECLARE low bigint; high bigint; raised bigint;
BEGIN
  IF EXISTS (SELECT FROM {state} s WHERE {restored} OR {foreign}) THEN
    LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE;
    SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint + s.stamp_offset
        + age(pg_snapshot_xmin(pg_current_snapshot())::xid) - age(s.xmin),
      pg_snapshot_xmax(pg_current_snapshot())::text::bigint + s.stamp_offset
      INTO vars.low, vars.high FROM {state} s;
    UPDATE {state} SET cluster = {CLUSTER}, home = tableoid, stamp_offset = (1::bigint << 40) + greatest(
      stamp_offset, {highest}) RETURNING stamp_offset INTO vars.raised;
    {replace_triggers}
    {restamp}
  END IF;
  {last}
END",
        restored = is_restored(layout),
        replace_triggers = replace_triggers.join("\n    "),
        foreign = has_foreign_stamps(layout),
        highest = highest_stamp(layout),
    );
    format!("DO {}", quote_body(&body))
}
