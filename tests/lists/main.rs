//! Lists, against real databases. The oracle is one plain `ORDER BY` query.

#![allow(clippy::duplicate_mod, reason = "a test is written once, and compiled for each database")]

#[path = "../support/mod.rs"]
mod support;

mod cards;
mod items;
mod listing;
mod only;
mod types;

#[path = "."]
mod sqlite {
    use crate::support::sqlite as db;

    mod every;
}

#[cfg(feature = "postgres")]
#[path = "."]
mod postgres {
    use crate::support::postgres as db;

    mod every;
}

#[cfg(feature = "mysql")]
#[path = "."]
mod mysql {
    use crate::support::mysql as db;

    mod every;
}

#[cfg(feature = "mariadb")]
#[path = "."]
mod mariadb {
    use crate::support::mariadb as db;

    mod every;
}
