//! The `table` module. The functions here respect metamethods; where a call is common and its list
//! has none, an intrinsic takes it instead.

use porcini::{
    Expr, Function, IntoValue, Native, Object, Operation, Result, Root, Runtime, Symbol, Tree,
    Value, Values,
};

use super::arguments::{Args, Argument, Invocation, Source};
use super::convert::{ToValues, ValueList, large_string, to_number};
use super::define::{Arity, Draft, Module, bytecode, leaf, local, native, scoped};
use super::intrinsics::*;
use crate::errors::attempt;
use crate::lower::compile_as;
use crate::meta::{Event, metamethod};
use crate::operations::{Integral, raw_equal};
use crate::origin::Origin;
use crate::table::{self, Table};
use crate::text;

pub fn open(module: &mut Draft<'_>) {
    with_shortcut::<HasPlainEnd, _>(
        module,
        "table.insert",
        scoped!(insert),
        |tree, [list, second, third, fourth]| {
            let [no_second, no_third, no_fourth] =
                [second, third, fourth].map(|it| tree.operation::<IsMissing>(&[it]));
            let (has_second, done) = (tree.not(no_second), tree.return_values(&[], None));
            let push = [tree.operation::<Push>(&[list, second]), done];
            let (push, insert) =
                (tree.block(&push), tree.operation::<InsertWithin>(&[list, second, third]));
            let has_inserted = tree.and(no_fourth, insert);
            let (append, insert) =
                (tree.if_then(has_second, push), tree.if_then(has_inserted, done));
            tree.if_else(no_third, append, insert)
        },
    );
    with_shortcut::<IsPlainList, _>(
        module,
        "table.remove",
        scoped!(remove),
        |tree, [list, position]| {
            let last = tree.operation::<Pop>(&[list]);
            let (pops, pop) =
                (tree.operation::<IsAbsent>(&[position]), tree.return_values(&[last], None));
            let removed = tree.operation::<RemoveWithin>(&[list, position]);
            let (_, declare, removed) = local(tree, removed);
            let give = tree.return_values(&[removed], None);
            let statements = [tree.if_then(pops, pop), declare, tree.if_then(removed, give)];
            tree.block(&statements)
        },
    );
    with_shortcut::<HasPlainEnd, _>(
        module,
        "table.concat",
        scoped!(concatenate),
        |tree, operands: [Expr; 4]| {
            let text = tree.operation::<JoinList>(&operands);
            let (_, declare, text) = local(tree, text);
            let give = tree.return_values(&[text], None);
            let statements = [declare, tree.if_then(text, give)];
            tree.block(&statements)
        },
    );
    with_shortcut::<IsPlainList, _>(
        module,
        "table.unpack",
        scoped!(unpack),
        |tree, operands: [Expr; 3]| {
            let values = tree.operation::<Unpack>(&operands);
            tree.return_values(&[], Some(values))
        },
    );
    module.natives(&[("table.pack", leaf!(pack)), ("table.move", scoped!(move_range))]);
    module.add(bytecode(module.cx, "table.sort", Arity::Fixed, |cx, tree, [list, less]| {
        let prepare = tree.constant(native(cx, "table.sort", scoped!(prepare_sort), &[]));
        let prepared = tree.call_for_all(prepare, &[list, less], None);
        let (_, declare, prepared) = local(tree, prepared);
        let [sort, count, less] = [0, 1, 2].map(|index| tree.nth(prepared, index));
        let is_sorted = tree.call(sort, &[list, count, less], None);
        let message = tree.constant(Symbol::new(cx, "invalid order function for sorting"));
        let (failed, raise) = (tree.not(is_sorted), tree.operation::<RaiseInCaller>(&[message]));
        let check = tree.if_then(failed, raise);
        tree.block(&[declare, check])
    }));
}

/// Adds a function that runs a shortcut on a list that passes a test, and calls `general` unless that returns.
fn with_shortcut<Test: Operation, const N: usize>(
    module: &mut Draft<'_>,
    name: &'static str,
    general: Native,
    shortcut: fn(&mut Tree<'_>, [Expr; N]) -> Expr,
) {
    module.add(bytecode(module.cx, name, Arity::Fixed, move |cx, tree, parameters| {
        let (is_plain, shortcut) =
            (tree.operation::<Test>(&parameters[..1]), shortcut(tree, parameters));
        let general = tree.constant(native(cx, name, general, &[]));
        let results = tree.call_for_all(general, &parameters, None);
        let statements = [tree.if_then(is_plain, shortcut), tree.return_values(&[], Some(results))];
        tree.block(&statements)
    }));
}

const READ: &[Event] = &[Event::Index, Event::Length];
const EDIT: &[Event] = &[Event::Index, Event::NewIndex, Event::Length];

/// Checks that an argument is a table, or has all these metamethods.
fn check_list(args: Args<'_, '_>, index: usize, needs: &[Event]) -> Result<()> {
    let list = args.at(index).or_nil();
    let has = |&event| metamethod(args.cx, list, event).is_some();
    if list.cast::<Table>().is_some() || needs.iter().all(has) {
        Ok(())
    } else {
        Err(args.at(index).expected("table"))
    }
}

fn plain<'gc>(list: Argument<'gc>) -> Option<Table<'gc>> {
    list.or_nil().cast().filter(|_| IsPlainList::any(list.or_nil()))
}

/// The length of the first argument, which must be able to do what is needed of it.
fn length(call: &mut Invocation, needs: &[Event]) -> Result<i64> {
    let length = call.evaluate(|args| {
        check_list(args, 0, needs)?;
        let list = args.at(0).or_nil();
        Ok(
            match (
                metamethod(args.cx, list, Event::Length),
                list.cast::<porcini::Gc<porcini::Str>>(),
            ) {
                (_, Some(text)) => Source::Value(Value::int(text.len() as i64)),
                (Some(handler), _) => Source::Call(handler, (list, list).to_values(args.cx)),
                (None, _) => {
                    let list =
                        list.cast().ok_or_else(|| attempt(args.cx, "get length of", 0, list))?;
                    Source::Value(Value::int(table::length(args.cx, list)))
                }
            },
        )
    })?;
    call.scope.with(|cx| {
        let length =
            to_number(cx, length.get(cx)).and_then(Value::cast).map(|Integral(length)| length);
        length.ok_or_else(|| cx.fault("object length is not an integer"))
    })
}

/// An element of the first argument.
fn get(call: &mut Invocation, key: i64) -> Result<Root> {
    call.evaluate(|args| Source::index(args.cx, args.at(0).or_nil(), Value::int(key)))
}

/// Stores an element in the argument at an index.
fn set(call: &mut Invocation, list: usize, key: i64, value: &Root) -> Result<()> {
    let stored = call.evaluate(|args| {
        Source::assign(args.cx, args.at(list).or_nil(), Value::int(key), value.get(args.cx))
    });
    stored.map(drop)
}

/// Lets a loop over keys, of which the guest can ask for any number, be stopped.
fn heed_limits(cx: porcini::Cx<'_>, key: i64) -> Result<()> {
    const STRIDE: u32 = 1024;
    if key == 0 || key % i64::from(STRIDE) != 0 {
        return Ok(());
    }
    porcini::running::spend(STRIDE);
    cx.check_interrupt()
}

/// Copies the elements under some keys of the first argument to the argument at `target`, where
/// their keys are greater by `shift`.
fn copy(
    call: &mut Invocation,
    mut keys: impl Iterator<Item = i64>,
    target: usize,
    shift: i64,
) -> Result<()> {
    let plainly = call.with(|args| {
        let (cx, from, to) = (args.cx, plain(args.at(0))?, plain(args.at(target))?);
        Some(keys.try_for_each(|key| {
            heed_limits(cx, key)?;
            table::set_integer(cx, to, key.wrapping_add(shift), table::get_integer(cx, from, key))
        }))
    });
    plainly.unwrap_or_else(|| {
        keys.try_for_each(|key| {
            call.scope.with(|cx| heed_limits(cx, key))?;
            get(call, key).and_then(|value| set(call, target, key.wrapping_add(shift), &value))
        })
    })
}

fn insert(call: &mut Invocation) -> Result<Root> {
    let end = length(call, EDIT)?.wrapping_add(1);
    let (position, value) = call.with(|args| {
        match args.starting_at(0).take_while(|argument| !argument.is_missing()).count() {
            2 => Ok((end, args.cx.root(args.values[1]))),
            3 => {
                let position = args.at(1).integer()?;
                args.at(1)
                    .require(table::index_of(position) < end as usize, "position out of bounds")?;
                Ok((position, args.cx.root(args.values[2])))
            }
            _ => Err(args.cx.fault("wrong number of arguments to 'insert'")),
        }
    })?;
    copy(call, (position..end).rev(), 0, 1)?;
    set(call, 0, position, &value)?;
    call.finish(|args| args.give(()))
}

fn remove(call: &mut Invocation) -> Result<Root> {
    let length = length(call, EDIT)?;
    let (position, nil) = call.with(|args| {
        let position = args.at(1).integer_or(length)?;
        let is_valid = position == length || table::index_of(position) <= length as usize;
        args.at(1)
            .require(is_valid, "position out of bounds")
            .map(|()| (position, args.cx.root(Value::NIL)))
    })?;
    let removed = get(call, position)?;
    copy(call, (position..length).map(|key| key + 1), 0, -1)?;
    set(call, 0, position.max(length), &nil)?;
    Ok(removed)
}

fn move_range(call: &mut Invocation) -> Result<Root> {
    let (keys, to, target, overlaps) = call.with(|args| {
        let (first, last, to) =
            (args.at(1).integer()?, args.at(2).integer()?, args.at(3).integer()?);
        let target = if args.at(4).or_nil().is_nil() { 0 } else { 4 };
        check_list(args, 0, &[Event::Index])?;
        check_list(args, target, &[Event::NewIndex])?;
        if first <= last {
            let span = last.checked_sub(first).filter(|&span| span < i64::MAX);
            let span = span.ok_or_else(|| args.at(2).error("too many elements to move"))?;
            args.at(3).require(to.checked_add(span).is_some(), "destination wrap around")?;
        }
        let overlaps = first < to && to <= last && raw_equal(args.values[0], args.values[target]);
        Ok((first..=last, to, target, overlaps))
    })?;
    let shift = to.wrapping_sub(*keys.start());
    if overlaps { copy(call, keys.rev(), target, shift) } else { copy(call, keys, target, shift) }?;
    call.finish(|args| args.give(args.values[target]))
}

fn pack<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let packed = Module { cx: args.cx, table: Object::new(args.cx, 1) };
    table::set_list(args.cx, packed.table, 0, args.values)?;
    packed.set("n", args.values.len());
    args.give(packed.table)
}

fn unpack(call: &mut Invocation) -> Result<Root> {
    let (first, last) =
        call.with(|args| Ok((args.at(1).integer_or(1)?, args.at(2).optional(Argument::integer)?)))?;
    let last = last.map_or_else(|| length(call, &[]), Ok)?;
    let keys = call.scope.with(|cx| unpacked_keys(cx, first, last))?;
    let values = keys.map(|key| get(call, key)).collect::<Result<Vec<_>>>()?;
    call.finish(|args| {
        args.give(&values.iter().map(|value| value.get(args.cx)).collect::<ValueList>()[..])
    })
}

fn concatenate(call: &mut Invocation) -> Result<Root> {
    let length = length(call, READ)?;
    let (separator, keys) = call.with(|args| {
        let (separator, keys) = joined_keys(args, length)?;
        Ok((args.cx.check(text::copy(separator))?, keys))
    })?;
    let mut out = Vec::new();
    for key in keys.clone() {
        let (value, separator) =
            (get(call, key)?, if key < *keys.end() { &separator[..] } else { &[] });
        call.scope.with(|cx| append_item(cx, &mut out, (key, value.get(cx)), separator))?;
    }
    call.finish(|args| args.give(large_string(args.cx, &out)?))
}

/// Checks the arguments of `table.sort`, and gives the function that sorts, the length and the
/// order. That function is Lua, so that it is compiled together with the order.
fn prepare_sort(call: &mut Invocation) -> Result<Root> {
    let length = length(call, EDIT)?;
    let sort = call.evaluate(|args| {
        let (cx, sort) = (args.cx, Module::registry(args.cx).get("sort"));
        if !sort.is_nil() {
            return Ok(Source::Value(sort));
        }
        let chunk = compile_as(cx, Origin::new(b"=[C]", &include_bytes!("sort.lua")[..]), true)
            .map_err(|error| cx.fault(error))?;
        Ok(Source::Call(Function::new(cx, chunk, &[Value::NIL]).into_value(), Values::NONE))
    })?;
    call.finish(|args| {
        Module::registry(args.cx).set("sort", sort.get(args.cx));
        args.at(0).require(length < i32::MAX.into(), "array too big")?;
        let less = if length > 1 { args.at(1).optional(Argument::function)? } else { None };
        let barrier =
            || native(args.cx, "table.sort", scoped!(sort_without_yielding), &[]).into_value();
        args.give((if args.cx.can_yield() { barrier() } else { sort.get(args.cx) }, length, less))
    })
}

/// An order may not yield, and nothing yields across Rust code.
fn sort_without_yielding(call: &mut Invocation) -> Result<Root> {
    call.evaluate(|args| {
        let arguments = Values::from_slice(args.cx, args.values);
        Ok(Source::Call(Module::registry(args.cx).get("sort"), arguments))
    })
}
