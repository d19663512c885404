//! Reads the specializations of an `#[operation]`, and checks that they fit together.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::{Error, Expr, FnArg, Ident, ImplItemFn, LitInt, Pat, Result, ReturnType, Type};

use crate::item::take_attribute;

const DEFAULT_LIMIT: usize = 3;
const MAX_OPERANDS: usize = 3;
const MAX_CACHED_VALUES: usize = 6;

/// Where a parameter's value comes from.
pub enum Source {
    Context,
    /// The operand at this position.
    Operand(usize),
    Constant(usize),
    Variadic,
    Callee,
    Cached(Expr),
    Bound(Expr),
    Profile,
}

pub struct Parameter {
    pub name: Ident,
    pub ty: Type,
    pub source: Source,
}

pub struct Specialization {
    pub function: ImplItemFn,
    pub is_fallback: bool,
    pub parameters: Vec<Parameter>,
    pub guards: Vec<Expr>,
    pub assumptions: Vec<Expr>,
    /// Conditions on cached values under which an entry makes way for a new one.
    pub stale: Vec<Expr>,
    pub limit: usize,
    pub replaces: Vec<Ident>,
    pub retries: bool,
}

/// Whether any token is this name, or is a format string that may capture it.
pub fn mentions(tokens: &impl ToTokens, name: &Ident) -> bool {
    fn search(tokens: TokenStream, name: &Ident) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(word) => word == *name,
            TokenTree::Group(group) => search(group.stream(), name),
            TokenTree::Literal(text) => text.to_string().contains(&format!("{{{name}")),
            TokenTree::Punct(_) => false,
        })
    }
    search(tokens.to_token_stream(), name)
}

impl Specialization {
    /// `None` for a function that is only a helper.
    pub fn parse(function: &mut ImplItemFn) -> Result<Option<Self>> {
        let fallback = take_attribute(&mut function.attrs, "fallback");
        if let Some(options) = fallback.as_ref().filter(|options| !options.is_empty()) {
            let problem = "a fallback takes whatever is left, so it has no options";
            return Err(Error::new_spanned(options, problem));
        }
        let is_fallback = fallback.is_some();
        let options = take_attribute(&mut function.attrs, "specialization");
        if !is_fallback && options.is_none() {
            return Ok(None);
        }
        let mut this = Self {
            parameters: parameters(function)?,
            function: function.clone(),
            is_fallback,
            guards: Vec::new(),
            assumptions: Vec::new(),
            stale: Vec::new(),
            limit: DEFAULT_LIMIT,
            replaces: Vec::new(),
            retries: false,
        };
        syn::meta::parser(|option| this.option(&option)).parse2(options.unwrap_or_default())?;
        this.check()?;
        Ok(Some(this))
    }

    fn option(&mut self, option: &syn::meta::ParseNestedMeta) -> Result<()> {
        match option.path.require_ident()?.to_string().as_str() {
            "guard" => self.guards.push(option.value()?.parse()?),
            "assumption" => self.assumptions.push(option.value()?.parse()?),
            "replaces" => self.replaces.push(option.value()?.parse()?),
            "retry" => self.retries = true,
            "limit" if self.is_cached() => {
                self.limit = option.value()?.parse::<LitInt>()?.base10_parse()?
            }
            "stale" if self.is_cached() => self.stale.push(option.value()?.parse()?),
            "limit" | "stale" => {
                return Err(option.error("this option needs a #[cached] parameter"));
            }
            _ => return Err(option.error(
                "the options are `guard`, `limit`, `replaces`, `assumption`, `stale` and `retry`",
            )),
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let (operands, variadic) = self.arity();
        let problem = if operands + usize::from(variadic) > MAX_OPERANDS {
            "an operation has at most three operands; pass more as one #[variadic] parameter"
        } else if self.cached().count() > MAX_CACHED_VALUES {
            "a specialization caches at most six values; group them in a struct"
        } else if self.retries
            && !matches!(&self.function.sig.output, ReturnType::Type(_, ty) if is_named(ty, "Option"))
        {
            "a specialization with `retry` returns an `Option`, and `None` to ask for the retry"
        } else if self.is_fallback
            && self
                .parameters
                .iter()
                .any(|parameter| matches!(parameter.source, Source::Cached(_) | Source::Bound(_)))
        {
            "a fallback takes whatever is left, so it cannot have #[cached] or #[bind] parameters"
        } else {
            return Ok(());
        };
        Err(Error::new(self.name().span(), problem))
    }

    pub fn name(&self) -> &Ident {
        &self.function.sig.ident
    }

    /// The number of operands, and whether more may follow.
    pub fn arity(&self) -> (usize, bool) {
        let sources = || self.parameters.iter().map(|parameter| &parameter.source);
        let operands =
            sources().filter(|source| matches!(source, Source::Operand(_) | Source::Constant(_)));
        (operands.count(), sources().any(|source| matches!(source, Source::Variadic)))
    }

    pub fn cached(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| matches!(parameter.source, Source::Cached(_)))
    }

    pub fn is_cached(&self) -> bool {
        self.cached().next().is_some()
    }

    /// Whether an expression needs a cached value, directly or through a bound one.
    pub fn depends_on_cache(&self, expression: &Expr) -> bool {
        self.parameters.iter().enumerate().any(|(position, parameter)| {
            mentions(expression, &parameter.name) && self.is_from_cache(position)
        })
    }

    pub fn is_from_cache(&self, position: usize) -> bool {
        match &self.parameters[position].source {
            Source::Cached(_) => true,
            Source::Bound(expression) => (0..position).any(|earlier| {
                mentions(expression, &self.parameters[earlier].name) && self.is_from_cache(earlier)
            }),
            _ => false,
        }
    }

    /// A constant that only the cached values need is not read again once they exist.
    pub fn is_needed_to_run(&self, parameter: &Parameter) -> bool {
        let bound = self.parameters.iter().filter_map(|other| match &other.source {
            Source::Bound(expression) => Some(expression),
            _ => None,
        });
        !matches!(parameter.source, Source::Constant(_))
            || mentions(&self.function.block, &parameter.name)
            || bound
                .chain(&self.guards)
                .chain(&self.assumptions)
                .any(|expression| mentions(expression, &parameter.name))
    }
}

pub fn is_named(ty: &Type, name: &str) -> bool {
    match ty {
        Type::Group(group) => is_named(&group.elem, name),
        Type::Path(ty) => ty.path.segments.last().is_some_and(|last| last.ident == name),
        _ => false,
    }
}

fn parameters(function: &mut ImplItemFn) -> Result<Vec<Parameter>> {
    let mut positions = 0..;
    let mut parameters = Vec::new();
    for input in &mut function.sig.inputs {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(
                input,
                "a specialization has no `self`; keep state in #[cached] parameters",
            ));
        };
        let Pat::Ident(name) = &*typed.pat else {
            return Err(Error::new_spanned(&typed.pat, "give the parameter a plain name"));
        };
        let mut take = |name| take_attribute(&mut typed.attrs, name);
        let source = if let Some(expression) = take("cached") {
            Source::Cached(syn::parse2(expression)?)
        } else if let Some(expression) = take("bind") {
            Source::Bound(syn::parse2(expression)?)
        } else if take("profile").is_some() {
            Source::Profile
        } else if take("variadic").is_some() {
            Source::Variadic
        } else if take("callee").is_some() {
            Source::Callee
        } else if take("constant").is_some() {
            Source::Constant(positions.next().unwrap_or_default())
        } else if is_named(&typed.ty, "Cx") {
            Source::Context
        } else {
            Source::Operand(positions.next().unwrap_or_default())
        };
        parameters.push(Parameter { name: name.ident.clone(), ty: (*typed.ty).clone(), source });
    }
    Ok(parameters)
}
