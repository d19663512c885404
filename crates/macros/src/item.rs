//! Gives functions their twins: free functions, `impl` blocks and traits.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::Parser;

use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Error, Generics, ImplItem, Item, ItemImpl, Result, Signature, TraitItem,
    parse_quote,
};

use crate::twin::{self, Mode, Owner, Twin};

pub fn staged(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "#[staged] takes no options"));
    }
    add_twins(syn::parse2(item)?, &Mode::Staged)
}

pub fn boundary(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    add_twins(syn::parse2(item)?, &boundary_mode(options)?)
}

pub fn intrinsic(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "#[intrinsic] takes no options"));
    }
    add_twins(syn::parse2(item)?, &Mode::Intrinsic)
}

fn boundary_mode(options: TokenStream) -> Result<Mode> {
    let (mut effects, mut cold, mut substitute) = (quote!(ANY), false, None);
    let read_option = syn::meta::parser(|option| {
        match option.path.require_ident()?.to_string().as_str() {
            "pure" => effects = quote!(READS),
            "fold" => effects = quote!(FOLDS),
            "cold" => cold = true,
            "substitute" => substitute = Some(option.value()?.parse()?),
            _ => {
                return Err(option.error(
                    "the options of #[boundary] are `pure`, `fold`, `cold` and `substitute`",
                ));
            }
        }
        Ok(())
    });
    read_option.parse2(options)?;
    Ok(Mode::Boundary { effects, cold, substitute })
}

/// Removes the attributes with this name, and gives the arguments of the first.
pub fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> Option<TokenStream> {
    let found = attributes.extract_if(.., |attribute| attribute.path().is_ident(name)).next()?;
    Some(found.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default())
}

/// Builds a function's twin, and leaves the function with only the attributes that rustc knows.
fn twin_of(
    attributes: &mut Vec<Attribute>,
    signature: &Signature,
    body: Option<&mut Block>,
    default: &Mode,
    owner: Owner,
) -> Result<Twin> {
    let mode = if let Some(options) = take_attribute(attributes, "boundary") {
        boundary_mode(options)?
    } else if take_attribute(attributes, "intrinsic").is_some() {
        Mode::Intrinsic
    } else if let Some(emit) = take_attribute(attributes, "primitive") {
        Mode::Primitive(emit)
    } else {
        default.clone()
    };
    if body.is_some() && !attributes.iter().any(|attribute| attribute.path().is_ident("inline")) {
        attributes.extend(match mode {
            Mode::Boundary { cold: true, .. } => {
                vec![parse_quote!(#[cold]), parse_quote!(#[inline(never)])]
            }
            Mode::Boundary { .. } => vec![parse_quote!(#[inline(never)])],
            // The interpreter gets the same straight code as the compiler.
            _ => vec![parse_quote!(#[cfg_attr(not(debug_assertions), inline(always))])],
        });
    }
    if body.is_some() && matches!(mode, Mode::Staged | Mode::Intrinsic) {
        // These ask for what staged code lacks: adapters, closures and `&mut`.
        attributes.push(parse_quote!(#[allow(clippy::needless_range_loop, clippy::manual_swap, clippy::manual_map, clippy::manual_unwrap_or_default)]));
    }
    let twin = twin::build(signature, body.as_deref(), &mode, owner);
    if let Some(body) = body {
        RemoveExplode.visit_block_mut(body);
        // Only its twin is ever called, which rustc would not count as a use.
        if let Mode::Boundary { substitute: Some(substitute), .. } = mode {
            body.stmts.insert(0, parse_quote!(let _ = #substitute;));
        }
    }
    twin
}

struct RemoveExplode;

impl VisitMut for RemoveExplode {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        take_attribute(attributes, "explode");
    }
}

/// Keeps the function beside an error in its twin, so that its users report nothing more.
fn or_error(
    twin: Result<Twin>,
    visibility: &impl ToTokens,
    errors: &mut TokenStream,
) -> TokenStream {
    twin.map(|twin| twin.definition(visibility)).unwrap_or_else(|error| {
        errors.extend(error.into_compile_error());
        TokenStream::new()
    })
}

pub fn add_twins(mut item: Item, mode: &Mode) -> Result<TokenStream> {
    let mut extra = TokenStream::new();
    match &mut item {
        Item::Fn(function) => {
            let twin = twin_of(
                &mut function.attrs,
                &function.sig,
                Some(&mut function.block),
                mode,
                Owner::Free,
            );
            let (visibility, name) = (&function.vis, &function.sig.ident);
            let twin = or_error(twin, visibility, &mut extra);
            // A type of the same name, so that `use` brings the twin along.
            extra.extend(quote! {
                #[doc(hidden)]
                #[allow(non_camel_case_types)]
                #visibility enum #name {}
                impl #name { #twin }
            });
        }
        Item::Impl(block) => {
            let mut twins = Vec::new();
            for member in &mut block.items {
                if let ImplItem::Fn(function) = member {
                    let owner = Owner::Impl(&block.generics);
                    let twin = twin_of(
                        &mut function.attrs,
                        &function.sig,
                        Some(&mut function.block),
                        mode,
                        owner,
                    );
                    twins.push(ImplItem::Verbatim(or_error(twin, &function.vis, &mut extra)));
                }
            }
            match converts_from(block) {
                Some(source) => {
                    let (generics, target, bounds) =
                        (&block.generics, &block.self_ty, &block.generics.where_clause);
                    extra.extend(quote! {
                        impl #generics ::porcini::__private::stage::methods::StagedFrom #source for #target #bounds { #(#twins)* }
                    });
                }
                None => block.items.extend(twins),
            }
        }
        Item::Trait(definition) => {
            let mut twins = Vec::new();
            for member in &mut definition.items {
                if let TraitItem::Fn(function) = member {
                    let owner = Owner::Trait(&definition.generics);
                    let twin = twin_of(
                        &mut function.attrs,
                        &function.sig,
                        function.default.as_mut(),
                        mode,
                        owner,
                    );
                    twins.push(TraitItem::Verbatim(or_error(twin, &quote!(), &mut extra)));
                }
            }
            definition.items.extend(twins);
        }
        other => {
            return Err(Error::new_spanned(
                other,
                "this attribute goes on a function, an `impl` or a trait",
            ));
        }
    }
    Ok(quote!(#item #extra))
}

/// The `<T>` of an `impl From<T>`.
fn converts_from(block: &ItemImpl) -> Option<TokenStream> {
    let name = block.trait_.as_ref()?.1.segments.last()?;
    (name.ident == "From").then(|| name.arguments.to_token_stream())
}

/// Turns an `impl` of another crate's type into an extension trait that holds only twins.
pub fn foreign(name: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut block: ItemImpl = syn::parse2(item)?;
    let (mut declarations, mut definitions) = (Vec::new(), Vec::new());
    for member in &mut block.items {
        if let ImplItem::Fn(function) = member {
            let owner = Owner::Impl(&block.generics);
            let twin = twin_of(
                &mut function.attrs,
                &function.sig,
                Some(&mut function.block),
                &Mode::Staged,
                owner,
            )?;
            declarations
                .push(twin.declaration(quote!(Self: Sized + 'static,), function.sig.receiver()));
            definitions.push(twin.definition(&quote!()));
        }
    }
    let generics: &Generics = &block.generics;
    let (_, arguments, _) = generics.split_for_impl();
    let target = &block.self_ty;
    Ok(quote! {
        pub trait #name #generics { #(#declarations)* }
        impl #generics #name #arguments for #target { #(#definitions)* }
    })
}
