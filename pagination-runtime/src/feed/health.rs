//! Checks a feed's installation, in the same statement that reads its state.

use super::fault::Fault;
use super::layout::Layout;
use crate::dialect::TextRow;
use crate::error::Result;

/// The conditions under which a feed is unavailable.
pub(super) struct Health(Vec<(String, Fault)>);

impl Health {
    pub(crate) fn new(layout: &Layout, thorough: bool) -> Self {
        let mut faults = vec![(format!("s.layout <> {}", layout.hash()), Fault::OtherColumns)];
        faults.extend(layout.engine.faults(layout));
        if thorough {
            faults.extend(layout.engine.costly_faults(layout));
        }
        Self(faults)
    }

    /// The start of a query on the state table, up to its first column, which is the index of the
    /// first fault that holds: `SELECT CASE WHEN s.layout <> 7 THEN 0 WHEN .. THEN 1 END`.
    pub(crate) fn select(&self) -> String {
        let cases = self.0.iter().enumerate().map(|(index, (test, _))| format!(" WHEN {test} THEN {index}"));
        format!("SELECT CASE{} END", cases.collect::<String>())
    }

    /// The query's row, if it has one and names no fault.
    pub(crate) fn check<'r>(&self, row: Option<&'r TextRow>, layout: &Layout) -> Result<&'r TextRow> {
        let row = row.ok_or_else(|| Fault::Missing.error(layout))?;
        match row.number(0).and_then(|index: usize| self.0.get(index)) {
            Some((_, fault)) => Err(fault.error(layout)),
            None => Ok(row),
        }
    }
}
