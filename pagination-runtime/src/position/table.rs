//! The keys of a page's rows, kept until a token is wanted.
//!
//! Most pages need two tokens, so a row costs only a copy of its keys here. Serializing and
//! signing wait for the rows that are asked for.

use super::{NIL, Position, Value};
use crate::Result;

/// One key's Rust values, a row each.
pub trait TypedColumn: Send + Sync {
    /// Appends the value of `row` as MessagePack.
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<()>;
}

pub(crate) struct KeyTable {
    /// The number of keys.
    width: usize,
    /// The stored forms, row after row.
    pub stored: Vec<u8>,
    cells: Vec<Cell>,
    /// One entry for each key; `None` for a key that has no Rust type.
    pub typed: Vec<Option<Box<dyn TypedColumn>>>,
}

#[derive(Clone, Copy)]
struct Cell {
    /// Where the stored form ends in [`KeyTable::stored`].
    end: usize,
    typed_is_exact: bool,
}

impl KeyTable {
    pub fn with_capacity(rows: usize, width: usize) -> Self {
        let cells = rows * width;
        Self {
            width,
            stored: Vec::with_capacity(cells * 16),
            cells: Vec::with_capacity(cells),
            typed: Vec::new(),
        }
    }

    /// Closes the cell whose stored form was just appended.
    pub fn end_cell(&mut self, typed_is_exact: bool) {
        self.cells.push(Cell { end: self.stored.len(), typed_is_exact });
    }

    fn span(&self, first: usize, count: usize) -> &[u8] {
        let start = first.checked_sub(1).map_or(0, |previous| self.cells[previous].end);
        &self.stored[start..self.cells[first + count - 1].end]
    }

    /// Whether two rows agree in every key.
    pub fn same(&self, a: usize, b: usize) -> bool {
        let width = self.width;
        self.span(a * width, width) == self.span(b * width, width)
    }

    pub fn position(&self, row: usize) -> Result<Position> {
        let values = self.typed.iter().enumerate().map(|(key, column)| {
            let cell = row * self.width + key;
            let mut typed = Vec::with_capacity(32);
            match column {
                Some(column) => column.write(row, &mut typed)?,
                None => typed.extend_from_slice(NIL),
            }
            let stored = (!self.cells[cell].typed_is_exact).then(|| self.span(cell, 1).to_vec());
            Ok(Value { typed, stored })
        });
        Ok(Position { values: values.collect::<Result<_>>()?, typed_only: false })
    }
}
