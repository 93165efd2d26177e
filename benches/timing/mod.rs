//! Medians from one run, in which the contenders take turns, so that noise meets them all.

use std::time::{Duration, Instant};

/// The median time of `run(contender)` for each of `contenders`, in microseconds, over at
/// least `rounds` rounds and as many more as fit in `budget`.
///
/// Each round has its own order, as a contender gains from following one that read the same rows.
pub fn medians(contenders: usize, rounds: usize, budget: Duration, mut run: impl FnMut(usize)) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders];
    let mut order: Vec<usize> = (0..contenders).collect();
    let (start, mut rng) = (Instant::now(), fastrand::Rng::with_seed(0));
    while times.first().is_some_and(|times| times.len() < rounds || start.elapsed() < budget) {
        rng.shuffle(&mut order);
        for &contender in &order {
            let start = Instant::now();
            run(contender);
            times[contender].push(start.elapsed());
        }
    }
    let median = |mut times: Vec<Duration>| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    };
    times.into_iter().map(median).collect()
}
