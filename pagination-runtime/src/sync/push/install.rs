//! Creates the table of clients on each database. Its journal is installed like any other.

use crate::dialect::Dialect;
#[cfg(any(feature = "sqlite", feature = "postgres", feature = "mysql", feature = "mariadb"))]
use crate::dialect::Family;
use crate::error::Result;
use crate::exec::Executor;
use crate::sync::sql::sql;

pub(in crate::sync) struct Install {
    /// The script that creates the table.
    pub create: &'static str,
    /// A query that has a row if a table exists, as the text before and after that table's name.
    find: [&'static str; 2],
}

impl Install {
    pub(in crate::sync) fn of<DB: Dialect>() -> Self {
        match DB::FAMILY {
            #[cfg(feature = "postgres")]
            Family::Postgres => {
                Self { create: POSTGRES, find: ["SELECT 1 WHERE to_regclass('", "') IS NOT NULL"] }
            }
            #[cfg(feature = "sqlite")]
            Family::Sqlite => {
                Self { create: SQLITE, find: ["SELECT 1 FROM sqlite_master WHERE name = '", "'"] }
            }
            #[cfg(any(feature = "mysql", feature = "mariadb"))]
            Family::Mysql => Self {
                create: MYSQL,
                find: [
                    "SELECT 1 FROM information_schema.tables WHERE table_schema = database() AND table_name = '",
                    "'",
                ],
            },
        }
    }

    /// `table` is one of our own names, which need no quotes.
    pub(in crate::sync) async fn exists<DB: Dialect>(
        &self,
        executor: &mut dyn Executor<DB>,
        table: &str,
    ) -> Result<bool> {
        Ok(!executor.text_rows(&mut sql![self.find.join(table)]).await?.is_empty())
    }
}

/// `ALTER DEFAULT PRIVILEGES` gives every new table to roles such as an API's anonymous one, which could then
/// have a write run twice, or not at all.
#[cfg(feature = "postgres")]
const POSTGRES: &str = r#"CREATE TABLE "__sync_clients" (
  id text COLLATE "C" PRIMARY KEY,
  owner text COLLATE "C" NOT NULL,
  last_write bigint NOT NULL,
  refused text NOT NULL,
  digests text NOT NULL,
  used_at bigint NOT NULL
);
CREATE INDEX "__sync_clients_owner" ON "__sync_clients" (owner, id);

-- Closes the table to every other role. Grant it to those that push and pull.
DO $$
DECLARE given record;
BEGIN
  FOR given IN
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
    FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = '"__sync_clients"'::regclass AND grantee <> relowner
  LOOP
    EXECUTE format('REVOKE ALL ON "__sync_clients" FROM %s CASCADE', given.role);
  END LOOP;
END $$;
"#;

#[cfg(feature = "sqlite")]
const SQLITE: &str = "CREATE TABLE `__sync_clients` (
  id TEXT NOT NULL PRIMARY KEY,
  owner TEXT NOT NULL,
  last_write BIGINT NOT NULL,
  refused TEXT NOT NULL,
  digests TEXT NOT NULL,
  used_at BIGINT NOT NULL
);
CREATE INDEX `__sync_clients_owner` ON `__sync_clients` (owner, id);
";

/// The default collation would take two ids that differ in their letters' case for one.
#[cfg(any(feature = "mysql", feature = "mariadb"))]
const MYSQL: &str = "CREATE TABLE `__sync_clients` (
  id VARCHAR(64) NOT NULL PRIMARY KEY,
  owner VARCHAR(32) NOT NULL,
  last_write BIGINT NOT NULL,
  refused MEDIUMTEXT NOT NULL,
  digests TEXT NOT NULL,
  used_at BIGINT NOT NULL,
  INDEX `__sync_clients_owner` (owner, id)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
";
