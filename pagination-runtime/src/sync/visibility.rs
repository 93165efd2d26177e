//! Which stamps had been committed at one moment.

/// Every stamp below `end`, but for those in `running`. Where stamps are in commit order, none is running.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Visibility {
    pub end: i64,
    /// Ascending.
    pub running: Vec<i64>,
}

impl Visibility {
    /// Every stamp below `end`.
    pub(super) fn below(end: i64) -> Self {
        Self { end, running: Vec::new() }
    }

    /// `transactions` is `xmin:xmax:running,running:own:foreign,foreign`, in ids of which `xmin` is the horizon.
    pub(super) fn parse(horizon: i64, transactions: &str) -> Option<Self> {
        let mut parts = transactions.split(':');
        let offset = horizon - parts.next()?.parse::<i64>().ok()?;
        let mut next = || Some(numbers(parts.next()?).map(|id| id + offset).collect::<Vec<_>>());
        let (xmax, mut running, own, foreign) = (next()?, next()?, next()?, next()?);
        // The foreign ones are in other databases, and cannot write here. Their ids have only 32 bits.
        running.retain(|&stamp| foreign.iter().all(|&other| other as u32 != stamp as u32));
        // The reader's own transaction is open too.
        running.extend(own);
        running.sort_unstable();
        let end = *xmax.first()?;
        Some(Self { end, running }.until(end))
    }

    pub(super) fn sees(&self, stamp: i64) -> bool {
        stamp < self.end && self.running.binary_search(&stamp).is_err()
    }

    /// What both of the two see.
    pub(super) fn intersection(&self, other: &Self) -> Self {
        let mut running = [&*self.running, &*other.running].concat();
        running.sort_unstable();
        running.dedup();
        Self { end: self.end, running }.until(self.end.min(other.end))
    }

    /// The lowest stamp that it does not see.
    pub(super) fn floor(&self) -> i64 {
        self.running.first().copied().unwrap_or(self.end)
    }

    /// The part of it below `end`.
    pub(super) fn until(&self, end: i64) -> Self {
        let running = self.running.iter().copied().filter(|&stamp| stamp < end);
        Self { end: end.min(self.end), running: running.collect() }
    }
}

/// The numbers in a list with commas.
pub(super) fn numbers(list: &str) -> impl Iterator<Item = i64> {
    list.split(',').filter_map(|number| number.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visibility(end: i64, running: &[i64]) -> Visibility {
        Visibility { end, running: running.to_vec() }
    }

    #[test]
    fn ids_get_the_offset_and_other_databases_are_left_out() {
        assert_eq!(Visibility::parse(110, "10:20:10,12,15::12"), Some(visibility(120, &[110, 115])));
    }

    #[test]
    fn the_readers_own_transaction_is_open() {
        assert_eq!(Visibility::parse(10, "10:20:10,15:13:"), Some(visibility(20, &[10, 13, 15])));
        assert_eq!(Visibility::parse(10, "10:20:10:20:"), Some(visibility(20, &[10])));
    }

    #[test]
    fn an_intersection_sees_what_both_do() {
        let (first, second) = (visibility(8, &[3, 5]), visibility(12, &[3, 6, 9]));
        let both = first.intersection(&second);
        assert!((0..14).all(|stamp| both.sees(stamp) == (first.sees(stamp) && second.sees(stamp))));
        assert_eq!(both, second.intersection(&first));
    }
}
