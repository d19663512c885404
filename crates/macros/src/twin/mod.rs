//! Translates a function into its twin: the same code over symbolic values.
//!
//! Every lifetime in a twin is `'static`. The original function does the borrow checking.

mod control;
mod expression;
mod pattern;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, FnArg, GenericParam, Generics, Ident, Lifetime, Receiver, Result, ReturnType,
    Signature, Type, parse_quote,
};

/// How a call to the function is compiled.
#[derive(Clone)]
pub enum Mode {
    Staged,
    Boundary {
        effects: TokenStream,
        cold: bool,
        substitute: Option<syn::Path>,
    },
    /// As a boundary that folds, until lowering inlines it.
    Intrinsic,
    /// By this closure, which emits nodes.
    Primitive(TokenStream),
}

/// Where the function is declared.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Free,
    Impl(&'a Generics),
    Trait(&'a Generics),
}

pub struct Twin {
    /// The signature, up to and including a trailing comma in its `where` clause.
    head: TokenStream,
    body: Option<TokenStream>,
}

impl Twin {
    pub fn definition(&self, visibility: &impl ToTokens) -> TokenStream {
        let head = &self.head;
        let body = self.body.as_ref().map_or(quote!(;), |body| quote!({ #body }));
        quote!(#[doc(hidden)] #[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)] #visibility #head #body)
    }

    /// The declaration in a trait. `sized` is the bound that a method needs unless it borrows `self`.
    pub fn declaration(&self, sized: TokenStream, receiver: Option<&Receiver>) -> TokenStream {
        let head = &self.head;
        let bound = if receiver.is_some_and(|receiver| receiver.reference.is_some()) {
            quote!(Self: 'static,)
        } else {
            sized
        };
        quote!(#[allow(non_snake_case, clippy::multiple_bound_locations)] #head #bound;)
    }
}

/// The name of a method's twin. It is what rustc prints when the method has none.
pub fn twin_name(method: &Ident) -> Ident {
    format_ident!("{}__must_be_staged_or_boundary", method, span = method.span())
}

pub struct MakeStatic;

impl VisitMut for MakeStatic {
    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('static);
    }
}

pub fn static_type(ty: &Type) -> Type {
    let mut ty = ty.clone();
    MakeStatic.visit_type_mut(&mut ty);
    ty
}

/// `(a, (b, ()))`, as a type or a pattern.
fn nested(items: &[impl ToTokens]) -> TokenStream {
    items.iter().rev().fold(quote!(()), |rest, first| quote!((#first, #rest)))
}

pub fn build(
    signature: &Signature,
    body: Option<&Block>,
    mode: &Mode,
    owner: Owner,
) -> Result<Twin> {
    let mut types = Vec::new();
    for input in &signature.inputs {
        let ty = match input {
            FnArg::Receiver(receiver) => &*receiver.ty,
            FnArg::Typed(typed) => &*typed.ty,
        };
        if matches!(ty, Type::Reference(reference) if reference.mutability.is_some()) {
            return Err(Error::new(
                input.span(),
                "staged code has no `&mut`; take the value and return a new one, or use a `Cell`",
            ));
        }
        types.push(static_type(ty));
    }
    let result = match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, ty) => static_type(ty),
    };
    let body = match (body, mode) {
        (None, _) => None,
        (_, Mode::Primitive(emit)) => Some(quote!(__s::primitive(#emit))),
        (_, Mode::Boundary { effects, cold, substitute }) => {
            let call = boundary_body(signature, &types, owner, effects, *cold);
            Some(match substitute {
                Some(substitute) => quote!(__s::substituted(#call, #substitute::twin)),
                None => call,
            })
        }
        (Some(body), Mode::Intrinsic) => {
            let call = boundary_body(signature, &types, owner, &quote!(FOLDS), false);
            let body = Translator::default().function(signature, &types, &result, body)?;
            Some(quote!(#call.lowered_to(#body)))
        }
        (Some(body), Mode::Staged) => {
            Some(Translator::default().function(signature, &types, &result, body)?)
        }
    };
    let prelude = quote!(
        use ::porcini::__private::stage::{self as __s, methods::*};
    );
    Ok(Twin {
        head: head(signature, &types, &result, owner),
        body: body.map(|body| quote!(#prelude #body)),
    })
}

fn head(signature: &Signature, types: &[Type], result: &Type, owner: Owner) -> TokenStream {
    let (name, outer) = match owner {
        Owner::Free => (Ident::new("twin", signature.ident.span()), None),
        Owner::Impl(generics) | Owner::Trait(generics) => {
            (twin_name(&signature.ident), Some(generics))
        }
    };
    let mut own = signature.generics.clone();
    own.params = own
        .params
        .into_iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .collect();
    MakeStatic.visit_generics_mut(&mut own);
    let predicates = own.where_clause.iter().flat_map(|clause| &clause.predicates);
    let lifetimes = outer.into_iter().flat_map(Generics::lifetimes).map(|param| &param.lifetime);
    let parameters =
        outer.into_iter().chain([&own]).flat_map(Generics::type_params).map(|param| &param.ident);
    let self_bound = matches!(owner, Owner::Trait(_))
        .then(|| quote!(Self: ::porcini::__private::stage::Stage + 'static,));
    let receiver = signature.receiver().map(|receiver| {
        let ty = static_type(&receiver.ty);
        quote!(self: #ty)
    });
    let arguments = nested(types);
    quote! {
        fn #name #own(#receiver) -> impl ::porcini::__private::stage::Callee<Arguments = #arguments, Output = #result>
        where #self_bound #(#lifetimes: 'static,)* #(#parameters: 'static,)* #(#predicates,)*
    }
}

fn boundary_body(
    signature: &Signature,
    types: &[Type],
    owner: Owner,
    effects: &TokenStream,
    cold: bool,
) -> TokenStream {
    let names: Vec<Ident> =
        (0..types.len()).map(|index| format_ident!("argument{index}")).collect();
    let (pattern, arguments) = (nested(&names), nested(types));
    let qualifier = (!matches!(owner, Owner::Free)).then(|| quote!(Self::));
    let generics = signature.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    let (function, unsafety) = (&signature.ident, signature.unsafety.map(|_| quote!(unsafe)));
    quote! {
        __s::boundary::<{ __s::#effects }, #cold, _, _, _>(|#pattern: #arguments| #unsafety {
            #qualifier #function::<#(#generics),*>(#(#names),*)
        })
    }
}

/// The state of one body's translation.
#[derive(Default)]
struct Translator {
    /// The variables in scope. Each is a `Place` in the twin.
    locals: Vec<Ident>,
    /// The enclosing loops and labelled blocks.
    targets: Vec<control::Target>,
    temporaries: usize,
}

impl Translator {
    fn function(
        mut self,
        signature: &Signature,
        types: &[Type],
        result: &Type,
        body: &Block,
    ) -> Result<TokenStream> {
        let (mut parameters, mut bindings) = (TokenStream::new(), TokenStream::new());
        for (input, ty) in signature.inputs.iter().zip(types) {
            let value = self.temporary();
            parameters.extend(quote!(let #value = __s::parameter::<#ty>();));
            bindings.extend(match input {
                FnArg::Receiver(receiver) => {
                    self.locals.push(receiver.self_token.into());
                    let place = if receiver.mutability.is_some() {
                        quote!(variable)
                    } else {
                        quote!(temporary)
                    };
                    quote!(let __self = __s::#place(#value);)
                }
                FnArg::Typed(typed) => self.irrefutable(&typed.pat, &value)?,
            });
        }
        let body = self.block(body)?;
        Ok(quote! {
            __s::inlined(|| {
                let __result = ::core::marker::PhantomData::<#result>;
                #parameters
                #bindings
                let _: __s::Sym<()> = __s::leave(__result, #body);
            })
        })
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        format_ident!("__t{}", self.temporaries, span = Span::mixed_site())
    }

    /// Translates something whose bindings end with it.
    fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.locals.len();
        let translated = translate(self);
        self.locals.truncate(outer);
        translated
    }
}

fn unsupported<T>(what: &str, at: &impl ToTokens) -> Result<T> {
    Err(Error::new_spanned(
        at,
        format!("staged code cannot contain {what}; move it into a #[boundary] function"),
    ))
}

/// Types, variants and constants are told from functions and variables as Rust's style does.
fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}
