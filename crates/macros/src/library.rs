//! `#[library]` and `#[export]`.
//!
//! A library is a table with an entry for each message: a function, and the snippet of that
//! function. Its defaults are one such table, and each export is a copy with some entries replaced.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Path, Result, Type, parse_quote};

use crate::item::{add_twins, take_attribute};
use crate::operation::is_named;
use crate::twin::{Mode, static_type, twin_name};

/// A function that answers a message.
struct Message {
    name: Ident,
    takes_context: bool,
    receiver: Type,
    /// The parameters after the receiver.
    arguments: Vec<Ident>,
    types: Vec<Type>,
    output: syn::ReturnType,
}

impl Message {
    fn parse(function: &mut ImplItemFn) -> Result<Self> {
        function
            .attrs
            .push(parse_quote!(#[allow(unused_variables, clippy::extra_unused_lifetimes)]));
        let mut parameters = Vec::new();
        for input in &function.sig.inputs {
            match input {
                FnArg::Typed(typed) if let syn::Pat::Ident(name) = &*typed.pat => {
                    parameters.push((name.ident.clone(), (*typed.ty).clone()));
                }
                _ => return Err(Error::new_spanned(input, "give the parameter a plain name")),
            }
        }
        let takes_context = parameters.first().is_some_and(|(_, ty)| is_named(ty, "Cx"));
        let mut parameters = parameters.into_iter().skip(takes_context.into());
        let name = function.sig.ident.clone();
        let Some((_, receiver)) = parameters.next() else {
            return Err(Error::new(
                name.span(),
                "a message takes its receiver first, or after a `Cx`",
            ));
        };
        let (arguments, types) = parameters.unzip();
        Ok(Self {
            name,
            takes_context,
            receiver,
            arguments,
            types,
            output: function.sig.output.clone(),
        })
    }

    fn parse_all(block: &mut ItemImpl) -> Result<Vec<Self>> {
        let parse = |member: &mut ImplItem| match member {
            ImplItem::Fn(function) => Self::parse(function),
            other => Err(Error::new_spanned(other, "only messages go here")),
        };
        block.items.iter_mut().map(parse).collect()
    }

    fn pointer_type(&self) -> TokenStream {
        let Self { types, output, .. } = self;
        quote!(for<'gc> fn(__r::Cx<'gc>, __r::Value<'gc>, #(#types),*) #output)
    }

    fn thunk_name(&self) -> Ident {
        format_ident!("__{}", self.name)
    }

    /// The function, with the signature that all answers to the message share.
    fn thunk(&self) -> TokenStream {
        let Self { name, receiver, arguments, types, output, .. } = self;
        let (thunk, cx) = (self.thunk_name(), self.takes_context.then(|| quote!(__cx,)));
        quote! {
            fn #thunk<'gc>(__cx: __r::Cx<'gc>, __this: __r::Value<'gc>, #(#arguments: #types),*) #output {
                let Some(__this) = <#receiver as __r::FromValue<'gc>>::from_value(__this) else {
                    panic!("an export must take all the values of a type, or none")
                };
                Self::#name(#cx __this, #(#arguments),*)
            }
        }
    }

    fn entry(&self, owner: &Type) -> TokenStream {
        let (thunk, pointer) = (self.thunk_name(), self.pointer_type());
        let twin = twin_name(&thunk);
        quote_spanned!(self.name.span()=> __r::Message::new(|| __s::snippet_of(#owner::#twin), #owner::#thunk as #pointer))
    }
}

fn thunks(owner: &Type, messages: &[Message]) -> Result<TokenStream> {
    let thunks = messages.iter().map(Message::thunk);
    add_twins(syn::parse2(quote!(impl #owner { #(#thunks)* }))?, &Mode::Staged)
}

fn private(items: TokenStream) -> TokenStream {
    quote! {
        #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
        const _: () = {
            use ::porcini::__private::{runtime as __r, stage as __s};
            #items
        };
    }
}

pub fn library(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if !options.is_empty() {
        return Err(Error::new_spanned(options, "#[library] takes no options"));
    }
    let mut block: ItemImpl = syn::parse2(item)?;
    let messages = Message::parse_all(&mut block)?;
    let owner: Type = parse_quote!(__Defaults);
    let name = std::mem::replace(&mut *block.self_ty, owner.clone());
    let docs = std::mem::take(&mut block.attrs);
    let (mut sends, mut uncached) = (Vec::new(), Vec::new());
    for (member, message) in block.items.iter_mut().zip(&messages) {
        let ImplItem::Fn(function) = member else { continue };
        let promise = take_attribute(&mut function.attrs, "pure").map(|_| quote!((pure)));
        let docs = function.attrs.iter().filter(|attribute| attribute.path().is_ident("doc"));
        let Message { name: selector, arguments, types, output, .. } = message;
        let twin = twin_name(selector);
        sends.push(quote! {
            #(#docs)*
            #[primitive(|arguments| unsafe {
                __s::dispatch::<{ ::core::mem::offset_of!(__Table, #selector) }, _>(__Table::#twin, arguments)
            })]
            pub fn #selector(self, #(#arguments: #types),*) #output {
                let (table, cx, this) = unsafe { self.0.parts::<__Table>() };
                (table.#selector.run)(cx, this, #(#arguments),*)
            }
        });
        uncached.push(quote! {
            #[boundary #promise]
            fn #selector<'gc>(__this: #name<'gc>, #(#arguments: #types),*) #output {
                __this.#selector(#(#arguments),*)
            }
        });
    }
    let staged = |item: TokenStream| add_twins(syn::parse2(item)?, &Mode::Staged);
    let sends = staged(quote! {
        impl<'gc> #name<'gc> {
            /// A value as a receiver of these messages, without a cache.
            #[boundary(pure)]
            pub fn of(cx: __r::Cx<'gc>, receiver: __r::Value<'gc>) -> Self {
                __r::uncached(cx, receiver)
            }
            #(#sends)*
        }
    })?;
    let uncached = staged(quote!(impl __Table { #(#uncached)* }))?;
    let bind = staged(quote! {
        unsafe impl<'gc> __r::Bind<'gc> for #name<'gc> {
            fn bind(receiver: __r::Receiver<'gc>) -> Self { #name(receiver) }
        }
    })?;
    let (defaults, thunks) = (add_twins(block.into(), &Mode::Staged)?, thunks(&owner, &messages)?);
    let selectors: Vec<&Ident> = messages.iter().map(|message| &message.name).collect();
    let pointers = messages.iter().map(Message::pointer_type);
    let entries = messages.iter().map(|message| message.entry(&owner));
    let machinery = private(quote! {
        pub struct __Defaults;
        #[derive(Clone, Copy)]
        pub struct __Table { #(pub #selectors: __r::Message<#pointers>,)* }
        unsafe impl<'gc> __r::Library<'gc> for #name<'gc> {
            type Table = __Table;
            const DEFAULTS: &'static __Table = &__DEFAULTS;
        }
        static __DEFAULTS: __Table = unsafe { __Table { #(#selectors: #entries,)* } };
        #defaults #thunks #sends #uncached #bind
    });
    let declaration = quote!(#[derive(Clone, Copy)] pub struct #name<'gc>(::porcini::__private::runtime::Receiver<'gc>););
    let stage = crate::derive_staged::derive(&syn::parse2(declaration.clone())?)?;
    Ok(quote!(#(#docs)* #declaration #stage #machinery))
}

pub fn export(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let library: Path = syn::parse2(options)
        .map_err(|error| Error::new(error.span(), "name the library, as in #[export(Interop)]"))?;
    let mut block: ItemImpl = syn::parse2(item)?;
    let messages = Message::parse_all(&mut block)?;
    let (name, docs) = ((*block.self_ty).clone(), std::mem::take(&mut block.attrs));
    let Some(Message { receiver, .. }) = messages.first() else {
        return Err(Error::new_spanned(name, "an export answers at least one message"));
    };
    let spelling = |ty: &Type| static_type(ty).to_token_stream().to_string();
    if let Some(other) =
        messages.iter().find(|other| spelling(&other.receiver) != spelling(receiver))
    {
        return Err(Error::new(
            other.receiver.span(),
            "every message of an export takes the same receiver",
        ));
    }
    let (bodies, thunks) = (add_twins(block.into(), &Mode::Staged)?, thunks(&name, &messages)?);
    let selectors = messages.iter().map(|message| &message.name);
    let entries = messages.iter().map(|message| message.entry(&name));
    let machinery = private(quote! {
        #thunks
        static TABLE: <#library<'static> as __r::Library<'static>>::Table = unsafe {
            let mut table = *<#library<'static> as __r::Library<'static>>::DEFAULTS;
            #(table.#selectors = #entries;)*
            table
        };
        fn accepts<'gc>(value: __r::Value<'gc>) -> bool {
            <#receiver as __r::FromValue<'gc>>::from_value(value).is_some()
        }
        impl #name {
            /// Makes these the answers in a context. Do it before any receiver gets a message.
            pub fn register(cx: __r::Cx<'_>) {
                __r::register(cx, &TABLE, accepts);
            }
        }
    });
    Ok(quote!(#(#docs)* pub struct #name; #bodies #machinery))
}
