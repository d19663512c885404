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
            let mut depths = counted_depths(&frames).skip(number);
            // The level below is needed too, to name this one.
            let (depth, below) = (depths.next(), depths.next());
            if below.is_some() || frames.len() < limit {
                return Some(level_at(self.args.cx, &frames, depth?));
            }
            limit *= 2;
        }
    }
}

/// Every level.
pub fn levels<'gc>(cx: Cx<'gc>, frames: &[Frame<'gc>]) -> Vec<Level<'gc>> {
    counted_depths(frames).map(|depth| level_at(cx, frames, depth)).collect()
}

/// Leaves out the runtime's own finalizer, and the frames that an error has left. Those are gone
/// for Lua by the time that their variables are closed.
fn counted_depths(frames: &[Frame<'_>]) -> impl Iterator<Item = usize> {
    let mut is_left = false;
    (0..frames.len()).filter(move |&depth| {
        let frame = &frames[depth];
        is_left =
            frame.is_unwinding() || is_left && !frame.function.prototype().signature().builtin;
        !is_left && frame.entered != Entered::Finalizer
    })
}

fn level_at<'gc>(cx: Cx<'gc>, frames: &[Frame<'gc>], depth: usize) -> Level<'gc> {
    let (name, frame) =
        (|kind, text| Some(Name { kind, name: Symbol::new(cx, text) }), frames[depth]);
    let name = match (frame.entered, frames.get(depth + 1)) {
        (Entered::Tool, _) => name("hook", "?"),
        (Entered::Host, Some(below)) if below.entered == Entered::Finalizer => {
            name("metamethod", "__gc")
        }
        (Entered::Call, Some(caller)) if !caller.is_unwinding() => callee_name(cx, caller),
        _ => None,
    };
    let is_hooked = depth > 0 && frames[depth - 1].entered == Entered::Tool;
    Level { frame, depth, name, is_hooked }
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
