//! `#[derive(Trace)]` and `#[derive(HeapType)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Expr, Result, parse_quote};

use crate::derive_staged::variants;
use crate::twin::static_type;

pub fn trace(item: &DeriveInput) -> Result<TokenStream> {
    let (mut traces, mut sizes, mut checks) = (Vec::new(), Vec::new(), Vec::new());
    for variant in variants(item)? {
        let bindings = variant.bindings();
        let pattern = variant.with(&bindings);
        let (mut visits, mut owned) = (Vec::new(), Vec::new());
        for (field, binding) in variant.fields.iter().zip(&bindings) {
            let ty = &field.ty;
            if let Some(option) = field.attrs.iter().find(|found| found.path().is_ident("trace")) {
                if !option.parse_args::<syn::Ident>().is_ok_and(|word| word == "skip") {
                    return Err(Error::new_spanned(option, "expected #[trace(skip)]"));
                }
                checks.push(quote_spanned!(ty.span()=> __h::holds_no_reference::<#ty>();));
            } else {
                // Errors point at the field's type.
                let span = binding.span().located_at(ty.span());
                let binding = syn::Ident::new(&binding.to_string(), span);
                visits.push(quote_spanned!(span=> __h::Trace::trace(#binding, tracer);));
                owned.push(quote_spanned!(span=> __h::Trace::owned_bytes(#binding)));
            }
        }
        traces.push(quote!(#pattern => { #(#visits)* }));
        sizes.push(quote!(#pattern => 0 #(+ #owned)*,));
    }
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(__h::Trace)));
    let (name, (parameters, arguments, bounds)) = (&item.ident, generics.split_for_impl());
    // A destructor could follow a reference to an object that is already freed.
    let may_refer = generics.lifetimes().count() + generics.type_params().count() != 0;
    let no_destructor = may_refer.then(|| {
        quote_spanned!(name.span()=> impl #parameters __h::MustNotImplementDrop for #name #arguments #bounds {})
    });
    Ok(quote! {
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use ::porcini::__private::heap as __h;

            unsafe impl #parameters __h::Trace for #name #arguments #bounds {
                #[inline]
                fn trace(&mut self, tracer: &mut __h::Tracer) {
                    #(#checks)*
                    match self { #(#traces)* }
                }

                #[inline]
                fn owned_bytes(&self) -> usize {
                    match self { #(#sizes)* }
                }
            }

            #no_destructor
        };
    })
}

pub fn heap_type(item: &DeriveInput) -> Result<TokenStream> {
    let generics = &item.generics;
    if generics.params.len() > 1 || generics.params.len() != generics.lifetimes().count() {
        return Err(Error::new_spanned(
            generics,
            "a heap type has at most one parameter: its `'gc` lifetime",
        ));
    }
    let (name, (_, arguments, _)) = (&item.ident, generics.split_for_impl());
    let mut tag = quote!(__h::Tag::CUSTOM);
    let mut extras = TokenStream::new();
    // These options are for Porcini's own types. Each is a promise that the derive cannot check.
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("heap")) {
        attribute.parse_nested_meta(|outer| {
            if !outer.path.is_ident("unsafe") {
                return Err(outer.error("expected `unsafe(..)`"));
            }
            outer.parse_nested_meta(|option| {
                if option.path.is_ident("tag") {
                    let value: Expr = option.value()?.parse()?;
                    tag = quote!(#value);
                } else {
                    let (extra, ty) = (&option.path, static_type(&parse_quote!(#name #arguments)));
                    extras.extend(quote!(.#extra::<#ty>()));
                }
                Ok(())
            })
        })?;
    }
    let lifetime =
        generics.lifetimes().next().map_or(parse_quote!('gc), |param| param.lifetime.clone());
    let ty = static_type(&parse_quote!(#name #arguments));
    let (text, rebranded) = (name.to_string(), generics.params.first().map(|_| quote!(<'__other>)));
    Ok(quote! {
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use ::porcini::__private::heap as __h;

            static INFO: __h::TypeInfo = __h::TypeInfo::of::<#ty>(#text) #extras;

            unsafe impl<#lifetime> __h::HeapType<#lifetime> for #name #arguments {
                const TAG: __h::Tag = #tag;
                type Branded<'__other> = #name #rebranded;

                #[inline(always)]
                fn info() -> &'static __h::TypeInfo {
                    &INFO
                }
            }
        };
    })
}
