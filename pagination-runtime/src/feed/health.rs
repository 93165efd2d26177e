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

    /// The query's other columns.
    pub(crate) fn check(&self, rows: &[TextRow], layout: &Layout) -> Result<Vec<Option<i64>>> {
        let row = rows.first().ok_or_else(|| Fault::Missing.error(layout))?;
        let mut numbers = (0..row.0.len()).map(|column| row.number(column));
        match numbers.next().flatten().and_then(|index: i64| self.0.get(index as usize)) {
            Some((_, fault)) => Err(fault.error(layout)),
            None => Ok(numbers.collect()),
        }
    }
}
