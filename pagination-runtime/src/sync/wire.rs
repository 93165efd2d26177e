//! The MessagePack values that the payloads of a feed's cursors are made of.

use rmp::{decode, encode};

use super::digest::Digest;
use crate::value::{NIL, Position};

/// A payload that is being written. Writing to a `Vec` cannot fail.
pub(super) struct Encoder(pub Vec<u8>);

impl Encoder {
    pub(super) fn number(&mut self, number: i64) {
        let _ = encode::write_sint(&mut self.0, number);
    }

    pub(super) fn count(&mut self, count: usize) {
        self.number(count as i64);
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        let _ = encode::write_bin(&mut self.0, bytes);
    }

    /// Its bytes alone, which are no MessagePack.
    pub(super) fn digest<const N: usize>(&mut self, digest: Digest<N>) {
        self.0.extend(digest.0);
    }

    /// One number, whose lowest bit is the first flag.
    pub(super) fn flags<const N: usize>(&mut self, flags: [bool; N]) {
        self.number(flags.into_iter().rev().fold(0, |number, flag| number << 1 | i64::from(flag)));
    }

    /// Nil, or the value as `write` has it.
    pub(super) fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        match value {
            Some(value) => write(self, value),
            None => self.0.extend_from_slice(NIL),
        }
    }

    /// Their count, then each as `write` has it.
    pub(super) fn list<T>(&mut self, values: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.count(values.len());
        for value in values {
            write(self, value);
        }
    }

    /// Their count, then each as its difference from the one before. They are close, so that is short.
    pub(super) fn differences(&mut self, numbers: &[i64]) {
        let mut last = 0;
        self.list(numbers, |out, &number| {
            out.number(number.wrapping_sub(last));
            last = number;
        });
    }

    /// A position inside binary, so that more can follow it.
    pub(super) fn position(&mut self, position: Option<&Position>) {
        self.optional(position, |out, position| {
            let mut bytes = Vec::new();
            position.write(&mut bytes);
            out.bytes(&bytes);
        });
    }
}

/// What is left of a payload that is being read. Each method undoes the [`Encoder`]'s of its name, and
/// returns `None` for anything else.
pub(super) struct Decoder<'p>(pub &'p [u8]);

impl<'p> Decoder<'p> {
    pub(super) fn number<T: TryFrom<i64>>(&mut self) -> Option<T> {
        decode::read_int::<i64, _>(&mut self.0).ok()?.try_into().ok()
    }

    pub(super) fn bytes(&mut self) -> Option<&'p [u8]> {
        let length = decode::read_bin_len(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }

    pub(super) fn digest<const N: usize>(&mut self) -> Option<Digest<N>> {
        self.0.split_off(..N)?.try_into().ok().map(Digest)
    }

    pub(super) fn flags<const N: usize>(&mut self) -> Option<[bool; N]> {
        let number = self.number::<u32>().filter(|number| number >> N == 0)?;
        Some(std::array::from_fn(|bit| number >> bit & 1 == 1))
    }

    /// What `read` gives, if a flag has said that it is there.
    pub(super) fn flagged<T>(
        &mut self,
        is_there: bool,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<Option<T>> {
        if is_there { read(self).map(Some) } else { Some(None) }
    }

    pub(super) fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        let Some(rest) = self.0.strip_prefix(NIL) else { return read(self).map(Some) };
        self.0 = rest;
        Some(None)
    }

    pub(super) fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    pub(super) fn differences(&mut self) -> Option<Vec<i64>> {
        let mut last = 0_i64;
        self.list(|input| {
            last = last.wrapping_add(input.number()?);
            Some(last)
        })
    }

    pub(super) fn position(&mut self) -> Option<Option<Position>> {
        self.optional(|input| Position::read(input.bytes()?))
    }

    /// `value`, if nothing is left.
    pub(super) fn finish<T>(&self, value: T) -> Option<T> {
        self.0.is_empty().then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differences_come_back_at_the_ends_of_the_range() {
        let numbers = [i64::MIN, -1, 0, 7, i64::MAX, 3];
        let mut out = Encoder(Vec::new());
        out.differences(&numbers);
        assert_eq!(Decoder(&out.0).differences().unwrap(), numbers);
    }

    #[test]
    fn a_length_past_the_end_is_refused() {
        let mut out = Encoder(Vec::new());
        out.number(i64::MAX);
        assert_eq!(Decoder(&out.0).differences(), None);
        assert_eq!(Decoder(&[0xc4, 9, 1]).bytes(), None);
    }
}
