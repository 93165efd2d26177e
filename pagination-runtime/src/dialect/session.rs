//! Asking the database about itself, and changing a setting for a moment.

use crate::error::Result;

/// One row of a statement that returns counts, settings or a plan: each column's name and text.
pub(crate) struct TextRow(pub Vec<(String, Option<String>)>);

impl TextRow {
    /// The text of the column called `name`.
    pub(crate) fn named(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(column, _)| column == name)?.1.as_deref()
    }

    pub(crate) fn text(&self, column: usize) -> Option<&str> {
        self.0.get(column)?.1.as_deref()
    }

    pub(crate) fn number<T: std::str::FromStr>(&self, column: usize) -> Option<T> {
        self.text(column)?.parse().ok()
    }
}

/// A setting of the session that some statements need, and that is put back afterwards.
pub(crate) struct Setting {
    /// A query for how things stand.
    pub ask: &'static str,
    /// The value that is needed, for a setting that has a number.
    pub wanted: u64,
    /// What to run, given that query's rows and that value. `None` if the setting is fine as it is.
    pub change: fn(&[TextRow], u64) -> Result<Option<Adjustment>>,
}

pub(crate) struct Adjustment {
    /// `None` if [`Setting::ask`] made the change itself.
    pub apply: Option<String>,
    pub undo: String,
}
