//! The measurements as Markdown. Each ratio is the worst of an ordering's pages.

use pagination_runtime::Sort;

use crate::events::EventSort;

pub const ROWS: [u32; 2] = [100_000, 1_000_000];

/// Where a page lies in the direction of its walk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Second,
    Middle,
    Last,
}

/// One page's median times, in microseconds.
pub struct Cell {
    pub sort: EventSort,
    pub back: bool,
    /// An index into [`ROWS`].
    pub table: usize,
    pub depth: Depth,
    /// Whether no index makes this ordering cheap throughout on this database.
    pub hard: bool,
    pub ours: f64,
    pub by_hand: f64,
    pub other_crate: Option<f64>,
    pub or_chain: Option<f64>,
    pub offset: Option<f64>,
}

fn name(sort: EventSort) -> String {
    let name = if sort == EventSort::Default { "a" } else { sort.name() };
    name[..1].to_uppercase() + &name[1..].replace('_', ", NULLs ")
}

fn show(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.decimals$}"))
}

pub fn print(database: &str, cells: &[Cell], every_cell: bool) {
    println!("\n## {database}\n");
    if every_cell {
        println!("| Ordering | Way | Rows | Page | Ours | By hand | i-love-jesus | OR chain | OFFSET |");
        println!("|---|---|--:|---|--:|--:|--:|--:|--:|");
        for cell in cells {
            let times = [Some(cell.ours), Some(cell.by_hand), cell.other_crate, cell.or_chain, cell.offset];
            let (way, times) =
                (if cell.back { "back" } else { "on" }, times.map(|time| show(time, 0)).join(" | "));
            println!("| {} | {way} | {} | {:?} | {times} |", name(cell.sort), ROWS[cell.table], cell.depth);
        }
        println!();
    }
    println!(
        "| Ordering | Ours, µs | By hand | i-love-jesus | OR chain | OFFSET | Deep ÷ second | 10× rows | ÷ by hand |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for &sort in EventSort::ALL {
        let own: Vec<&Cell> = cells.iter().filter(|cell| cell.sort == sort).collect();
        let worst = |figure: &dyn Fn(&Cell) -> Option<f64>| {
            own.iter().filter_map(|cell| figure(cell)).reduce(f64::max)
        };
        let ours_at = |back, table, depth| {
            own.iter()
                .find(|cell| (cell.back, cell.table, cell.depth) == (back, table, depth))
                .map(|cell| cell.ours)
        };
        let times: [fn(&Cell) -> Option<f64>; 5] = [
            |cell| Some(cell.ours),
            |cell| Some(cell.by_hand),
            |cell| cell.other_crate,
            |cell| cell.or_chain,
            |cell| cell.offset,
        ];
        let times = times.map(|time| show(worst(&|cell| time(cell).filter(|_| cell.table == 1)), 0));
        let ratios = [
            worst(&|cell| Some(cell.ours / ours_at(cell.back, cell.table, Depth::Second)?)),
            worst(&|cell| Some(ours_at(cell.back, 1, cell.depth)? / ours_at(cell.back, 0, cell.depth)?)),
            worst(&|cell| Some(cell.ours / cell.by_hand)),
        ];
        let mark = if own[0].hard { " †" } else { "" };
        println!(
            "| {}{mark} | {} | {} |",
            name(sort),
            times.join(" | "),
            ratios.map(|ratio| show(ratio, 2)).join(" | ")
        );
    }
}
