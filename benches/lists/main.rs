//! Times pages of 50 beside the alternatives, and tokens beside the usual kind.
//!
//! ```text
//! scripts/with-databases cargo bench --bench lists --features postgres,mysql,mariadb -- [PART...]
//! ```
//!
//! A part is `tokens` or a database's name, and the default is all of them. `cells` prints every
//! measurement, and `quick` leaves out the slow alternatives. `short` takes about six minutes: it has
//! only the library and the best query by hand, on the small table, and no ordering that sorts it.
//!
//! `scripts/bench-release` runs this with a release of the library as one more contender.

#![allow(clippy::duplicate_mod, reason = "the benchmark is written once, and compiled for each database")]

#[path = "../../tests/support/events.rs"]
mod events;
#[path = "../../tests/support/mod.rs"]
mod support;
#[path = "../timing/mod.rs"]
mod timing;

mod by_hand;
#[cfg(feature = "postgres")]
mod other_crate;
mod plan;
#[cfg(feature = "release")]
mod release;
mod report;
mod tokens;

#[path = "."]
mod sqlite {
    use crate::support::sqlite as db;

    pub mod every;
}

#[cfg(feature = "postgres")]
#[path = "."]
mod postgres {
    use crate::support::postgres as db;

    pub mod every;
}

#[cfg(feature = "mysql")]
#[path = "."]
mod mysql {
    use crate::support::mysql as db;

    pub mod every;
}

#[cfg(feature = "mariadb")]
#[path = "."]
mod mariadb {
    use crate::support::mariadb as db;

    pub mod every;
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    // `cargo test --all-targets` runs this too, unoptimized and without the flag.
    if !has("--bench") {
        return;
    }
    let parts = ["tokens", "sqlite", "postgres", "mysql", "mariadb"];
    let wanted = |part| has(part) || !parts.into_iter().any(has);
    if wanted("tokens") {
        tokens::run();
    }
    let plan = if has("short") {
        plan::Plan::Short
    } else if has("quick") {
        plan::Plan::Quick
    } else {
        plan::Plan::Full
    };
    let databases = [
        ("sqlite", sqlite::every::measure as fn(plan::Plan) -> Vec<report::Cell>),
        #[cfg(feature = "postgres")]
        ("postgres", postgres::every::measure),
        #[cfg(feature = "mysql")]
        ("mysql", mysql::every::measure),
        #[cfg(feature = "mariadb")]
        ("mariadb", mariadb::every::measure),
    ];
    for (name, measure) in databases.into_iter().filter(|(name, _)| wanted(name)) {
        let cells = measure(plan);
        println!("\n## {name}\n");
        if has("cells") {
            report::print_cells(&cells);
        }
        report::print_summary(&cells);
    }
}
