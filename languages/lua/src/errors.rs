//! The wording of runtime errors: where they happened, and what the source calls the culprit.

use porcini::{
    Control, Cx, Fault, Frame, IntoValue, Name, Prototype, Runtime, Str, Subject, Thrown, Value,
};

use crate::library::debug::{callee_name, is_stripped};
use crate::meta::type_name;
use crate::origin::Origin;
use crate::syntax::chunk_id;

/// Stands in a fault's message for the name of the operand that it blames.
pub const OPERAND: char = '\0';

/// "attempt to ACTION a TYPE value", about the operand at a position.
pub fn attempt<'gc>(cx: Cx<'gc>, action: &str, position: usize, value: Value<'gc>) -> Thrown {
    cx.blame(
        Subject::Operand(position),
        format!("attempt to {action} a {} value{OPERAND}", type_name(cx, value)),
    )
}

/// The position of a value that is no operand, and so has no name.
pub const NO_OPERAND: usize = usize::MAX;

/// A breach of a rule of the language, as opposed to one of the library. Like [`attempt`], it has
/// no position when it happens inside a library function.
pub fn illegal(cx: Cx<'_>, message: impl Into<Vec<u8>>) -> Thrown {
    cx.blame(Subject::Operand(NO_OPERAND), message)
}

/// What messages call the chunk of a function. It need not be UTF-8.
pub fn short_source(prototype: &Prototype<'_>) -> Vec<u8> {
    match Origin::of(prototype) {
        Some((origin, _)) => chunk_id(&origin.name),
        None if prototype.signature().builtin => "[C]".into(),
        None => prototype.source().into(),
    }
}

/// "source:line: ", or nothing for a function of the library or a stripped one.
pub fn position(frame: Option<&Frame<'_>>) -> Vec<u8> {
    let located = frame.filter(|frame| {
        !frame.function.prototype().signature().builtin && !is_stripped(&frame.function.prototype())
    });
    let text = located.and_then(|frame| {
        Some(
            [short_source(&frame.function.prototype()), format!(":{}: ", frame.line()?).into()]
                .concat(),
        )
    });
    text.unwrap_or_default()
}

pub fn describe<'gc>(cx: Cx<'gc>, fault: &Fault, frames: &[Frame<'gc>]) -> Value<'gc> {
    if fault.message == Control::CANNOT_YIELD.as_bytes() {
        let message = match cx.current_coroutine() {
            Some(_) => "attempt to yield across a C-call boundary",
            None => "attempt to yield from outside a coroutine",
        };
        return Str::new(cx, message).into_value();
    }
    if fault.message == Fault::CANNOT_FILTER.as_bytes() {
        return Str::new(cx, "error in error handling").into_value();
    }
    let top = frames.first().map(|frame| frame.function.prototype().as_ref().signature());
    // A library function's error is reported where the function was called.
    let (library_function, frames) = match (&fault.native, top) {
        _ if matches!(fault.subject, Subject::Operand(_)) => {
            ("?", if fault.native.is_some() { &[] } else { frames })
        }
        // A library function may leave part of its work to a native one of the same name.
        (Some(name), Some(top)) if top.builtin && *top.name == **name => (&**name, &frames[1..]),
        (Some(name), _) => (&**name, frames),
        (None, Some(top)) if top.builtin => (&*top.name, &frames[1..]),
        (None, _) => ("?", frames),
    };
    let name_of = |operand| frames.first().and_then(|frame| frame.operand_name(operand));
    let message = String::from_utf8_lossy(&fault.message);
    let text = match fault.subject {
        Subject::None => fault.message.clone(),
        Subject::Operand(operand) => {
            let name = name_of(operand).map(|Name { kind, name }| {
                format!(" ({kind} '{}')", String::from_utf8_lossy(name.bytes()))
            });
            message.replacen(OPERAND, &name.unwrap_or_default(), 1).into()
        }
        Subject::Argument(index) => {
            let called_as = frames.first().and_then(|caller| callee_name(cx, caller));
            let name = called_as.map_or(library_function.into(), |callee| {
                String::from_utf8_lossy(callee.name.bytes())
            });
            match index + usize::from(called_as.is_none_or(|callee| callee.kind != "method")) {
                0 => format!("calling '{name}' on bad self").into(),
                number => format!("bad argument #{number} to '{name}' ({message})").into(),
            }
        }
    };
    let place = match frames.first() {
        Some(frame) if library_function == "?" && is_stripped(&frame.function.prototype()) => {
            "?:-1: ".into()
        }
        frame => position(frame),
    };
    Str::new(cx, [place, text].concat()).into_value()
}
