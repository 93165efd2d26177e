//! The generated enum of a model's orderings.

use serde::{Deserialize, Deserializer};

use crate::error::{Error, ErrorKind, Result};

/// The enum that the derive generates for a model's orderings, such as `PostSort`.
///
/// It parses from an ordering's name in any letter case, with `-` for `_`. An empty name is the
/// default ordering.
pub trait Sort: Copy + Default + Send + Sync + 'static {
    /// Every ordering, the default first.
    const ALL: &'static [Self];
    /// The names that clients use, in the same order.
    const NAMES: &'static [&'static str];

    #[doc(hidden)]
    fn index(self) -> usize;

    /// The name that clients use.
    fn name(self) -> &'static str {
        Self::NAMES[self.index()]
    }
}

pub fn parse_sort<S: Sort>(text: &str) -> Result<S> {
    let text = text.trim();
    let folded = |name| str::chars(name).flat_map(char::to_lowercase).map(|c| if c == '-' { '_' } else { c });
    let found = S::ALL.iter().find(|sort| text.is_empty() || folded(sort.name()).eq(folded(text)));
    found.copied().ok_or_else(|| {
        Error::new(ErrorKind::UnknownSort, format!("the sort has to be one of: {}", S::NAMES.join(", ")))
    })
}

pub fn deserialize_sort<'de, S: Sort, D: Deserializer<'de>>(deserializer: D) -> Result<S, D::Error> {
    parse_sort(&String::deserialize(deserializer)?).map_err(serde_error)
}

/// Serde's errors hold only text, so the code goes in front of it.
pub(crate) fn serde_error<E: serde::de::Error>(error: Error) -> E {
    E::custom(format_args!("{}: {error}", error.code()))
}

/// The trait impls of a generated sort enum.
#[doc(hidden)]
#[macro_export]
macro_rules! __sort_impls {
    ($sort:ident) => {
        $crate::__sort_integrations!($sort);

        impl ::core::str::FromStr for $sort {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::__private::parse_sort(text)
            }
        }

        impl ::core::fmt::Display for $sort {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad($crate::Sort::name(*self))
            }
        }

        impl $crate::__private::serde::Serialize for $sort {
            fn serialize<S: $crate::__private::serde::Serializer>(
                &self,
                serializer: S,
            ) -> $crate::Result<S::Ok, S::Error> {
                serializer.serialize_str($crate::Sort::name(*self))
            }
        }

        impl<'de> $crate::__private::serde::Deserialize<'de> for $sort {
            fn deserialize<D: $crate::__private::serde::Deserializer<'de>>(
                deserializer: D,
            ) -> $crate::Result<Self, D::Error> {
                $crate::__private::deserialize_sort(deserializer)
            }
        }
    };
}
