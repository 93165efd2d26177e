//! A statement of our own: text, with bound values and the model's expressions in between.

use std::sync::Arc;

use diesel::QueryResult;
use diesel::backend::Backend;
use diesel::query_builder::{AstPass, QueryFragment, QueryId};

use crate::model::Fragment;

/// Each piece of text is followed by its fragment, if it has one.
pub(super) struct Sql<DB: Backend>(Vec<(String, Option<Fragment<'static, DB>>)>);

impl<DB: Backend + 'static> Sql<DB> {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Vec::new()).text(text)
    }

    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push((text.into(), None));
        self
    }

    pub fn then(mut self, fragment: &Fragment<'static, DB>) -> Self {
        self.0.push((String::new(), Some(fragment.clone())));
        self
    }

    pub fn shared(self) -> Fragment<'static, DB> {
        Arc::new(self)
    }
}

impl<DB: Backend> QueryFragment<DB> for Sql<DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        for (text, fragment) in &self.0 {
            out.push_sql(text);
            if let Some(fragment) = fragment {
                fragment.walk_ast(out.reborrow())?;
            }
        }
        Ok(())
    }
}

impl<DB: Backend> QueryId for Sql<DB> {
    type QueryId = ();
    const HAS_STATIC_QUERY_ID: bool = false;
}
