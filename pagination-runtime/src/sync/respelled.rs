//! Notices a hand-written `Serialize` that makes text of a numeric id, which the derive cannot see.
//!
//! The change's own `id` would stay a number, and a client would take a tombstone for another row's, or for nobody's.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

#[derive(Deserialize)]
#[serde(untagged)]
enum Value {
    Signed(i64),
    Unsigned(u64),
    Text(String),
    List(Vec<Value>),
    Other(IgnoredAny),
}

impl Value {
    /// The digits of an integer, or of each in a list.
    fn integers(&self) -> Vec<String> {
        match self {
            Self::Signed(number) => vec![number.to_string()],
            Self::Unsigned(number) => vec![number.to_string()],
            Self::List(parts) => parts.iter().flat_map(Self::integers).collect(),
            Self::Text(_) | Self::Other(_) => Vec::new(),
        }
    }
}

/// A value as JSON would have it.
fn reread<T: DeserializeOwned>(value: &impl Serialize) -> Option<T> {
    let mut bytes = Vec::new();
    value
        .serialize(&mut rmp_serde::Serializer::new(&mut bytes).with_struct_map().with_human_readable())
        .ok()?;
    rmp_serde::from_slice(&bytes).ok()
}

fn is_respelled(id: &impl Serialize, row: &impl Serialize) -> Option<bool> {
    let fields: BTreeMap<String, Value> = reread(row)?;
    // Any other text may have those digits by chance.
    let is_respelled = |digits: &String| {
        let is_kept = fields.values().any(|value| value.integers().contains(digits));
        fields.iter().any(|(name, value)| {
            matches!(value, Value::Text(text) if text == digits)
                && (name == "id" || !is_kept && name.to_lowercase().ends_with("id"))
        })
    };
    Some(reread::<Value>(id)?.integers().iter().any(is_respelled))
}

pub(super) fn refuse_respelled(id: &impl Serialize, row: &impl Serialize, model: &str) -> Result<()> {
    if is_respelled(id, row) == Some(true) {
        return Err(Error::unsupported(format!(
            "the rows of `{model}` have their id as text, and its changes would have a number; put \
             `#[serde(serialize_with = \"..\")]` on the `#[tiebreak]` field"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_that_became_text_counts() {
        let row = |name: &str| BTreeMap::from([(name.to_owned(), "7")]);
        assert_eq!(
            ["id", "orderId", "title"].map(|name| is_respelled(&(1, 7), &row(name))),
            [true, true, false].map(Some)
        );
        assert_eq!(is_respelled(&"7", &row("id")), Some(false));
        assert_eq!(is_respelled(&7, &BTreeMap::from([("id", 7)])), Some(false));
    }
}
