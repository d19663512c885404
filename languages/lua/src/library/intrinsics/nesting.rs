//! The limit on protected calls and resumptions within each other.
//!
//! The stack would hold far more. But runaway recursion through them may add to the error's message
//! at every level on the way out, which takes time in the square of the depth.

use porcini::{Cx, Gc, Result, operation};

use crate::State;
use crate::errors::illegal;

const MAX_NESTING: i64 = 200;
/// How much deeper the message handler of an overflow may go.
const HANDLER_NESTING: i64 = 20;

/// How many levels are in progress.
#[operation]
impl Nesting {
    #[specialization]
    fn any<'gc>(state: Gc<'gc, State<'gc>>) -> i64 {
        state.nesting.get()
    }
}

/// Enters the level after `outer`.
#[operation(effect)]
impl Nest {
    #[specialization(guard = outer < MAX_NESTING)]
    fn usual<'gc>(outer: i64, state: Gc<'gc, State<'gc>>) {
        state.nesting.set(outer + 1);
    }

    #[specialization(guard = outer >= MAX_NESTING)]
    #[boundary]
    fn excessive<'gc>(cx: Cx<'gc>, outer: i64, state: Gc<'gc, State<'gc>>) -> Result<()> {
        Self::usual(outer, state);
        let is_in_handler = (MAX_NESTING + 1..MAX_NESTING + HANDLER_NESTING).contains(&outer);
        if is_in_handler { Ok(()) } else { Err(illegal(cx, "C stack overflow")) }
    }
}

/// Goes back to the level `outer`. A coroutine may since have been resumed from a lower one, which
/// then stands.
#[operation(effect)]
impl Unnest {
    #[specialization]
    fn any<'gc>(outer: i64, state: Gc<'gc, State<'gc>>) {
        state.nesting.set(outer.min(state.nesting.get()));
    }
}
