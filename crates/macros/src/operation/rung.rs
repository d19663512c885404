//! The code for one specialization: trying it, and activating it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, Type};

use super::parse::{Parameter, Source, Specialization};

/// The caches and profiles of a site, as a nested pair `(A, (B, ()))`.
pub struct SiteLayout {
    /// The specialization that owns each part, the profile's name if it is one, and its type.
    parts: Vec<(usize, Option<Ident>, TokenStream)>,
}

impl SiteLayout {
    pub fn of(specializations: &[Specialization]) -> Self {
        let mut parts = Vec::new();
        for (index, each) in specializations.iter().enumerate() {
            if each.is_cached() {
                let (types, limit) = (each.cached().map(|parameter| &parameter.ty), each.limit);
                parts.push((index, None, quote!(__r::Cache<(#(#types,)*), #limit>)));
            }
            for parameter in each
                .parameters
                .iter()
                .filter(|parameter| matches!(parameter.source, Source::Profile))
            {
                let ty = if let Type::Reference(reference) = &parameter.ty {
                    &reference.elem
                } else {
                    &parameter.ty
                };
                parts.push((index, Some(parameter.name.clone()), quote!(#ty)));
            }
        }
        Self { parts }
    }

    pub fn has_parts(&self) -> bool {
        !self.parts.is_empty()
    }

    pub fn ty(&self) -> TokenStream {
        self.parts.iter().rev().fold(quote!(()), |rest, (_, _, part)| quote!((#part, #rest)))
    }

    /// An expression for a reference to one part.
    fn part(&self, owner: usize, profile: Option<&Ident>) -> TokenStream {
        let mut parts = self.parts.iter().enumerate();
        let Some((position, (_, _, ty))) =
            parts.find(|(_, part)| part.0 == owner && part.1.as_ref() == profile)
        else {
            unreachable!("every cache and profile has a part")
        };
        let path = std::iter::repeat_n(syn::Index::from(1), position);
        quote!(unsafe { site.part::<#ty>(const { ::core::mem::offset_of!(__Data<'static>, #(#path.)* 0) }) })
    }
}

pub struct Rung<'a> {
    pub index: usize,
    pub all: &'a [Specialization],
    pub layout: &'a SiteLayout,
}

/// The generated parameters, under names that an author's cannot shadow.
struct Names {
    cx: Ident,
    site: Ident,
    operands: Ident,
}

impl Rung<'_> {
    pub fn specialization(&self) -> &Specialization {
        &self.all[self.index]
    }

    pub fn attempt_name(&self) -> Ident {
        format_ident!("try_{}", self.specialization().name())
    }

    fn accepts_name(&self) -> Ident {
        format_ident!("accepts_{}", self.specialization().name())
    }

    /// Statements that copy the generated parameters, and the names of the copies.
    fn preamble() -> (TokenStream, Names) {
        let [cx, site, operands] =
            ["__cx", "__site", "__operands"].map(|name| Ident::new(name, Span::call_site()));
        (
            quote!(let #cx = cx; let #site = site; let #operands = operands;),
            Names { cx, site, operands },
        )
    }

    /// The statement that defines a parameter. `fail` runs if it has no value.
    fn define(&self, parameter: &Parameter, names: &Names, fail: &TokenStream) -> TokenStream {
        let (Parameter { name, ty, source }, Names { cx, site, operands }) = (parameter, names);
        match source {
            Source::Context => quote!(let #name = #cx;),
            Source::Operand(position) | Source::Constant(position) => {
                let position = syn::Index::from(*position);
                quote_spanned!(ty.span()=> let Some(#name) = <#ty as __r::FromValue<'gc>>::from_value(#operands.fixed.#position) else { #fail };)
            }
            Source::Variadic => quote!(let #name: #ty = #operands.variadic;),
            Source::Callee => quote!(let #name: #ty = #operands.callee;),
            Source::Cached(value) | Source::Bound(value) => match value {
                // A failed `?` moves on to the next entry of the cache, not out of the function.
                Expr::Try(attempt) => {
                    let value = &attempt.expr;
                    quote!(let Some(#name): Option<#ty> = #value else { #fail };)
                }
                _ => quote!(let #name: #ty = #value;),
            },
            Source::Profile => {
                let part = self.layout.part(self.index, Some(name));
                quote!(let #name = { let site = #site; #part };)
            }
        }
    }

    /// Defines the parameters and checks the guards, either those that need the cache or the rest.
    fn checks(
        &self,
        from_cache: bool,
        keep: impl Fn(&Parameter) -> bool,
        names: &Names,
        fail: &TokenStream,
    ) -> TokenStream {
        let this = self.specialization();
        let parameters = this.parameters.iter().enumerate();
        let chosen = parameters.filter(|(position, parameter)| {
            this.is_from_cache(*position) == from_cache && keep(parameter)
        });
        let definitions = chosen.map(|(_, parameter)| self.define(parameter, names, fail));
        let wanted = |condition: &&Expr| this.depends_on_cache(condition) == from_cache;
        let (assumptions, guards) =
            (this.assumptions.iter().filter(wanted), this.guards.iter().filter(wanted));
        quote!(#(#definitions)* #(if !(#guards) { #fail })* #(if !(#assumptions).holds() { #fail })*)
    }

    /// The staged functions of this specialization.
    pub fn functions(&self) -> TokenStream {
        let (this, (preamble, names)) = (self.specialization(), Self::preamble());
        let needed = |parameter: &Parameter| this.is_needed_to_run(parameter);
        let (name, attempt, site) = (this.name(), self.attempt_name(), &names.site);
        let arguments = this
            .parameters
            .iter()
            .filter(|parameter| needed(parameter))
            .map(|parameter| &parameter.name);
        let retry = this.retries.then(|| quote!(?));
        let run = quote_spanned!(this.function.sig.output.span()=> return Some(Self::#name(#(#arguments),*) #retry .into_outcome()););
        let checks = self.checks(false, needed, &names, &quote!(return None;));
        let signature =
            quote!(<'gc>(cx: __r::Cx<'gc>, site: __r::Site<'gc>, operands: __r::Operands<'gc>));
        if this.is_cached() {
            let (cache, cached) = (
                self.layout.part(self.index, None),
                this.cached().map(|parameter| &parameter.name),
            );
            let is_bound = |parameter: &Parameter| matches!(parameter.source, Source::Bound(_));
            let entry_checks = self.checks(true, is_bound, &names, &quote!(continue;));
            return quote! {
                fn #attempt #signature -> Option<__r::Outcome<'gc>> {
                    #preamble
                    #checks
                    let __cache = { let site = #site; #cache };
                    #[explode]
                    for __index in 0..__cache.len() {
                        let (#(#cached,)*) = unsafe { __cache.entry(__index) };
                        #entry_checks
                        #run
                    }
                    None
                }
            };
        }
        let (accepts, tests) =
            (self.accepts_name(), self.checks(false, needed, &names, &quote!(return false;)));
        let accepts = (!this.is_fallback)
            .then(|| quote!(fn #accepts #signature -> bool { #preamble #tests true }));
        quote! {
            fn #attempt #signature -> Option<__r::Outcome<'gc>> { #preamble #checks #run }
            #accepts
        }
    }

    /// The test that keeps from the fallback what this specialization would take.
    pub fn claim(&self) -> Option<TokenStream> {
        let (this, index, accepts) = (self.specialization(), self.index, self.accepts_name());
        let retries = this.retries;
        (!this.is_cached() && !this.is_fallback).then(|| {
            quote! {
                if (#retries || !site.is_active(#index)) && !site.is_banned(#index) && Self::#accepts(cx, site, operands) {
                    return None;
                }
            }
        })
    }

    /// The part of `specialize` that returns true after making this specialization take the operands.
    pub fn activation(&self) -> Result<TokenStream> {
        let (this, index) = (self.specialization(), self.index);
        let replaced = this.replaces.iter().map(|name| {
            let position = self.all[..index].iter().position(|other| other.name() == name);
            position.ok_or_else(|| {
                Error::new(
                    name.span(),
                    "`replaces` names an earlier specialization of this operation",
                )
            })
        });
        let replaced = replaced.collect::<Result<Vec<_>>>()?;
        let activate = quote!(site.activate(#index); #(site.ban(#replaced);)* return true;);
        if !this.is_cached() {
            let accepts = self.accepts_name();
            return Ok(quote! {
                if !site.is_banned(#index) && Self::#accepts(cx, site, operands) {
                    // It is here although it is active only if its body asked for a retry.
                    if site.is_active(#index) { site.ban(#index); } else { #activate }
                }
            });
        }
        let (preamble, names) = Self::preamble();
        let checks = [false, true]
            .map(|from_cache| self.checks(from_cache, |_| true, &names, &quote!(return None;)));
        let (cache, cached) = (
            self.layout.part(index, None),
            this.cached().map(|parameter| &parameter.name).collect::<Vec<_>>(),
        );
        let assumptions = this.assumptions.iter().filter(|assumption| {
            this.cached().any(|cached| super::parse::mentions(assumption, &cached.name))
        });
        let stale = &this.stale;
        Ok(quote! {
            if may_cache && !site.is_banned(#index) {
                let cache = #cache;
                cache.retain(|(#(#cached,)*)| true #(&& (#assumptions).holds())* #(&& !(#stale))*);
                let create = || { #preamble #(#checks)* Some((#(#cached,)*)) };
                if cache.has_room() && let Some(entry) = create() {
                    cache.push(cx, operands.callee.prototype(), entry);
                    #activate
                }
            }
        })
    }
}
