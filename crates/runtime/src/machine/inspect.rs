//! Looking into frames: those of any coroutine, and their variables in any tier.
//!
//! Compiled frames are never changed in place. One whose variables are wanted is thawed: rebuilt as
//! interpreter frames, which its segment's marker holds, and its code is invalidated. When control
//! comes back to it, it exits, and those frames go on in its stead.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use porcini_heap::{Capture, Cx, Gc, IntoValue, Owned, Root, Symbol, Value, Values};
use porcini_macros::{HeapType, Trace};

use super::Vm;
use super::driver::Step;
use super::frames::{Cursor, Entered, Entry, Frame, Marker, Slot};
use super::probes::contents;
use super::segments::{RestoredFrame, Segment};
use crate::error::{Pending, rebrand};
use crate::{Coroutine, Function, Prototype, Scope, Thrown};

/// The calls in progress in a context. A level counts a thread's frames from its top, from zero.
#[derive(Clone, Copy)]
pub struct Stack<'a, 'gc> {
    cx: Cx<'gc>,
    top: Cursor,
    scope: PhantomData<&'a Vm>,
}

/// A part of a [`Stack`].
#[derive(Clone, Copy)]
pub enum Thread<'gc> {
    /// The running coroutine, or else the main thread.
    Running,
    /// The frames that are outside every coroutine.
    Main,
    /// A coroutine. One that has yielded or failed waits in the native function that did so.
    Coroutine(Gc<'gc, Coroutine<'gc>>),
    /// The running coroutine, those that wait for it, and the main thread.
    All,
}

/// A variable of a frame.
#[derive(Clone, Copy)]
pub struct Local<'gc> {
    /// What it is.
    pub kind: LocalKind<'gc>,
    /// What it holds.
    pub value: Value<'gc>,
    register: usize,
}

/// What a [`Local`] is.
#[derive(Clone, Copy)]
pub enum LocalKind<'gc> {
    /// A variable with a name from [`Tree::name_variable`](crate::Tree::name_variable).
    Named(Symbol<'gc>),
    /// The value of a part of the expression that is being evaluated.
    Temporary,
    /// One of the extra arguments of a variadic function, from zero.
    Extra(usize),
}

/// How a frame goes on, once those above it have been dropped.
pub enum Unwind {
    /// From its start, with what its parameters now hold.
    Restart,
    /// It returns these [`Values`].
    Return(Root),
}

/// The reason of the abort that carries out an [`Unwind`].
pub(super) struct Unwinding {
    /// How many frames of bytecode are still to be dropped.
    pub above: usize,
    pub action: Unwind,
}

/// The frames of one thread, wherever they are.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub top: Cursor,
    /// The link of its last frame.
    pub bottom: Slot,
    /// The bytes of native stack above its own.
    pub skipped: usize,
    /// Whether it goes on past the bottom of a coroutine.
    pub is_whole: bool,
}

/// The thawed frames of one segment.
#[derive(HeapType, Trace)]
struct Thawed<'gc>(Owned<Vec<Group<'gc>>>);

/// What one compiled frame has become.
#[derive(Trace)]
struct Group<'gc> {
    /// How many of the segment's frames are under it.
    below: usize,
    /// The function and the registers of each frame, innermost first.
    frames: Vec<(Gc<'gc, Function<'gc>>, Vec<Value<'gc>>)>,
}

impl Scope<'_> {
    /// As [`Scope::with`], with the stack. Inside a native function, the top frame is that function's.
    pub fn with_stack<R>(&self, action: impl for<'gc> FnOnce(Cx<'gc>, Stack<'_, 'gc>) -> R) -> R {
        self.with(|cx| action(cx, Stack { cx, top: self.host, scope: PhantomData }))
    }

    /// Gives the error that drops the running thread's frames above a level, without running their
    /// handlers. Gives none if there is no such level, or its function is native.
    pub fn unwind(&mut self, level: usize, action: Unwind) -> Option<Thrown> {
        let frames = self.vm.frames(self.host, level.saturating_add(1));
        let is_bytecode = |frame: &&Frame| frame.function.prototype().bytecode().is_some();
        frames.get(level).filter(is_bytecode)?;
        let above = frames[..level].iter().filter(is_bytecode).count();
        Some(self.vm.fail(Pending::Abort(Box::new(Unwinding { above, action }))))
    }
}

impl<'gc> Stack<'_, 'gc> {
    /// Gives the native function that a thread waits in, and what an action makes of its other frames.
    fn with_span<R>(
        self,
        thread: Thread<'gc>,
        action: impl FnOnce(Span, Option<Gc<'gc, Function<'gc>>>) -> R,
    ) -> Option<R> {
        let vm = Vm::of(self.cx);
        let running = vm.span(self.top);
        let above = match thread {
            Thread::Running => return Some(action(running, None)),
            Thread::All => return Some(action(Span { is_whole: true, ..running }, None)),
            Thread::Main => 0,
            Thread::Coroutine(coroutine) => {
                let position =
                    vm.resumptions.borrow().iter().position(|it| it.coroutine() == coroutine);
                let Some(position) = position else {
                    return Coroutine::with_saved_frames(coroutine, self.cx, action);
                };
                position + 1
            }
        };
        let waiting = vm.resumptions.borrow().get(above).map(|next| Span {
            top: next.marker.caller(),
            skipped: vm.native_depth() - next.native_depth,
            ..running
        });
        Some(action(waiting.unwrap_or(running), None))
    }

    /// The top frames of a thread, innermost first.
    pub fn frames(self, thread: Thread<'gc>, limit: usize) -> Vec<Frame<'gc>> {
        let frames = self.with_span(thread, |span, native| {
            let frames = Vm::of(self.cx).frames_in(span, limit).into_iter().map(Frame::rebrand);
            native.map(|it| Frame::new(it, 0)).into_iter().chain(frames).take(limit).collect()
        });
        frames.unwrap_or_default()
    }

    fn with_registers<R>(
        self,
        (thread, level): (Thread<'gc>, usize),
        action: impl FnOnce(Frame<'static>, &mut [Value<'static>]) -> R,
    ) -> Option<R> {
        self.with_span(thread, |span, native| {
            Vm::of(self.cx).with_registers(
                span,
                level.checked_sub(native.is_some().into())?,
                action,
            )
        })?
    }

    /// The variables of the frame at a level: the named ones that are in scope, oldest first, then
    /// the others. A function of a library shows none. If the frame is compiled, its code is discarded.
    pub fn locals(self, thread: Thread<'gc>, level: usize) -> Vec<Local<'gc>> {
        let vm = Vm::of(self.cx);
        let locals = self.with_registers((thread, level), |frame, registers| {
            let prototype = frame.function.prototype();
            let code = prototype.as_ref().bytecode()?;
            let value_in = |register: usize| contents(vm, registers[register]);
            let local = |kind, register| {
                let list = rebrand(value_in(register)).cast().unwrap_or(Values::NONE);
                Local { kind, value: list.get(0), register }
            };
            let named = code.notes.locals_at(frame.index).filter_map(|it| {
                let (name, register) =
                    (rebrand(it.name.into_value()).cast()?, it.register as usize);
                (register < registers.len()).then(|| local(LocalKind::Named(name), register))
            });
            let mut locals: Vec<Local> = named.collect();
            let rest = prototype.signature.variadic.then_some(prototype.parameters());
            let first_free =
                locals.iter().map(|it| it.register).chain(rest).max().map_or(0, |it| it + 1);
            let is_plain = |&at: &usize| {
                registers[at].tag().is_single() && registers[at].cast::<Gc<Capture>>().is_none()
            };
            locals.extend(
                (first_free..registers.len())
                    .filter(is_plain)
                    .map(|at| local(LocalKind::Temporary, at)),
            );
            if let Some(register) = rest {
                let extra = rebrand(value_in(register)).cast().unwrap_or(Values::NONE);
                let each =
                    |(index, &value)| Local { kind: LocalKind::Extra(index), value, register };
                locals.extend(extra.as_slice().iter().enumerate().map(each));
            }
            Some(locals)
        });
        locals.flatten().unwrap_or_default()
    }

    /// Assigns one of the [`Stack::locals`] of the frame at a level.
    pub fn set_local(
        self,
        thread: Thread<'gc>,
        level: usize,
        local: &Local<'gc>,
        value: Value<'gc>,
    ) {
        let vm = Vm::of(self.cx);
        self.with_registers((thread, level), |_, registers| {
            let Some(register) = registers.get_mut(local.register) else { return };
            let mut value = rebrand(value);
            if let LocalKind::Extra(index) = local.kind {
                let mut extra =
                    contents(vm, *register).cast().unwrap_or(Values::NONE).as_slice().to_vec();
                extra.get_mut(index).into_iter().for_each(|slot| *slot = value);
                value = Values::from_slice(vm.cx(), &extra).into_value();
            }
            match register.cast::<Gc<Capture>>() {
                Some(cell) => cell.assign(vm.cx(), value),
                None => *register = value,
            }
        });
    }
}

impl Vm {
    /// The frames of the running coroutine or of the main thread.
    pub(crate) fn span(&self, top: Cursor) -> Span {
        Span { top, bottom: self.stack_base(), skipped: 0, is_whole: false }
    }

    /// The top frames of the running coroutine or of the main thread, innermost first.
    pub(crate) fn frames(&self, top: Cursor, limit: usize) -> Vec<Frame<'static>> {
        self.frames_in(self.span(top), limit)
    }

    pub(crate) fn frames_in(&self, span: Span, limit: usize) -> Vec<Frame<'static>> {
        let (mut frames, mut follows_frame) = (Vec::<Frame>::new(), false);
        let _ = self.walk_span(span, &mut |entry| {
            let entered = match entry {
                Entry::Frame(..) if frames.len() == limit => return ControlFlow::Break(()),
                Entry::Frame(frame, _) => {
                    frames.push(frame);
                    follows_frame = true;
                    return ControlFlow::Continue(());
                }
                Entry::Marker(Marker::Coroutine) if !span.is_whole => return ControlFlow::Break(()),
                Entry::Marker(Marker::Bridge | Marker::Compiled) => {
                    return ControlFlow::Continue(());
                }
                Entry::Marker(Marker::Host | Marker::Apart | Marker::Coroutine) => Entered::Host,
                Entry::Marker(Marker::Tool) => Entered::Tool,
                Entry::Marker(Marker::Finalizer) => Entered::Finalizer,
            };
            if let Some(frame) = frames.last_mut().filter(|it| it.entered == Entered::Call)
                && follows_frame
            {
                frame.entered = entered;
            }
            follows_frame = false;
            ControlFlow::Continue(())
        });
        frames
    }

    /// The frames of the segment that starts `skipped` bytes from the top, which it then skips too.
    fn segment(&self, skipped: &mut usize) -> Vec<Frame<'static>> {
        let mut frames = Vec::new();
        let _ = self.compiler().walk_segment(skipped, &mut |frame, _| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        frames
    }

    /// Runs an action on the registers of the frame at a level, unless that is of a library.
    fn with_registers<R>(
        &self,
        Span { top: mut cursor, bottom, mut skipped, is_whole }: Span,
        mut level: usize,
        action: impl FnOnce(Frame<'static>, &mut [Value<'static>]) -> R,
    ) -> Option<R> {
        let is_open = |frame: &Frame| !frame.function.prototype().signature.builtin;
        loop {
            let passed = match cursor.marker() {
                None if level == 0 => {
                    let count = cursor.instruction().window();
                    // SAFETY: the registers below the window hold values.
                    let registers = unsafe { std::slice::from_raw_parts_mut(cursor.frame, count) };
                    return Some(cursor.describe()).filter(is_open).map(|it| action(it, registers));
                }
                None => 1,
                Some(Marker::Compiled) => {
                    let (start, frames) = (skipped, self.segment(&mut skipped));
                    if let Some(&frame) = frames.get(level) {
                        let place = (level, frames.len() - 1 - level);
                        let action = |registers: &mut _| action(frame, registers);
                        return is_open(&frame)
                            .then(|| self.with_thawed(cursor, start, place, action));
                    }
                    frames.len()
                }
                Some(Marker::Coroutine) if !is_whole => return None,
                Some(Marker::Host) => cursor.link().holds.is_some().into(),
                Some(_) => 0,
            };
            level = level.checked_sub(passed).filter(|_| cursor.frame.wrapping_sub(1) != bottom)?;
            cursor = cursor.caller();
        }
    }

    /// Runs an action on the registers of a segment's frame, which has so many above and below it.
    fn with_thawed<R>(
        &self,
        marker: Cursor,
        skipped: usize,
        (above, below): (usize, usize),
        action: impl FnOnce(&mut [Value<'static>]) -> R,
    ) -> R {
        let cx = self.cx();
        let new = || Gc::tenured(cx, Thawed(Owned::default())).raw();
        // SAFETY: the marker of a segment holds nothing else.
        let thawed: Gc<Thawed> =
            unsafe { Gc::from_raw(*marker.link().holds.get_or_insert_with(new)) };
        let mut groups = thawed.borrow_mut(cx, &thawed.0);
        let holds =
            |group: &Group| (group.below..group.below + group.frames.len()).contains(&below);
        let position = groups.iter().position(holds).unwrap_or_else(|| {
            let (first, frames) = self.compiler().thaw(self, skipped, above);
            groups.push(Group {
                below: above + below + 1 - first - frames.len(),
                frames: frames.into_iter().map(|it| (it.frame.function, it.registers)).collect(),
            });
            groups.len() - 1
        });
        let Group { below: lowest, frames } = &mut groups[position];
        let index = frames.len() - 1 - (below - *lowest);
        action(&mut frames[index].1)
    }

    /// Gives a compiled frame that has exited what it was thawed to, if it was.
    #[cold]
    pub(super) fn adopt_thawed(
        &self,
        marker: Cursor,
        segment: Segment,
        frames: &mut [RestoredFrame],
    ) {
        // SAFETY: the marker of a segment holds nothing else.
        let Some(thawed) = marker.link().holds.map(|it| unsafe { Gc::<Thawed>::from_raw(it) })
        else {
            return;
        };
        let mut groups = thawed.borrow_mut(self.cx(), &thawed.0);
        let prototype = frames[0].frame.function.prototype();
        if !groups.iter().any(|group| group.frames[0].0.prototype() == prototype) {
            return;
        }
        let below = if segment == Segment::Waiting { self.segment(&mut 0).len() } else { 0 };
        for group in groups.extract_if(.., |group| group.below == below) {
            for (restored, (function, registers)) in frames.iter_mut().zip(group.frames) {
                (restored.frame.function, restored.registers) = (function, registers);
            }
        }
    }

    /// Carries out an [`Unwind`] in the top frame.
    pub(super) fn end_unwinding(&self, top: Cursor, action: &Unwind) -> Step {
        let prototype: Gc<Prototype> = top.function().prototype();
        self.front.escaping.take();
        match action {
            Unwind::Return(values) => Step::Deliver(top.caller(), values.get(self.cx())),
            Unwind::Restart => {
                for register in
                    0..prototype.parameters() + usize::from(prototype.signature.variadic)
                {
                    // SAFETY: parameters are in use throughout a function.
                    let register = unsafe { &mut *top.frame.add(register) };
                    *register = contents(self, *register);
                }
                Step::Run(Cursor { pc: prototype.first_instruction.get(), ..top })
            }
        }
    }
}
