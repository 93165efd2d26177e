//! A generated sort enum as the extractor of `?sort=`.

use axum::http::request::Parts;

use crate::error::{Error, ErrorKind, Result};
use crate::model::{Sort, parse_sort};

/// The ordering that the request names, or the default one.
pub fn extract_sort<S: Sort>(parts: &Parts) -> Result<S> {
    let mut names = form_urlencoded::parse(super::query(parts).as_bytes()).filter(|(name, _)| name == "sort");
    match (names.next(), names.next()) {
        (None, _) => Ok(S::default()),
        (Some((_, name)), None) => parse_sort(&name),
        _ => Err(Error::new(ErrorKind::InvalidParameter, "the parameter `sort` is repeated")),
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __sort_axum {
    ($sort:ident) => {
        impl<S> $crate::__private::axum::extract::FromRequestParts<S> for $sort {
            type Rejection = $crate::Error;

            fn from_request_parts(
                parts: &mut $crate::__private::axum::http::request::Parts,
                _: &S,
            ) -> impl ::core::future::Future<Output = $crate::Result<Self>> + ::core::marker::Send {
                ::core::future::ready($crate::__private::extract_sort(parts))
            }
        }
    };
}
