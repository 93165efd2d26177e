//! Which errors of a write are final.
//!
//! A passing fault is retried, and holds up the client's later writes. So an error that the same write would
//! meet every time has to be a refusal, even where the handler only passed it on from Diesel.

use diesel::result::DatabaseErrorKind as Kind;
use diesel::result::Error as DieselError;
use pagination_sync_protocol::Refusal;

use crate::error::{Error, Result};
use crate::sync::fault::sqlstate;

/// A client's row holds up to a hundred refusals.
const MAX_DETAIL_CHARS: usize = 500;

/// These statuses ask for the same request again: after signing in, or after a pause.
const RETRIED: [u16; 3] = [401, 408, 429];

/// The refusal of the write `number`, or the error again if it is a passing fault.
pub(super) fn refusal(number: u64, error: Error) -> Result<Refusal> {
    if error.is_client_error() && !RETRIED.contains(&error.status()) {
        let detail: String = error.to_string().chars().take(MAX_DETAIL_CHARS).collect();
        return Ok(Refusal::new(number, error.code(), detail));
    }
    match database_refusal(&error) {
        Some(Cause { code, detail }) => Ok(Refusal::new(number, code, detail)),
        None => Err(error),
    }
}

/// The database's own message may quote another row's values, so the client gets one of ours.
struct Cause {
    code: &'static str,
    detail: &'static str,
}

const CONSTRAINT: Cause =
    Cause { code: "constraint_violation", detail: "the write breaks a constraint of the database" };
const VALUE: Cause =
    Cause { code: "invalid_arguments", detail: "the database cannot store one of the values" };
const NOT_FOUND: Cause = Cause { code: "not_found", detail: "a row that the write needs does not exist" };

fn database_refusal(error: &Error) -> Option<Cause> {
    match error.database_error()? {
        DieselError::NotFound => Some(NOT_FOUND),
        DieselError::SerializationError(_) => Some(VALUE),
        DieselError::DatabaseError(
            Kind::UniqueViolation
            | Kind::ForeignKeyViolation
            | Kind::RestrictViolation
            | Kind::NotNullViolation
            | Kind::CheckViolation
            | Kind::ExclusionViolation,
            _,
        ) => Some(CONSTRAINT),
        _ => match &*sqlstate(error)? {
            // The last two are what a trigger raises unless it chooses another.
            state if state.starts_with("23") || state == "P0001" || state == "45000" => Some(CONSTRAINT),
            // The last is a value that is too long for its index.
            state if state.starts_with("22") || state == "54000" => Some(VALUE),
            _ => None,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_that_would_come_again_is_a_refusal() {
        let code = |error| refusal(1, error).map(|refusal| refusal.code).ok();
        let database = |kind| Error::from(DieselError::DatabaseError(kind, Box::new(String::new())));
        assert_eq!(code(Error::custom(409, "stale", "")).as_deref(), Some("stale"));
        assert_eq!(code(database(Kind::UniqueViolation)).as_deref(), Some("constraint_violation"));
        assert_eq!(code(Error::custom(429, "slow_down", "")), None);
        assert_eq!(code(Error::other("no connection")), None);
        assert_eq!(code(database(Kind::SerializationFailure)), None);
        assert_eq!(code(database(Kind::ReadOnlyTransaction)), None);
    }

    #[test]
    fn a_long_detail_is_cut_between_characters() {
        let refusal = refusal(1, Error::custom(400, "long", "é".repeat(1_000))).unwrap();
        assert_eq!(refusal.detail, "é".repeat(MAX_DETAIL_CHARS));
    }
}
