//! MySQL and MariaDB, which Diesel treats as two backends and which seek alike.

mod long_text;
mod planner;
mod syntax;
mod values;

use super::{Family, Rules};

/// Expands the macro `$impls` for each of the two backends that the build has.
macro_rules! for_both {
    ($impls:ident) => {
        #[cfg(feature = "mysql")]
        $impls!(diesel::mysql::Mysql);
        #[cfg(feature = "mariadb")]
        $impls!(diesel::mariadb::Mariadb);
    };
}

use for_both;

macro_rules! rules {
    ($backend:ty) => {
        impl Rules for $backend {
            const FAMILY: Family = Family::Mysql;
        }
    };
}

for_both!(rules);
