//! Translates a pattern into the tests and bindings that match a value against it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Ident, Lit, Member, Pat, Path, RangeLimits, Result};

use super::{Translator, is_capitalized, static_type, unsupported};

/// Whether a pattern declares a variable.
pub fn binds(pattern: &Pat) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
            self.0 |= !is_capitalized(&name.ident);
        }
    }

    let mut search = Search(false);
    search.visit_pat(pattern);
    search.0
}

pub fn variant_name(path: &Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

impl Translator {
    pub(super) fn irrefutable(&mut self, pattern: &Pat, value: &Ident) -> Result<TokenStream> {
        let impossible = self.temporary();
        let bindings = self.pattern(pattern, value, &impossible)?;
        Ok(match pattern {
            Pat::Ident(syn::PatIdent { subpat: None, .. }) | Pat::Wild(_) => bindings,
            _ => quote!(let #impossible = __s::label::<()>(); #bindings),
        })
    }

    /// Statements that bind the pattern's variables, or leave for `mismatch`.
    pub(super) fn pattern(
        &mut self,
        pattern: &Pat,
        value: &Ident,
        mismatch: &Ident,
    ) -> Result<TokenStream> {
        Ok(match pattern {
            Pat::Wild(_) | Pat::Rest(_) => quote!(),
            Pat::Paren(inner) => self.pattern(&inner.pat, value, mismatch)?,
            Pat::Type(typed) => {
                let (ty, inner) =
                    (static_type(&typed.ty), self.pattern(&typed.pat, value, mismatch)?);
                quote!(let #value: __s::Sym<#ty> = #value; #inner)
            }
            Pat::Ident(binding) if binding.by_ref.is_some() => {
                return unsupported("a `ref` pattern", pattern);
            }
            Pat::Ident(binding) if !is_capitalized(&binding.ident) => {
                let inner = binding
                    .subpat
                    .as_ref()
                    .map(|(_, inner)| self.pattern(inner, value, mismatch))
                    .transpose()?;
                let name = &binding.ident;
                self.locals.push(name.clone());
                let place =
                    if binding.mutability.is_some() { quote!(variable) } else { quote!(temporary) };
                quote_spanned!(name.span()=> #inner let #name = __s::#place(#value);)
            }
            Pat::Lit(syn::PatLit { lit: Lit::Str(_) | Lit::ByteStr(_), .. }) => {
                return unsupported("a string pattern", pattern);
            }
            Pat::Ident(_) | Pat::Lit(_) | Pat::Path(_) | Pat::Const(_) => {
                quote!(__s::require_constant(#value, #pattern, #mismatch);)
            }
            Pat::Reference(reference) => {
                let target = self.temporary();
                let inner = self.pattern(&reference.pat, &target, mismatch)?;
                quote!(let #target = __s::load(__s::dereference(__s::temporary(#value))); #inner)
            }
            Pat::Range(range) => {
                let upper = if matches!(range.limits, RangeLimits::Closed(_)) {
                    quote!(Le)
                } else {
                    quote!(Lt)
                };
                let bounds = [(&range.start, quote!(Ge)), (&range.end, upper)];
                let tests = bounds.into_iter().filter(|(bound, _)| bound.is_some()).map(|(bound, test)| {
                    quote!(__s::require(__s::compare(__s::Comparison::#test, #value, __s::lit(#bound)), #mismatch);)
                });
                tests.collect()
            }
            Pat::Or(_) if binds(pattern) => {
                return unsupported("nested alternatives that bind variables", pattern);
            }
            Pat::Or(alternatives) => {
                let matched = self.temporary();
                let mut tests = quote!(let #matched = __s::label(););
                for case in &alternatives.cases {
                    let next = self.temporary();
                    let test = self.pattern(case, value, &next)?;
                    tests.extend(quote!(let #next = __s::label::<()>(); #test __s::goto(#matched); __s::bind(#next);));
                }
                quote!(#tests __s::goto(#mismatch); __s::bind(#matched);)
            }
            Pat::Tuple(tuple) => self.fields(None, positional(&tuple.elems)?, value, mismatch)?,
            Pat::TupleStruct(tuple) => {
                self.fields(Some(&tuple.path), positional(&tuple.elems)?, value, mismatch)?
            }
            Pat::Struct(record) => {
                let fields =
                    record.fields.iter().map(|field| (field.member.clone(), &*field.pat)).collect();
                self.fields(Some(&record.path), fields, value, mismatch)?
            }
            _ => return unsupported("this kind of pattern", pattern),
        })
    }

    fn fields(
        &mut self,
        path: Option<&Path>,
        fields: Vec<(Member, &Pat)>,
        value: &Ident,
        mismatch: &Ident,
    ) -> Result<TokenStream> {
        let variant = path.map(variant_name).unwrap_or_default();
        let mut tests = match path {
            Some(path) => {
                quote_spanned!(path.span()=> __s::require_variant(#value, #variant, #mismatch);)
            }
            None => quote!(),
        };
        for (member, pattern) in fields {
            let (part, name) = (self.temporary(), member.to_token_stream().to_string());
            let select = match path {
                Some(path) => {
                    quote!(|whole| match whole { #path { #member: part, .. } => part, _ => loop {} })
                }
                None => quote!(|whole| whole.#member),
            };
            let inner = self.pattern(pattern, &part, mismatch)?;
            tests
                .extend(quote!(let #part = __s::project(#value, #variant, #name, #select); #inner));
        }
        Ok(tests)
    }
}

fn positional<'a>(elements: impl IntoIterator<Item = &'a Pat>) -> Result<Vec<(Member, &'a Pat)>> {
    let mut fields: Vec<_> =
        elements.into_iter().enumerate().map(|(index, pattern)| (index.into(), pattern)).collect();
    fields.pop_if(|(_, pattern)| matches!(pattern, Pat::Rest(_)));
    match fields.iter().find(|(_, pattern)| matches!(pattern, Pat::Rest(_))) {
        Some((_, rest)) => unsupported("`..` before other fields", rest),
        None => Ok(fields),
    }
}
