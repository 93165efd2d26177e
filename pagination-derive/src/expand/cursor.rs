//! The typed cursor of one ordering.
//!
//! Its impls are written out, with bounds under `for<'__any>`. A bound in that form may be false
//! without an error, so a key that lacks a trait gets the one message from `checks` and no more.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Context, list, sort};
use crate::model::Ordering;

/// The struct, and its impls.
pub(super) fn expand(context: &Context<'_>, ordering: &Ordering) -> (TokenStream, TokenStream) {
    let Context { model, ident, runtime, private, .. } = context;
    let (vis, cursor, sort, variant) =
        (&model.input.vis, context.cursor(ordering), context.named("Sort"), Context::variant(ordering));
    let fields: Vec<_> = ordering.keys.iter().map(|key| &model.fields[key.field]).collect();
    let idents: Vec<_> = fields.iter().map(|field| field.ident).collect();
    let types: Vec<_> = fields.iter().map(|field| field.value_type()).collect();
    let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
    let (name, count) = (cursor.to_string(), fields.len());
    let doc = format!(" A position among the rows of `{ident}`, by {}.", sort::describe(model, ordering));
    let field_docs = names.iter().map(|name| format!(" The row's `{name}`."));

    let values: Vec<_> = (0..count).map(|index| format_ident!("__value_{index}")).collect();
    let pattern = list(values.iter());
    let borrowed = list(idents.iter().map(|name| quote!(&self.#name)));
    let keys = quote!(#(for<'__any> #types: #runtime::KeyValue,)*);
    let conversions = fields.iter().filter(|field| field.diesel.deserialize_as.is_some()).map(|field| {
        let (ty, stored) = (field.ty, field.value_type());
        quote!(for<'__any> #ty: ::core::clone::Clone + ::core::convert::Into<#stored>,)
    });
    let from_model = fields.iter().map(|field| {
        let name = field.ident;
        let value = quote!(::core::clone::Clone::clone(&__model.#name));
        if field.diesel.deserialize_as.is_some() {
            quote!(::core::convert::Into::into(#value))
        } else {
            value
        }
    });

    let item = quote! {
        #[doc = #doc]
        #[allow(dead_code, non_snake_case)]
        #vis struct #cursor {
            #(#[doc = #field_docs] pub #idents: #types,)*
        }
    };
    let impls = quote! {
        #[automatically_derived]
        impl #runtime::Cursor for #cursor where #keys {
            type Model = #ident;
            const SORT: #sort = #sort::#variant;
        }

        #[automatically_derived]
        impl ::core::convert::From<&#ident> for #cursor where #keys #(#conversions)* {
            fn from(__model: &#ident) -> Self {
                Self { #(#idents: #from_model,)* }
            }
        }

        #[automatically_derived]
        impl ::core::clone::Clone for #cursor where #keys {
            fn clone(&self) -> Self {
                Self { #(#idents: ::core::clone::Clone::clone(&self.#idents),)* }
            }
        }

        #[automatically_derived]
        impl ::core::cmp::PartialEq for #cursor where #(for<'__any> #types: ::core::cmp::PartialEq,)* {
            fn eq(&self, __other: &Self) -> bool {
                true #(&& ::core::cmp::PartialEq::eq(&self.#idents, &__other.#idents))*
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Debug for #cursor where #keys {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                #private::debug_cursor(__f, #name, &[#((#names, &self.#idents)),*])
            }
        }

        #[automatically_derived]
        impl #private::serde::Serialize for #cursor where #keys {
            fn serialize<__S: #private::serde::Serializer>(&self, __serializer: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #private::serialize_cursor(__serializer, #name, &[#(#names),*], #borrowed)
            }
        }

        #[automatically_derived]
        impl<'__de> #private::serde::Deserialize<'__de> for #cursor where #keys {
            fn deserialize<__D: #private::serde::Deserializer<'__de>>(__deserializer: __D) -> ::core::result::Result<Self, __D::Error> {
                #private::deserialize_cursor(__deserializer, #name, &[#(#names),*]).map(|#pattern| Self { #(#idents: #values,)* })
            }
        }
    };
    (item, impls)
}
