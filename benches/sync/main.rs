//! What a journal costs under load, and what a whole application's feed costs.
//!
//!     scripts/with-databases cargo bench --bench sync --features postgres,mysql,mariadb [-- PART...]
//!
//! A part is `writers`, `install`, `first`, `waiters` or a database's name. `docs/feed-costs.md` says
//! what each measures.

#![allow(clippy::duplicate_mod, reason = "the parts are written once, and compiled for each database")]

#[allow(dead_code)]
#[path = "../../tests/feed/boards.rs"]
mod boards;
#[path = "../../tests/support/mod.rs"]
mod support;

macro_rules! databases {
    ($($(#[$feature:meta])* $name:ident)*) => {
        $($(#[$feature])* #[path = "."] mod $name {
            use crate::support::$name as db;

            pub mod loads;
            pub mod waiters;
        })*

        fn main() {
            let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
            let is_chosen = |name: &str, among: &[&str]| {
                words.iter().any(|word| word == name) || !words.iter().any(|word| among.contains(&&**word))
            };
            let part = |name| is_chosen(name, &["writers", "install", "first", "waiters"]);
            $($(#[$feature])* if is_chosen(stringify!($name), &["sqlite", "postgres", "mysql", "mariadb"]) {
                println!("{}", stringify!($name));
                part("writers").then($name::loads::writers);
                (part("install") || part("first")).then(|| $name::loads::large_table(part("first")));
                part("waiters").then($name::waiters::measure);
            })*
        }
    };
}

databases! {
    sqlite
    #[cfg(feature = "postgres")] postgres
    #[cfg(feature = "mysql")] mysql
    #[cfg(feature = "mariadb")] mariadb
}
