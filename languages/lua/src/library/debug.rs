//! The `debug` module: tracebacks, and what is known of functions and frames.

use std::fmt::Write;

use porcini::{Coroutine, Cx, Frame, Function, Gc, IntoValue, Name, Result, Root, Value, Values};

use super::arguments::{Args, Argument, Invocation, list_in};
use super::convert::to_string;
use super::define::{Module, leaf, scoped};
use super::intrinsics::SetMetatable;
use crate::meta::{basic_type_name, metatable, type_index};
use crate::{State, table};

/// How many frames a long traceback shows at its start, and at its end.
const SHOWN_FRAMES: (usize, usize) = (10, 11);

pub fn open(module: Module<'_>) {
    module.natives(&[
        ("debug.traceback", scoped!(traceback)),
        ("debug.getinfo", scoped!(get_info)),
        ("debug.getmetatable", leaf!(|args| args.give(metatable(args.cx, args.at(0).present()?)))),
        ("debug.setmetatable", leaf!(set_metatable)),
    ]);
}

fn set_metatable<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, value, metatable) = (args.cx, args.at(0).or_nil(), args.at(1).metatable()?);
    if let Some(table) = value.cast() {
        return args.give(SetMetatable::unchecked(cx, table, metatable));
    }
    let is_fixed = matches!(basic_type_name(value), "string" | "userdata");
    args.at(0).require(!is_fixed, "the metatable of a string or a userdata cannot be replaced")?;
    let key = Value::int(type_index(value) as i64);
    table::set(cx, State::of(cx).type_metatables, key, args.at(1).or_nil())?;
    args.give(value)
}

/// The top frames of the thread that the arguments may start with, or else of the running one.
struct Stack<'a, 'gc> {
    frames: &'a [Frame<'gc>],
    is_running: bool,
    /// The index of the first argument after the thread.
    first_argument: usize,
}

fn with_stack(
    call: &Invocation,
    limit: usize,
    action: impl for<'gc> FnOnce(Args<'_, 'gc>, Stack<'_, 'gc>) -> Result<Values<'gc>>,
) -> Result<Root> {
    call.scope.with_frames(limit, |cx, frames| {
        let arguments = list_in(cx, &call.arguments);
        let thread = arguments.get(0).cast::<Gc<Coroutine>>();
        let other = thread.filter(|&thread| thread != super::coroutine::running(cx));
        let saved = other.map(|thread| super::coroutine::frames(cx, thread, limit));
        let frames = saved.as_deref().unwrap_or(frames);
        let stack =
            Stack { frames, is_running: other.is_none(), first_argument: thread.is_some().into() };
        Ok(cx.root(action(Args::new(cx, arguments.as_slice()), stack)?))
    })
}

/// What the caller of the frame at a level calls its function, unless a tail call came between.
fn called_as<'gc>(frames: &[Frame<'gc>], level: usize) -> Option<Name<'gc>> {
    frames.get(level + 1)?.operand_name(0)
}

/// The lines that describe a stack, from a level on.
pub fn describe_stack(frames: &[Frame<'_>], first: usize) -> String {
    let mut text = String::from("stack traceback:");
    let skipped = first.saturating_add(SHOWN_FRAMES.0)..frames.len().saturating_sub(SHOWN_FRAMES.1);
    for (level, frame) in frames.iter().enumerate().skip(first) {
        let prototype = frame.function.prototype();
        let (source, signature, line) =
            (prototype.source(), prototype.signature(), frame.line().unwrap_or(0));
        let written = match &*signature.name {
            _ if skipped.len() > 1 && level == skipped.start => {
                write!(text, "\n\t...\t(skipping {} levels)", skipped.len())
            }
            _ if skipped.len() > 1 && skipped.contains(&level) => continue,
            "?" | "" if signature.builtin => write!(text, "\n\t[C]: in ?"),
            name if signature.builtin => write!(text, "\n\t[C]: in function '{name}'"),
            _ if signature.line == 0 => write!(text, "\n\t{source}:{line}: in main chunk"),
            own => match called_as(frames, level)
                .filter(|called| called.name.bytes() == own.as_bytes())
            {
                Some(Name { kind, .. }) if kind != "global" => {
                    write!(text, "\n\t{source}:{line}: in {kind} '{own}'")
                }
                _ if !own.is_empty() => write!(text, "\n\t{source}:{line}: in function '{own}'"),
                _ => write!(text, "\n\t{source}:{line}: in function <{source}:{}>", signature.line),
            },
        };
        written.expect("writing to memory does not fail");
    }
    text
}

fn traceback(call: &mut Invocation) -> Result<Root> {
    with_stack(call, usize::MAX, |args, stack| {
        let message = args.at(stack.first_argument).or_nil();
        let mut text = match to_string(args.cx, message) {
            Some(message) => [message.bytes(), b"\n"].concat(),
            None if message.is_nil() => Vec::new(),
            None => return args.give(message),
        };
        let level = args.at(stack.first_argument + 1).integer_or(stack.is_running.into())?;
        text.extend(describe_stack(stack.frames, level as usize).bytes());
        args.give(text)
    })
}

fn get_info(call: &mut Invocation) -> Result<Root> {
    let deepest = call.with(|args| {
        args.values.iter().take(2).find_map(|value| value.cast::<crate::operations::Integral>())
    });
    let limit = deepest.map_or(0, |level| (level.0 as usize).saturating_add(2));
    with_stack(call, limit, |args, stack| {
        let (subject, options) = (args.at(stack.first_argument), args.at(stack.first_argument + 1));
        if let Some(function) = subject.or_nil().cast() {
            return args.give(info(args.cx, options, function, None, None)?);
        }
        let level = subject.integer()? as usize;
        let Some(frame) = stack.frames.get(level) else { return args.give(Value::NIL) };
        args.give(info(
            args.cx,
            options,
            frame.function,
            frame.line(),
            called_as(stack.frames, level),
        )?)
    })
}

fn info<'gc>(
    cx: Cx<'gc>,
    options: Argument<'gc>,
    function: Gc<'gc, Function<'gc>>,
    line: Option<u32>,
    name: Option<Name<'gc>>,
) -> Result<Value<'gc>> {
    let (info, prototype) = (Module::new(cx), function.prototype().as_ref());
    let signature = prototype.signature();
    let known = |line: Option<u32>| line.filter(|_| !signature.builtin).map_or(-1, i64::from);
    for option in options.bytes_or("flnSu")? {
        match option {
            b'S' => {
                let short = if signature.builtin { "[C]" } else { prototype.source() };
                let origin =
                    crate::origin::Origin::of(prototype).map_or(&b"=[C]"[..], |(it, _)| &it.name);
                info.set("source", porcini::Str::new(cx, origin));
                info.set("short_src", short);
                info.set("linedefined", known(Some(signature.line)));
                info.set(
                    "what",
                    if signature.builtin {
                        "C"
                    } else if signature.line == 0 {
                        "main"
                    } else {
                        "Lua"
                    },
                );
            }
            b'l' => info.set("currentline", known(line)),
            b'n' => {
                info.set("name", name.map(|name| name.name.into_value()));
                info.set("namewhat", name.map_or("", |name| name.kind));
            }
            b'u' => {
                info.set("nparams", if signature.builtin { 0 } else { prototype.parameters() });
                info.set("isvararg", signature.variadic || signature.builtin);
            }
            b'f' => info.set("func", function),
            // Tail calls, transfers and active lines are not recorded.
            b't' | b'r' | b'L' => {}
            _ => return Err(options.error("invalid option")),
        }
    }
    Ok(info.table.into_value())
}
