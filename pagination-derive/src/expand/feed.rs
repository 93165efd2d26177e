//! The impls for `#[narrowing]` and `#[sync]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Context;
use super::paginate::option;
use crate::attr::SyncRole;

pub(super) fn expand(context: &Context<'_>) -> TokenStream {
    let (narrowing, feed) = (narrowing(context), feed(context));
    quote!(#narrowing #feed)
}

fn narrowing(context: &Context<'_>) -> TokenStream {
    let Context { model, ident, runtime, private, .. } = context;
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
        impl #runtime::feed::HasNarrowing for #ident {
            type Value = #ty;
        }
    }
}

fn feed(context: &Context<'_>) -> Option<TokenStream> {
    let Context { model, ident, runtime, private, .. } = context;
    if !model.has_feed() {
        return None;
    }
    let (position, updated_at) = (model.feed_position(), model.synced(SyncRole::UpdatedAt));
    let time = updated_at.map_or(quote!(()), |field| model.fields[field].value_type().to_token_stream());
    let kinds: &[TokenStream] = match position.map(|field| model.fields[field].attrs.sync_role()) {
        None | Some(Some(SyncRole::CommitOrder)) => &[quote!(ByCommitOrder)],
        Some(Some(SyncRole::UpdatedAt)) => &[quote!(ByUpdateTime)],
        // After an error, so that no use of either adds another.
        Some(None) => &[quote!(ByCommitOrder), quote!(ByUpdateTime)],
    };
    let [position, updated_at] =
        [position, updated_at].map(|field| option(field.map(|field| context.slot(field))));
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
            const FEED: #private::FeedInfo = #private::FeedInfo { position: #position, updated_at: #updated_at };

            #unpack_scope
            #unpack_narrowing
        }

        #(#[automatically_derived] impl #runtime::feed::#kinds for #ident {})*
    })
}
