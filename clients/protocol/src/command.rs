//! The body of a `POST`, and of its answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::push::{Acknowledgement, Push, Register};
use crate::repair::{Compare, Fetch, Fetched, Sums};

/// The version of the protocol that these types are.
pub const VERSION: u32 = 1;

/// The most bytes in the body of a request.
pub const MAX_BODY_BYTES: usize = 1 << 20;

/// What a client posts. Its JSON has `version`, and one more member that is named after the variant.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Command {
    /// It is answered with an [`Acknowledgement`].
    Register(Register),
    /// It is answered with an [`Acknowledgement`].
    Push(Push),
    /// It is answered with [`Sums`].
    Compare(Compare),
    /// It is answered with [`Fetched`].
    Fetch(Fetch),
}

/// The answer to a [`Command`]. Its JSON is that of the value inside, which is the type that a client reads.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncAnswer))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncAnswer"))]
#[non_exhaustive]
pub enum Answer {
    /// To `register` and `push`.
    Acknowledgement(Acknowledgement),
    /// To `compare`.
    Sums(Sums),
    /// To `fetch`.
    Fetched(Fetched),
}

/// Why a body is no [`Command`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommandError {
    /// It has more than [`MAX_BODY_BYTES`].
    TooLarge,
    /// It is of this other version of the protocol.
    Version(u32),
    /// It is not the JSON of one command, for this reason.
    Malformed(String),
}

/// The protocol's version, and exactly one of the other members.
// Serde's own forms of an enum with a member beside it cannot hold raw JSON.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "utoipa", derive(utoipa::ToSchema), schema(as = SyncCommand))]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema), schemars(rename = "SyncCommand"))]
struct Body {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    register: Option<Register>,
    #[serde(skip_serializing_if = "Option::is_none")]
    push: Option<Push>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compare: Option<Compare>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fetch: Option<Fetch>,
}

impl Command {
    /// The body to post.
    pub fn to_json(&self) -> String {
        let mut body = Body { version: VERSION, ..Body::default() };
        match self.clone() {
            Self::Register(register) => body.register = Some(register),
            Self::Push(push) => body.push = Some(push),
            Self::Compare(compare) => body.compare = Some(compare),
            Self::Fetch(fetch) => body.fetch = Some(fetch),
        }
        serde_json::to_string(&body).expect("a command has only text, integers and JSON")
    }

    /// Reads a body that was posted.
    ///
    /// # Errors
    /// If it is too large, of another version, or not one command.
    pub fn from_json(body: &[u8]) -> Result<Self, CommandError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if body.len() > MAX_BODY_BYTES {
            return Err(CommandError::TooLarge);
        }
        let malformed = |error: serde_json::Error| CommandError::Malformed(error.to_string());
        // Another version may have other members, so nothing else is read before this.
        let Versioned { version } = serde_json::from_slice(body).map_err(malformed)?;
        if version != VERSION {
            return Err(CommandError::Version(version));
        }
        let Body { register, push, compare, fetch, .. } = serde_json::from_slice(body).map_err(malformed)?;
        match (register, push, compare, fetch) {
            (Some(register), None, None, None) => Ok(Self::Register(register)),
            (None, Some(push), None, None) => Ok(Self::Push(push)),
            (None, None, Some(compare), None) => Ok(Self::Compare(compare)),
            (None, None, None, Some(fetch)) => Ok(Self::Fetch(fetch)),
            _ => Err(CommandError::Malformed(
                "expected exactly one of `register`, `push`, `compare` and `fetch`".to_owned(),
            )),
        }
    }
}

#[cfg(feature = "utoipa")]
impl utoipa::PartialSchema for Command {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        Body::schema()
    }
}

#[cfg(feature = "utoipa")]
impl utoipa::ToSchema for Command {
    fn name() -> std::borrow::Cow<'static, str> {
        Body::name()
    }

    fn schemas(schemas: &mut Vec<(String, utoipa::openapi::RefOr<utoipa::openapi::Schema>)>) {
        Body::schemas(schemas);
    }
}

#[cfg(feature = "schemars")]
impl schemars::JsonSchema for Command {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        Body::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Body::json_schema(generator)
    }
}

impl fmt::Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => write!(f, "the body has more than {MAX_BODY_BYTES} bytes"),
            Self::Version(version) => {
                write!(
                    f,
                    "the request is of version {version} of the protocol, and this server has {VERSION}"
                )
            }
            Self::Malformed(reason) => write!(f, "the body is no command: {reason}"),
        }
    }
}

impl std::error::Error for CommandError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_keeps_its_arguments_as_they_were_written() {
        let json = r#"{"version":1,"push":{"client":"c","acknowledged":0,"writes":[{"number":1,"name":"n","args":[1.10,null]}]}}"#;
        assert_eq!(Command::from_json(json.as_bytes()).unwrap().to_json(), json);
    }

    #[test]
    fn another_version_is_named_whatever_its_members_are() {
        let error = Command::from_json(br#"{"push": 7, "version": 2}"#).unwrap_err();
        assert_eq!(error, CommandError::Version(2));
    }

    #[test]
    fn a_body_has_exactly_one_command() {
        let two = r#"{"version":1,"register":{"client":"c"},"compare":{"grouping":{"groups":1,"seed":0}}}"#;
        for body in [r#"{"version":1}"#, two, "", "[]"] {
            assert!(matches!(Command::from_json(body.as_bytes()), Err(CommandError::Malformed(_))), "{body}");
        }
    }
}
