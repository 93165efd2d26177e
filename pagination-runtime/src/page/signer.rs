//! What a page keeps in order to sign tokens later.

use std::any::TypeId;
use std::borrow::Cow;
use std::sync::Arc;

use crate::model::declared_ordering;
use crate::position::{Bookmark, KeyTable, Position};
use crate::token::Binding;
use crate::{Cursor, Paginator, Result, Token};

pub(crate) struct Signer {
    pub paginator: Paginator,
    pub binding: Binding,
    pub key_names: Vec<Cow<'static, str>>,
}

pub(crate) struct Source {
    pub signer: Signer,
    pub keys: KeyTable,
    model: TypeId,
    declared: Option<usize>,
}

impl Signer {
    pub fn sign(&self, bookmark: &Bookmark) -> Result<Token> {
        self.paginator.seal(&self.binding, &bookmark.to_payload(), || {
            self.key_names[bookmark.position.as_ref().map_or(0, Position::largest)].to_string()
        })
    }

    pub fn with_keys(self, keys: KeyTable, model: TypeId, declared: Option<usize>) -> Arc<Source> {
        Arc::new(Source { signer: self, keys, model, declared })
    }
}

impl Source {
    pub fn is_ordered_by<C: Cursor>(&self) -> bool {
        self.model == TypeId::of::<C::Model>() && self.declared == Some(declared_ordering::<C>())
    }
}
