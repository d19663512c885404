//! `#[staged]` functions of the host's, which the compiler inlines into the guest's code.
//!
//! Each is the answer of a type of its own to a library's one message. The guest calls a function
//! whose only operation sends that message to a constant, so all but the answer folds away.

use super::{Guest, Handle};
use crate::{
    Cx, Dispatch, Function, IntoValue, Language, Operation, Result, Runtime, Signature, Stage,
    Subject, Thrown, Tree, Value, instruction_set, library, operation, staged,
};

/// A `#[staged]` function that [`staged_function!`](crate::staged_function) has prepared for the guest.
#[derive(Clone, Copy)]
pub struct StagedFunction {
    name: &'static str,
    parameters: usize,
    receiver: for<'gc> fn(Cx<'gc>) -> Value<'gc>,
}

impl StagedFunction {
    /// # Safety
    /// The function must keep nothing from the context that it is given.
    #[doc(hidden)]
    pub const unsafe fn new(
        name: &'static str,
        parameters: usize,
        receiver: for<'gc> fn(Cx<'gc>) -> Value<'gc>,
    ) -> Self {
        Self { name, parameters, receiver }
    }
}

/// Prepares a `#[staged]` function for [`Guest::staged_function`]. Its parameters are `bool`, `i64`
/// or `f64`, and so is its result.
///
/// ```
/// #[porcini::staged]
/// fn lerp(from: f64, to: f64, share: f64) -> f64 {
///     from + (to - from) * share
/// }
///
/// const LERP: porcini::embed::StagedFunction =
///     porcini::staged_function!(lerp(from: f64, to: f64, share: f64));
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! staged_function {
    ($function:ident($($parameter:ident: $type:ty),* $(,)?)) => {{
        use $crate::embed::__private::{Inlined, Refusal, Scalar};
        use $crate::{Cx, Gc, IntoValue, Value};

        #[derive($crate::HeapType, $crate::Staged, $crate::Trace)]
        struct Receiver(bool);

        #[$crate::export(Inlined)]
        impl Answer {
            fn call<'gc>(
                cx: Cx<'gc>,
                this: Gc<'gc, Receiver>,
                operands: &[Value<'gc>],
            ) -> $crate::Result<Value<'gc>> {
                let position = 0usize;
                $(
                    let position = position + 1;
                    let Some($parameter) = <$type as Scalar>::of(operands[position]) else {
                        return Err(Refusal::of(cx, position - 1, operands[position]));
                    };
                )*
                Ok($function($($parameter),*).into_value())
            }
        }

        fn receiver(cx: Cx<'_>) -> Value<'_> {
            Answer::register(cx);
            Gc::tenured(cx, Receiver(true)).into_value()
        }

        let parameters = <[&str]>::len(&[$(stringify!($parameter)),*]);
        // SAFETY: `receiver` keeps nothing.
        unsafe { $crate::embed::StagedFunction::new(stringify!($function), parameters, receiver) }
    }};
}

/// A parameter of a staged function.
#[staged]
pub trait Scalar: Stage + Copy {
    /// The parameter for an argument.
    fn of<'gc>(argument: Value<'gc>) -> Option<Self>;
}

#[staged]
impl Scalar for bool {
    fn of<'gc>(argument: Value<'gc>) -> Option<Self> {
        argument.cast()
    }
}

#[staged]
impl Scalar for i64 {
    fn of<'gc>(argument: Value<'gc>) -> Option<Self> {
        let Some(float) = argument.cast::<f64>() else { return argument.cast() };
        ((float as i64) as f64 == float && float as i64 != i64::MAX).then_some(float as i64)
    }
}

#[staged]
impl Scalar for f64 {
    fn of<'gc>(argument: Value<'gc>) -> Option<Self> {
        let Some(integer) = argument.cast::<i64>() else { return argument.cast() };
        Some(integer as f64)
    }
}

/// The fault for an argument of the wrong type.
pub struct Refusal;

#[staged]
impl Refusal {
    /// Raises it.
    #[boundary(pure, cold)]
    pub fn of<'gc>(cx: Cx<'gc>, index: usize, argument: Value<'gc>) -> Thrown {
        let found = String::from_utf8_lossy(crate::Interop::of(cx, argument).type_name().bytes());
        let found = if argument.tag().is_single() { &found } else { "no value" };
        cx.blame(Subject::None, format!("argument {} is of the wrong type: {found}", index + 1))
    }
}

/// A staged function.
#[library]
impl Inlined {
    /// Runs it. The operands are the receiver, and then the arguments.
    fn call<'gc>(cx: Cx<'gc>, this: Value<'gc>, operands: &[Value<'gc>]) -> Result<Value<'gc>> {
        Ok(Value::NIL)
    }
}

#[operation]
impl CallStaged {
    #[specialization]
    fn send<'gc>(
        cx: Cx<'gc>,
        #[variadic] operands: &[Value<'gc>],
        #[profile] site: &Dispatch<'gc, Inlined<'gc>, 1>,
    ) -> Result<Value<'gc>> {
        site.of(cx, operands[0]).call(operands)
    }
}

#[operation(predicate)]
impl IsTrue {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil_or_false()
    }
}

instruction_set!(static INSTRUCTIONS = [CallStaged, IsTrue]);

static HOST: Language = Language::new("host", &INSTRUCTIONS, IsTrue::info);

impl Guest {
    /// Makes a `#[staged]` function one of the guest's, whose body the compiler inlines.
    ///
    /// A panic in it unwinds to the host, and leaves the context unusable.
    pub fn staged_function(&mut self, function: StagedFunction) -> Handle {
        self.with(|maker| {
            let mut tree = Tree::new(maker.0, &HOST, "");
            tree.begin_function();
            let parameters: Vec<_> = (0..function.parameters).map(|_| tree.variable()).collect();
            let mut operands = vec![tree.constant((function.receiver)(maker.0))];
            operands.extend(parameters.iter().map(|&parameter| tree.load(parameter)));
            let result = tree.operation::<CallStaged>(&operands);
            let body = tree.return_values(&[result], None);
            let signature = Signature { builtin: true, ..Signature::new(function.name, 0) };
            let function = tree.end_function(signature, &parameters, body);
            let prototype = tree.finish(function, &[]).expect("it is within every limit");
            maker.keep(Function::new(maker.0, prototype, &[]).into_value())
        })
    }
}
