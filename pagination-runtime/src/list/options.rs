//! What a listing was told, and the relation that it comes to.

use diesel::backend::Backend;

use crate::access::Narrowing;
use crate::dialect::Dialect;
use crate::error::{Deferred, Result};
use crate::exec::CountMode;
use crate::fingerprint;
use crate::model::{Model, ModelInfo, Tenant};
use crate::ordering::{Choice, Ordering};
use crate::request::SizePolicy;
use crate::sql::{Confine, PageableQuery, Relation, Scanned, one_of};
use crate::token::Binding;

/// The choices that every mode has.
pub(super) struct Options<'a, DB: Backend> {
    pub choice: Choice<'a, DB>,
    pub reversed: bool,
    pub filter_key: Option<Result<Vec<u8>, Deferred>>,
    pub sizes: SizePolicy,
    pub count: Option<CountMode>,
    pub lock: bool,
    pub narrowing: Option<Narrowing<DB>>,
}

impl<DB: Backend> Options<'_, DB> {
    pub(super) fn new(info: &ModelInfo) -> Self {
        Self {
            choice: Choice::Declared(0),
            reversed: false,
            filter_key: None,
            sizes: SizePolicy::of(info),
            count: None,
            lock: false,
            narrowing: None,
        }
    }
}

/// A listing with its ordering made total and its query checked. It has no tenant yet, which is
/// enough to describe it.
pub(super) struct Checked<'a, DB: Backend> {
    pub model: Model<DB>,
    pub ordering: Ordering<'a, DB>,
    pub query: Scanned<'a, DB>,
    pub options: Options<'a, DB>,
}

/// A listing that is ready to be read.
pub(super) struct List<'a, DB: Backend> {
    #[cfg(feature = "testing")]
    pub model: Model<DB>,
    pub relation: Relation<'a, DB>,
    /// What its tokens and checkpoints are valid for.
    pub binding: Binding,
    pub sizes: SizePolicy,
    pub count: Option<CountMode>,
}

impl<'a, DB: Dialect> Checked<'a, DB> {
    pub(super) fn new(
        model: Model<DB>,
        query: impl PageableQuery<'a, DB>,
        mut options: Options<'a, DB>,
    ) -> Result<Self> {
        let choice = std::mem::replace(&mut options.choice, Choice::Declared(0));
        let ordering = Ordering::new(&model, choice)?.reverse_if(options.reversed);
        Ok(Self { query: Scanned::new(query, &ordering)?, model, ordering, options })
    }

    pub(super) fn confine(self, tenant: Result<Tenant<DB>>) -> Result<List<'a, DB>> {
        let Self { model, ordering, query, options } = self;
        let Options { filter_key, sizes, count, lock, narrowing, .. } = options;
        let mut description = fingerprint::of_ordering(&ordering);
        match filter_key {
            Some(key) => description.extend(key?),
            None => fingerprint::write_filter(&query.outline, &mut description),
        }
        description.extend(narrowing.iter().flat_map(|narrowing| &narrowing.description));

        let (Tenant { packed, values }, Model { info, fields, .. }) = (tenant?, &model);
        let confine = Confine {
            narrowing: narrowing
                .map(|narrowing| one_of(&fields[narrowing.field].expression, &narrowing.values)),
            tenants: info.tenants.iter().map(|&field| fields[field].expression.clone()).zip(values).collect(),
            soft_delete: info.soft_delete.map(|field| fields[field].clone()),
        };
        Ok(List {
            relation: Relation::new(query, ordering, confine, lock)?,
            binding: fingerprint::binding(info, packed, description),
            sizes,
            count,
            #[cfg(feature = "testing")]
            model,
        })
    }
}
