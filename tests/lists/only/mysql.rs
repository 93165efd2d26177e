//! The types of MySQL and MariaDB.

macro_rules! tests {
    ($backend:ident, $feature:literal) => {
        #[cfg(feature = $feature)]
        mod $backend {
            use diesel::dsl::sql;
            use diesel::prelude::*;
            use diesel::sql_types::{BigInt, Unsigned};
            use pagination_runtime::prelude::*;

            use crate::items::*;
            use crate::support::$backend::Database;
            use crate::support::*;
            use crate::types::keys_survive;

            keys_survive!(unsigned: u64, UnsignedBigInt, "BIGINT UNSIGNED", [
                "0", "18446744073709551615", "18446744073709551614", "9223372036854775808",
            ]);
            keys_survive!(binary_collations: String, Text, "VARCHAR(9) COLLATE utf8mb4_bin", ["'a'", "'A'", "'é'", "'B'"]);
            keys_survive!(other_character_sets: String, Text, "VARCHAR(9) CHARACTER SET latin1", ["'a'", "'å'", "'é'", "'Z'"]);
            keys_survive!(timestamps: chrono::NaiveDateTime, Timestamp, "TIMESTAMP(6) NULL", [
                "'2024-03-01 10:00:00.000001'", "'2024-03-01 10:00:00'",
            ]);

            #[test]
            fn an_enum_is_refused_with_a_way_out_that_works() {
                let schema = SCHEMA.replace("label STRING", "label ENUM('low', 'mid', 'high') NOT NULL");
                let rows = "(1, 'high'), (2, 'low'), (3, 'mid')";
                let (_database, mut conn) = Database::with(&format!("{schema} INSERT INTO items (id, label) VALUES {rows}"));
                let list = |request: &PageRequest| {
                    items::table.paginate::<Item>(&paginator(), request).scope(1).select(items::id)
                };
                let by_label = list(&PageRequest::default()).by(ItemSortKey::Label.asc());
                let error = by_label.load::<i64, _>(&mut conn).unwrap_err();
                assert!(error.code() == "unsupported_query" && error.to_string().contains("CAST("), "{error}");

                let position = || sql::<Unsigned<BigInt>>("CAST(label AS UNSIGNED)");
                assert_walks(&[2, 3, 1], &[1], |request| list(request).by(Key::asc(position())).load::<i64, _>(&mut conn));
            }

            #[test]
            fn durations_sort_past_a_day_and_below_zero() {
                let schema = SCHEMA.replace("label STRING", "label TIME(6)");
                let rows = "(1, '100:00:00'), (2, '-01:00:00.5'), (3, '23:00:00'), (4, '-30:00:00'), (5, '100:00:00')";
                let (_database, mut conn) = Database::with(&format!("{schema} INSERT INTO items (id, label) VALUES {rows}"));
                assert_walks(&[4, 2, 3, 1, 5], &[1], |request| {
                    let list = items::table.paginate::<Item>(&paginator(), request).scope(1).select(items::id);
                    list.by(Key::asc(sql::<diesel::sql_types::Time>("label"))).load::<i64, _>(&mut conn)
                });
            }
        }
    };
}

tests!(mysql, "mysql");
tests!(mariadb, "mariadb");
