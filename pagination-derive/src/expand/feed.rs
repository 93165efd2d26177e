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
    let position = model.feed_position()?;
    let updated_at = model.synced(SyncRole::UpdatedAt);
    let time = updated_at.map_or(quote!(()), |field| model.fields[field].value_type().to_token_stream());
    let kinds: &[TokenStream] = match model.fields[position].attrs.sync_role() {
        Some(SyncRole::CommitOrder) => &[quote!(ByCommitOrder)],
        Some(SyncRole::UpdatedAt) => &[quote!(ByUpdateTime)],
        // After an error, so that no use of either adds another.
        None => &[quote!(ByCommitOrder), quote!(ByUpdateTime)],
    };
    let (position, updated_at) =
        (context.slot(position), option(updated_at.map(|field| context.slot(field))));
    Some(quote! {
        #[automatically_derived]
        impl #runtime::Feed for #ident {
            type UpdatedAt = #time;
            const FEED: #private::FeedInfo = #private::FeedInfo { position: #position, updated_at: #updated_at };
        }

        #(#[automatically_derived] impl #runtime::feed::#kinds for #ident {})*
    })
}
