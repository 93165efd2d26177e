//! Follows the end of one journal for all tenants at once, by the entries' numbers.
//!
//! A number is drawn before its transaction commits, so one that is missing may still appear. Those are
//! kept as *gaps*, and looked for again. This only decides when to pull, and never what a pull delivers.

use std::time::{Duration, Instant};

use crate::dialect::Dialect;
use crate::feed::layout::Layout;
use crate::feed::statement::series;
use crate::tree::{Fragment, Pieces};

/// With this many new entries, every waiter is woken and the tail starts again at the end.
const FLOOD: usize = 2_000;
/// How far before the end a tail starts, to find the transactions that are open then.
const LOOK_BACK: i64 = 1_000;
/// A rollback's gap never fills, so a gap is given up when it is old or has many after it.
const MOST_GAPS: usize = 200;
const GAP_LIFE: Duration = Duration::from_secs(600);

/// What the second column of a row says its third is.
const ENTRY: i64 = 0;
const EPOCH: i64 = 1;

#[derive(Default)]
pub(super) struct Tail {
    /// The highest number so far. There is none before the first look.
    last: Option<i64>,
    /// The first and the last number of each.
    gaps: Vec<(i64, i64, Instant)>,
    epoch: Option<i64>,
}

/// Whom a look at a journal concerns.
pub(super) enum News<DB: Dialect> {
    Nobody,
    /// The tenants of the entries that meet this condition.
    Some(Fragment<'static, DB>),
    Everybody,
}

impl Tail {
    /// The branches of a union, whose rows are `table`, a kind and a number.
    pub(crate) fn query<DB: Dialect>(&self, table: usize, layout: &Layout) -> Pieces<DB> {
        let entries = layout.object("entries");
        let branch = |sql: Pieces<DB>, condition: Fragment<'static, DB>| {
            sql.text(format!(
                " UNION ALL SELECT {table}, {ENTRY}, entry FROM (SELECT entry FROM {entries} WHERE "
            ))
            .then(&condition)
            .text(format!(" ORDER BY entry LIMIT {FLOOD}) found"))
        };
        let epoch = Pieces::new(format!(
            "SELECT {table}, {EPOCH}, {} FROM {} s WHERE s.slot = 0",
            layout.engine.epoch(layout),
            layout.object("state")
        ));
        let start = match self.last {
            Some(last) => DB::bind_count(last),
            None => Pieces::new(format!("(SELECT max(entry) - {LOOK_BACK} FROM {entries})")).shared(),
        };
        let sql = branch(epoch, Pieces::new("entry > ").then(&start).shared());
        if self.gaps.is_empty() {
            sql
        } else {
            branch(sql, within(self.gaps.iter().map(|gap| (gap.0, gap.1))))
        }
    }

    /// Takes the kinds and the numbers that the query returned.
    pub(crate) fn advance<DB: Dialect>(&mut self, rows: &[(i64, i64)]) -> News<DB> {
        let of_kind = |kind| rows.iter().filter(move |row| row.0 == kind).map(|row| row.1);
        let (epoch, mut found) = (of_kind(EPOCH).next(), of_kind(ENTRY).collect::<Vec<_>>());
        let is_new = self.last.is_none();
        if found.len() >= FLOOD || (!is_new && epoch != self.epoch) {
            *self = Self::default();
            return News::Everybody;
        }
        found.sort_unstable();
        let (now, highest) = (Instant::now(), found.last().copied().unwrap_or(0));
        let last = self.last.unwrap_or((highest - LOOK_BACK).max(0));
        let open = self.gaps.drain(..).filter(|gap| now - gap.2 < GAP_LIFE).chain([(last + 1, highest, now)]);
        let (mut gaps, mut filled) = (Vec::new(), Vec::new());
        for (first, end, since) in open.collect::<Vec<_>>() {
            let mut next = first;
            for &entry in found.iter().filter(|entry| (first..=end).contains(entry)) {
                gaps.extend((next < entry).then_some((next, entry - 1, since)));
                next = entry + 1;
            }
            filled.extend((next > first).then_some((first, next - 1)));
            gaps.extend((next <= end).then_some((next, end, since)));
        }
        *self = Self {
            last: Some(last.max(highest)),
            gaps: gaps.split_off(gaps.len().saturating_sub(MOST_GAPS)),
            epoch,
        };
        match () {
            () if is_new => News::Everybody,
            () if filled.is_empty() => News::Nobody,
            () => News::Some(within(filled.into_iter())),
        }
    }
}

/// The condition that an entry's number is in one of the ranges.
fn within<DB: Dialect>(ranges: impl Iterator<Item = (i64, i64)>) -> Fragment<'static, DB> {
    let between = |(first, last)| {
        Pieces::new("entry BETWEEN ").then(&DB::bind_count(first)).text(" AND ").then(&DB::bind_count(last))
    };
    series(ranges.map(|range| between(range).shared()), " OR ")
}
