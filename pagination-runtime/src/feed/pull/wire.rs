//! The MessagePack values that feed payloads are made of.

use rmp::{decode, encode};

use crate::feed::witness::Witness;
use crate::value::{NIL, Position};

/// A payload that is being written. Writing to a `Vec` cannot fail.
pub(super) struct Pen(pub Vec<u8>);

impl Pen {
    pub(crate) fn number(&mut self, number: i64) {
        let _ = encode::write_sint(&mut self.0, number);
    }

    pub(crate) fn count(&mut self, count: usize) {
        self.number(count as i64);
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        let _ = encode::write_bin(&mut self.0, bytes);
    }

    /// Nil, or the value as `write` has it.
    pub(crate) fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        match value {
            Some(value) => write(self, value),
            None => self.0.extend_from_slice(NIL),
        }
    }

    /// Their count, then each as its difference from the one before. They are close, so that is short.
    pub(crate) fn differences(&mut self, numbers: &[i64]) {
        self.count(numbers.len());
        let mut last = 0;
        numbers
            .iter()
            .for_each(|&number| self.number(number.wrapping_sub(std::mem::replace(&mut last, number))));
    }

    /// A position inside binary, so that more can follow it.
    pub(crate) fn position(&mut self, position: Option<&Position>) {
        self.optional(position, |pen, position| {
            let mut bytes = Vec::new();
            position.write(&mut bytes);
            pen.bytes(&bytes);
        });
    }

    pub(crate) fn witness(&mut self, witness: Option<Witness>) {
        self.optional(witness, |pen, Witness { life, position }| {
            [life, position].into_iter().for_each(|n| pen.number(n))
        });
    }
}

/// What is left of a payload that is being read. Each method is the twin of a [`Pen`]'s.
pub(super) struct Unread<'p>(pub &'p [u8]);

impl<'p> Unread<'p> {
    pub(crate) fn number<T: TryFrom<i64>>(&mut self) -> Option<T> {
        decode::read_int::<i64, _>(&mut self.0).ok()?.try_into().ok()
    }

    /// A count, and that many values.
    pub(crate) fn each<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number::<usize>()?).map(|_| read(self)).collect()
    }

    pub(crate) fn bytes(&mut self) -> Option<&'p [u8]> {
        let length = decode::read_bin_len(&mut self.0).ok()?;
        self.0.split_off(..length as usize)
    }

    pub(crate) fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        let Some(rest) = self.0.strip_prefix(NIL) else { return read(self).map(Some) };
        self.0 = rest;
        Some(None)
    }

    pub(crate) fn differences(&mut self) -> Option<Vec<i64>> {
        let mut last = 0_i64;
        self.each(|unread| {
            last = last.wrapping_add(unread.number()?);
            Some(last)
        })
    }

    pub(crate) fn position(&mut self) -> Option<Option<Position>> {
        self.optional(|unread| Position::read(unread.bytes()?))
    }

    pub(crate) fn witness(&mut self) -> Option<Option<Witness>> {
        self.optional(|unread| Some(Witness { life: unread.number()?, position: unread.number()? }))
    }
}
