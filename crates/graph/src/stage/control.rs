//! Control flow: labels, loops, `return`, `?` and `for`.

use std::marker::PhantomData;

use super::builder::with;
use super::*;
use crate::{Binary, BlockKind, End, Node};

/// A point that jumps bring a `T` to.
pub struct Label<T>(u32, PhantomData<fn() -> T>);

impl<T> Clone for Label<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Label<T> {}

#[inline(never)]
fn new_label() -> u32 {
    with(|builder| builder.label())
}

#[inline(never)]
fn jump_to(label: u32, value: Leaves) {
    let value = value.nodes();
    with(|builder| builder.jump(label, &value));
}

#[inline(never)]
fn bind_label(label: u32) -> Leaves {
    Leaves::of(&with(|builder| builder.bind(label, BlockKind::Plain)))
}

#[inline(always)]
pub fn label<T>() -> Label<T> {
    Label(new_label(), PhantomData)
}

#[inline(always)]
pub fn jump<T>(label: Label<T>, value: Sym<T>) {
    jump_to(label.0, value.0);
}

#[inline(never)]
pub fn goto(label: Label<()>) {
    jump_to(label.0, Leaves::default());
}

#[inline(always)]
pub fn bind<T>(label: Label<T>) -> Sym<T> {
    bind_label(label.0).typed()
}

#[inline(never)]
pub fn require(condition: Sym<bool>, otherwise: Label<()>) {
    require_node(condition.0.node(0), otherwise);
}

pub(super) fn require_node(condition: Node, otherwise: Label<()>) {
    with(|builder| builder.require(condition, otherwise.0));
}

/// Emits the code of a label that never rejoins, then carries on where it was.
#[inline(never)]
pub fn aside(at: Label<()>, body: &mut dyn FnMut()) {
    let resume = label();
    goto(resume);
    bind(at);
    body();
    trap::<()>();
    bind(resume);
}

/// Traps unless the condition holds.
pub(super) fn check(condition: Node) {
    let failed = label();
    require_node(condition, failed);
    aside(failed, &mut || {});
}

#[inline(never)]
pub fn loop_header(explode: bool) -> Label<()> {
    let header = label();
    goto(header);
    with(|builder| {
        builder.bind(header.0, if explode { BlockKind::Exploded } else { BlockKind::Loop })
    });
    header
}

/// Ends the body of a loop.
#[inline(never)]
pub fn close_loop(header: Label<()>) {
    goto(header);
    with(|builder| builder.end_iteration(header.0));
}

/// The value of an expression that does not finish.
#[inline(always)]
pub fn never<T>() -> Sym<T> {
    Leaves::default().typed()
}

#[inline(always)]
pub fn unit() -> Sym<()> {
    Leaves::default().typed()
}

#[inline(never)]
fn finish(end: End, value: Leaves) {
    let value = value.nodes();
    with(|builder| builder.end(end, &value));
}

#[inline(always)]
pub fn trap<T>() -> Sym<T> {
    finish(End::Trap, Leaves::default());
    never()
}

#[inline(always)]
pub fn leave<R, T>(_result_type: PhantomData<R>, value: Sym<R>) -> Sym<T> {
    finish(End::Return, value.0);
    never()
}

/// The `?` operator, in a function that returns `R`.
#[diagnostic::on_unimplemented(
    message = "staged code cannot use `?` on `{Self}` in a function that returns `{R}`",
    note = "to convert an error, put #[staged] on its `impl From`"
)]
pub trait Try<R>: Sized {
    type Output;
    fn branch(value: Sym<Self>) -> Sym<Self::Output>;
}

#[inline(always)]
pub fn question<R, T: Try<R>>(_result_type: PhantomData<R>, value: Sym<T>) -> Sym<T::Output> {
    T::branch(value)
}

impl<T: Stage, U: Stage> Try<Option<U>> for Option<T> {
    type Output = T;

    #[inline(never)]
    fn branch(value: Sym<Self>) -> Sym<T> {
        let absent = label();
        require_variant(value, "Some", absent);
        aside(absent, &mut || finish(End::Return, lit(None::<U>).0));
        value.0.skip(1).typed()
    }
}

impl<T: Stage, E: Stage, U: Stage, F: Stage + methods::StagedFrom<E>> Try<Result<U, F>>
    for Result<T, E>
where
    (E, F): 'static,
{
    type Output = T;

    #[inline(never)]
    fn branch(value: Sym<Self>) -> Sym<T> {
        let failed = label();
        require_variant(value, "Ok", failed);
        aside(failed, &mut || {
            let error = value.0.skip(1 + T::LEAVES).typed();
            let converted = call(resolve(F::from__must_be_staged_or_boundary), cons(error, unit()));
            finish(End::Return, construct_variant::<Result<U, F>>("Err", &[("0", converted.0)]));
        });
        value.0.slice(1..1 + T::LEAVES).typed()
    }
}

/// The state of a `for` loop over integers.
pub struct Counter<T> {
    next: Place<T>,
    end: Sym<T>,
    /// For `..=`, whether `next` is still to be visited.
    more: Option<Place<bool>>,
}

#[inline(never)]
pub fn range<T: Integer>(start: Sym<T>, end: Sym<T>, inclusive: bool) -> Counter<T> {
    let more = inclusive.then(|| variable(compare(Comparison::Le, start, end)));
    Counter { next: variable(start), end, more }
}

impl<T: Integer> Counter<T> {
    #[inline(never)]
    pub fn step(&self, exit: Label<()>) -> Sym<T> {
        let current = load(self.next);
        let before_end = compare(Comparison::Lt, current, self.end);
        require(self.more.map_or(before_end, load), exit);
        if let Some(more) = self.more {
            store(more, before_end);
        }
        let one = Leaves::from(constant(Type::Int, 1)).typed();
        store(self.next, arithmetic(Arithmetic::Add, current, one));
        current
    }
}

/// The state of a `for` loop over a slice.
pub struct Cursor<T: 'static> {
    index: Counter<usize>,
    slice: Sym<&'static [T]>,
}

#[inline(never)]
pub fn iterate<S: Slice>(slice: Sym<S>) -> Cursor<S::Item> {
    Cursor { index: range(lit(0), slice.0.skip(1).typed(), false), slice: slice.0.typed() }
}

#[diagnostic::on_unimplemented(
    message = "a staged `for` loop cannot run over `{Self}`",
    note = "use `a..b`, `a..=b` or a slice, or move the loop into a #[boundary] function"
)]
pub trait Slice {
    type Item: 'static;
}

impl<T: 'static> Slice for &'static [T] {
    type Item = T;
}

impl<T> Cursor<T> {
    #[inline(never)]
    pub fn step(&self, exit: Label<()>) -> Sym<&'static T> {
        let index = self.index.step(exit).0.node(0);
        Leaves::from(Pointer::to(self.slice.0.node(0)).element(index, size_of::<T>()).address())
            .typed()
    }
}

pub(super) fn binary(op: Binary, left: Node, right: Node) -> Node {
    emit(Op::Binary(op), op.signature().1, &[left, right])
}
