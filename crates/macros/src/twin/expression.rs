//! Translates places, operators, constructors and calls.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Pair;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, Ident, Member, Path, PathSegment, Result, UnOp, parse_quote};

use super::pattern::variant_name;
use super::{MakeStatic, Translator, is_capitalized, static_type, twin_name, unsupported};

const PRIMITIVE_TYPES: [&str; 12] =
    ["bool", "f64", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];

fn made_static(expression: &Expr) -> Expr {
    let mut expression = expression.clone();
    MakeStatic.visit_expr_mut(&mut expression);
    expression
}

/// The twin of a free function. A glob brings in the function's type if it has one, and that hides
/// a stand-in which reports the mistake.
fn free_twin(mut path: Path) -> TokenStream {
    let Some(PathSegment { ident: name, arguments }) = path.segments.pop().map(Pair::into_value)
    else {
        unreachable!("a path has a segment")
    };
    let twin = quote_spanned!(name.span()=> #name::twin #arguments);
    let look_in = |module| quote!({ use __s::Unstaged; enum #name {} { use #module::*; #twin } });
    path.segments.pop_punct();
    match path.segments.last() {
        None => look_in(quote!(self)),
        // The glob could hide a type among the generic arguments.
        Some(_) if !arguments.is_empty() => quote!(#path::#twin),
        Some(last) if ["self", "super", "crate"].iter().any(|word| last.ident == word) => {
            look_in(quote!(#path))
        }
        Some(_) => {
            let lookup = look_in(quote!(__module));
            quote!({ use #path::{self as __module}; #lookup })
        }
    }
}

impl Translator {
    fn local_named<'a>(&self, expression: &'a Expr) -> Option<&'a Ident> {
        let Expr::Path(path) = expression else { return None };
        path.path.get_ident().filter(|name| self.locals.contains(name))
    }

    /// A constant is lifted whole, so that rustc infers its type just as in the original.
    fn is_constant(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(_) => self.local_named(expression).is_none(),
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. }) => self.is_constant(expr),
            Expr::Binary(both) => self.is_constant(&both.left) && self.is_constant(&both.right),
            Expr::Call(call) => {
                matches!(&*call.func, Expr::Path(name) if variant_name(&name.path) == "size_of")
            }
            _ => false,
        }
    }

    fn place(&mut self, expression: &Expr) -> Result<TokenStream> {
        let span = expression.span();
        if let Some(name) = self.local_named(expression) {
            return Ok(if name == "self" { quote!(__self) } else { quote!(#name) });
        }
        Ok(match expression {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.place(expr)?
            }
            Expr::Field(access) => {
                let (base, member) = (self.place(&access.base)?, &access.member);
                let name = member.to_token_stream().to_string();
                quote_spanned!(span=> __s::field(#base, #name, |whole| &whole.#member))
            }
            Expr::Index(access) => {
                let (base, index) = (self.place(&access.expr)?, self.value(&access.index)?);
                quote_spanned!(span=> __s::index(#base, #index))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                let pointer = self.place(expr)?;
                quote_spanned!(span=> __s::dereference(#pointer))
            }
            _ => {
                let value = self.value(expression)?;
                quote_spanned!(span=> __s::temporary(#value))
            }
        })
    }

    pub(super) fn value(&mut self, expression: &Expr) -> Result<TokenStream> {
        let span = expression.span();
        if self.is_constant(expression) {
            let constant = made_static(expression);
            return Ok(quote_spanned!(span=> __s::lit(#constant)));
        }
        Ok(match expression {
            Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => {
                let place = self.place(expression)?;
                quote_spanned!(span=> __s::load(#place))
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.value(expr)?
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                return unsupported("`&mut`", expression);
            }
            // Rust promotes these to statics, so they may outlive the operation.
            Expr::Reference(reference) if self.is_constant(&reference.expr) => {
                let constant = made_static(&reference.expr);
                quote_spanned!(span=> __s::lit(const { &#constant }))
            }
            Expr::Reference(reference)
                if let Expr::Array(array) = &*reference.expr
                    && !array.elems.is_empty()
                    && array.elems.iter().all(|element| self.is_constant(element)) =>
            {
                let constant = made_static(&reference.expr);
                quote_spanned!(span=> __s::lit(const { #constant.as_slice() }))
            }
            Expr::Reference(reference) => {
                let place = self.place(&reference.expr)?;
                let function = if matches!(*reference.expr, Expr::Array(_)) {
                    quote!(slice_of)
                } else {
                    quote!(address)
                };
                quote_spanned!(span=> __s::#function(#place))
            }
            Expr::Unary(unary) => {
                let operand = self.value(&unary.expr)?;
                let function =
                    if matches!(unary.op, UnOp::Not(_)) { quote!(not) } else { quote!(negate) };
                quote_spanned!(span=> __s::#function(#operand))
            }
            Expr::Cast(cast) => {
                let (operand, ty) = (self.value(&cast.expr)?, static_type(&cast.ty));
                quote_spanned!(span=> __s::cast::<_, #ty>(#operand))
            }
            Expr::Assign(assignment) => {
                let (name, value, place) = (
                    self.temporary(),
                    self.value(&assignment.right)?,
                    self.assigned(&assignment.left)?,
                );
                quote!({ let #name = #value; __s::store(#place, #name) })
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Tuple(tuple) if tuple.elems.is_empty() => quote!(__s::unit()),
            Expr::Tuple(tuple) => self.constructor(
                None,
                tuple.elems.iter().enumerate().map(|(index, part)| (index.into(), part)),
            )?,
            Expr::Array(array) => {
                let elements = array
                    .elems
                    .iter()
                    .map(|element| self.value(element))
                    .collect::<Result<Vec<_>>>()?;
                quote!(__s::array([#(#elements),*]))
            }
            Expr::Struct(record) if record.rest.is_some() => {
                return unsupported("`..` in a struct literal", expression);
            }
            Expr::Struct(record) => self.constructor(
                Some(&record.path),
                record.fields.iter().map(|field| (field.member.clone(), &field.expr)),
            )?,
            Expr::Call(call) => self.call(call)?,
            Expr::MethodCall(call) => {
                let (place, callee) = (self.temporary(), self.temporary());
                let (receiver, arguments) =
                    (self.place(&call.receiver)?, self.arguments(&call.args)?);
                let (twin, mut generics) = (twin_name(&call.method), call.turbofish.clone());
                generics.iter_mut().for_each(|generics| {
                    MakeStatic.visit_angle_bracketed_generic_arguments_mut(generics)
                });
                quote_spanned!(call.method.span()=> {
                    let #place = #receiver;
                    let #callee = __s::resolve(|| (*__s::witness(#place)).#twin #generics());
                    __s::call(#callee, __s::cons(__s::receiver(#callee, #place), #arguments))
                })
            }
            _ => self.control(expression)?,
        })
    }

    fn assigned(&mut self, target: &Expr) -> Result<TokenStream> {
        let mut part = target;
        while let Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Group(syn::ExprGroup { expr: inner, .. }) = part
        {
            part = inner;
        }
        match part {
            Expr::Path(_) if self.local_named(part).is_none() => {
                unsupported("an assignment to a static", target)
            }
            Expr::Index(_) => unsupported("an assignment to an element", target),
            Expr::Tuple(_) | Expr::Struct(_) | Expr::Array(_) => {
                unsupported("a destructuring assignment", target)
            }
            _ => self.place(target),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Result<TokenStream> {
        let (left, right, span) = (&binary.left, &binary.right, binary.op.span());
        let (function, op) = match binary.op {
            BinOp::And(_) => {
                return self.value(&parse_quote!(if (#left) { #right } else { false }));
            }
            BinOp::Or(_) => return self.value(&parse_quote!(if (#left) { true } else { #right })),
            BinOp::Eq(_) | BinOp::Ne(_) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                let equal = quote_spanned!(span=> __s::equal(#left, #right));
                return Ok(if matches!(binary.op, BinOp::Eq(_)) {
                    equal
                } else {
                    quote!(__s::not(#equal))
                });
            }
            BinOp::Lt(_) => ("compare", quote!(Comparison::Lt)),
            BinOp::Le(_) => ("compare", quote!(Comparison::Le)),
            BinOp::Gt(_) => ("compare", quote!(Comparison::Gt)),
            BinOp::Ge(_) => ("compare", quote!(Comparison::Ge)),
            BinOp::Add(_) | BinOp::AddAssign(_) => ("arithmetic", quote!(Arithmetic::Add)),
            BinOp::Sub(_) | BinOp::SubAssign(_) => ("arithmetic", quote!(Arithmetic::Sub)),
            BinOp::Mul(_) | BinOp::MulAssign(_) => ("arithmetic", quote!(Arithmetic::Mul)),
            BinOp::Div(_) | BinOp::DivAssign(_) => ("arithmetic", quote!(Arithmetic::Div)),
            BinOp::Rem(_) | BinOp::RemAssign(_) => ("arithmetic", quote!(Arithmetic::Rem)),
            BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => ("arithmetic", quote!(Arithmetic::And)),
            BinOp::BitOr(_) | BinOp::BitOrAssign(_) => ("arithmetic", quote!(Arithmetic::Or)),
            BinOp::BitXor(_) | BinOp::BitXorAssign(_) => ("arithmetic", quote!(Arithmetic::Xor)),
            BinOp::Shl(_) | BinOp::ShlAssign(_) => ("shift", quote!(Arithmetic::Shl)),
            BinOp::Shr(_) | BinOp::ShrAssign(_) => ("shift", quote!(Arithmetic::Shr)),
            _ => return unsupported("this operator", &binary.op),
        };
        let assigns =
            function != "compare" && binary.op.to_token_stream().to_string().ends_with('=');
        let function = Ident::new(function, span);
        if assigns {
            let (operand, target) = (self.temporary(), self.temporary());
            let (value, place) = (self.value(right)?, self.assigned(left)?);
            return Ok(quote_spanned!(span=> {
                let (#operand, #target) = (#value, #place);
                __s::store(#target, __s::#function(__s::#op, __s::load(#target), #operand))
            }));
        }
        let (left, right) = (self.value(left)?, self.value(right)?);
        Ok(quote_spanned!(span=> __s::#function(__s::#op, #left, #right)))
    }

    /// A struct, a variant or, without a path, a tuple.
    fn constructor<'a>(
        &mut self,
        path: Option<&Path>,
        fields: impl Iterator<Item = (Member, &'a Expr)>,
    ) -> Result<TokenStream> {
        let (mut members, mut parts, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (member, expression) in fields {
            members.push(member);
            parts.push(self.temporary());
            values.push(self.value(expression)?);
        }
        let names = members.iter().map(|member| member.to_token_stream().to_string());
        let variant = path.map(variant_name).unwrap_or_default();
        let whole = match path {
            Some(path) => quote!(#path { #(#members: __s::peek(#parts)),* }),
            None => quote!((#(__s::peek(#parts),)*)),
        };
        Ok(quote_spanned!(path.span()=> {
            #(let #parts = #values;)*
            __s::construct(|| #whole, #variant, &[#((#names, #parts.0)),*])
        }))
    }

    fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<TokenStream> {
        let values = arguments
            .into_iter()
            .map(|argument| self.value(argument))
            .collect::<Result<Vec<_>>>()?;
        Ok(values
            .iter()
            .rev()
            .fold(quote!(__s::unit()), |rest, first| quote!(__s::cons(#first, #rest))))
    }

    fn call(&mut self, call: &syn::ExprCall) -> Result<TokenStream> {
        let (Expr::Path(mut function), None) =
            (made_static(&call.func), self.local_named(&call.func))
        else {
            return unsupported("a call through a closure or a pointer", &call.func);
        };
        let segments = &mut function.path.segments;
        let last = segments.len() - 1;
        let name = segments[last].ident.clone();
        if is_capitalized(&name) {
            let fields = call.args.iter().enumerate().map(|(index, part)| (index.into(), part));
            return self.constructor(Some(&function.path), fields);
        }
        let owner = last.checked_sub(1).map(|index| &segments[index].ident);
        let is_type = |owner: &Ident| {
            is_capitalized(owner) || PRIMITIVE_TYPES.iter().any(|name| owner == name)
        };
        let is_associated = function.qself.is_some() || owner.is_some_and(is_type);
        // Only the argument says which `impl From` is meant.
        if is_associated && name == "from" && call.args.len() == 1 {
            let value = self.value(&call.args[0])?;
            return Ok(quote_spanned!(name.span()=> __s::methods::convert(#value, #function)));
        }
        let twin = if is_associated {
            segments[last].ident = twin_name(&name);
            quote!(#function)
        } else {
            free_twin(function.path)
        };
        let arguments = self.arguments(&call.args)?;
        Ok(quote_spanned!(name.span()=> __s::call(__s::resolve(#twin), #arguments)))
    }
}
