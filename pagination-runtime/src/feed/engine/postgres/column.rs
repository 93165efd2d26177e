//! A stamp column, which a `BEFORE` trigger fills with the transaction's id.

use super::restamp::stamp_rows;
use super::setup::{create_function, create_reset, create_state, drop_all, pin_search_path, row_triggers};
use super::{Postgres, TRANSACTION, quote_body};
use crate::feed::engine::{Installs, as_copies};
use crate::feed::layout::Layout;

impl Installs for Postgres {
    fn install(&self, layout: &Layout, _: &[String]) -> String {
        let (table, stamp) = (&layout.table, layout.stamp());
        let [removals, purged] = ["removals", "purged"].map(|name| layout.object(name));
        let next = format!("{TRANSACTION} + TG_ARGV[0]::bigint");
        let insert = layout.insert_removal(&removals, "SELECT ", "OLD");
        let remove = format!("{insert}, {next}, statement_timestamp();\n  RETURN NULL;");
        let (create_reset, on_truncate) = create_reset(layout, "");
        let index = format!(
            "BEGIN\n  {};\nEXCEPTION WHEN duplicate_table THEN NULL;\nEND",
            layout.create_feed_index()
        );
        format!(
            "{state}

CREATE TABLE {removals} AS
  SELECT {recorded}{stamp} AS stamp, now() AS removed_at FROM {table} WITH NO DATA;
ALTER TABLE {removals} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
CREATE TABLE {purged} AS SELECT {scope}{stamp} AS stamp FROM {table} WITH NO DATA;
ALTER TABLE {purged} ADD entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
{indexes}
-- The index may have been made beforehand, with CONCURRENTLY.
DO {feed_index};

{create_stamp}
{create_remove}
{create_reset}
{pin}

{triggers}{on_truncate}

-- Stamps the existing rows, with the table's other triggers off.
DO {stamp_existing};
",
            state = create_state(layout, ("", "")),
            recorded = as_copies(layout.recorded()),
            scope = as_copies(layout.scope()),
            indexes = layout.create_bookkeeping_indexes(),
            feed_index = quote_body(&index),
            create_stamp =
                create_function(layout, "stamp", "", &format!("NEW.{stamp} := {next};\n  RETURN NEW;")),
            create_remove = create_function(layout, "remove", "", &remove),
            pin = pin_search_path(layout, ["remove", "reset"]),
            triggers = row_triggers(layout)
                .iter()
                .map(|trigger| format!("CREATE {trigger}('0');\n"))
                .collect::<String>(),
            stamp_existing = quote_body(&stamp_rows(layout, "")),
        )
    }

    fn uninstall(&self, layout: &Layout) -> String {
        drop_all(layout, &["stamp", "remove", "reset"])
    }
}
