//! What a listing can say about itself without a connection: its SQL, its index and its contract.

mod caveat;
mod contract;
mod dry_run;
mod index;
mod names;

pub use caveat::Caveat;
pub use contract::Contract;
pub use dry_run::Sql;
pub use index::IndexAdvice;

/// Lets a method take its backend as `::<Pg>` where there is no connection to infer it from. It
/// holds only for `DB` itself.
#[diagnostic::on_unimplemented(message = "this listing is for `{DB}`, not `{Self}`")]
pub trait SameBackend<DB> {}

impl<DB> SameBackend<DB> for DB {}
