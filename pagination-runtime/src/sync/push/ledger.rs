//! What the server remembers of one client's writes, and what follows from that for a push.

use pagination_sync_protocol::{Push, Refusal, Write};

use crate::error::{Error, ErrorKind, Result};

/// The numbers that JavaScript holds exactly. They also fit in the table's column.
const MAX_NUMBER: u64 = (1 << 53) - 1;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Ledger {
    pub last_write: u64,
    /// The refusals that the client may not have seen.
    pub refused: Vec<Refusal>,
    /// Those of the latest writes, ending with `last_write`. A client in good standing repeats no older one.
    pub digests: Vec<u32>,
}

/// Refuses a push that no ledger could take.
pub(super) fn validate(push: &Push) -> Result<()> {
    if push.writes.len() > Push::MAX_WRITES {
        let message = format!("a push has at most {} writes", Push::MAX_WRITES);
        return Err(Error::new(ErrorKind::RequestTooLarge, message));
    }
    if push.acknowledged > MAX_NUMBER {
        return Err(Error::new(ErrorKind::InvalidRequest, "`acknowledged` is too large"));
    }
    let mut numbered = push.writes.iter().zip(push.acknowledged + 1..);
    match numbered.find(|(write, expected)| write.number != *expected) {
        Some((write, expected)) => {
            let message = format!("write {} is where write {expected} has to be", write.number);
            Err(Error::new(ErrorKind::WriteGap, message))
        }
        None => Ok(()),
    }
}

impl Ledger {
    /// The first write of a valid push that has not been run. `digests` has one for each of its writes.
    pub(super) fn next<'p>(&self, push: &'p Push, digests: &[u32]) -> Result<Option<&'p Write>> {
        if push.acknowledged > self.last_write {
            return Err(Error::writes_lost(self.last_write));
        }
        for (write, digest) in push.writes.iter().zip(digests) {
            if write.number > self.last_write {
                return Ok(Some(write));
            }
            // To skip a write that only shares its number with an earlier one would drop it in silence.
            if self.digest(write.number) != Some(*digest) {
                let message =
                    format!("this client has already sent another write as number {}", write.number);
                return Err(Error::new(ErrorKind::ClientReused, message));
            }
        }
        Ok(None)
    }

    fn digest(&self, number: u64) -> Option<u32> {
        let age = usize::try_from(self.last_write - number).ok()?;
        self.digests.iter().rev().nth(age).copied()
    }

    /// The ledger once the next write has taken effect. Refusals up to `acknowledged` have been seen.
    pub(super) fn after(&self, write: &Write, acknowledged: u64) -> Self {
        let unseen = self.refused.iter().filter(|refusal| refusal.number > acknowledged);
        let oldest = self.digests.len().saturating_sub(Push::MAX_WRITES - 1);
        Self {
            last_write: write.number,
            refused: unseen.cloned().collect(),
            digests: [&self.digests[oldest..], &[write.digest()]].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;

    use super::*;

    fn write(number: u64) -> Write {
        Write::new(number, "add", to_raw_value(&number).unwrap())
    }

    fn push(acknowledged: u64, numbers: impl IntoIterator<Item = u64>) -> Push {
        Push::new("client", acknowledged, numbers.into_iter().map(write).collect())
    }

    fn ledger(last_write: u64) -> Ledger {
        (1..=last_write).fold(Ledger::default(), |ledger, number| ledger.after(&write(number), 0))
    }

    fn next(ledger: &Ledger, push: &Push) -> Result<Option<u64>, &'static str> {
        let digests: Vec<_> = push.writes.iter().map(Write::digest).collect();
        let next = validate(push).and_then(|()| ledger.next(push, &digests));
        next.map(|write| write.map(|write| write.number)).map_err(|error| error.code())
    }

    #[test]
    fn a_push_goes_on_after_what_has_been_run() {
        assert_eq!(next(&ledger(0), &push(0, 1..=3)), Ok(Some(1)));
        assert_eq!(next(&ledger(2), &push(0, 1..=3)), Ok(Some(3)));
        assert_eq!(next(&ledger(5), &push(0, 1..=3)), Ok(None));
        assert_eq!(next(&ledger(5), &push(5, [])), Ok(None));
    }

    #[test]
    fn a_whole_push_can_be_repeated_and_nothing_older() {
        assert_eq!(next(&ledger(250), &push(150, 151..=250)), Ok(None));
        assert_eq!(next(&ledger(250), &push(149, [150])), Err("client_reused"));
    }

    #[test]
    fn numbers_that_do_not_fit_are_named() {
        assert_eq!(next(&ledger(2), &push(2, [4])), Err("write_gap"));
        assert_eq!(next(&ledger(2), &push(2, [3, 3])), Err("write_gap"));
        assert_eq!(next(&ledger(2), &push(0, [0])), Err("write_gap"));
        assert_eq!(next(&ledger(2), &push(3, [4])), Err("writes_lost"));
        assert_eq!(next(&ledger(2), &push(u64::MAX, [0])), Err("invalid_request"));
        assert_eq!(next(&ledger(0), &push(0, 1..=101)), Err("request_too_large"));
    }

    #[test]
    fn a_refusal_is_kept_until_the_client_has_seen_it() {
        let refused = vec![Refusal::new(1, "no", ""), Refusal::new(2, "no", "")];
        let ledger = Ledger { refused: refused.clone(), ..ledger(2) };
        assert_eq!(ledger.after(&write(3), 0).refused, refused);
        assert_eq!(ledger.after(&write(3), 1).refused, refused[1..]);
    }
}
