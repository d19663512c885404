//! The stack as Lua shows it: which frames count as levels, and what their functions are called.

use porcini::{
    Coroutine, Cx, Entered, Frame, Gc, Name, Operation, OperationInfo, Result, Root, Stack, Symbol,
    Thread, Values,
};

use crate::State;
use crate::library::arguments::{Args, Argument, Invocation, list_in};
use crate::library::coroutine::running;
use crate::meta::Event;
use crate::operations::*;
use crate::origin::Origin;

/// The thread that a function of the module is asked about.
#[derive(Clone, Copy)]
pub struct Inquiry<'a, 'gc> {
    pub args: Args<'a, 'gc>,
    pub stack: Stack<'a, 'gc>,
    pub thread: Thread<'gc>,
    /// The index of the first argument after the thread.
    first_argument: usize,
}

/// A frame that Lua counts.
#[derive(Clone, Copy)]
pub struct Level<'gc> {
    pub frame: Frame<'gc>,
    /// Its level for Porcini.
    pub depth: usize,
    pub name: Option<Name<'gc>>,
    /// Whether a hook has been called for it.
    pub is_hooked: bool,
}

/// Answers about the thread that the arguments may start with, or else about the running one.
pub fn inquire(
    call: &Invocation,
    answer: impl for<'gc> FnOnce(Inquiry<'_, 'gc>) -> Result<Values<'gc>>,
) -> Result<Root> {
    call.scope.with_stack(|cx, stack| {
        let arguments = list_in(cx, &call.arguments);
        let given = arguments.get(0).cast::<Gc<Coroutine>>();
        let thread = match given.filter(|&thread| thread != running(cx)) {
            None => Thread::Running,
            Some(main) if main == State::of(cx).main_thread => Thread::Main,
            Some(coroutine) => Thread::Coroutine(coroutine),
        };
        let (args, first_argument) = (Args::new(cx, arguments.as_slice()), given.is_some().into());
        Ok(cx.root(answer(Inquiry { args, stack, thread, first_argument })?))
    })
}

impl<'gc> Inquiry<'_, 'gc> {
    /// An argument, counted from after the thread.
    pub fn at(self, index: usize) -> Argument<'gc> {
        self.args.at(self.first_argument + index)
    }

    pub fn level(self, number: i64) -> Option<Level<'gc>> {
        let number = usize::try_from(number).ok()?;
        let mut limit = number.saturating_add(3);
        loop {
            let frames = self.stack.frames(self.thread, limit);
            let levels = levels(self.args.cx, &frames);
            // The level below is needed too, to name this one.
            if number + 1 < levels.len() || frames.len() < limit {
                return levels.get(number).copied();
            }
            limit *= 2;
        }
    }
}

/// Leaves out the runtime's own finalizer, and the frames that an error has left. Those are gone
/// for Lua by the time that their variables are closed.
pub fn levels<'gc>(cx: Cx<'gc>, frames: &[Frame<'gc>]) -> Vec<Level<'gc>> {
    let name = |kind, text| Some(Name { kind, name: Symbol::new(cx, text) });
    let (mut levels, mut is_left) = (Vec::new(), false);
    for (depth, &frame) in frames.iter().enumerate() {
        let is_builtin = frame.function.prototype().signature().builtin;
        is_left = frame.is_unwinding() || is_left && !is_builtin;
        if is_left || frame.entered == Entered::Finalizer {
            continue;
        }
        let name = match (frame.entered, frames.get(depth + 1)) {
            (Entered::Tool, _) => name("hook", "?"),
            (Entered::Host, Some(below)) if below.entered == Entered::Finalizer => {
                name("metamethod", "__gc")
            }
            (Entered::Call, Some(caller)) if !caller.is_unwinding() => callee_name(cx, caller),
            _ => None,
        };
        let is_hooked = depth > 0 && frames[depth - 1].entered == Entered::Tool;
        levels.push(Level { frame, depth, name, is_hooked });
    }
    levels
}

/// What a frame's source calls the function that it is calling.
pub fn callee_name<'gc>(cx: Cx<'gc>, caller: &Frame<'gc>) -> Option<Name<'gc>> {
    if caller.function.prototype().signature().builtin {
        return None;
    }
    let Some(operation) = caller.operation() else { return caller.operand_name(0) };
    let (_, event) = EVENTS.iter().find(|(info, _)| std::ptr::eq(info(), operation))?;
    Some(Name { kind: "metamethod", name: Symbol::new(cx, event.name().trim_start_matches('_')) })
}

/// An operation, and the metamethod that it may call.
type Caller = (fn() -> &'static OperationInfo, Event);

#[rustfmt::skip]
const EVENTS: [Caller; 25] = [
    (GetField::info, Event::Index), (GetIndex::info, Event::Index),
    (SetField::info, Event::NewIndex), (SetIndex::info, Event::NewIndex),
    (Add::info, Event::Add), (Subtract::info, Event::Subtract), (Multiply::info, Event::Multiply),
    (Divide::info, Event::Divide), (FloorDivide::info, Event::FloorDivide),
    (Modulo::info, Event::Modulo), (Power::info, Event::Power), (Negate::info, Event::Negate),
    (BitAnd::info, Event::BitAnd), (BitOr::info, Event::BitOr), (BitXor::info, Event::BitXor),
    (ShiftLeft::info, Event::ShiftLeft), (ShiftRight::info, Event::ShiftRight),
    (BitNot::info, Event::BitNot), (Concat::info, Event::Concat), (Length::info, Event::Length),
    (Equal::info, Event::Equal), (Less::info, Event::Less), (Greater::info, Event::Less),
    (LessEqual::info, Event::LessEqual), (GreaterEqual::info, Event::LessEqual),
];

/// Whether a function's lines and the names of its variables are to be kept back.
pub fn is_stripped(prototype: &porcini::Prototype<'_>) -> bool {
    Origin::of(prototype).is_some_and(|(origin, _)| origin.is_stripped)
}

/// The line that a frame has reached, if Lua knows one.
pub fn current_line(frame: &Frame<'_>) -> Option<u32> {
    let prototype = frame.function.prototype();
    frame.line().filter(|_| !prototype.signature().builtin && !is_stripped(&prototype))
}
