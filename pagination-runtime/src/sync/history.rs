//! What a purge keeps of the entries that it deletes, so that a cursor which names one can still be believed.
//!
//! The records of many entries are packed into one row of the `purged` table, at about 8 bytes each. That
//! row's `stamp` is the negative of their highest, so one index finds both a tenant's marks and its history.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::digest::Digest;
use super::wire::{Decoder, Encoder};

/// A digest of an entry's time. An entry that takes the place of a lost one has another.
pub(super) type Fingerprint = Digest<3>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Record {
    pub stamp: i64,
    pub entry: i64,
    pub fingerprint: Fingerprint,
}

/// The records as base64, which needs no escapes in SQL.
pub(super) fn pack(records: &[Record]) -> String {
    let mut out = Encoder(Vec::new());
    out.differences(&records.iter().map(|record| record.stamp).collect::<Vec<_>>());
    out.differences(&records.iter().map(|record| record.entry).collect::<Vec<_>>());
    records.iter().for_each(|record| out.digest(record.fingerprint));
    STANDARD.encode(out.0)
}

pub(super) fn unpack(text: &str) -> Option<Vec<Record>> {
    let bytes = STANDARD.decode(text).ok()?;
    let input = &mut Decoder(&bytes);
    let places = input.differences()?.into_iter().zip(input.differences()?);
    places.map(|(stamp, entry)| Some(Record { stamp, entry, fingerprint: input.digest()? })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_back() {
        let records = [(1 << 50, 9), (7, 10), (7, 1 << 33)].map(|(stamp, entry)| Record {
            stamp,
            entry,
            fingerprint: Digest::of_number(entry),
        });
        assert_eq!(unpack(&pack(&records)).unwrap(), records);
        assert_eq!(unpack("AQ"), None);
    }
}
