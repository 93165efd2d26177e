//! Other crates' conventions, one module to a feature.

pub(crate) mod private {}

/// The impls that the enabled integrations add to a generated sort enum.
#[doc(hidden)]
#[macro_export]
macro_rules! __sort_integrations {
    ($sort:ident) => {};
}
