//! Calls. A twin returns a [`Callee`], whose type alone says how to emit a call to its function.
//!
//! Arguments are typed as a list, `(A, (B, ()))`, so that one signature serves every arity.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::builder::with;
use super::*;
use crate::{Block, Boundary, Effects, End, Panic};

pub trait Callee {
    type Arguments;
    type Output;
    /// The function's graph, if it has one.
    const SNIPPET: Option<&'static Snippet> = None;
    fn emit(arguments: Leaves) -> Leaves;
}

/// Makes a closure that captures nothing out of its type.
fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and a twin has named a value of it, so it is inhabited.
    unsafe { std::mem::zeroed() }
}

/// A snippet is built once and stored. Being cold keeps its builder small, and out of the pages that a
/// short program touches.
#[cold]
fn build<F: Fn() + Copy>() {
    conjure::<F>()()
}

pub struct Inlined<A, R, F>(PhantomData<(A, R, F)>);

pub fn inlined<A, R, F: Fn() + Copy>(_body: F) -> Inlined<A, R, F> {
    Inlined(PhantomData)
}

impl<A, R, F: Fn() + Copy> Inlined<A, R, F> {
    const KEY: &'static Snippet = &Snippet {
        type_name: std::any::type_name::<F>,
        build: build::<F>,
        dispatch: None,
        substitute: None,
    };
}

impl<A, R: Stage, F: Fn() + Copy> Callee for Inlined<A, R, F> {
    type Arguments = A;
    type Output = R;
    const SNIPPET: Option<&'static Snippet> = Some(Self::KEY);

    #[inline(always)]
    fn emit(arguments: Leaves) -> Leaves {
        emit_inline(Self::KEY, R::types, arguments)
    }
}

#[inline(never)]
fn emit_inline(
    snippet: &'static Snippet,
    results: fn(&mut Vec<Type>),
    arguments: Leaves,
) -> Leaves {
    let arguments = arguments.nodes();
    Leaves::of(&with(|builder| {
        if builder.current.is_none() {
            return Vec::new();
        }
        let next = builder.graph.add_block();
        builder.end(End::Inline(snippet, next), &arguments);
        builder.current = Some(next);
        collect_types(results).into_iter().map(|ty| builder.graph.add_param(next, ty)).collect()
    }))
}

/// Emits a call through a table, which is the first argument. Where that is not a constant, the
/// twin's function is called with all the arguments.
///
/// # Safety
/// The table must be as the `dispatch` of a [`Snippet`] says.
pub unsafe fn dispatch<const OFFSET: usize, C: Callee<Arguments: Stage, Output: Stage>>(
    _twin: impl FnOnce() -> C,
    arguments: Leaves,
) -> Leaves {
    let snippet = const { &Snippet { dispatch: Some(OFFSET), ..only_calling::<C>() } };
    emit_inline(snippet, C::Output::types, arguments)
}

/// A snippet that is one call.
const fn only_calling<C: Callee<Arguments: Stage>>() -> Snippet {
    let build = || {
        let results = C::emit(parameter::<C::Arguments>().0).nodes();
        with(|builder| builder.end(End::Return, &results));
    };
    Snippet { type_name: std::any::type_name::<C>, build, dispatch: None, substitute: None }
}

pub struct Substituted<C, S>(PhantomData<(C, S)>);

/// A boundary whose calls become those of a staged function with the same signature.
pub fn substituted<C: Callee, S: Callee<Arguments = C::Arguments, Output = C::Output>>(
    _original: C,
    _substitute: impl FnOnce() -> S,
) -> Substituted<C, S> {
    Substituted(PhantomData)
}

impl<C: Callee<Arguments: Stage, Output: Stage>, S: Callee> Callee for Substituted<C, S> {
    type Arguments = C::Arguments;
    type Output = C::Output;

    #[inline(always)]
    fn emit(arguments: Leaves) -> Leaves {
        let snippet = const {
            let substitute = || const { S::SNIPPET.expect("a substitute must be #[staged]") };
            &Snippet { substitute: Some(substitute), ..only_calling::<C>() }
        };
        emit_inline(snippet, C::Output::types, arguments)
    }
}

pub const ANY: u8 = 0;
pub const READS: u8 = 1;
pub const FOLDS: u8 = 2;

/// `L` is the body of an intrinsic, or else something without a snippet.
pub struct Called<
    const EFFECTS: u8,
    const COLD: bool,
    A,
    R,
    F,
    L = Primitive<A, R, fn(Leaves) -> Leaves>,
>(PhantomData<(A, R, F, L)>);

impl<const EFFECTS: u8, const COLD: bool, A, R, F> Called<EFFECTS, COLD, A, R, F> {
    pub fn lowered_to<L: Callee<Arguments = A, Output = R>>(
        self,
        _body: L,
    ) -> Called<EFFECTS, COLD, A, R, F, L> {
        Called(PhantomData)
    }
}

pub fn boundary<const EFFECTS: u8, const COLD: bool, A, R, F: Fn(A) -> R + Copy>(
    _call: F,
) -> Called<EFFECTS, COLD, A, R, F> {
    Called(PhantomData)
}

impl<const EFFECTS: u8, const COLD: bool, A: Stage, R: Stage, F: Fn(A) -> R + Copy, L: Callee>
    Callee for Called<EFFECTS, COLD, A, R, F, L>
{
    type Arguments = A;
    type Output = R;

    #[inline(always)]
    fn emit(arguments: Leaves) -> Leaves {
        let boundary = const {
            assert!(!std::mem::needs_drop::<R>(), "staged code never drops; return a reference");
            &Boundary {
                type_name: std::any::type_name::<F>,
                shim: shim::<A, R, F>,
                results: R::types,
                result_words: R::WORDS,
                effects: [Effects::Any, Effects::Reads, Effects::Folds][EFFECTS as usize],
                cold: COLD,
                lowering: L::SNIPPET,
            }
        };
        emit_boundary(boundary, arguments)
    }
}

unsafe extern "C" fn shim<A: Stage, R: Stage, F: Fn(A) -> R + Copy>(buffer: *mut u64) {
    // SAFETY: the contract of `Boundary::shim`.
    unsafe {
        let words = buffer.add(1);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            conjure::<F>()(A::read_words(words)).write_words(words)
        }));
        *buffer =
            outcome.map_or_else(|panic| Box::into_raw(Box::<Panic>::new(panic)) as u64, |()| 0);
    }
}

#[inline(never)]
pub(super) fn emit_boundary(boundary: &'static Boundary, arguments: Leaves) -> Leaves {
    let call = emit(Op::Call(boundary), Type::None, &arguments.nodes());
    let mut offset = 0;
    let result = |ty: Type| {
        let node = emit(Op::Result(offset), ty, &[call]);
        offset += ty.words() as u32;
        node
    };
    Leaves::of(&boundary.result_types().into_iter().map(result).collect::<Vec<_>>())
}

/// A function whose nodes Porcini emits by hand: the leaves of staging.
pub struct Primitive<A, R, F>(PhantomData<(A, R, F)>);

pub fn primitive<A, R, F: Fn(Leaves) -> Leaves + Copy>(_emit: F) -> Primitive<A, R, F> {
    Primitive(PhantomData)
}

impl<A, R, F: Fn(Leaves) -> Leaves + Copy> Callee for Primitive<A, R, F> {
    type Arguments = A;
    type Output = R;

    fn emit(arguments: Leaves) -> Leaves {
        conjure::<F>()(arguments)
    }
}

#[inline(always)]
pub fn resolve<C: Callee>(_twin: impl FnOnce() -> C) -> PhantomData<C> {
    PhantomData
}

#[inline(always)]
pub fn call<C: Callee>(_: PhantomData<C>, arguments: Sym<C::Arguments>) -> Sym<C::Output> {
    C::emit(arguments.0).typed()
}

pub(super) fn emit_call<C: Callee>(_: C, arguments: Leaves) -> Leaves {
    C::emit(arguments)
}

#[inline(always)]
pub fn receiver<C: Callee<Arguments = (To, Rest)>, To, Rest, T: Receiver<To>>(
    _: PhantomData<C>,
    place: Place<T>,
) -> Sym<To> {
    T::adjust(place).typed()
}

#[inline(always)]
pub fn cons<A, Rest>(first: Sym<A>, rest: Sym<Rest>) -> Sym<(A, Rest)> {
    pair(first.0, rest.0).typed()
}

#[inline(never)]
fn pair(first: Leaves, rest: Leaves) -> Leaves {
    Leaves::concat(&[first, rest])
}

#[inline(always)]
pub fn parameter<T: Stage>() -> Sym<T> {
    const {
        assert!(
            !std::mem::needs_drop::<T>(),
            "staged code never drops; pass this value by reference"
        )
    };
    add_parameters(T::types).typed()
}

#[inline(never)]
fn add_parameters(types: fn(&mut Vec<Type>)) -> Leaves {
    let types = collect_types(types);
    Leaves::of(&with(|builder| {
        types.iter().map(|&ty| builder.graph.add_param(Block::ENTRY, ty)).collect::<Vec<_>>()
    }))
}

/// The graph of a `#[staged]` function, given its twin.
pub fn snippet_of<C: Callee>(_twin: impl FnOnce() -> C) -> &'static Snippet {
    const { C::SNIPPET.expect("only a #[staged] function has a snippet") }
}

/// What a call resolves to when its function has no twin.
pub trait Unstaged {
    fn twin<A, R>() -> Primitive<A, R, fn(Leaves) -> Leaves>
    where
        Self: HasTwin,
    {
        Primitive(PhantomData)
    }
}

impl<T> Unstaged for T {}

#[diagnostic::on_unimplemented(
    message = "staged code calls a function that is neither #[staged] nor a #[boundary]",
    label = "partial evaluation cannot see into this function",
    note = "mark it #[staged] to have it inlined, or #[boundary] to have it called; declare it in a module, not in a function"
)]
pub trait HasTwin {}
