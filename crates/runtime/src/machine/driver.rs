//! The driver: every transfer of control that the dispatch loop does not finish by itself.

use porcini_heap::{Gc, IntoValue, Value, Values};

use super::Vm;
use super::frames::{Cursor, Marker, copy_slots, read_slot};
use super::segments::Handover;
use super::tier::TAIL_CALLED;
use crate::bytecode::Timing;
use crate::error::Pending;
use crate::prototype::Body;
use crate::{
    Arguments, Function, InstructionSet, Native, Prototype, Result, Runtime, Scope, Thrown,
};

/// How deeply Rust code and the guest may call each other. Each level takes the host's stack.
const MAX_HOST_DEPTH: usize = 195;
/// How much deeper they may go in the filter of an error.
const FILTER_HOST_DEPTH: usize = 20;
/// How many times a callee may be replaced by its language's handler.
const MAX_CALL_HANDLERS: usize = 2000;

/// What happens next, to the top frame.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// It runs in the interpreter.
    Run(Cursor),
    /// It calls what is at its window, with this many arguments, plus [`TAIL_CALLED`] if it is one.
    Call(Cursor, usize),
    /// It gets the results of its call.
    Deliver(Cursor, Value<'static>),
    /// It gets the pending error.
    Throw(Cursor),
    /// It has reached a back edge, and the loop is hot or the poll is armed.
    BackEdge(Cursor),
    /// The innermost call from Rust has ended.
    Finished(Result<Value<'static>>),
}

impl Step {
    #[inline]
    pub(crate) fn ending(waiting: Cursor, results: Result<Value<'static>>) -> Self {
        results.map_or(Step::Throw(waiting), |results| Step::Deliver(waiting, results))
    }
}

/// Marks the machine as unusable if a panic leaves its stacks half unwound.
struct HostCall<'a>(&'a Vm);

impl Drop for HostCall<'_> {
    fn drop(&mut self) {
        self.0.host_depth.update(|depth| depth - 1);
        self.0.is_poisoned.update(|poisoned| poisoned || std::thread::panicking());
    }
}

impl Vm {
    /// After a panic the stacks hold references that nothing traces.
    pub(super) fn refuse_if_poisoned(&self) {
        assert!(!self.is_poisoned.get(), "a panic has passed through this context");
    }

    /// Calls a value from a host marker, and runs until that call ends.
    pub(crate) fn call_from_host(
        &self,
        host: Cursor,
        callee: Value<'static>,
        arguments: &[Value<'static>],
    ) -> Result<Value<'static>> {
        self.refuse_if_poisoned();
        let end = host.window().wrapping_add(arguments.len());
        let allowance = if self.is_filtering() { FILTER_HOST_DEPTH } else { 0 };
        if self.host_depth.get() >= MAX_HOST_DEPTH + allowance
            || arguments.len() > Values::MAX
            || end >= self.stack_limit.get()
        {
            return Err(self.cx().fault("stack overflow"));
        }
        // SAFETY: the room was just checked.
        unsafe {
            *host.window() = callee;
            copy_slots(arguments.as_ptr().cast_mut(), host.window().add(1), arguments.len());
        }
        self.host_depth.update(|depth| depth + 1);
        let _call = HostCall(self);
        let mut step = match self.enter_directly(host, callee, arguments.len()) {
            Some(cursor) => self.interpret(cursor),
            None => Step::Call(host, arguments.len()),
        };
        loop {
            if let Step::Finished(results) = step {
                return results;
            }
            step = match self.settle(step) {
                Step::Run(cursor) => self.interpret(cursor),
                finished => finished,
            };
        }
    }

    /// Pushes the frame of a marker's call, in the case that the dispatch loop would do so itself.
    #[inline(always)]
    pub(super) fn enter_directly(
        &self,
        host: Cursor,
        callee: Value<'static>,
        count: usize,
    ) -> Option<Cursor> {
        let function = callee.cast::<Gc<Function>>()?;
        let (prototype, is_quiet) = (function.prototype(), !self.heap.poll().is_armed());
        (is_quiet && !prototype.direct_entry_from.get().is_null() && prototype.budget.get() > 0)
            .then(|| {
                prototype.budget.update(|left| left - 1);
                host.enter(function, count)
            })
    }

    /// Runs a frame in its language's interpreter, until that leaves.
    #[inline(always)]
    fn interpret(&self, cursor: Cursor) -> Step {
        // SAFETY: the frame's code is of that set.
        unsafe { (cursor.instruction_set().interpret)(self, cursor) };
        match self.after_leave.get() {
            // SAFETY: `return_to_marker` has just written it.
            None => Step::Finished(Ok(unsafe { read_slot(self.transfer()) })),
            Some(step) => {
                self.after_leave.set(None);
                step
            }
        }
    }

    /// A return to Rust leaves its results in the transfer area: loading a whole step from the
    /// stores that have just made it would stall.
    #[inline(never)]
    pub(super) fn return_to_marker(&self, cursor: Cursor, set: &'static InstructionSet) -> Cursor {
        let waiting = cursor.skip(-1);
        // SAFETY: a marker's call has its result in the first slot.
        unsafe {
            match waiting.marker() {
                Some(Marker::Host) => {}
                Some(Marker::Compiled) => {
                    let top = self.compiler().resume(self, waiting, read_slot(cursor.frame));
                    return self.proceed_after_compiled(top, set);
                }
                _ => return self.proceed(Step::Deliver(waiting, *cursor.frame), set),
            }
            copy_slots(cursor.frame, self.transfer(), 1);
        }
        Cursor { pc: &self.leave, frame: std::ptr::null_mut() }
    }

    /// Takes steps from inside the dispatch loop of `set`, and gives what that loop runs next.
    #[inline(never)]
    pub(crate) fn proceed(&self, step: Step, set: &'static InstructionSet) -> Cursor {
        match self.settle(step) {
            Step::Run(cursor) if std::ptr::eq(cursor.instruction_set(), set) => cursor,
            step => {
                self.after_leave.set(Some(step));
                Cursor { pc: &self.leave, frame: std::ptr::null_mut() }
            }
        }
    }

    /// As `proceed`, with what compiled code has stopped at.
    #[inline(always)]
    pub(super) fn proceed_after_compiled(
        &self,
        top: Handover,
        set: &'static InstructionSet,
    ) -> Cursor {
        match top.frame() {
            Some(cursor) if std::ptr::eq(cursor.instruction_set(), set) => cursor,
            _ => self.proceed(self.step_after(top), set),
        }
    }

    /// Its common steps are inlined, so that a step stays in registers from one to the next.
    #[inline(always)]
    fn settle(&self, mut step: Step) -> Step {
        loop {
            step = match step {
                Step::Run(_) | Step::Finished(_) => return step,
                // Moving a whole step would stall on the narrow stores that have just made it.
                Step::Call(caller, count) => match self.try_call(caller, count) {
                    Ok(Step::Run(cursor)) => return Step::Run(cursor),
                    Ok(Step::Call(caller, count)) => Step::Call(caller, count),
                    Ok(Step::Deliver(waiting, results)) => self.deliver(waiting, results),
                    rare => rare.unwrap_or(Step::Throw(caller)),
                },
                Step::Deliver(waiting, results) => self.deliver(waiting, results),
                Step::Throw(top) => self.unwind(top),
                Step::BackEdge(cursor) => self.close_loop(cursor),
            };
        }
    }

    #[inline(always)]
    fn deliver(&self, waiting: Cursor, results: Value<'static>) -> Step {
        match waiting.marker() {
            None => Step::Run(waiting.receive(results)),
            Some(Marker::Host | Marker::Finalizer | Marker::Apart | Marker::Tool) => {
                Step::Finished(Ok(results))
            }
            Some(Marker::Compiled) => self.resume_compiled(waiting, results),
            Some(Marker::Coroutine) => {
                self.end_coroutine();
                Step::Deliver(waiting.caller(), results)
            }
            Some(Marker::Bridge) => Step::Deliver(waiting.caller(), results),
        }
    }

    #[inline(always)]
    fn try_call(&self, mut caller: Cursor, count: usize) -> Result<Step> {
        let (mut count, tail) = (count & !TAIL_CALLED, count & TAIL_CALLED);
        if self.heap.poll().is_armed() {
            self.safepoint(caller, 1 + count)?;
        }
        if caller.window() >= self.stack_limit.get() {
            return Err(self.cx().fault("stack overflow"));
        }
        // SAFETY: the callee is in place.
        let function = match unsafe { *caller.window() }.cast::<Gc<Function>>() {
            Some(function) => function,
            None => self.find_call_handler(caller, &mut count)?,
        };
        let prototype = function.prototype();
        match prototype.body {
            Body::Bytecode(_) => Prototype::build(prototype, self.cx()),
            _ => return self.call_without_code(caller, function, count),
        }
        if let Some(step) = self.call_compiled(caller, count, tail) {
            return Ok(step);
        }
        // Asking for a compilation moves objects.
        // SAFETY: the callee is still that function.
        let function: Gc<Function> = unsafe { (*caller.window()).cast().unwrap_unchecked() };
        if caller.marker().is_none()
            && !std::ptr::eq(caller.instruction_set(), prototype.language.instructions)
        {
            // SAFETY: the stack has slack beyond the limit.
            unsafe { caller.window().add(1).copy_from(caller.window(), 1 + count) };
            caller = self.push_marker(caller, Marker::Bridge, None);
        }
        let entered = caller.enter(function, count).entered_by(tail != 0);
        if prototype.signature.variadic {
            let rest = entered.frame.wrapping_add(prototype.parameters());
            // SAFETY: the extra arguments start at the last parameter.
            unsafe {
                let extra =
                    std::slice::from_raw_parts(rest, count.saturating_sub(prototype.parameters()));
                *rest = Values::unrolled(self.cx(), extra).into_value();
            }
        }
        Ok(Step::Run(entered))
    }

    #[inline(always)]
    pub(super) fn call_without_code(
        &self,
        caller: Cursor,
        function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Result<Step> {
        // SAFETY: the arguments are in place, and stay there while the slice is used.
        let arguments = unsafe { std::slice::from_raw_parts(caller.window().add(1), count) };
        let prototype = function.prototype();
        match prototype.body {
            Body::Control(control) => self.switch(control, function, caller, arguments),
            Body::Native(Native::Leaf(_)) if prototype.probes.borrow().is_empty() => {
                Ok(Step::Deliver(caller, self.call_leaf(function, arguments)?))
            }
            _ => self.call_scoped_or_probed(caller, function, count),
        }
    }

    #[inline(never)]
    fn call_scoped_or_probed(
        &self,
        caller: Cursor,
        mut function: Gc<'static, Function<'static>>,
        count: usize,
    ) -> Result<Step> {
        let prototype = function.prototype();
        // SAFETY: the arguments are in place, and stay there while the slice is used.
        let arguments = || unsafe { std::slice::from_raw_parts(caller.window().add(1), count) };
        if !prototype.probes.borrow().is_empty() {
            self.probe_native((caller, 1 + count), function, Timing::Before, arguments())?;
            // SAFETY: the callee is still that function, which may have moved.
            function = unsafe { (*caller.window()).cast().unwrap_unchecked() };
        }
        let Body::Native(Native::Scoped(run)) = prototype.body else {
            let results = self.call_leaf(function, arguments());
            let results = results.map_err(|thrown| self.fail_native(caller, function, thrown))?;
            return self.return_probed(caller, function, results);
        };
        let arguments = self.cx().root(Values::from_slice(self.cx(), arguments()));
        let host = self.push_marker(caller, Marker::Host, Some(function.raw()));
        let results = run(&mut Scope::new(self, host), arguments);
        self.refuse_if_poisoned();
        if self.heap.poll().is_armed() {
            self.take_sample(host);
        }
        let results = results.map_err(|thrown| {
            self.fail_native(caller, host.function(), self.sign(thrown, host.function()))
        })?;
        if !prototype.probes.borrow().is_empty() {
            return self.return_probed(caller, host.function(), results.get(self.cx()));
        }
        Ok(Step::Deliver(caller, results.get(self.cx())))
    }

    #[cold]
    fn return_probed(
        &self,
        caller: Cursor,
        native: Gc<'static, Function<'static>>,
        results: Value<'static>,
    ) -> Result<Step> {
        let results = results.cast().unwrap_or(Values::NONE);
        let results =
            self.probe_native((caller, 0), native, Timing::Leaving, results.as_slice())?;
        Ok(Step::Deliver(caller, results))
    }

    /// Replaces a callee that is not a function with its language's handler.
    #[cold]
    fn find_call_handler(
        &self,
        caller: Cursor,
        count: &mut usize,
    ) -> Result<Gc<'static, Function<'static>>> {
        let frames = self.frames(caller, 1);
        let Some(language) = frames.first().map(|frame| frame.function.prototype().language) else {
            return Err(self.cx().fault("the host called a value that is not a function"));
        };
        for _ in 0..MAX_CALL_HANDLERS {
            // SAFETY: the parts are in place, and the stack has slack beyond the limit.
            let handler = unsafe {
                let handler = (language.call_handler)(self.cx(), *caller.window())?;
                *count += 1;
                caller.window().add(1).copy_from(caller.window(), *count);
                *caller.window() = handler;
                handler
            };
            if let Some(function) = handler.cast() {
                return Ok(function);
            }
        }
        Err(self.cx().fault("stack overflow"))
    }

    /// Runs a function that is a [`Native::Leaf`].
    #[inline]
    pub fn call_leaf(
        &self,
        callee: Gc<'static, Function<'static>>,
        values: &[Value<'static>],
    ) -> Result<Value<'static>> {
        let Body::Native(Native::Leaf(run)) = callee.prototype().body else {
            unreachable!("not a leaf")
        };
        let was_armed = self.heap.poll().is_armed();
        let results = run(self.cx(), Arguments { values, callee });
        if self.heap.poll().is_armed() && !was_armed {
            self.note_armed_in(callee);
        }
        results.map(Values::into_value).map_err(|thrown| self.sign(thrown, callee))
    }

    /// Notes on a fresh fault which native function it came from.
    #[cold]
    fn sign(&self, thrown: Thrown, native: Gc<'static, Function<'static>>) -> Thrown {
        if let Some(Pending::Fault(fault, language @ None)) = &mut *self.pending.borrow_mut() {
            fault.native = Some(native.prototype().signature.name.as_str().into());
            *language = Some(native.prototype().language);
        }
        thrown
    }
}
