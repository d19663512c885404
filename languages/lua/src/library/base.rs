//! The basic functions, but for those that load code.

use porcini::{Cx, Error, Function, Gc, IntoValue, Result, Root, Runtime, Str, Value, Values};

use super::arguments::{Args, Invocation, Source};
use super::convert::{ToValue, to_string};
use super::define::{
    Arity, Draft, Module, bytecode, checked, leaf, local, native, return_protected, scoped,
};
use super::intrinsics::*;
use crate::errors::position;
use crate::meta::{Event, metamethod};
use crate::operations::{Add, GetIndex, IsNil, KeyAt, Less, NextPosition, ValueAt};
use crate::{State, table};

pub const VERSION: &str = "Lua 5.4";

pub fn open(globals: &mut Draft<'_>) {
    let cx = globals.cx;
    globals.set("_G", globals.table);
    globals.set("_VERSION", VERSION);
    globals.intrinsic::<Type, 1>("type", Arity::Single);
    globals.intrinsic::<Assert, 1>("assert", Arity::Variadic);
    globals.intrinsic::<Select, 2>("select", Arity::Variadic);
    globals.intrinsic::<ToText, 1>("tostring", Arity::Single);
    globals.intrinsic::<ToNumber, 2>("tonumber", Arity::Single);
    globals.intrinsic::<GetMetatable, 1>("getmetatable", Arity::Single);
    globals.intrinsic::<SetMetatable, 2>("setmetatable", Arity::Single);
    globals.intrinsic::<RawGet, 2>("rawget", Arity::Single);
    globals.intrinsic::<RawEqual, 2>("rawequal", Arity::Single);
    globals.intrinsic::<RawLength, 1>("rawlen", Arity::Single);
    globals.natives(&[
        ("rawset", leaf!(raw_set)),
        ("warn", leaf!(warn)),
        ("print", scoped!(print)),
        ("error", scoped!(error)),
        ("collectgarbage", scoped!(super::collector::control)),
        ("require", scoped!(super::package::require)),
    ]);
    globals.add(bytecode(cx, "pcall", Arity::Variadic, |cx, tree, [callee, rest]| {
        let results = tree.call_for_all(callee, &[], Some(rest));
        let statements = [
            checked::<PresentArgument>(tree, callee, 0),
            return_protected(cx, tree, results, None),
        ];
        tree.block(&statements)
    }));
    globals.add(filtered_call(cx, "xpcall"));
    let less_equal = bytecode(cx, Event::LessEqual.name(), Arity::Single, |_, tree, [a, b]| {
        let is_greater = tree.operation::<Less>(&[b, a]);
        let result = tree.not(is_greater);
        tree.return_values(&[result], None)
    });
    Module::registry(cx).set(Event::LessEqual.name(), less_equal);
    open_pairs(globals);
    open_ipairs(globals);
    cx.set_finalizer(native(cx, "?", scoped!(finalize), &[]));
}

/// A function that does as `xpcall` does.
pub fn filtered_call<'gc>(cx: Cx<'gc>, name: &str) -> Gc<'gc, Function<'gc>> {
    bytecode(cx, name, Arity::Variadic, |cx, tree, [callee, handler, rest]| {
        let handler = checked::<FunctionArgument>(tree, handler, 1);
        let (filter, declare, _) = local(tree, handler);
        let results = tree.call_for_all(callee, &[], Some(rest));
        let call = return_protected(cx, tree, results, Some(filter));
        tree.block(&[declare, call])
    })
}

fn open_pairs(globals: &mut Draft<'_>) {
    let (cx, state) = (globals.cx, State::of(globals.cx));
    let next = bytecode(cx, "next", Arity::Fixed, |_, tree, [table, key]| {
        let previous = tree.operation::<PositionOfKey>(&[table, key]);
        let position = tree.operation::<NextPosition>(&[table, previous]);
        let (_, declare, position) = local(tree, position);
        let place = [table, position];
        let entry = [tree.operation::<KeyAt>(&place), tree.operation::<ValueAt>(&place)];
        let (entry, end) =
            (tree.return_values(&entry, None), tree.return_values(&[position], None));
        let statements = [declare, tree.if_else(position, entry, end)];
        tree.block(&statements)
    });
    state.set(cx, &state.next, next.into_value());
    globals.add(next);
    globals.add(bytecode(cx, "pairs", Arity::Fixed, |cx, tree, [value]| {
        let handler = tree.operation::<PairsHandler>(&[value]);
        let (_, declare_handler, handler) = local(tree, handler);
        let usual = [tree.constant(State::of(cx).next.get()), value, tree.nil()];
        let (is_usual, usual) =
            (tree.operation::<IsNil>(&[handler]), tree.return_values(&usual, None));
        let results = tree.call_for_all(handler, &[value], None);
        let (_, declare_results, results) = local(tree, results);
        let custom = [0, 1, 2].map(|index| tree.nth(results, index));
        let statements = [
            declare_handler,
            tree.if_then(is_usual, usual),
            declare_results,
            tree.return_values(&custom, None),
        ];
        tree.block(&statements)
    }));
}

fn open_ipairs(globals: &mut Draft<'_>) {
    let (cx, state) = (globals.cx, State::of(globals.cx));
    let step = bytecode(cx, "?", Arity::Fixed, |_, tree, [list, previous]| {
        let operands = [checked::<IntegerArgument>(tree, previous, 1), tree.constant(1)];
        let key = tree.operation::<Add>(&operands);
        let (_, declare_key, key) = local(tree, key);
        let value = tree.operation::<GetIndex>(&[list, key]);
        let (_, declare_value, value) = local(tree, value);
        let (is_end, end) = (tree.operation::<IsNil>(&[value]), tree.return_values(&[value], None));
        let statements = [
            declare_key,
            declare_value,
            tree.if_then(is_end, end),
            tree.return_values(&[key, value], None),
        ];
        tree.block(&statements)
    });
    state.set(cx, &state.ipairs_step, step.into_value());
    globals.add(bytecode(cx, "ipairs", Arity::Fixed, |cx, tree, [list]| {
        let step = State::of(cx).ipairs_step.get();
        let results =
            [tree.constant(step), checked::<PresentArgument>(tree, list, 0), tree.constant(0)];
        tree.return_values(&results, None)
    }));
}

fn raw_set<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let table = args.at(0).table()?;
    table::set(args.cx, table, args.at(1).present()?, args.at(2).present()?)?;
    args.give(table)
}

pub fn print(call: &mut Invocation) -> Result<Root> {
    let mut text = Vec::with_capacity(64);
    for index in 0..call.with(|args| args.values.len()) {
        text.clear();
        text.extend((index > 0).then_some(b'\t'));
        call.write_argument(index, &mut text)?;
        call.scope.with(|cx| super::io::print(cx, &text))?;
    }
    call.finish(|args| super::io::print(args.cx, b"\n").map(|()| Values::NONE))
}

fn error(call: &mut Invocation) -> Result<Root> {
    let level = call.with(|args| args.at(1).integer_or(1))?;
    let is_text = call.with(|args| args.at(0).or_nil().cast::<Gc<Str>>().is_some());
    let place = match usize::try_from(level) {
        Ok(level @ 1..) if is_text => {
            call.scope.with_frames(level + 1, |_, frames| position(frames.get(level)))
        }
        _ => Vec::new(),
    };
    call.with(|args| {
        let error = match &place[..] {
            [] => args.at(0).or_nil(),
            place => [place, args.at(0).bytes()?].concat().to_value(args.cx),
        };
        Err(args.cx.throw(error))
    })
}

fn warn<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let parts = (0..args.values.len().max(1)).map(|index| args.at(index).bytes());
    match parts.collect::<Result<Vec<_>>>()?[..] {
        [control @ (b"@on" | b"@off")] => State::of(args.cx).shows_warnings.set(control == b"@on"),
        [[b'@', ..]] => {}
        ref parts => show_warning(args.cx, &parts.concat()),
    }
    args.give(())
}

fn show_warning(cx: Cx<'_>, message: &[u8]) {
    let state = State::of(cx);
    if state.shows_warnings.get() {
        state.streams.report(&[b"Lua warning: ", message, b"\n"].concat());
    }
}

/// Calls the `__gc` metamethod of an object that has died. An error in it becomes a warning.
fn finalize(call: &mut Invocation) -> Result<Root> {
    let outcome = call.evaluate(|args| {
        State::of(args.cx).is_finalizing.set(true);
        let object = args.at(0).or_nil();
        let handler = metamethod(args.cx, object, Event::Finalize);
        Ok(handler.map_or(Source::Value(Value::NIL), |handler| {
            Source::Call(handler, Values::one(object))
        }))
    });
    call.with(|args| State::of(args.cx).is_finalizing.set(false));
    outcome.or_else(|thrown| match call.scope.catch(thrown) {
        Error::Thrown(error) => call.finish(|args| {
            let message = to_string(args.cx, error.get(args.cx));
            let message = message.map_or(&b"error object is not a string"[..], Gc::bytes);
            show_warning(args.cx, &[b"error in __gc (", message, b")"].concat());
            args.give(())
        }),
        abort => Err(call.scope.with(|cx| cx.rethrow(abort))),
    })
}
