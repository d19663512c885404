//! `debug.traceback`.

use porcini::{Cx, Entered, Frame, Function, Gc, Name, Result, Root, Str, Thread, Value};

use super::levels::{Level, current_line, inquire, levels};
use crate::errors::short_source;
use crate::library::arguments::Invocation;
use crate::library::convert::to_string;
use crate::library::package;
use crate::table::{self, Table};

/// How many levels a long traceback shows at its start, and at its end.
const SHOWN_LEVELS: (usize, usize) = (10, 11);
const TITLE: &[u8] = b"stack traceback:";

pub fn traceback(call: &mut Invocation) -> Result<Root> {
    inquire(call, |inquiry| {
        let (args, message) = (inquiry.args, inquiry.at(0).or_nil());
        let mut text = match to_string(args.cx, message) {
            Some(message) => [message.bytes(), b"\n"].concat(),
            None if message.is_nil() => Vec::new(),
            None => return args.give(message),
        };
        let first = inquiry.at(1).integer_or(matches!(inquiry.thread, Thread::Running).into())?;
        let frames = inquiry.stack.frames(inquiry.thread, usize::MAX);
        text.extend(describe_stack(args.cx, &frames, first as usize));
        args.give(text)
    })
}

/// The lines that describe a stack, from a level on.
pub fn describe_stack<'gc>(cx: Cx<'gc>, frames: &[Frame<'gc>], first: usize) -> Vec<u8> {
    let levels = levels(cx, frames);
    let (levels, (start, end)) = (levels.get(first..).unwrap_or_default(), SHOWN_LEVELS);
    let lines =
        |levels: &[Level<'gc>]| levels.iter().flat_map(|it| describe(cx, it)).collect::<Vec<u8>>();
    match levels.len().saturating_sub(start + end + 1) {
        0 => [TITLE, &lines(levels)].concat(),
        skipped => {
            let (start, end) = (lines(&levels[..start]), lines(&levels[levels.len() - end..]));
            [TITLE, &start, format!("\n\t...\t(skipping {skipped} levels)").as_bytes(), &end]
                .concat()
        }
    }
}

fn describe<'gc>(cx: Cx<'gc>, level: &Level<'gc>) -> Vec<u8> {
    let prototype = level.frame.function.prototype();
    let signature = prototype.signature();
    let source = short_source(&prototype);
    let line = current_line(&level.frame).map(|line| format!("{line}:")).unwrap_or_default();
    let function = match (global_name(cx, level.frame.function), level.name) {
        (Some(name), _) => format!("function '{name}'").into(),
        (None, Some(Name { kind, name })) => {
            format!("{kind} '{}'", String::from_utf8_lossy(name.bytes())).into()
        }
        _ if signature.builtin => "?".into(),
        _ if signature.line == 0 => "main chunk".into(),
        _ => [b"function <", &*source, format!(":{}>", signature.line).as_bytes()].concat(),
    };
    let is_tail_call = level.frame.entered == Entered::TailCall;
    let gap = if is_tail_call { "\n\t(...tail calls...)" } else { "" };
    [b"\n\t", &*source, b":", line.as_bytes(), b" in ", &function, gap.as_bytes()].concat()
}

/// The entries of a table whose keys are strings.
fn fields<'gc>(table: Table<'gc>) -> impl Iterator<Item = (Gc<'gc, Str>, Value<'gc>)> {
    table::entries(table).filter_map(|(key, value)| Some((key.cast()?, value)))
}

/// The name of a function that is a loaded module, or a field of one.
fn global_name<'gc>(cx: Cx<'gc>, function: Gc<'gc, Function<'gc>>) -> Option<String> {
    let own = function.prototype().as_ref().signature();
    // A function of the library may be made of several with one name.
    let is_it = |value: Value<'gc>| {
        value.cast::<Gc<Function>>().is_some_and(|other| {
            let signature = other.prototype().as_ref().signature();
            let is_named = own.builtin && signature.builtin && !matches!(&*own.name, "" | "?");
            other == function || is_named && signature.name == own.name
        })
    };
    let name = fields(package::loaded(cx).table).find_map(|(module, value)| {
        if is_it(value) {
            return Some(module.bytes().to_vec());
        }
        let (key, _) = fields(value.cast()?).find(|&(_, value)| is_it(value))?;
        Some([module.bytes(), b".", key.bytes()].concat())
    })?;
    Some(String::from_utf8_lossy(name.strip_prefix(b"_G.").unwrap_or(&name)).into())
}
