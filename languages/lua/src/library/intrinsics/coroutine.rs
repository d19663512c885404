//! The intrinsics of the `coroutine` module.

use porcini::{Coroutine, Cx, Gc, Result, Runtime, Status, Value, operation};

use crate::library::arguments::Argument;
use crate::library::convert::ToValue;
use crate::library::coroutine::status_name;

/// Why a coroutine cannot be resumed, or nil if it can.
#[operation]
impl ResumeRefusal {
    #[specialization]
    #[boundary(pure)]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        let coroutine: Gc<Coroutine> = Argument::new(cx, 0, value).of_type("thread")?;
        let refusal = match crate::library::coroutine::status(cx, coroutine) {
            Status::Suspended => None,
            Status::Active => Some("cannot resume non-suspended coroutine"),
            Status::Failed | Status::Finished => Some("cannot resume dead coroutine"),
        };
        Ok(refusal.to_value(cx))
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
