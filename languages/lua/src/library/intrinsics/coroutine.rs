//! The intrinsics of the `coroutine` module.

use porcini::{Coroutine, Cx, Gc, Result, Runtime, Status, Symbol, Value, operation};

use crate::State;

use crate::library::arguments::Argument;
use crate::library::convert::ToValue;
use crate::library::coroutine::status_name;

/// Why a coroutine cannot be resumed, or nil if it can.
#[operation]
impl ResumeRefusal {
    #[specialization(guard = thread.is_suspended() && thread != main, limit = 1)]
    fn none<'gc>(
        cx: Cx<'gc>,
        thread: Gc<'gc, Coroutine<'gc>>,
        #[cached(State::of(cx).main_thread)] main: Gc<'gc, Coroutine<'gc>>,
    ) -> Value<'gc> {
        Value::NIL
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        let coroutine: Gc<Coroutine> = Argument::new(cx, 0, value).of_type("thread")?;
        let refusal = match crate::library::coroutine::status(cx, coroutine) {
            Status::Suspended => None,
            Status::Active => Some("cannot resume non-suspended coroutine"),
            Status::Failed | Status::Finished => Some("cannot resume dead coroutine"),
        };
        Ok(refusal.to_value(cx))
    }
}

/// `coroutine.status(thread)`
#[operation]
impl ThreadStatus {
    #[specialization(guard = thread.is_suspended() && thread != main, limit = 1)]
    fn suspended<'gc>(
        cx: Cx<'gc>,
        thread: Gc<'gc, Coroutine<'gc>>,
        #[cached(State::of(cx).main_thread)] main: Gc<'gc, Coroutine<'gc>>,
        #[cached(Symbol::new(cx, status_name(cx, thread)))] name: Symbol<'gc>,
    ) -> Symbol<'gc> {
        name
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        Ok(status_name(cx, Argument::new(cx, 0, value).of_type("thread")?).to_value(cx))
    }
}

/// Checks that a coroutine can be closed.
#[operation(effect)]
impl CheckInactive {
    #[specialization]
    #[boundary(pure)]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<()> {
        match status_name(cx, Argument::new(cx, 0, value).of_type("thread")?) {
            status @ ("running" | "normal") => {
                Err(cx.fault(format!("cannot close a {status} coroutine")))
            }
            _ => Ok(()),
        }
    }
}
