//! `#[operation]`: turns a ladder of specializations into a state machine.
//!
//! Each specialization gets a staged `try_` function, which checks its operands and guards and runs
//! its body. The interpreter inlines one of those into each quickened handler. The compiler decodes
//! `execute`, which tries all that are active. Only `specialize`, which changes the site, is plain
//! Rust.

mod parse;
mod rung;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Error, ImplItem, ItemImpl, Path, Result, ReturnType, parse_quote};

use crate::item::add_twins;
use crate::twin::{Mode, static_type};
pub use parse::is_named;
use parse::{Source, Specialization};
use rung::{Rung, SiteLayout};

/// The bits of a site's state, less one for the fallback.
const MAX_SPECIALIZATIONS: usize = 15;

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (mut kind, mut continuation) = (quote!(Value), quote!(None));
    let read_option = syn::meta::parser(|option| {
        match option.path.require_ident()?.to_string().as_str() {
            "effect" => kind = quote!(Effect),
            "predicate" => kind = quote!(Predicate),
            "advance" => kind = quote!(Advance),
            "then" => {
                let next: Path = option.value()?.parse()?;
                continuation = quote!(Some(<#next as __r::Operation>::info));
            }
            _ => {
                return Err(
                    option.error("the options are `effect`, `predicate`, `advance` and `then`")
                );
            }
        }
        Ok(())
    });
    read_option.parse2(options)?;

    let mut block: ItemImpl = syn::parse2(item)?;
    let mut specializations = Vec::new();
    for member in &mut block.items {
        if let ImplItem::Fn(function) = member
            && let Some(specialization) = Specialization::parse(function)?
        {
            let mut needed = specialization
                .parameters
                .iter()
                .map(|parameter| specialization.is_needed_to_run(parameter));
            function.sig.inputs = std::mem::take(&mut function.sig.inputs)
                .into_iter()
                .filter(|_| needed.next() == Some(true))
                .collect();
            function.attrs.push(parse_quote!(#[allow(unused_variables, clippy::extra_unused_lifetimes, clippy::too_many_arguments)]));
            specializations.push(specialization);
        }
    }
    let (operands, variadic) = check(&block, &specializations)?;

    let (name, docs) = (block.self_ty.clone(), std::mem::take(&mut block.attrs));
    let bodies = add_twins(block.into(), &Mode::Staged)?;
    let layout = SiteLayout::of(&specializations);
    let rungs: Vec<Rung> = (0..specializations.len())
        .map(|index| Rung { index, all: &specializations, layout: &layout })
        .collect();
    let staged = add_twins(staged_machine(&name, &rungs)?.into(), &Mode::Staged)?;
    let (quick, fallback): (Vec<&Rung>, Vec<&Rung>) =
        rungs.iter().partition(|rung| !rung.specialization().is_fallback);
    let attempts = quick.iter().map(|rung| {
        let (index, attempt) = (rung.index, rung.attempt_name());
        quote!(#index => Self::#attempt(cx, site, operands),)
    });
    let fallback = fallback.first().map_or(quote!(None), |rung| {
        let attempt = rung.attempt_name();
        quote!(Self::#attempt(cx, site, operands))
    });
    let activations = quick.iter().map(|rung| rung.activation()).collect::<Result<Vec<_>>>()?;

    let names = quick.iter().map(|rung| rung.specialization().name().to_string());
    let constants =
        specializations.iter().flat_map(|each| &each.parameters).filter_map(|parameter| {
            match parameter.source {
                Source::Constant(position) => {
                    let ty = &parameter.ty;
                    Some(
                        quote!(constant(#position).and_then(|value| value.cast::<#ty>()).is_some()),
                    )
                }
                _ => None,
            }
        });
    let results = specializations.iter().filter_map(|each| match &each.function.sig.output {
        ReturnType::Type(_, ty) => Some(static_type(ty)),
        ReturnType::Default => None,
    });
    let (count, data, has_data, text) =
        (quick.len(), layout.ty(), layout.has_parts(), name.to_token_stream().to_string());
    Ok(quote! {
        #(#docs)*
        pub struct #name;

        #bodies

        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use ::porcini::__private::runtime::{self as __r, IntoOutcome as _};

            type __Data<'gc> = #data;

            // Only for its error, which is clearer than the one about a missing method.
            const fn __returns<T: __r::IntoOutcome<'static>>() {}
            #(__returns::<#results>();)*

            #staged

            unsafe impl __r::Operation for #name {
                const KIND: __r::Kind = __r::Kind::#kind;
                const OPERANDS: usize = #operands;
                const VARIADIC: bool = #variadic;
                const SPECIALIZATIONS: usize = #count;
                const CONTINUATION: Option<fn() -> &'static __r::OperationInfo> = #continuation;

                fn info() -> &'static __r::OperationInfo {
                    static INFO: __r::OperationInfo = __r::OperationInfo::of::<#name>(#text, &[#(#names),*],  || {
                        ::porcini::__private::stage::snippet_of(#name::execute__must_be_staged_or_boundary)
                    });
                    &INFO
                }

                fn accepts_constants<'gc>(constant: &dyn Fn(usize) -> Option<__r::Value<'gc>>) -> bool {
                    true #(&& #constants)*
                }

                #[inline(always)]
                unsafe fn attempt<'gc>(index: usize, cx: __r::Cx<'gc>, site: __r::Site<'gc>, operands: __r::Operands<'gc>) -> Option<__r::Outcome<'gc>> {
                    match index { #(#attempts)* _ => None }
                }

                #[inline(always)]
                unsafe fn fallback<'gc>(cx: __r::Cx<'gc>, site: __r::Site<'gc>, operands: __r::Operands<'gc>) -> Option<__r::Outcome<'gc>> {
                    #fallback
                }

                // The author's expressions are in here, and must not count as in an `unsafe` block.
                #[deny(unsafe_op_in_unsafe_fn)]
                #[inline(always)]
                unsafe fn specialize<'gc>(cx: __r::Cx<'gc>, site: __r::Site<'gc>, operands: __r::Operands<'gc>) -> bool {
                    if #has_data {
                        unsafe { site.allocate_data::<__Data<'gc>>(cx, operands) };
                    }
                    let may_cache = site.spend_attempt();
                    #(#activations)*
                    false
                }
            }
        };
    })
}

fn check(block: &ItemImpl, specializations: &[Specialization]) -> Result<(usize, bool)> {
    let Some(first) = specializations.first() else {
        return Err(Error::new_spanned(
            &block.self_ty,
            "an operation needs a #[specialization] or a #[fallback]",
        ));
    };
    for (index, each) in specializations.iter().enumerate() {
        let problem = if each.arity() != first.arity() {
            format!(
                "this takes other operands than `{}`; every specialization takes them all",
                first.name()
            )
        } else if each.is_fallback && index + 1 != specializations.len() {
            "the fallback comes last, and there is only one".into()
        } else if !each.is_fallback && index >= MAX_SPECIALIZATIONS {
            format!("an operation has at most {MAX_SPECIALIZATIONS} specializations")
        } else {
            continue;
        };
        return Err(Error::new(each.name().span(), problem));
    }
    Ok(first.arity())
}

fn staged_machine(name: &syn::Type, rungs: &[Rung]) -> Result<ItemImpl> {
    let functions = rungs.iter().map(Rung::functions);
    let steps = rungs.iter().map(|rung| {
        let (index, attempt) = (rung.index, rung.attempt_name());
        let bit =
            1u16 << if rung.specialization().is_fallback { MAX_SPECIALIZATIONS } else { index };
        if !rung.specialization().is_fallback {
            return quote! {
                if active & #bit != 0 && let Some(outcome) = Self::#attempt(cx, site, operands) {
                    return Some(outcome);
                }
            };
        }
        let claims = rungs.iter().filter_map(Rung::claim);
        quote! {
            if active & #bit != 0 {
                #(#claims)*
                return Self::#attempt(cx, site, operands);
            }
        }
    });
    syn::parse2(quote! {
        impl #name {
            #(#functions)*

            fn execute<'gc>(cx: __r::Cx<'gc>, site: __r::Site<'gc>, operands: __r::Operands<'gc>) -> Option<__r::Outcome<'gc>> {
                let active = site.active();
                #(#steps)*
                None
            }
        }
    })
}
