//! Hooks. Each kind of event is one tool, which is attached while any thread wants that kind.
//!
//! Attaching goes through all code, and some programs set and clear a hook around every call. So a
//! tool is detached only once it has heard many events in vain.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use porcini::{
    Binding, Coroutine, Counter, Cx, Entered, Event, EventKind, Field, Filter, Function, Gc,
    HeapType, IntoValue, Location, Probe, Result, Root, Runtime, Scope, SourceTag, Status, Thread,
    Tool, Trace, Value, Values,
};

use super::levels::is_stripped;
use super::weak_table;
use crate::library::arguments::{Args, Invocation};
use crate::library::convert::ToValues;
use crate::library::coroutine::{running, status};
use crate::table::{self, Table};
use crate::{LUA, State};

/// The registry's key for the hook of each thread.
const HOOKS: &str = "_HOOKKEY";
/// How many events in a row no hook must want, before the tools are reviewed.
const PATIENCE: u32 = 1000;
/// How many instructions a thread without a count hook runs between looks.
const IDLE_INSTRUCTIONS: i64 = 100_000;

/// The hook of one thread.
#[derive(HeapType, Trace)]
struct Hook<'gc> {
    function: Gc<'gc, Function<'gc>>,
    /// The letters of its events.
    #[trace(skip)]
    mask: String,
    count: i64,
    /// The instructions that are left before it is called.
    left: Cell<i64>,
}

/// What the `debug` module keeps in a context.
#[derive(HeapType, Trace)]
pub struct Hooks<'gc> {
    by_thread: Table<'gc>,
    /// The main thread's entry of that, which saves most events a look-up.
    main: Field<Option<Gc<'gc, Hook<'gc>>>>,
    pub upvalue_ids: Table<'gc>,
    /// For each of [`Watcher::ALL`].
    #[trace(skip)]
    bindings: RefCell<[Option<Binding>; 3]>,
    unwanted_events: Cell<u32>,
    is_running: Cell<bool>,
    /// The values of the call or return that a hook is running for, and which of the two it is.
    #[trace(skip)]
    transfer: RefCell<Option<(Root, bool)>>,
    #[trace(skip)]
    instructions: Counter,
    /// The hook that those are being counted for.
    counted: Field<Option<Gc<'gc, Hook<'gc>>>>,
}

/// What the event that a hook is running for passes.
pub enum Transfer<'gc> {
    Arguments(Values<'gc>),
    Results(Values<'gc>),
}

pub fn transfer(cx: Cx<'_>) -> Option<Transfer<'_>> {
    let (values, is_call) = cx.state::<Hooks>()?.transfer.borrow().clone()?;
    let values = values.get(cx).cast()?;
    Some(if is_call { Transfer::Arguments(values) } else { Transfer::Results(values) })
}

impl<'gc> Hooks<'gc> {
    #[inline]
    pub fn of(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().unwrap_or_else(|| {
            let hooks = Self {
                by_thread: weak_table(cx),
                main: Field::new(None),
                upvalue_ids: weak_table(cx),
                bindings: RefCell::default(),
                unwanted_events: Cell::new(0),
                is_running: Cell::new(false),
                transfer: RefCell::default(),
                instructions: Counter::default(),
                counted: Field::new(None),
            };
            crate::library::define::Module::registry(cx).set(HOOKS, hooks.by_thread);
            let hooks = Gc::tenured(cx, hooks);
            cx.set_state(hooks);
            hooks
        })
    }

    fn hook(&self, cx: Cx<'gc>, thread: Gc<'gc, Coroutine<'gc>>) -> Option<Gc<'gc, Hook<'gc>>> {
        table::get(cx, self.by_thread, thread.into_value()).cast()
    }

    fn running_hook(&self, cx: Cx<'gc>) -> Option<Gc<'gc, Hook<'gc>>> {
        cx.current_coroutine().map_or(self.main.get(), |thread| self.hook(cx, thread))
    }

    /// Whether the hook of any thread that can still run needs a watcher.
    fn needs(&self, cx: Cx<'gc>, watcher: Watcher) -> bool {
        table::entries(self.by_thread).any(|(thread, hook)| {
            thread
                .cast()
                .is_some_and(|it| matches!(status(cx, it), Status::Active | Status::Suspended))
                && hook.cast::<Gc<Hook>>().is_some_and(|hook| watcher.serves(&hook))
        })
    }

    /// Puts what has been counted down to the hook that it was for, and counts for the running thread.
    fn count_for_running(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        if this.bindings.borrow()[Watcher::Instructions as usize].is_none() {
            return;
        }
        let hook = this.running_hook(cx).filter(|hook| hook.count > 0);
        if let Some(counted) = this.counted.get().filter(|&counted| Some(counted) == hook) {
            counted.left.set(this.instructions.get());
        }
        this.instructions.set(hook.map_or(IDLE_INSTRUCTIONS, |hook| hook.left.get()));
        this.set(cx, &this.counted, hook);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Watcher {
    Calls,
    Lines,
    Instructions,
}

impl Watcher {
    const ALL: [Self; 3] = [Self::Calls, Self::Lines, Self::Instructions];

    fn serves(self, hook: &Hook<'_>) -> bool {
        match self {
            Self::Calls => hook.mask.contains(['c', 'r']),
            Self::Lines => hook.mask.contains('l'),
            Self::Instructions => hook.count > 0,
        }
    }

    fn filter(self) -> Filter {
        let tag = [SourceTag::Function, SourceTag::Line, SourceTag::Block][self as usize];
        let (builtins, coroutines) = (self == Self::Calls, self != Self::Lines);
        let events = [EventKind::Enter, EventKind::Return][..1 + usize::from(builtins)].into();
        Filter { languages: vec![&LUA], events, builtins, coroutines, ..Filter::of(&[tag]) }
    }

    /// The name of an event for a hook, if that is to hear it.
    fn name<'gc>(self, event: &Event, hook: &Hook<'gc>, entered: Entered) -> Option<&'static str> {
        let (letter, name) = match (self, event.kind, entered) {
            (_, _, Entered::Finalizer) => return None,
            (Self::Lines, ..) => ('l', "line"),
            (Self::Instructions, EventKind::Enter, _) if hook.count > 0 && hook.left.get() <= 0 => {
                hook.left.update(|left| (left + hook.count).max(1));
                return Some("count");
            }
            (Self::Instructions, ..) => return None,
            (_, EventKind::Enter, Entered::TailCall) => ('c', "tail call"),
            (_, EventKind::Enter | EventKind::Yield, _) => ('c', "call"),
            _ => ('r', "return"),
        };
        hook.mask.contains(letter).then_some(name)
    }

    /// Notes an event that no hook wanted, and detaches the watchers that none will.
    fn idle(self, scope: &mut Scope<'_>) {
        let unneeded: Vec<Binding> = scope.with(|cx| {
            let hooks = Hooks::of(cx);
            let weight = if self == Self::Instructions { PATIENCE / 10 } else { 1 };
            hooks.unwanted_events.update(|count| count + weight);
            if hooks.unwanted_events.get() < PATIENCE {
                return Vec::new();
            }
            hooks.unwanted_events.set(0);
            let unneeded = Self::ALL.into_iter().filter(|&watcher| !hooks.needs(cx, watcher));
            unneeded
                .filter_map(|watcher| hooks.bindings.borrow_mut()[watcher as usize].take())
                .collect()
        });
        unneeded.into_iter().for_each(|binding| scope.detach(binding));
    }
}

impl Tool for Watcher {
    fn probe<'gc>(&self, cx: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        Some(match self {
            Self::Instructions => {
                Probe::CountDown(Hooks::of(cx).instructions.clone(), location.size)
            }
            _ => Probe::Listen(is_stripped(&location.prototype).into()),
        })
    }

    fn event(&self, scope: &mut Scope<'_>, event: &Event) -> Result<()> {
        let heard = scope.with_stack(|cx, stack| {
            let hooks = Hooks::of(cx);
            if hooks.is_running.get() || State::of(cx).is_finalizing.get() {
                return Ok(None);
            }
            if *self == Self::Instructions {
                Hooks::count_for_running(hooks, cx);
                // The thread that runs next finds the counter used up, and so takes it over.
                if event.kind == EventKind::Yield {
                    hooks.set(cx, &hooks.counted, None);
                    hooks.instructions.set(0);
                }
            }
            let Some(hook) = hooks.running_hook(cx).filter(|hook| self.serves(hook)) else {
                return Err(());
            };
            hooks.unwanted_events.set(0);
            let entered = match self {
                Self::Calls => stack.frames(Thread::Running, 1).first().map(|frame| frame.entered),
                _ => Some(Entered::Call),
            };
            Ok(entered.and_then(|entered| self.name(event, &hook, entered)))
        });
        match heard {
            Ok(Some(name)) => return call_hook(scope, name, event),
            Ok(None) => {}
            Err(()) => self.idle(scope),
        }
        Ok(())
    }
}

/// Calls the running thread's hook. Its own instructions are not counted.
fn call_hook(scope: &mut Scope<'_>, name: &str, event: &Event) -> Result<()> {
    let outcome = scope.call(|cx| {
        let hooks = Hooks::of(cx);
        let hook = hooks.running_hook(cx).expect("it has just been found");
        if name != "count" {
            Hooks::count_for_running(hooks, cx);
        }
        hooks.set(cx, &hooks.counted, None);
        hooks.instructions.set(i64::MAX);
        hooks.is_running.set(true);
        if event.tag == SourceTag::Function {
            hooks.transfer.replace(Some((cx.root(event.values(cx)), name != "return")));
        }
        let line =
            (event.tag == SourceTag::Line && event.key == 0).then_some(i64::from(event.line));
        Ok((hook.function.into_value(), (name, line).to_values(cx)))
    });
    scope.with(|cx| {
        let hooks = Hooks::of(cx);
        hooks.is_running.set(false);
        hooks.transfer.take();
        Hooks::count_for_running(hooks, cx);
    });
    outcome.map(drop)
}

/// The thread that the arguments may start with, and the index of the next.
fn thread_of<'gc>(args: Args<'_, 'gc>) -> (Gc<'gc, Coroutine<'gc>>, usize) {
    args.at(0).or_nil().cast().map_or((running(args.cx), 0), |thread| (thread, 1))
}

pub fn get<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    match Hooks::of(args.cx).hook(args.cx, thread_of(args).0) {
        Some(hook) => args.give((hook.function, &*hook.mask, hook.count)),
        None => args.give(Value::NIL),
    }
}

pub fn set(call: &mut Invocation) -> Result<Root> {
    let missing = call.with(|args| {
        let (cx, hooks, (thread, first)) = (args.cx, Hooks::of(args.cx), thread_of(args));
        let hook = args.at(first).optional(|function| {
            let letters = args.at(first + 1).bytes()?;
            let (function, count) =
                (function.of_type("function")?, args.at(first + 2).integer_or(0)?);
            let mask = "crl".chars().filter(|&letter| letters.contains(&(letter as u8))).collect();
            Ok(Gc::owning(cx, Hook { function, mask, count, left: Cell::new(count) }))
        })?;
        let hook = hook.filter(|hook| Watcher::ALL.iter().any(|watcher| watcher.serves(hook)));
        table::set(
            cx,
            hooks.by_thread,
            thread.into_value(),
            hook.map_or(Value::NIL, IntoValue::into_value),
        )?;
        if thread == State::of(cx).main_thread {
            hooks.set(cx, &hooks.main, hook);
        }
        hooks.unwanted_events.set(0);
        let is_missing = |&watcher: &Watcher| {
            hook.is_some_and(|hook| watcher.serves(&hook))
                && hooks.bindings.borrow()[watcher as usize].is_none()
        };
        Ok(Watcher::ALL.into_iter().filter(is_missing).collect::<Vec<_>>())
    })?;
    for watcher in missing {
        let binding = call.scope.attach(watcher.filter(), Rc::new(watcher));
        call.scope.with(|cx| Hooks::of(cx).bindings.borrow_mut()[watcher as usize] = Some(binding));
    }
    call.finish(|args| {
        let hooks = Hooks::of(args.cx);
        if !hooks.is_running.get() {
            Hooks::count_for_running(hooks, args.cx);
        }
        args.give(())
    })
}
