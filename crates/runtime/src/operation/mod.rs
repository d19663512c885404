//! Operations: what `#[operation]` generates, and what a specialization can return.

pub mod built_in;
pub mod profile;
pub mod site;

use porcini_graph::Snippet;
use porcini_graph::stage::Stage;
use porcini_heap::{Cx, Gc, HeapType, IntoValue, Symbol, Value, Values};
use porcini_macros::{Staged, staged};

use crate::machine::Vm;
use crate::machine::dispatch::generic;
use crate::machine::frames::Cursor;
use crate::{Result, Thrown};
use site::{Operands, Site};

/// What an operation's result is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It is the value of the expression.
    Value,
    /// It is dropped, and the expression is nil.
    Effect,
    /// It is a boolean that a branch tests.
    Predicate,
    /// It is the next value of a loop's counter, or none when the loop ends.
    Advance,
}

/// An operation of some language. Write one with `#[operation]`.
///
/// # Safety
/// The functions must agree on the type of the site's data, and the snippet must do as they do.
pub unsafe trait Operation {
    #[doc(hidden)]
    const KIND: Kind;
    #[doc(hidden)]
    const OPERANDS: usize;
    #[doc(hidden)]
    const VARIADIC: bool;
    #[doc(hidden)]
    const SPECIALIZATIONS: usize;
    #[doc(hidden)]
    const CONTINUATION: Option<fn() -> &'static OperationInfo>;

    /// Its description, which also identifies it.
    fn info() -> &'static OperationInfo;

    #[doc(hidden)]
    fn accepts_constants<'gc>(constant: &dyn Fn(usize) -> Option<Value<'gc>>) -> bool;

    /// Runs one specialization, unless it declines the operands.
    ///
    /// # Safety
    /// The site must be this operation's, and the specialization active in it.
    #[doc(hidden)]
    unsafe fn attempt<'gc>(
        index: usize,
        cx: Cx<'gc>,
        site: Site<'gc>,
        operands: Operands<'gc>,
    ) -> Option<Outcome<'gc>>;

    /// # Safety
    /// The site must be this operation's, and `specialize` must just have returned false.
    #[doc(hidden)]
    unsafe fn fallback<'gc>(
        cx: Cx<'gc>,
        site: Site<'gc>,
        operands: Operands<'gc>,
    ) -> Option<Outcome<'gc>>;

    /// Activates a specialization for operands that the active ones declined. False if none fits.
    ///
    /// # Safety
    /// The site must be this operation's, in the operands' callee.
    #[doc(hidden)]
    unsafe fn specialize<'gc>(cx: Cx<'gc>, site: Site<'gc>, operands: Operands<'gc>) -> bool;
}

/// The description of an operation.
pub struct OperationInfo {
    /// The name of its type.
    pub name: &'static str,
    /// The names of its specializations, without the fallback.
    pub specializations: &'static [&'static str],
    /// The graph that runs the active specializations of a site.
    #[doc(hidden)]
    pub snippet: fn() -> &'static Snippet,
    pub(crate) run: unsafe fn(&Vm, Cursor) -> Cursor,
    pub(crate) kind: Kind,
    pub(crate) operands: usize,
    pub(crate) variadic: bool,
    pub(crate) continuation: Option<fn() -> &'static OperationInfo>,
    pub(crate) accepts_constants: for<'gc> fn(&dyn Fn(usize) -> Option<Value<'gc>>) -> bool,
}

impl OperationInfo {
    #[doc(hidden)]
    pub const fn of<O: Operation>(
        name: &'static str,
        specializations: &'static [&'static str],
        snippet: fn() -> &'static Snippet,
    ) -> Self {
        Self {
            name,
            specializations,
            snippet,
            run: generic::<O>,
            kind: O::KIND,
            operands: O::OPERANDS,
            variadic: O::VARIADIC,
            continuation: O::CONTINUATION,
            accepts_constants: O::accepts_constants,
        }
    }
}

/// A guest call that an operation ends in. Its first result is the operation's or, if the
/// operation names a continuation with `then`, that one's first operand.
#[derive(Clone, Copy, Staged)]
pub struct Call<'gc> {
    pub(crate) callee: Value<'gc>,
    pub(crate) arguments: CallArguments<'gc>,
}

#[derive(Clone, Copy, Staged)]
pub(crate) enum CallArguments<'gc> {
    Zero,
    One(Value<'gc>),
    Two(Value<'gc>, Value<'gc>),
    Three(Value<'gc>, Value<'gc>, Value<'gc>),
}

impl<'gc> Call<'gc> {
    /// The callee and the arguments, for [`Scope::call`](crate::Scope::call).
    pub fn parts(self, cx: Cx<'gc>) -> (Value<'gc>, Values<'gc>) {
        let arguments = match self.arguments {
            CallArguments::Zero => Values::NONE,
            CallArguments::One(only) => Values::one(only),
            CallArguments::Two(first, second) => Values::from_slice(cx, &[first, second]),
            CallArguments::Three(first, second, third) => {
                Values::from_slice(cx, &[first, second, third])
            }
        };
        (self.callee, arguments)
    }
}

#[staged]
impl<'gc> Call<'gc> {
    /// A call without arguments.
    pub fn new(callee: Value<'gc>) -> Self {
        Call { callee, arguments: CallArguments::Zero }
    }

    /// The same call with one more argument.
    ///
    /// # Panics
    /// If it has three already.
    pub fn with(self, last: Value<'gc>) -> Self {
        let arguments = match self.arguments {
            CallArguments::Zero => CallArguments::One(last),
            CallArguments::One(first) => CallArguments::Two(first, last),
            CallArguments::Two(first, second) => CallArguments::Three(first, second, last),
            CallArguments::Three(..) => panic!("an operation's call has at most three arguments"),
        };
        Call { callee: self.callee, arguments }
    }
}

impl<'gc> Call<'gc> {
    /// Shows the callee, then the arguments.
    #[inline(always)]
    pub(crate) fn with_parts<R>(self, show: impl Fn(&[Value<'gc>]) -> R) -> R {
        match self.arguments {
            CallArguments::Zero => show(&[self.callee]),
            CallArguments::One(first) => show(&[self.callee, first]),
            CallArguments::Two(first, second) => show(&[self.callee, first, second]),
            CallArguments::Three(first, second, third) => {
                show(&[self.callee, first, second, third])
            }
        }
    }
}

/// How an operation ends, for a specialization that can end in more than one way.
#[derive(Clone, Copy, Staged)]
pub enum Outcome<'gc> {
    /// With a value.
    Value(Value<'gc>),
    /// With a boolean.
    Bool(bool),
    /// In a guest call.
    Call(Call<'gc>),
    /// With an error.
    Thrown(Thrown),
}

/// What a specialization can return.
#[staged]
#[diagnostic::on_unimplemented(
    message = "a specialization cannot return `{Self}`",
    note = "return a guest value, `()`, a `Call`, an `Outcome`, or a `Result` of one"
)]
pub trait IntoOutcome<'gc>: Stage + Copy {
    /// It, as an outcome.
    fn into_outcome(self) -> Outcome<'gc>;
}

macro_rules! outcomes {
    ($([$($generics:tt)*] $type:ty: |$this:tt| $outcome:expr;)*) => {$(
        #[staged]
        impl<'gc, $($generics)*> IntoOutcome<'gc> for $type {
            fn into_outcome($this) -> Outcome<'gc> {
                $outcome
            }
        }
    )*};
}

outcomes! {
    [] Outcome<'gc>: |self| self;
    [] (): |self| Outcome::Value(Value::NIL);
    [] bool: |self| Outcome::Bool(self);
    [] i64: |self| Outcome::Value(Value::int(self));
    [] f64: |self| Outcome::Value(Value::float(self));
    [] Value<'gc>: |self| Outcome::Value(self);
    [] Values<'gc>: |self| Outcome::Value(self.into_value());
    [] Symbol<'gc>: |self| Outcome::Value(self.into_value());
    [T: HeapType<'gc>] Gc<'gc, T>: |self| Outcome::Value(self.into_value());
    [] Call<'gc>: |self| Outcome::Call(self);
    [] Thrown: |self| Outcome::Thrown(self);
    [T: IntoOutcome<'gc>] Option<T>: |self| if let Some(next) = self { next.into_outcome() } else { Outcome::Bool(false) };
    [T: IntoOutcome<'gc>] Result<T>: |self| match self {
        Ok(result) => result.into_outcome(),
        Err(thrown) => Outcome::Thrown(thrown),
    };
}
