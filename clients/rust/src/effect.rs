//! What a pending write is expected to do to a row, and how that is laid over the copy.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A row's name. `id` is JSON in the spelling of [`RowKey::new`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RowKey {
    pub(crate) resource: String,
    pub(crate) id: String,
}

impl RowKey {
    /// The server and the application may space or escape one id differently, so it is printed anew.
    pub(crate) fn new(resource: &str, id: &Value) -> Self {
        Self { resource: resource.to_owned(), id: id.to_string() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub(crate) row: RowKey,
    pub(crate) action: Action,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Put(Map<String, Value>),
    Patch(Map<String, Value>),
    Delete,
}

impl Action {
    /// The row after this action. `None` is a row that does not exist.
    pub(crate) fn apply(&self, row: Option<Value>) -> Option<Value> {
        match (self, row) {
            (Self::Put(fields), _) => Some(Value::Object(fields.clone())),
            (Self::Patch(fields), Some(Value::Object(mut row))) => {
                row.extend(fields.clone());
                Some(Value::Object(row))
            }
            // Half a row is worse than none, so a patch does not bring back a row that has gone.
            (Self::Patch(_), row) => row,
            (Self::Delete, _) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_replaces_whole_fields_and_keeps_the_others() {
        let patch: Action = serde_json::from_value(json!({"patch": {"a": null, "b": {"y": 2}}})).unwrap();
        let row = json!({"a": 1, "b": {"x": 1}, "c": 3});
        assert_eq!(patch.apply(Some(row)), Some(json!({"a": null, "b": {"y": 2}, "c": 3})));
        assert_eq!(patch.apply(None), None);
    }
}
