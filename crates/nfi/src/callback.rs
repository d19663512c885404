//! Calls during which C may call back.
//!
//! Compiled code cannot collect or be walked while it calls C. So while any closure exists, C runs
//! on a stack of its own, and a callback switches from that stack to the caller. To the caller the
//! call has then returned early, and it serves the callback as an ordinary guest call. No error or
//! yield can cross a C frame, and the compiler inlines a callback into the loop that serves it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use porcini_heap::{Cx, Gc, IntoValue, OutOfMemory, Root, Value, Values};
use porcini_macros::{HeapType, Staged, Trace, boundary};
use porcini_runtime::{Outcome, Result, Runtime, Scope};

use crate::backend::{Backend, Direct, Libffi};
use crate::closure::Closure;
use crate::host::{Host, Temporary};
use crate::signature::{Signature, SignatureRef};
use crate::state::State;

/// As much as a main thread usually has. The system commits it as it is touched.
const STACK_BYTES: usize = 8 << 20;
const REFUSED: &str =
    "C used a callback or ENV on another thread, or outside a call from this context";

/// The arguments of [`Backend::call`]. It reads the words before C runs, and a signature never moves.
type Job = (SignatureRef<'static>, usize, &'static [Value<'static>]);

/// A stack for C, and where the call on it has got to.
#[derive(Staged)]
pub struct Call {
    /// While a callback waits: an array of words, and the place for its result. The words are the
    /// registers if those hold all its arguments, and otherwise a pointer to each argument.
    pub arguments: Cell<usize>,
    pub result: Cell<usize>,
    /// Whose callback waits, or null.
    closure: Cell<*const Closure>,
    /// The serial number of the closure that has called back last.
    serial: Cell<usize>,
    /// The result of the call, once no callback waits.
    word: Cell<u64>,
    host: *const Host,
    job: Cell<Option<Job>>,
    yielder: Cell<*const Yielder<(), ()>>,
    stack: RefCell<Option<Stack>>,
    /// Its temporaries, while the guest runs and may make other calls.
    temporaries: RefCell<Vec<Temporary>>,
}

thread_local! {
    /// The call whose C code this thread is running.
    static RUNNING: Cell<*const Call> = const { Cell::new(std::ptr::null()) };
}

impl Call {
    fn new(host: &Host) -> Result<Box<Self>, OutOfMemory> {
        let stack = DefaultStack::new(STACK_BYTES).map_err(|_| OutOfMemory)?;
        let call = Box::new(Self {
            arguments: Cell::new(0),
            result: Cell::new(0),
            closure: Cell::new(std::ptr::null()),
            serial: Cell::new(0),
            word: Cell::new(0),
            host,
            job: Cell::new(None),
            yielder: Cell::new(std::ptr::null()),
            stack: RefCell::new(None),
            temporaries: RefCell::default(),
        });
        // SAFETY: the call owns the coroutine, and stays in its box.
        let this = unsafe { &*std::ptr::from_ref::<Self>(call.as_ref()) };
        call.stack.replace(Some(Stack(Coroutine::with_stack(stack, move |yielder, ()| {
            this.yielder.set(yielder);
            while let Some((signature, address, words)) = this.job.take() {
                // SAFETY: the contract of `start`.
                this.word.set(unsafe {
                    match signature.registers.suffice {
                        true => Direct.call(signature, address, words),
                        false => Libffi.call(signature, address, words),
                    }
                });
                yielder.suspend(());
            }
        }))));
        Ok(call)
    }

    /// Lets C run until it returns or calls back, and says whether it has called back.
    #[inline(always)]
    fn run(&self, host: &Host) -> bool {
        self.closure.set(std::ptr::null());
        let outer = RUNNING.replace(self);
        self.stack.borrow_mut().as_mut().expect("`new` has made it").0.resume(());
        RUNNING.set(outer);
        let is_waiting = !self.closure.get().is_null();
        if is_waiting && !host.temporaries.borrow().is_empty() {
            self.take_temporaries(host);
        }
        is_waiting
    }

    #[cold]
    fn take_temporaries(&self, host: &Host) {
        self.temporaries.borrow_mut().append(&mut host.temporaries.borrow_mut());
    }

    fn waiting(&self) -> Option<&Closure> {
        // SAFETY: `enter` keeps the closure while it waits.
        unsafe { self.closure.get().as_ref() }
    }

    /// Ends a call whose C code has returned.
    fn finish<'gc>(self: Box<Self>, cx: Cx<'gc>, host: &Host) -> Result<Value<'gc>> {
        host.temporaries.borrow_mut().append(&mut self.temporaries.borrow_mut());
        let word = self.word.get();
        host.idle_calls.borrow_mut().push(self);
        if host.has_refused.load(Ordering::Relaxed) {
            host.has_refused.store(false, Ordering::Relaxed);
            host.release_temporaries();
            return Err(cx.fault(REFUSED));
        }
        Ok(Value::int(word as i64))
    }
}

struct Stack(Coroutine<(), (), ()>);

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the frames on it. At worst C code is never resumed.
        unsafe { self.0.force_reset() }
    }
}

/// A call that waits for `serve`.
#[derive(HeapType, Trace)]
struct Waiting(#[trace(skip)] Cell<Option<Box<Call>>>);

/// Calls C on a stack of its own. The outcome is the word of the result.
///
/// # Safety
/// As for [`Backend::call`].
#[boundary]
pub unsafe fn start<'gc>(
    cx: Cx<'gc>,
    signature: SignatureRef<'gc>,
    address: usize,
    words: &[Value<'gc>],
) -> Result<Outcome<'gc>> {
    let host = signature.host;
    let idle = host.idle_calls.borrow_mut().pop();
    let call = cx
        .check(idle.map_or_else(|| Call::new(host), Ok))
        .inspect_err(|_| host.release_temporaries())?;
    // SAFETY: only the lifetimes change, which `Job` accounts for.
    call.job.set(Some(unsafe {
        std::mem::transmute::<(SignatureRef, usize, &[Value]), Job>((signature, address, words))
    }));
    if !call.run(host) {
        return call.finish(cx, host).map(Outcome::Value);
    }
    let waiting = Gc::owning(cx, Waiting(Cell::new(Some(call))));
    let serve = State::existing(cx).serve.into_value();
    Ok(Outcome::Call(porcini_runtime::Call::new(serve).with(waiting.into_value())))
}

/// Has the guest serve a callback. The result stays as it is unless the guest gives one.
///
/// # Safety
/// The closure must exist, and the addresses be as [`Call`] describes them.
#[inline(always)]
pub unsafe fn enter(closure: *const Closure, arguments: usize, result: usize) {
    // SAFETY: the caller's contract. Only fields that never change are read before this is known
    // to be the context's thread.
    unsafe {
        let host = &*(*closure).host;
        let Some(call) = RUNNING.get().as_ref().filter(|call| std::ptr::eq(call.host, host)) else {
            return host.has_refused.store(true, Ordering::Relaxed);
        };
        // The callback may release its own closure.
        Rc::increment_strong_count(closure);
        call.closure.set(closure);
        call.serial.set((*closure).serial);
        call.arguments.set(arguments);
        call.result.set(result);
        host.save_errno();
        (*call.yielder.get()).suspend(());
        Rc::decrement_strong_count(closure);
        host.restore_errno();
    }
}

/// Resumes C after a callback, and says whether it has called the same closure again.
#[boundary]
#[inline]
pub fn resume(call: &Call) -> bool {
    let served = call.serial.get();
    // SAFETY: the host outlasts its calls.
    call.run(unsafe { &*call.host }) && call.serial.get() == served
}

/// The function for the callback that waits, if there is one of this signature.
#[boundary]
pub fn target<'gc>(cx: Cx<'gc>, signature: SignatureRef<'gc>, call: &Call) -> Value<'gc> {
    match call.waiting() {
        Some(next) if next.signature.get(cx).is(signature.into_value()) => next.target.get(cx),
        _ => Value::NIL,
    }
}

/// Serves the callbacks of a call until it returns, and gives the word of its result. After an
/// error the others get zero, and the error is raised again at the end.
pub fn serve(scope: &mut Scope<'_>, waiting: Root) -> Result<Root> {
    let (call, host) = scope.with(|cx| {
        let call = waiting.get(cx).cast::<Gc<Waiting>>().and_then(|waiting| waiting.0.take());
        Ok((
            call.ok_or_else(|| cx.fault("no native call is waiting"))?,
            State::existing(cx).host.clone(),
        ))
    })?;
    let mut error = None;
    while let Some(closure) = call.waiting() {
        let served = scope.call(|cx| {
            let signature = closure.signature.get(cx).cast().expect("it is a signature");
            let arguments = [
                Value::int(std::ptr::from_ref::<Call>(call.as_ref()) as i64),
                closure.target.get(cx),
            ];
            Ok((Signature::server(signature, cx).into_value(), Values::from_slice(cx, &arguments)))
        });
        if let Err(thrown) = served {
            error = Some(scope.catch(thrown));
            host.has_error.set(true);
            // An interrupt may have come between a reply and the next callback, or after the last.
            while call.waiting().is_some() {
                call.run(&host);
            }
            host.has_error.set(false);
        }
    }
    scope.with(|cx| {
        let word = call.finish(cx, &host);
        let Some(error) = error else { return word.map(|word| cx.root(word)) };
        host.release_temporaries();
        Err(cx.rethrow(error))
    })
}
