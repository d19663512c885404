//! What the runtime needs to know about a language.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::{fmt, io};

use porcini_heap::{Cx, Gc, IntoValue, Str, Symbol, Value};
use rustc_hash::FxHashMap;

use crate::bytecode::{FIRST_OPERATION, HANDLERS_PER_OPERATION};
use crate::machine::Vm;
use crate::machine::frames::Cursor;
use crate::{
    Failure, Fault, Frame, Function, Interop, Name, OperationInfo, Outcome, Prototype, Result,
    Runtime, Source, Subject, SyntaxError,
};

type CompileWithin =
    for<'gc> fn(Cx<'gc>, &Source, &[Named<'gc>]) -> Result<Gc<'gc, Function<'gc>>, SyntaxError>;

/// The name of a variable, and its value.
pub type Named<'gc> = (Symbol<'gc>, Value<'gc>);

/// A guest language. Each is a `static`, which names what differs from [`Language::new`]:
///
/// ```text
/// static CALC: Language = Language { compile, ..Language::new("calc", &INSTRUCTIONS, IsTrue::info) };
/// ```
pub struct Language {
    /// What commands and other languages call it, such as `calc`.
    pub id: &'static str,
    /// What people call it. By default, its id.
    pub name: &'static str,
    /// That of its files, without the dot. By default, its id.
    pub extension: &'static str,
    /// Its operations, from [`instruction_set!`](porcini_macros::instruction_set).
    pub instructions: &'static InstructionSet,
    /// The predicate that tests a value used as a condition.
    pub truth: fn() -> &'static OperationInfo,
    /// Makes its state and its library in a context. It runs once, before any of its source is
    /// compiled there.
    pub set_up: fn(Cx<'_>),
    /// Turns a source into a function without parameters that runs it, and returns its value.
    pub compile: for<'gc> fn(Cx<'gc>, &Source) -> Result<Gc<'gc, Function<'gc>>, SyntaxError>,
    /// Reads a global for the host, or gives nil. By default it reads what was exported for
    /// [`polyglot`](crate::polyglot).
    pub global: for<'gc> fn(Cx<'gc>, Symbol<'gc>) -> Value<'gc>,
    /// Defines or assigns a global for the host. By default it exports the value.
    pub set_global: for<'gc> fn(Cx<'gc>, Symbol<'gc>, Value<'gc>),
    /// Makes the empty value that the host's collections are copied into, through [`Interop`].
    /// Without it they become foreign objects.
    pub new_table: Option<for<'gc> fn(Cx<'gc>) -> Value<'gc>>,
    /// Copies a function from `compile`, so that its globals are the members of a value.
    pub with_environment: Option<Enclose>,
    /// As `compile`, for a source that may use some variables. The function captures a new one for
    /// each, first and in their order. Debuggers evaluate through it; by default they cannot.
    pub compile_within: CompileWithin,
    /// Its global variables, for debuggers. By default it has none.
    pub globals: for<'gc> fn(Cx<'gc>) -> Vec<Named<'gc>>,
    /// The text that a function's lines refer to, for debuggers to show if it is in no file. By
    /// default, that of [`Prototype::text`].
    pub text_of: for<'a> fn(&'a Prototype<'_>) -> Option<Cow<'a, [u8]>>,
    /// The index of an array's first element. By default, zero.
    pub first_index: i64,
    /// Writes out what it has buffered apart from the [`Console`](crate::Console), as a program ends.
    pub flush: fn(Cx<'_>) -> io::Result<()>,
    /// Resets what it counts of the frames on the stack. The stack is empty, but frames may have left
    /// it without running their handlers: by an abort, or to await a future.
    pub forget_frames: fn(Cx<'_>),
    /// The text of a value in the REPL, and of one that is thrown and never caught.
    pub show: for<'gc> fn(Cx<'gc>, Value<'gc>) -> String,
    /// Words the report of a failure, in place of [`Failure::annotated`].
    pub report: Option<fn(&Failure) -> String>,
    /// Finds what to call in place of a value that is not a function. That gets the value as an
    /// extra first argument. By default it raises a fault.
    pub call_handler: for<'gc> fn(Cx<'gc>, Value<'gc>) -> Result<Value<'gc>>,
    /// Makes the value that a fault throws, given the top frames of the stack. By default that is
    /// its message, with the name of any operand that it blames.
    pub describe_fault: for<'gc> fn(Cx<'gc>, &Fault, &[Frame<'gc>]) -> Value<'gc>,
    /// The most frames that `describe_fault` gets. By default, one.
    pub frames_for_fault: usize,
}

type Enclose = for<'gc> fn(Cx<'gc>, Gc<'gc, Function<'gc>>, Value<'gc>) -> Gc<'gc, Function<'gc>>;

impl Language {
    /// A language with a default for everything else. It has no parser until it is given `compile`.
    pub const fn new(
        id: &'static str,
        instructions: &'static InstructionSet,
        truth: fn() -> &'static OperationInfo,
    ) -> Self {
        Self {
            id,
            name: id,
            extension: id,
            instructions,
            truth,
            set_up: |_| {},
            compile: |_, source| Err(source.section(0..0).error("this language has no parser")),
            global: |cx, name| crate::polyglot::bindings(cx).get(cx, name.into_value()),
            set_global: |cx, name, value| {
                crate::polyglot::bindings(cx).insert(cx, name.into_value(), value)
            },
            new_table: None,
            with_environment: None,
            compile_within: |_, source, _| {
                Err(source.section(0..0).error("this language cannot evaluate within a frame"))
            },
            globals: |_| Vec::new(),
            text_of: |prototype| Some(prototype.text()?.bytes().into()),
            first_index: 0,
            flush: |_| Ok(()),
            forget_frames: |_| {},
            show,
            report: None,
            call_handler: |cx, _| Err(cx.blame(Subject::Operand(0), "not a function")),
            describe_fault,
            frames_for_fault: 1,
        }
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}

/// Languages are equal if they are the same `static`.
impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The text of a value, as far as its [`Interop::display`] gives that without running guest code.
/// It is the default for [`Language::show`].
pub fn show<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> String {
    let interop = Interop::of(cx, value);
    let text = match interop.display() {
        Ok(Outcome::Value(text)) => text.cast(),
        _ => None,
    };
    String::from_utf8_lossy(text.unwrap_or_else(|| interop.type_name()).bytes()).into_owned()
}

fn describe_fault<'gc>(cx: Cx<'gc>, fault: &Fault, frames: &[Frame<'gc>]) -> Value<'gc> {
    let mut text = fault.message.clone();
    match (fault.subject, &fault.native, frames.first()) {
        (Subject::Operand(position), None, Some(frame))
            if let Some(Name { kind, name }) = frame.operand_name(position) =>
        {
            text.extend([b" (", kind.as_bytes(), b" '", name.bytes(), b"')"].concat());
        }
        (Subject::Argument(index), Some(native), _) => {
            text.extend(format!(" (argument {} of '{native}')", index + 1).bytes());
        }
        _ => {}
    }
    Str::new(cx, text).into_value()
}

/// A list of operations, with the interpreter that was generated for it.
pub struct InstructionSet {
    operations: &'static [fn() -> &'static OperationInfo],
    /// By the address of the operation's description. Filled on first use.
    opcodes: OnceLock<FxHashMap<usize, u16>>,
    pub(crate) interpret: unsafe fn(&Vm, Cursor),
}

impl InstructionSet {
    /// # Safety
    /// The interpreter must dispatch on these operations, in this order.
    #[doc(hidden)]
    pub const unsafe fn new(
        operations: &'static [fn() -> &'static OperationInfo],
        interpret: unsafe fn(&Vm, Cursor),
    ) -> Self {
        Self { operations, opcodes: OnceLock::new(), interpret }
    }

    /// Every operation, the built-in ones first.
    pub fn operations(&self) -> impl Iterator<Item = &'static OperationInfo> {
        self.operations.iter().map(|info| info())
    }

    /// The opcode that an operation has before it is quickened.
    pub(crate) fn opcode(&self, info: &'static OperationInfo) -> Option<u16> {
        let key = |info| std::ptr::from_ref::<OperationInfo>(info) as usize;
        let bases = (FIRST_OPERATION..).step_by(HANDLERS_PER_OPERATION.into());
        let all = self.opcodes.get_or_init(|| self.operations().map(key).zip(bases).collect());
        all.get(&key(info)).copied()
    }

    pub(crate) fn operation(&self, opcode: u16) -> &'static OperationInfo {
        self.operations[usize::from((opcode - FIRST_OPERATION) / HANDLERS_PER_OPERATION)]()
    }
}
