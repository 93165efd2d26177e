//! The hashes that a repair compares. They are of a row's value and not of its text, since a client may
//! store JSON with its members in another order, or `1.0` as `1`.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};
use xxhash_rust::xxh32::xxh32;

/// How one repair divides rows into groups, and hashes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncGrouping))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncGrouping"))]
#[non_exhaustive]
pub struct Grouping {
    /// How many groups there are, from 1 to 4,096.
    pub groups: u32,
    /// A random number, so that a difference which one repair misses is found by the next.
    pub seed: u32,
}

impl Grouping {
    /// The most groups that a server takes.
    pub const MAX_GROUPS: u32 = 4_096;

    /// A grouping with this many groups.
    pub fn new(groups: u32, seed: u32) -> Self {
        Self { groups, seed }
    }

    /// The grouping for a copy of this many rows, which has about 50 in each group.
    pub fn for_rows(rows: u64, seed: u32) -> Self {
        Self { groups: (rows / 50).clamp(1, Self::MAX_GROUPS.into()) as u32, seed }
    }

    /// The group of a row. `id` is JSON.
    pub fn group(&self, resource: &str, id: &str) -> u32 {
        hash_of(resource, &[id], self.seed) % self.groups.max(1)
    }

    /// What a row adds to its group's sum, with `wrapping_add`. `id` and `data` are JSON.
    pub fn hash(&self, resource: &str, id: &str, data: &str) -> u32 {
        hash_of(resource, &[id, data], self.seed)
    }
}

/// The hash of the array of `name` and these JSON values.
pub(crate) fn hash_of(name: &str, parts: &[&str], seed: u32) -> u32 {
    xxh32(canonical_array(name, parts).as_bytes(), seed)
}

fn canonical_array(name: &str, parts: &[&str]) -> String {
    let mut text = String::from("[");
    write_string(name, &mut text);
    for part in parts {
        text.push(',');
        match serde_json::from_str(part) {
            Ok(value) => write_value(&value, &mut text),
            // A damaged row still needs a hash, so that its group is fetched.
            Err(_) => text.extend(["?", part]),
        }
    }
    text.push(']');
    text
}

fn write_value(value: &Value, text: &mut String) {
    match value {
        Value::Null => text.push_str("null"),
        Value::Bool(flag) => text.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => write_number(number, text),
        Value::String(string) => write_string(string, text),
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    text.push(',');
                }
                write_value(item, text);
            }
            text.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            // This is the order of JavaScript's `sort`.
            members.sort_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
            text.push('{');
            for (index, (name, member)) in members.into_iter().enumerate() {
                if index > 0 {
                    text.push(',');
                }
                write_string(name, text);
                text.push(':');
                write_value(member, text);
            }
            text.push('}');
        }
    }
}

fn write_string(string: &str, text: &mut String) {
    text.push_str(&serde_json::to_string(string).expect("any text has a form in JSON"));
}

/// Languages print fractions in different ways, and agree on their bits.
fn write_number(number: &Number, text: &mut String) {
    let written = match (number.as_i128(), number.as_f64().unwrap_or(f64::NAN)) {
        (Some(integer), _) => write!(text, "{integer}"),
        // Adding zero turns -0 into 0.
        (None, float) if float.fract() == 0.0 => write!(text, "{:.0}", float + 0.0),
        (None, float) => write!(text, "x{:016x}", float.to_bits()),
    };
    written.expect("a string takes any text");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spelling_of_a_value_does_not_count() {
        let grouping = Grouping::new(100, 7);
        let hash = |data| grouping.hash("cards", "1", data);
        assert_eq!(hash(r#"{"a":1.0,"b":[-0.0,1e3,"\u00e9"]}"#), hash(r#"{ "b": [0, 1000, "é"], "a": 1 }"#));
        assert_ne!(hash("9007199254740993"), hash("9007199254740992"));
        assert_ne!(hash("1"), hash(r#""1""#));
        assert_ne!(hash("0.5"), hash("x3fe0000000000000"));
    }

    /// The specification's examples, whose hashes were computed by its JavaScript.
    #[test]
    fn the_examples_of_the_specification_hold() {
        let grouping = Grouping::new(1000, 7);
        let examples = [
            (r#"9"#, r#"{"org":1,"id":9}"#, r#"["cards",9,{"id":9,"org":1}]"#, 517, 2928182234),
            (
                r#"[1,"a"]"#,
                r#"{"b":[1.0,-0.0,0.1,1e21],"a":null}"#,
                r#"["cards",[1,"a"],{"a":null,"b":[1,0,x3fb999999999999a,1000000000000000000000]}]"#,
                498,
                4139338423,
            ),
            (
                r#"9007199254740993"#,
                r#"{"title":"é\n\u001f😀","done":true}"#,
                r#"["cards",9007199254740993,{"done":true,"title":"é\n\u001f😀"}]"#,
                414,
                2168636804,
            ),
        ];
        for (id, data, canonical, group, hash) in examples {
            assert_eq!(canonical_array("cards", &[id, data]), canonical);
            assert_eq!((grouping.group("cards", id), grouping.hash("cards", id, data)), (group, hash));
        }
    }
}
