//! The `debug` module. Frames, variables and probes are Porcini's; this gives them Lua's form.

mod hooks;
mod info;
mod levels;
mod traceback;
mod variables;

use porcini::{Error, Gc, IntoValue, Object, Result, Root, Runtime, Value, Values};

pub use levels::{callee_name, is_stripped};
#[cfg(feature = "command")]
pub use traceback::describe_stack;

use super::arguments::{Args, Invocation};
use super::convert::write_plainly;
use super::define::{Draft, Module, leaf, scoped};
use super::intrinsics::SetMetatable;
use super::io::streams;
use super::load::Loader;
use crate::meta::{basic_type_name, metatable, type_index};
use crate::state::Userdata;
use crate::{State, table};

/// The data of a userdata that only has an identity.
struct Light;

pub fn open(module: &mut Draft<'_>) {
    module.natives(&[
        ("debug.debug", scoped!(converse)),
        ("debug.gethook", leaf!(hooks::get)),
        ("debug.sethook", scoped!(hooks::set)),
        ("debug.getinfo", scoped!(info::get)),
        ("debug.traceback", scoped!(traceback::traceback)),
        ("debug.getlocal", scoped!(variables::get_local)),
        ("debug.setlocal", scoped!(variables::set_local)),
        ("debug.getupvalue", leaf!(variables::get_upvalue)),
        ("debug.setupvalue", leaf!(variables::set_upvalue)),
        ("debug.upvalueid", leaf!(variables::upvalue_id)),
        ("debug.upvaluejoin", leaf!(variables::join_upvalues)),
        ("debug.getmetatable", leaf!(|args| args.give(metatable(args.cx, args.at(0).present()?)))),
        ("debug.setmetatable", leaf!(set_metatable)),
        ("debug.getregistry", leaf!(registry)),
        // No userdata has user values.
        ("debug.getuservalue", leaf!(|args| args.at(1).integer_or(1).and(args.give(Value::NIL)))),
        ("debug.setuservalue", leaf!(set_user_value)),
        ("debug.setcstacklimit", leaf!(|args| args.at(0).integer().and(args.give(200i64)))),
    ]);
}

fn set_metatable<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, value, metatable) = (args.cx, args.at(0).or_nil(), args.at(1).metatable()?);
    if let Some(table) = value.cast() {
        return args.give(SetMetatable::unchecked(cx, table, metatable));
    }
    if let Some(userdata) = value.cast::<Gc<Userdata>>() {
        userdata.set(cx, &userdata.metatable, metatable);
        return args.give(value);
    }
    if basic_type_name(value) == "string" {
        State::set_string_metatable(cx, metatable);
        return args.give(value);
    }
    let key = Value::int(type_index(value) as i64);
    table::set(cx, State::of(cx).type_metatables, key, args.at(1).or_nil())?;
    args.give(value)
}

fn registry<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let state = State::of(args.cx);
    // It puts its table there.
    hooks::Hooks::of(args.cx);
    for (key, value) in [(1, state.main_thread.into_value()), (2, state.globals.into_value())] {
        table::set_integer(args.cx, state.registry, key, value)?;
    }
    args.give(state.registry)
}

fn set_user_value<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    args.at(2).integer_or(1)?;
    let is_light = args.at(0).of_type::<Gc<Userdata>>("userdata")?.data.borrow().is::<Light>();
    args.at(0).require(!is_light, "userdata expected, got light userdata")?;
    args.at(1).present().and(args.give(Value::NIL))
}

/// A new table with weak keys.
fn weak_table(cx: porcini::Cx<'_>) -> table::Table<'_> {
    let metatable = Module::new(cx);
    metatable.set("__mode", "k");
    SetMetatable::unchecked(cx, Object::new(cx, 0), Some(metatable.table))
}

/// `debug.debug`: runs each line of standard input, until one says `cont`.
fn converse(call: &mut Invocation) -> Result<Root> {
    loop {
        let mut line = Vec::new();
        let read = call.scope.with(|cx| {
            streams(cx).report(b"lua_debug> ");
            streams(cx).read(&streams(cx).input, |input| input.read_until(b'\n', &mut line))
        });
        if !matches!(read, Ok(1..)) || line == b"cont\n" {
            return call.finish(|args| args.give(()));
        }
        let outcome = call.scope.call(|cx| {
            let loaded = Loader::new(cx).text(line, b"=(debug command)");
            let chunk = loaded.map_err(|message| cx.throw(porcini::Str::new(cx, message)))?;
            Ok((chunk.into_value(), Values::NONE))
        });
        match outcome.map_err(|thrown| call.scope.catch(thrown)) {
            Ok(_) => {}
            Err(Error::Thrown(error)) => call.scope.with(|cx| {
                let mut text = Vec::new();
                write_plainly(cx, &mut text, error.get(cx));
                streams(cx).report(&[&text[..], b"\n"].concat());
            }),
            Err(abort) => return Err(call.scope.with(|cx| cx.rethrow(abort))),
        }
    }
}
