//! The payload of a timeline's token.

use crate::error::{Error, Result};
use crate::plan::Travel;
use crate::value::Bookmark;

/// A place in a timeline.
pub(super) struct Cut {
    /// The source of the row that the place is at. A place between rows has none.
    pub own: Option<usize>,
    /// For each source, the rows that lie past the place. All lead the same way.
    pub sides: Vec<Bookmark>,
}

impl Cut {
    /// A byte that is 0 or `own + 1`, and then each bookmark's payload as a MessagePack binary.
    pub(super) fn to_payload(&self) -> Vec<u8> {
        let mut payload = vec![self.own.map_or(0, |own| own as u8 + 1)];
        for side in &self.sides {
            // Writing to a `Vec` cannot fail.
            let _ = rmp::encode::write_bin(&mut payload, &side.to_payload());
        }
        payload
    }

    pub(super) fn from_payload(payload: &[u8]) -> Option<Self> {
        let (&own, mut rest) = payload.split_first()?;
        let mut sides = Vec::new();
        while !rest.is_empty() {
            let length = rmp::decode::read_bin_len(&mut rest).ok()?;
            sides.push(Bookmark::from_payload(rest.split_off(..length as usize)?)?);
        }
        Some(Self { own: own.checked_sub(1).map(usize::from), sides })
    }

    /// One source's rows past the place. `wanted` is the side of an anchor, and whether with its own row.
    pub(super) fn side(&self, source: usize, wanted: Option<(Travel, bool)>) -> Result<Bookmark> {
        let side = self.sides.get(source).ok_or_else(Error::query_changed)?.clone();
        Ok(match wanted {
            None => side,
            Some((travel, inclusive)) if self.own == Some(source) => Bookmark { travel, inclusive, ..side },
            Some((travel, _)) if travel == side.travel => side,
            Some(_) => side.complement(),
        })
    }
}
