//! Collects errors, each on the user's own tokens.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn check(&mut self, result: syn::Result<()>) {
        self.0.extend(result.err());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_tokens(self) -> TokenStream {
        self.0.into_iter().map(syn::Error::into_compile_error).collect()
    }
}

/// The end of a message about an unknown word: the nearest known one, or all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let word = word.to_lowercase();
    let distance = |known: &&&str| strsim::damerau_levenshtein(&word, known);
    let is_near = |known: &&&str| {
        distance(known) <= known.len().div_ceil(3) || word.starts_with(**known) || known.starts_with(&word)
    };
    match known.iter().filter(is_near).min_by_key(distance) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("expected one of `{}`", known.join("`, `")),
    }
}
