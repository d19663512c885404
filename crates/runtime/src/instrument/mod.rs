//! Instrumentation: how a tool finds places in guest code, and hears what happens at them.
//!
//! A tool is offered each [`Location`] that passes its [`Filter`], in code that exists and in code
//! that is loaded later, and answers with a [`Probe`]. Attaching and detaching patch the bytecode
//! and discard the compiled code that holds it, so code without probes has no trace of them.

mod allocations;
mod attach;
mod extent;
mod flow;
mod locations;

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use porcini_heap::{Cx, Gc, Root, Symbol, Values};
use porcini_macros::{Staged, staged};

pub use allocations::{
    Allocation, AllocationBinding, AllocationListener, AllocationReporter, AllocationSite, Size,
};
pub use attach::Binding;
pub(crate) use attach::{Attached, Instruments};
pub use flow::Tally;
pub(crate) use flow::{FlowOwner, note_stop};
pub(crate) use locations::Place;

use crate::{Frame, Language, Prototype, Result, Scope};

/// A kind of place in guest code. A front end gives `Statement` and its own with
/// [`Tree::tag`](crate::Tree::tag), and the others are found in the bytecode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceTag {
    /// A function. It is entered with its arguments, and returns with its results.
    Function,
    /// A run of instructions that only an error leaves early.
    Block,
    /// A stay on a line, from where control comes to it or jumps back. It may end at another
    /// location of that line.
    Line,
    /// A statement.
    Statement,
    /// A node that a language has a name of its own for.
    Custom(&'static str),
    /// A read of a named variable. It returns with the value.
    ReadVariable,
    /// An operation. It is entered with its operands, and returns with its result.
    Expression,
    /// A call. It is entered with the callee and the arguments, and returns with the results.
    Call,
    /// A test that decides where control goes. It is entered with its operands, and returns with its
    /// outcome.
    Branch,
    /// An assignment or the declaration of a named variable. It returns with the value.
    WriteVariable,
}

/// What a tool wants to be offered. An empty list sets no condition, but for `tags`.
#[derive(Clone, Default)]
pub struct Filter {
    /// The kinds of location.
    pub tags: Vec<SourceTag>,
    /// The names of sources, as [`Prototype::source`] gives them.
    pub sources: Vec<String>,
    /// The lines of locations.
    pub lines: Vec<RangeInclusive<u32>>,
    /// The languages.
    pub languages: Vec<&'static Language>,
    /// The names of functions.
    pub functions: Vec<String>,
    /// The events that [`Probe::Listen`] hears. A location is interpreted wherever one of them can
    /// happen, which for [`EventKind::Fail`] is throughout.
    pub events: Vec<EventKind>,
    /// Whether to include the functions of libraries. Each has one location: itself.
    pub builtins: bool,
    /// Whether to hear [`EventKind::Error`].
    pub errors: bool,
    /// Whether to hear [`EventKind::Yield`] and [`EventKind::Resume`].
    pub coroutines: bool,
}

impl Filter {
    /// The filter for all locations of some kinds, outside libraries.
    pub fn of(tags: &[SourceTag]) -> Self {
        Self { tags: tags.into(), ..Self::default() }
    }

    fn accepts(&self, prototype: &Prototype<'_>) -> bool {
        fn allows<T>(list: &[T], test: impl FnMut(&T) -> bool) -> bool {
            list.is_empty() || list.iter().any(test)
        }
        (self.builtins || !prototype.signature().builtin)
            && allows(&self.sources, |source| source == prototype.source())
            && allows(&self.languages, |&language| std::ptr::eq(language, prototype.language()))
            && allows(&self.functions, |name| **name == *prototype.signature().name)
    }

    fn accepts_event(&self, kind: EventKind) -> bool {
        self.events.is_empty() || self.events.contains(&kind)
    }

    fn accepts_line(&self, line: u32) -> bool {
        self.lines.is_empty() || self.lines.iter().any(|lines| lines.contains(&line))
    }
}

/// A place in guest code.
#[derive(Clone, Copy)]
pub struct Location<'gc> {
    /// The function that it is in.
    pub prototype: Gc<'gc, Prototype<'gc>>,
    /// Its kind.
    pub tag: SourceTag,
    /// Its line.
    pub line: u32,
    /// The variable that it reads or writes.
    pub variable: Option<Symbol<'gc>>,
    /// The name of the operation of an expression or a branch.
    pub operation: Option<&'static str>,
    /// The number of instructions in a block. It is one for any other location.
    pub size: u32,
}

/// What is to happen at a location.
#[derive(Clone)]
pub enum Probe {
    /// The tool hears its events, with this key: its handle on whatever it keeps for the location.
    /// Compiled code leaves for the interpreter here.
    Listen(usize),
    /// The counter goes up by one each time that the location is entered.
    Count(Counter),
    /// The counter gets this value each time that the location is entered.
    Set(Counter, i64),
    /// At a branch, the counter goes up by one each time that it has this outcome.
    CountOutcome(bool, Counter),
    /// The tally comes to include the location's entries and outcomes. The tallies of a function
    /// share a few counters. A line and a native function have none.
    Tally(Tally),
    /// The counter goes down by an amount, and whenever that leaves nothing the tool hears
    /// [`EventKind::Enter`]. Compiled code leaves only then.
    CountDown(Counter, u32),
}

/// A number that probes change, in line in compiled code. Clones share it.
#[derive(Clone, Default)]
pub struct Counter(Rc<Count>);

/// The cell of a [`Counter`].
#[derive(Default, Staged)]
pub struct Count {
    value: Cell<i64>,
}

#[staged]
impl Count {
    /// Changes it.
    pub fn add(&self, amount: i64) {
        self.value.set(self.value.get().wrapping_add(amount));
    }

    /// Replaces it.
    pub fn set(&self, value: i64) {
        self.value.set(value);
    }

    /// Whether taking an amount would leave something.
    pub fn exceeds(&self, amount: i64) -> bool {
        self.value.get() > amount
    }
}

impl Counter {
    /// Its value. A new one has zero.
    pub fn get(&self) -> i64 {
        self.0.value.get()
    }

    /// Sets its value.
    pub fn set(&self, value: i64) {
        self.0.set(value);
    }

    pub(crate) fn add(&self, amount: i64) {
        self.0.add(amount);
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0) as usize
    }
}

/// Something that has happened in the guest. Its frame is the top one.
pub struct Event {
    /// What it is.
    pub kind: EventKind,
    /// The kind of its location. For `Error`, `Yield` and `Resume`, which have none, it is `Function`.
    pub tag: SourceTag,
    /// The line of its location, or zero.
    pub line: u32,
    /// What [`Probe::Listen`] was given for its location, or zero.
    pub key: usize,
    pub(crate) values: Option<Root>,
}

/// What an [`Event`] is. A location that has been entered ends with one of `Return`, `TailCall` and
/// `Fail`, unless its coroutine never goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A location is about to run. The values are its inputs.
    Enter,
    /// A location has run, with these results, or a jump or a return is leaving it.
    Return,
    /// A location ends, because a tail call is about to take the place of its frame.
    TailCall,
    /// An error, which is the one value, is leaving a location. An abort and [`Scope::unwind`] have
    /// no value. An error that the tool gives takes the place of the guest's.
    Fail,
    /// The one value is being thrown, and nothing has been unwound. It is heard again in each
    /// coroutine that it passes into.
    Error,
    /// The running coroutine is about to yield these values.
    Yield,
    /// The running coroutine has been resumed with these values. The first time, it has no frames.
    Resume,
}

impl Event {
    /// The values that come with it.
    pub fn values<'gc>(&self, cx: Cx<'gc>) -> Values<'gc> {
        self.values.as_ref().and_then(|values| values.get(cx).cast()).unwrap_or(Values::NONE)
    }
}

/// Something that watches guest code. [`Scope::attach`] puts it to work.
pub trait Tool {
    /// What is to happen at a location that passes the filter, if anything. By default the tool
    /// listens there.
    fn probe<'gc>(&self, _cx: Cx<'gc>, _location: &Location<'gc>) -> Option<Probe> {
        Some(Probe::Listen(0))
    }

    /// Hears an event. It may look at the stack, call the guest, and attach or detach tools; it
    /// hears nothing more until it returns. An error that it gives is raised in the guest.
    fn event(&self, _scope: &mut Scope<'_>, _event: &Event) -> Result<()> {
        Ok(())
    }

    /// Hears of a source that passes the filter, through its outermost function, after it has been
    /// offered the source's locations.
    fn source_loaded<'gc>(&self, _cx: Cx<'gc>, _prototype: Gc<'gc, Prototype<'gc>>) {}

    /// Sees the top frames of [`Thread::All`](crate::Thread::All) at the first safepoint after an
    /// [`Interrupter::sample`](crate::Interrupter::sample). Compiled code goes on undisturbed, so
    /// it must change nothing that the guest can see.
    fn sample<'gc>(&self, _cx: Cx<'gc>, _frames: &[Frame<'gc>]) {}

    /// Hears of machine code for a function, or for the loop that ends on a line of it.
    fn code_installed(
        &self,
        _prototype: &Prototype<'_>,
        _loop_line: Option<u32>,
        _at: Range<usize>,
    ) {
    }
}
