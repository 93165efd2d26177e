//! A request's parameters as they arrive: text from a query string, or values from JSON.

use std::fmt;
use std::num::IntErrorKind;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::ParameterNameSet;
use crate::error::{Error, ErrorKind, Result};

type KnownNames = &'static [&'static str];

/// The parameters with known names, repeats included. The code here calls each by its default name,
/// and every message by the API's.
pub(crate) struct Parameters {
    values: Vec<(&'static str, Parameter)>,
    pub names: ParameterNameSet,
}

/// `None` is a value of a kind that no parameter takes, such as a list. Null is empty text.
struct Parameter(Option<String>);

impl Parameters {
    pub(crate) fn under<'de, D: Deserializer<'de>>(
        names: ParameterNameSet,
        deserializer: D,
        name: &'static str,
        known: KnownNames,
    ) -> Result<Self, D::Error> {
        let visitor = ParametersVisitor { known, names };
        if names == ParameterNameSet::default() {
            deserializer.deserialize_struct(name, known, visitor)
        } else {
            // Under `#[serde(flatten)]`, a struct would be given only the fields that it lists.
            deserializer.deserialize_map(visitor)
        }
    }

    pub(crate) fn error(&self, kind: ErrorKind, message: &str) -> Error {
        Error::new(kind, self.names.reword(message))
    }

    /// The parameter's text, which is empty if it is missing.
    pub(crate) fn text(&self, name: &str, invalid: impl FnOnce() -> Error) -> Result<&str> {
        let mut values = self.values.iter().filter(|(known, _)| *known == name);
        match (values.next(), values.next()) {
            (None, _) => Ok(""),
            (Some((_, Parameter(text))), None) => text.as_deref().ok_or_else(invalid),
            _ => Err(self.error(ErrorKind::InvalidParameter, &format!("the parameter `{name}` is repeated"))),
        }
    }

    /// Fails if the parameter has a value.
    pub(crate) fn refuse(&self, name: &str, reason: &str) -> Result<()> {
        let refusal = || {
            self.error(
                ErrorKind::InvalidParameter,
                &format!("the parameter `{name}` does not apply: {reason}"),
            )
        };
        if self.text(name, refusal)?.trim().is_empty() { Ok(()) } else { Err(refusal()) }
    }

    pub(crate) fn cursor(&self) -> Result<&str> {
        self.text("cursor", || self.error(ErrorKind::MalformedCursor, "`cursor` has to be text"))
    }

    pub(crate) fn sort(&self) -> Result<&str> {
        self.text("sort", || self.error(ErrorKind::UnknownSort, "`sort` has to be text"))
    }

    /// A whole number from 0 up. One too large for `u32` is `u32::MAX`.
    pub(crate) fn count(&self, name: &str, invalid: impl Fn() -> Error) -> Result<Option<u32>> {
        let text = self.text(name, &invalid)?.trim();
        match text.parse::<u32>() {
            Ok(count) => Ok(Some(count)),
            Err(error) if *error.kind() == IntErrorKind::Empty => Ok(None),
            Err(_) if text.bytes().all(|byte| byte.is_ascii_digit()) => Ok(Some(u32::MAX)),
            Err(_) => Err(invalid()),
        }
    }

    /// A parameter that is true or false. Without a value it is false.
    #[cfg(feature = "sync")]
    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        let invalid =
            || self.error(ErrorKind::InvalidParameter, &format!("`{name}` has to be true or false"));
        match &*self.text(name, invalid)?.trim().to_ascii_lowercase() {
            "true" | "1" => Ok(true),
            "false" | "0" | "" => Ok(false),
            _ => Err(invalid()),
        }
    }

    pub(crate) fn size(&self) -> Result<u32> {
        let invalid = || self.error(ErrorKind::InvalidPageSize, "`limit` has to be a whole number from 0 up");
        Ok(self.count("limit", invalid)?.unwrap_or(0))
    }
}

struct ParametersVisitor {
    known: KnownNames,
    names: ParameterNameSet,
}

impl<'de> Visitor<'de> for ParametersVisitor {
    type Value = Parameters;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a request's parameters")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parameters, A::Error> {
        let Self { known, names } = self;
        let mut values = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            match known.iter().find(|known| names.get(known) == name) {
                Some(known) => values.push((*known, map.next_value()?)),
                None => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(Parameters { values, names })
    }
}

impl<'de> Deserialize<'de> for Parameter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParameterVisitor)
    }
}

struct ParameterVisitor;

macro_rules! as_text {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Parameter, E> {
            Ok(Parameter(Some(value.to_string())))
        }
    )*};
}

impl<'de> Visitor<'de> for ParameterVisitor {
    type Value = Parameter;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a parameter's value")
    }

    as_text!(visit_str: &str, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_bool: bool);

    fn visit_unit<E>(self) -> Result<Parameter, E> {
        Ok(Parameter(Some(String::new())))
    }

    fn visit_none<E>(self) -> Result<Parameter, E> {
        Ok(Parameter(Some(String::new())))
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Parameter, D::Error> {
        Parameter::deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Parameter, A::Error> {
        IgnoredAny.visit_seq(seq).map(|_| Parameter(None))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Parameter, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Parameter(None))
    }
}
