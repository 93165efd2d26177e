//! axum: requests and sorts are extractors; pages, links and errors are responses.

#[cfg(feature = "endpoint")]
mod endpoint;
pub mod extract;
mod filters;
mod respond;
pub(super) mod sort;
#[cfg(feature = "wait")]
mod stream;
#[cfg(feature = "registry")]
mod wait;

use axum::http::request::Parts;

use crate::error::{Error, ErrorKind, Result};
use crate::request::{FromParameters, ParameterNameSet, Parameters};

fn query(parts: &Parts) -> &str {
    parts.uri.query().unwrap_or_default()
}

/// Reads a request or a sort from the query string.
fn read<T: FromParameters>(parts: &Parts, names: ParameterNameSet) -> Result<T> {
    let query = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query(parts).as_bytes()));
    let parameters = Parameters::under(names, query, T::NAME, T::KNOWN);
    T::read(
        &parameters.map_err(|_| Error::new(ErrorKind::InvalidParameter, "the parameters are not valid"))?,
    )?
    .checked()
}
