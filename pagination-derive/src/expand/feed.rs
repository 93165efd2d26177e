//! The impls for `#[narrowing]` and `#[sync]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

use super::paginate::option;
use super::{Context, shape};
use crate::serde_attr;

pub(super) fn expand(context: &Context<'_>) -> TokenStream {
    let (narrowing, feed) = (narrowing(context), feed(context));
    let private = &context.private;
    let feed = feed.map(|feed| quote!(#private::with_sync! { #feed }));
    quote!(#narrowing #feed)
}

fn narrowing(context: &Context<'_>) -> TokenStream {
    let Context { model, ident, private, .. } = context;
    let Some(field) = model.narrowing() else {
        return quote! {
            #[automatically_derived]
            impl #private::Narrows for #ident {
                type Narrowing = ();
                type Typed = ();
                const NARROWING: ::core::option::Option<::core::primitive::usize> = ::core::option::Option::None;

                fn typed((): ()) {}
            }
        };
    };
    let (ty, sql_type, slot) =
        (model.fields[field].value_type(), context.sql_type(field), context.slot(field));
    quote! {
        #[automatically_derived]
        impl #private::Narrows for #ident {
            type Narrowing = #ty;
            type Typed = (#private::ScopeValue<#sql_type, #ty>, ());
            const NARROWING: ::core::option::Option<::core::primitive::usize> = ::core::option::Option::Some(#slot);

            fn typed(__value: #ty) -> Self::Typed {
                (#private::ScopeValue(__value, ::core::marker::PhantomData), ())
            }
        }

        #[automatically_derived]
        impl #private::HasNarrowing for #ident {
            type Value = #ty;
        }
    }
}

fn feed(context: &Context<'_>) -> Option<TokenStream> {
    let Context { model, ident, runtime, private, .. } = context;
    if !model.has_feed() {
        return None;
    }
    let updated_at = model.updated_at();
    let time = updated_at.map_or(quote!(()), |field| model.fields[field].value_type().to_token_stream());
    let (form, kinds) = match (&model.attrs.journal, updated_at) {
        (Some(_), _) => (quote!(Journal), vec![quote!(Journaled)]),
        (None, _)
            if model
                .fields
                .iter()
                .filter_map(|field| field.attrs.sync.as_ref())
                .any(|sync| sync.updated_at.is_none()) =>
        {
            // After an error, so that no use of either adds another.
            (quote!(Journal), vec![quote!(Journaled), quote!(ByUpdateTime)])
        }
        (None, _) => (quote!(ByTime), vec![quote!(ByUpdateTime)]),
    };
    let spell_id =
        speller(context, quote!(spell_id), quote!(<Self as #runtime::Paginate>::Id), &model.tiebreaks());
    let spell_time = speller(context, quote!(spell_time), time.clone(), updated_at.as_slice());
    let updated_at = option(updated_at.map(|field| context.slot(field)));
    let described = shape::describe(model);
    let required = model.fields.iter().map(|field| {
        let name = field.column().unraw().to_string();
        if shape::is_optional(field.value_type()) { quote!("") } else { quote!(#name) }
    });
    let unpack = |name: TokenStream, ty: TokenStream| {
        quote! {
            fn #name(__bytes: &[::core::primitive::u8]) -> ::core::option::Option<#ty> {
                #[allow(unused_imports)]
                use #private::NeverUnpacks as _;
                #private::Unpacks::<#ty>::unpack(__bytes)
            }
        }
    };
    let unpack_scope = unpack(quote!(unpack_scope), quote!(<Self as #runtime::Paginate>::Scope));
    let unpack_narrowing = unpack(quote!(unpack_narrowing), quote!(<Self as #private::Narrows>::Narrowing));
    Some(quote! {
        #[automatically_derived]
        impl #runtime::Feed for #ident {
            type UpdatedAt = #time;
            const FEED: #private::FeedInfo = #private::FeedInfo {
                form: #private::FeedForm::#form,
                updated_at: #updated_at,
                shape: #described,
                required: &[#(#required),*],
            };

            #unpack_scope
            #unpack_narrowing
            #spell_id
            #spell_time
        }

        #(#[automatically_derived] impl #runtime::feed::#kinds for #ident {})*
    })
}

/// A function that serializes the value of these fields, or a tuple of them, as the model's own
/// `Serialize` does each.
fn speller(context: &Context<'_>, name: TokenStream, ty: TokenStream, fields: &[usize]) -> TokenStream {
    let private = &context.private;
    let part = |(at, &field): (usize, &usize)| {
        let at = syn::Index::from(at);
        let value = if fields.len() == 1 { quote!(__value) } else { quote!(&__value.#at) };
        let (value_type, body) = (context.model.fields[field].value_type(), spell_field(context, field));
        quote!({
            struct __Part<'v>(&'v #value_type);

            impl #private::serde::Serialize for __Part<'_> {
                fn serialize<__S: #private::serde::Serializer>(&self, __serializer: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                    #body
                }
            }

            __Part(#value)
        })
    };
    let value = super::one_or_tuple(fields.iter().enumerate().map(part));
    quote! {
        fn #name<__S: #private::serde::Serializer>(__value: &#ty, __serializer: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
            #private::serde::Serialize::serialize(&#value, __serializer)
        }
    }
}

/// Serializes `self.0`, which has the type that Diesel reads the field's column as.
fn spell_field(context: &Context<'_>, field: usize) -> TokenStream {
    let Context { model, ident, private, .. } = context;
    let field = &model.fields[field];
    let (ty, value_type) = (field.ty, field.value_type());
    match (serde_attr::serializer(field.attributes, ident), &field.diesel.deserialize_as) {
        (None, None) => quote!(#private::serde::Serialize::serialize(self.0, __serializer)),
        (Some(function), None) => quote!(#function(self.0, __serializer)),
        (Some(function), Some(_)) => {
            quote!(#function(&#private::convert::<#value_type, #ty, __S::Error>(self.0)?, __serializer))
        }
        (None, Some(_)) => quote! {
            #[allow(unused_imports)]
            use #private::SerializesAsRead as _;
            #private::AsField::<#value_type, #ty>::serialize(self.0, __serializer)
        },
    }
}
