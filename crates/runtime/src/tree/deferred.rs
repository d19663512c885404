//! Functions whose trees are built when they are first called.
//!
//! Each context has all of a language's library, and most programs call little of it.

use std::cell::OnceCell;

use porcini_heap::{Cx, Gc, Trace};

use super::generate::{self, Shared};
use super::{Expr, Signature, Tree};
use crate::machine::Vm;
use crate::prototype::{Body, Code};
use crate::{Language, Prototype};

pub(crate) type Recipe = dyn for<'gc> Fn(Cx<'gc>, &mut Tree<'gc>, &[Expr], &[Expr]) -> Expr;

impl<'gc> Prototype<'gc> {
    /// The prototype of a library's functions, whose code costs nothing until one is called. `body`
    /// then builds it from the values of the `C` captured variables and of the `N` parameters.
    ///
    /// # Panics
    /// At that call, if the body is too large for the bytecode.
    pub fn deferred<const C: usize, const N: usize>(
        cx: Cx<'gc>,
        language: &'static Language,
        signature: Signature,
        body: impl for<'a> Fn(Cx<'a>, &mut Tree<'a>, [Expr; C], [Expr; N]) -> Expr + 'static,
    ) -> Gc<'gc, Self> {
        let recipe: Box<Recipe> = Box::new(move |cx, tree, captured, parameters| {
            body(
                cx,
                tree,
                std::array::from_fn(|at| captured[at]),
                std::array::from_fn(|at| parameters[at]),
            )
        });
        let (counts, source) = ((signature.named_among(N), C), Vm::of(cx).no_source.clone());
        let body = Body::Bytecode(Code { built: OnceCell::new(), recipe: Some(recipe) });
        Self::new(cx, language, source, Signature { builtin: true, ..signature }, counts, body)
    }

    /// Makes the bytecode of a deferred function, unless it has it.
    #[inline]
    pub(crate) fn build(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        if this.first_instruction.get().is_null() {
            Self::follow_recipe(this, cx);
        }
    }

    #[cold]
    fn follow_recipe(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        let Body::Bytecode(Code { built, recipe: Some(recipe) }) = &this.body else { return };
        let mut tree = Tree::new(cx, this.language, "");
        let captured: Vec<_> = (0..this.capture_count).map(|_| tree.variable()).collect();
        tree.begin_function();
        let count = this.parameters() + usize::from(this.signature.variadic);
        let parameters: Vec<_> = (0..count).map(|_| tree.variable()).collect();
        let [outer, own]: [Vec<_>; 2] =
            [&captured, &parameters].map(|all| all.iter().map(|&it| tree.load(it)).collect());
        let body = recipe(cx, &mut tree, &outer, &own);
        tree.end_function(this.signature.clone(), &parameters, body);
        let outermost = tree.functions.len() as u32 - 1;
        let (code, captured) = generate::bytecode(&mut Shared::new(&tree), outermost, captured, 0)
            .expect("a library's function fits the bytecode");
        assert!(captured.len() == this.capture_count, "a variable is used outside its scope");
        cx.charge(size_of_val(&*code) + code.owned_bytes());
        built.get_or_init(|| code);
        this.remember(cx);
        this.open_entry();
    }
}
