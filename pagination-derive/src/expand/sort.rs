//! The enum of orderings, and the enum of keys.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;

use super::{Context, camel_case};
use crate::model::{Model, Ordering};

/// The items, and their impls.
pub(super) fn expand(context: &Context<'_>) -> (TokenStream, TokenStream) {
    let Context { model, ident, runtime, involved, .. } = context;
    let (vis, sort, sort_key) = (&model.input.vis, context.named("Sort"), context.named("SortKey"));
    let variants: Vec<_> = model.orderings.iter().map(Context::variant).collect();
    let docs = model.orderings.iter().map(|ordering| format!("By {}.", describe(model, ordering)));
    let names = model
        .orderings
        .iter()
        .map(|ordering| ordering.name.as_ref().map_or("default".to_owned(), |name| name.unraw().to_string()));
    let sort_doc = format!(" The orderings of `{ident}`.");

    let keys: Vec<usize> = involved.iter().copied().filter(|&field| model.is_key(field)).collect();
    let key_variants: Vec<_> = keys.iter().map(|&field| camel_case(model.fields[field].ident)).collect();
    let key_docs = keys.iter().map(|&field| format!(" `{}`.", model.fields[field].name()));
    let slots = keys.iter().map(|&field| context.slot(field));
    let key_doc = format!(" The keys of `{ident}`, for composing an ordering at run time.");

    let items = quote! {
        #[doc = #sort_doc]
        #[derive(
            ::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy, ::core::default::Default,
            ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::hash::Hash,
        )]
        #[allow(dead_code, clippy::enum_variant_names)]
        #vis enum #sort {
            #[default]
            #(#[doc = #docs] #variants,)*
        }

        #[doc = #key_doc]
        #[derive(::core::fmt::Debug, ::core::clone::Clone, ::core::marker::Copy, ::core::cmp::PartialEq, ::core::cmp::Eq)]
        #[allow(dead_code, clippy::enum_variant_names)]
        #vis enum #sort_key {
            #(#[doc = #key_docs] #key_variants,)*
        }
    };
    let impls = quote! {
        #[automatically_derived]
        impl #runtime::Sort for #sort {
            const ALL: &'static [Self] = &[#(Self::#variants),*];
            const NAMES: &'static [&'static str] = &[#(#names),*];

            fn index(self) -> usize {
                self as usize
            }
        }

        #runtime::__sort_impls!(#sort);

        #[allow(dead_code, unreachable_code)]
        impl #sort_key {
            /// This key, smallest first.
            #vis fn asc(self) -> #runtime::Key<#runtime::ModelKey<#ident>> {
                #runtime::Key::asc(#runtime::ModelKey::new(match self { #(Self::#key_variants => #slots,)* }))
            }

            /// This key, largest first.
            #vis fn desc(self) -> #runtime::Key<#runtime::ModelKey<#ident>> {
                self.asc().reverse_if(true)
            }
        }
    };
    (items, impls)
}

/// Such as "`score` descending with NULLs last, `id` descending".
pub(super) fn describe(model: &Model<'_>, ordering: &Ordering) -> String {
    let keys = ordering.keys.iter().map(|key| {
        let direction = if key.descending { "descending" } else { "ascending" };
        let nulls =
            key.nulls_first.map_or("", |first| if first { " with NULLs first" } else { " with NULLs last" });
        format!("`{}` {direction}{nulls}", model.fields[key.field].name())
    });
    keys.collect::<Vec<_>>().join(", ")
}
