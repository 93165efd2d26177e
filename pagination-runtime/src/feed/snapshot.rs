//! Which stamps have been committed, as of one moment.

/// With more open transactions than this, a snapshot ends at the next one, so that it fits in a token.
const MAX_RUNNING: usize = 200;

/// Every stamp below `end`, but for those in `running`. Where stamps are in commit order, none is running.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    pub end: i64,
    /// Ascending.
    pub running: Vec<i64>,
}

impl Snapshot {
    /// `transactions` is `xmin:xmax:running,running:own:foreign,foreign`, in ids of which `xmin` is
    /// the horizon.
    ///
    /// The reader's own transaction may yet roll back, so the snapshot ends there. The foreign ones,
    /// whose ids have only their low 32 bits, are in other databases and cannot write here.
    pub(crate) fn parse(horizon: i64, transactions: Option<&str>) -> Self {
        let read = || {
            let mut parts = transactions?.split(':');
            let offset = horizon - parts.next()?.parse::<i64>().ok()?;
            let mut next = || Some(stamps(parts.next()?).map(|id| id + offset).collect::<Vec<_>>());
            let (end, mut running, own, foreign) = (next()?, next()?, next()?, next()?);
            running.retain(|&stamp| foreign.iter().all(|&other| other as u32 != stamp as u32));
            let end = *end.iter().chain(&own).chain(running.get(MAX_RUNNING)).min()?;
            Some(Self { end, running }.until(end))
        };
        read().unwrap_or(Self { end: horizon, running: Vec::new() })
    }

    pub(crate) fn sees(&self, stamp: i64) -> bool {
        stamp < self.end && self.running.binary_search(&stamp).is_err()
    }

    /// What either of the two sees.
    pub(crate) fn with(&self, other: &Self) -> Self {
        let (low, high) = if self.end < other.end { (self, other) } else { (other, self) };
        Self {
            end: high.end,
            running: high.running.iter().copied().filter(|&stamp| !low.sees(stamp)).collect(),
        }
    }

    /// The lowest stamp that it does not see.
    pub(crate) fn floor(&self) -> i64 {
        self.running.first().copied().unwrap_or(self.end)
    }

    /// The part of it below `end`.
    pub(crate) fn until(&self, end: i64) -> Self {
        let running = self.running.iter().copied().filter(|&stamp| stamp < end);
        Self { end: end.min(self.end), running: running.collect() }
    }
}

/// The numbers in a list with commas.
pub(super) fn stamps(list: &str) -> impl Iterator<Item = i64> {
    list.split(',').filter_map(|stamp| stamp.parse().ok())
}
