//! Translates blocks, statements, branches, loops and the macros that staged code knows.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{
    Attribute, BinOp, Block, Error, Expr, Ident, Label, Lifetime, Local, Macro, Pat, RangeLimits,
    Result, Stmt, Token, parse_quote,
};

use super::{Translator, static_type, unsupported};

/// Where `break` and `continue` lead.
pub struct Target {
    name: Option<Lifetime>,
    /// Absent for a labelled block.
    header: Option<Ident>,
    exit: Ident,
}

fn macro_name(invocation: &Macro) -> String {
    invocation.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

fn panics(invocation: &Macro) -> bool {
    matches!(macro_name(invocation).as_str(), "panic" | "unreachable")
}

/// Whether an expression has the type `!`, which a twin's `Sym` cannot have.
fn diverges(expression: &Expr) -> bool {
    match expression {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(invocation) => panics(&invocation.mac),
        Expr::Block(block) => block.label.is_none() && block_diverges(&block.block),
        Expr::Unsafe(block) => block_diverges(&block.block),
        Expr::If(choice) => {
            block_diverges(&choice.then_branch)
                && choice.else_branch.as_ref().is_some_and(|(_, other)| diverges(other))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Loop(repeat) => {
            let mut search = FindBreak { label: repeat.label.as_ref(), depth: 0, found: false };
            search.visit_block(&repeat.body);
            !search.found
        }
        _ => false,
    }
}

fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(|statement| match statement {
        Stmt::Expr(expression, _) => diverges(expression),
        Stmt::Macro(statement) => panics(&statement.mac),
        _ => false,
    })
}

struct FindBreak<'a> {
    label: Option<&'a Label>,
    depth: usize,
    found: bool,
}

impl Visit<'_> for FindBreak<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Break(exit) = expression {
            self.found |= match &exit.label {
                Some(name) => self.label.is_some_and(|label| label.name == *name),
                None => self.depth == 0,
            };
        }
        let nests =
            usize::from(matches!(expression, Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_)));
        self.depth += nests;
        syn::visit::visit_expr(self, expression);
        self.depth -= nests;
    }
}

impl Translator {
    pub(super) fn block(&mut self, block: &Block) -> Result<TokenStream> {
        self.scoped(|this| {
            let mut statements = TokenStream::new();
            let mut tail =
                if block_diverges(block) { quote!(__s::never()) } else { quote!(__s::unit()) };
            for (index, statement) in block.stmts.iter().enumerate() {
                match statement {
                    Stmt::Local(local) => statements.extend(this.local(local)?),
                    Stmt::Expr(expression, None) if index + 1 == block.stmts.len() => {
                        tail = this.value(expression)?
                    }
                    Stmt::Expr(expression, semicolon) => {
                        let ty = (diverges(expression) || semicolon.is_none())
                            .then(|| quote!(: __s::Sym<()>));
                        let value = this.value(expression)?;
                        statements.extend(quote!(let _ #ty = #value;));
                    }
                    Stmt::Macro(statement) => {
                        let value = this.invocation(&statement.mac)?;
                        statements.extend(quote!(let _: __s::Sym<()> = #value;));
                    }
                    Stmt::Item(item) => statements.extend(quote!(#item)),
                }
            }
            Ok(quote!({ #statements #tail }))
        })
    }

    fn local(&mut self, local: &Local) -> Result<TokenStream> {
        let value = self.temporary();
        let Some(initializer) = &local.init else {
            let (pattern, ty) = match &local.pat {
                Pat::Type(typed) => (&*typed.pat, static_type(&typed.ty)),
                pattern => (pattern, parse_quote!(_)),
            };
            let Pat::Ident(name) = pattern else {
                return unsupported("a pattern without a value", pattern);
            };
            let name = &name.ident;
            self.locals.push(name.clone());
            return Ok(quote!(let #name = __s::variable::<#ty>(__s::unassigned());));
        };
        let initial = self.value(&initializer.expr)?;
        let Some((_, otherwise)) = &initializer.diverge else {
            let bindings = self.irrefutable(&local.pat, &value)?;
            return Ok(quote!(let #value = #initial; #bindings));
        };
        // The `else` block must not see the new bindings, so it becomes a closure before them.
        let (mismatch, fallback) = (self.temporary(), self.temporary());
        let otherwise = self.value(otherwise)?;
        let bindings = self.pattern(&local.pat, &value, &mismatch)?;
        Ok(quote! {
            let #value = #initial;
            let #mismatch = __s::label();
            let mut #fallback = || { let _: __s::Sym<()> = #otherwise; };
            #bindings
            __s::aside(#mismatch, &mut #fallback);
        })
    }

    /// Statements that leave for `otherwise` unless the condition holds.
    fn condition(&mut self, condition: &Expr, otherwise: &Ident) -> Result<TokenStream> {
        match condition {
            Expr::Let(test) => {
                let (name, value) = (self.temporary(), self.value(&test.expr)?);
                let bindings = self.pattern(&test.pat, &name, otherwise)?;
                Ok(quote!(let #name = #value; #bindings))
            }
            Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
                let (left, right) = (
                    self.condition(&both.left, otherwise)?,
                    self.condition(&both.right, otherwise)?,
                );
                Ok(quote!(#left #right))
            }
            _ => {
                let value = self.value(condition)?;
                Ok(quote!(__s::require(#value, #otherwise);))
            }
        }
    }

    /// Translates the expressions that transfer control, and refuses any other.
    pub(super) fn control(&mut self, expression: &Expr) -> Result<TokenStream> {
        match expression {
            Expr::Block(block) if block.label.is_none() => self.block(&block.block),
            Expr::Block(block) => {
                let exit = self.temporary();
                let name = block.label.as_ref().map(|label| label.name.clone());
                self.targets.push(Target { name, header: None, exit: exit.clone() });
                let body = self.block(&block.block)?;
                self.targets.pop();
                Ok(quote!({ let #exit = __s::label(); __s::jump(#exit, #body); __s::bind(#exit) }))
            }
            Expr::Unsafe(block) => self.block(&block.block),
            Expr::If(choice) => {
                let (done, otherwise) = (self.temporary(), self.temporary());
                let (condition, then) = self.scoped(|this| {
                    Ok((
                        this.condition(&choice.cond, &otherwise)?,
                        this.block(&choice.then_branch)?,
                    ))
                })?;
                let alternative =
                    self.value_or_unit(choice.else_branch.as_ref().map(|(_, other)| &**other))?;
                Ok(quote!({
                    let (#done, #otherwise) = (__s::label(), __s::label());
                    { #condition __s::jump(#done, #then); }
                    __s::bind(#otherwise);
                    __s::jump(#done, #alternative);
                    __s::bind(#done)
                }))
            }
            Expr::Match(choice) => self.choice(choice),
            Expr::Loop(repeat) => {
                self.repeat(&repeat.attrs, &repeat.label, &repeat.body, |_, _| Ok(quote!()))
            }
            Expr::While(repeat) => {
                self.repeat(&repeat.attrs, &repeat.label, &repeat.body, |this, exit| {
                    this.condition(&repeat.cond, exit)
                })
            }
            Expr::ForLoop(repeat) => self.iteration(repeat),
            Expr::Break(exit) => {
                let label = self.target(exit.label.as_ref(), exit)?.exit.clone();
                let value = self.value_or_unit(exit.expr.as_deref())?;
                Ok(quote!({ __s::jump(#label, #value); __s::never() }))
            }
            Expr::Continue(next) => {
                let header = &self.target(next.label.as_ref(), next)?.header;
                Ok(quote!({ __s::goto(#header); __s::never() }))
            }
            Expr::Return(leave) => {
                let value = self.value_or_unit(leave.expr.as_deref())?;
                Ok(quote!(__s::leave(__result, #value)))
            }
            Expr::Try(attempt) => {
                let value = self.value(&attempt.expr)?;
                let function = quote_spanned!(attempt.question_token.span()=> question);
                Ok(quote!(__s::#function(__result, #value)))
            }
            Expr::Macro(invocation) => self.invocation(&invocation.mac),
            Expr::Closure(_) => unsupported("a closure", expression),
            _ => unsupported("this kind of expression", expression),
        }
    }

    fn value_or_unit(&mut self, expression: Option<&Expr>) -> Result<TokenStream> {
        expression.map_or(Ok(quote!(__s::unit())), |expression| self.value(expression))
    }

    fn target(&self, name: Option<&Lifetime>, at: &impl Spanned) -> Result<&Target> {
        let matches = |target: &&Target| {
            name.map_or(target.header.is_some(), |name| target.name.as_ref() == Some(name))
        };
        self.targets
            .iter()
            .rfind(matches)
            .ok_or_else(|| Error::new(at.span(), "there is no such loop here"))
    }

    fn choice(&mut self, choice: &syn::ExprMatch) -> Result<TokenStream> {
        let (subject, done) = (self.temporary(), self.temporary());
        let value = self.value(&choice.expr)?;
        let mut arms = TokenStream::new();
        for arm in &choice.arms {
            // Each alternative gets its own copy of the arm, since each binds its own variables.
            let alternatives = match &arm.pat {
                Pat::Or(alternatives) if super::pattern::binds(&arm.pat) => {
                    alternatives.cases.iter().collect()
                }
                pattern => vec![pattern],
            };
            for pattern in alternatives {
                let next = self.temporary();
                arms.extend(self.scoped(|this| {
                    let bindings = this.pattern(pattern, &subject, &next)?;
                    let guard = arm
                        .guard
                        .as_ref()
                        .map(|(_, guard)| this.condition(guard, &next))
                        .transpose()?;
                    let body = this.value(&arm.body)?;
                    Ok(quote! {
                        let #next = __s::label::<()>();
                        { #bindings #guard __s::jump(#done, #body); }
                        __s::bind(#next);
                    })
                })?);
            }
        }
        Ok(
            quote!({ let #subject = #value; let #done = __s::label(); #arms __s::trap::<()>(); __s::bind(#done) }),
        )
    }

    fn repeat(
        &mut self,
        attributes: &[Attribute],
        label: &Option<Label>,
        body: &Block,
        test: impl FnOnce(&mut Self, &Ident) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let explode = attributes.iter().any(|attribute| attribute.path().is_ident("explode"));
        let (header, exit) = (self.temporary(), self.temporary());
        let name = label.as_ref().map(|label| label.name.clone());
        self.targets.push(Target { name, header: Some(header.clone()), exit: exit.clone() });
        let (test, body) = self.scoped(|this| Ok((test(this, &exit)?, this.block(body)?)))?;
        self.targets.pop();
        Ok(quote!({
            let #exit = __s::label();
            let #header = __s::loop_header(#explode);
            { #test let _: __s::Sym<()> = #body; }
                        __s::close_loop(#header);
            __s::bind(#exit)
        }))
    }

    fn iteration(&mut self, repeat: &syn::ExprForLoop) -> Result<TokenStream> {
        let (cursor, item) = (self.temporary(), self.temporary());
        let start = match &*repeat.expr {
            Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
                let (start, end) = (self.value(start)?, self.value(end)?);
                let inclusive = matches!(limits, RangeLimits::Closed(_));
                quote!(__s::range(#start, #end, #inclusive))
            }
            slice => {
                let value = self.value(slice)?;
                quote_spanned!(slice.span()=> __s::iterate(#value))
            }
        };
        let body = self.repeat(&repeat.attrs, &repeat.label, &repeat.body, |this, exit| {
            let bindings = this.irrefutable(&repeat.pat, &item)?;
            Ok(quote!(let #item = #cursor.step(#exit); #bindings))
        })?;
        Ok(quote!({ let #cursor = #start; #body }))
    }

    fn invocation(&mut self, invocation: &Macro) -> Result<TokenStream> {
        match macro_name(invocation).as_str() {
            "panic" | "unreachable" => Ok(quote!(__s::trap())),
            "debug_assert" | "debug_assert_eq" => Ok(quote!(__s::unit())),
            "lifted" => {
                let value = &invocation.tokens;
                Ok(quote!(__s::lit(#value)))
            }
            "assert" => {
                let condition = invocation.parse_body_with(|input: ParseStream| {
                    let condition: Expr = input.parse()?;
                    input.parse::<TokenStream>().map(|_| condition)
                })?;
                self.value(&parse_quote!(if (#condition) {} else { panic!() }))
            }
            "matches" => {
                let (subject, rest) = invocation.parse_body_with(|input: ParseStream| {
                    let subject: Expr = input.parse()?;
                    input.parse::<Token![,]>()?;
                    Ok((subject, input.parse::<TokenStream>()?))
                })?;
                self.value(&syn::parse2(quote!(match (#subject) { #rest => true, _ => false }))?)
            }
            _ => unsupported("this macro", invocation),
        }
    }
}
