//! The user's query with its outline.
//!
//! A page renders the query twice: to scan it, and to run it. Where Diesel vouches that the query's
//! type fixes its SQL, and it binds no value, both results are kept.

use std::sync::Arc;

use diesel::backend::Backend;
use diesel::query_builder::QueryFragment;

use super::source::Confinable;
use crate::model::Fragment;
use crate::sql::{Both, Confine, Outline, Text};
use crate::{Dialect, Result, memo};

pub(crate) struct Scanned<Q, DB: Backend> {
    pub outline: Arc<Outline>,
    form: Form<Q, DB>,
}

enum Form<Q, DB: Backend> {
    Query(Q),
    /// The SQL, ready for ` AND ..`.
    Fixed(Fragment<'static, DB>),
}

impl<'a, Q: Confinable<'a, DB>, DB: Dialect> Scanned<Q, DB> {
    pub fn new(query: Q) -> Result<Self> {
        let fixed = |(outline, sql)| Self { outline, form: Form::Fixed(sql) };
        if let Some(kept) = Q::query_id().and_then(memo::get) {
            return Ok(fixed(kept));
        }
        let outline = Arc::new(Outline::of(&query)?);
        // A grouped query does not end in its `WHERE` clause.
        match Q::query_id().filter(|_| !outline.has_values() && !outline.is_aggregated()) {
            Some(id) => {
                let sql: Fragment<'static, DB> = Arc::new(Text::of(&query.open()?));
                Ok(fixed(memo::keep(id, (outline, sql))))
            }
            None => Ok(Self { outline, form: Form::Query(query) }),
        }
    }

    pub fn confine(self, filter: Confine<DB>) -> Box<dyn QueryFragment<DB> + Send + 'a> {
        match self.form {
            Form::Query(query) => query.confine(filter),
            Form::Fixed(sql) => Box::new(Both(sql, filter)),
        }
    }
}
