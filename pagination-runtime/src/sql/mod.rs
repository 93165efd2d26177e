//! Reading the user's SQL, and writing ours around it.
//!
//! Diesel hides a query's clauses, all the more once it is boxed, so they are found in its
//! rendered text. That text is never edited. What runs is the user's whole query, with our clauses
//! written after it.

pub(crate) mod condition;
mod confine;
mod keyset;
mod layout;
pub(crate) mod lexer;
mod outline;
mod rendered;
mod scanner;
mod statement;
mod text;

pub(crate) use condition::Edge;
pub use confine::{Confine, Neutral};
pub use keyset::{KeysetFilter, KeysetOrder};
pub(crate) use layout::{Seek, Shape};
pub(crate) use outline::Outline;
pub use rendered::Rendered;
pub(crate) use statement::{Body, Statement};
pub(crate) use text::{Both, Text};

/// The impls that make a type one of Diesel's expressions, valid under any `GROUP BY`.
///
/// Its `QueryId` is never static: with a static one Diesel would reuse the statement that it
/// cached for another value of the type. Statements are still cached by their text.
macro_rules! expression_node {
    ([$($generics:tt)*] $node:ty: $sql_type:ty) => {
        impl<$($generics)*> diesel::Expression for $node {
            type SqlType = $sql_type;
        }

        impl<$($generics)* GroupBy> diesel::expression::ValidGrouping<GroupBy> for $node {
            type IsAggregate = diesel::expression::is_aggregate::Never;
        }

        impl<$($generics)*> diesel::query_builder::QueryId for $node {
            type QueryId = ();
            const HAS_STATIC_QUERY_ID: bool = false;
        }
    };
}

pub(crate) use expression_node;
