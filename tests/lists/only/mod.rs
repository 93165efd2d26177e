//! Tests of what only one database has.

mod derive;
#[cfg(feature = "postgres")]
mod listings;
#[cfg(any(feature = "mysql", feature = "mariadb"))]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
