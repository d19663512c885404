//! The locals of frames, and the upvalues of functions.

use std::cell::RefCell;

use porcini::{
    Capture, Field, Function, Gc, IntoValue, Local, LocalKind, Result, Root, Thread, Value, Values,
};

use super::hooks::Transfer;
use super::levels::{Inquiry, Level, inquire, is_stripped};
use crate::library::arguments::{Args, Argument, Invocation};
use crate::state::Userdata;
use crate::table;

/// The values that a call or a return passes, if a hook has been called for that at a level, and how
/// many locals come before them.
pub fn transfer<'gc>(inquiry: Inquiry<'_, 'gc>, level: Level<'gc>) -> Option<(usize, Values<'gc>)> {
    let cx = inquiry.args.cx;
    let prototype = level.frame.function.prototype();
    Some(match super::hooks::transfer(cx).filter(|_| level.is_hooked)? {
        Transfer::Arguments(values) | Transfer::Results(values)
            if prototype.signature().builtin =>
        {
            (0, values)
        }
        Transfer::Arguments(values) => {
            let named: Vec<Value> = (0..prototype.parameters()).map(|at| values.get(at)).collect();
            (0, Values::from_slice(cx, &named))
        }
        Transfer::Results(values) => (numbered(inquiry, level).0.len(), values),
    })
}

/// The locals that count up from one, and those that count down from minus one.
fn numbered<'gc>(
    inquiry: Inquiry<'_, 'gc>,
    level: Level<'gc>,
) -> (Vec<Local<'gc>>, Vec<Local<'gc>>) {
    let locals = inquiry.stack.locals(inquiry.thread, level.depth);
    locals.into_iter().partition(|local| !matches!(local.kind, LocalKind::Extra(_)))
}

/// The level that the arguments give, and its local with the number that they give.
fn find<'gc>(inquiry: Inquiry<'_, 'gc>) -> Result<(Level<'gc>, Option<Local<'gc>>)> {
    let (level, number) = (inquiry.at(0).integer()?, inquiry.at(1).integer()?);
    let level = inquiry.level(level).ok_or_else(|| inquiry.at(0).error("level out of range"))?;
    let (own, extra) = numbered(inquiry, level);
    let index = (number.unsigned_abs() as usize).wrapping_sub(1);
    Ok((level, if number < 0 { extra } else { own }.get(index).copied()))
}

fn name<'gc>(level: Level<'gc>, local: Local<'gc>) -> &'gc [u8] {
    match local.kind {
        LocalKind::Named(name) if !is_stripped(&level.frame.function.prototype()) => name.bytes(),
        LocalKind::Named(_) | LocalKind::Temporary => b"(temporary)",
        LocalKind::Extra(_) => b"(vararg)",
    }
}

pub fn get_local(call: &mut Invocation) -> Result<Root> {
    inquire(call, |inquiry| {
        let (args, index) = (inquiry.args, (inquiry.at(1).integer()? as usize).wrapping_sub(1));
        if let Some(function) = inquiry.at(0).or_nil().cast::<Gc<Function>>() {
            let prototype = function.prototype();
            let name = prototype.parameter_name(index).map(IntoValue::into_value);
            return args
                .give(name.filter(|_| !is_stripped(&prototype) && !prototype.signature().builtin));
        }
        let (level, local) = find(inquiry)?;
        if let Some(local) = local {
            return args.give((name(level, local), local.value));
        }
        let passed = match inquiry.thread {
            Thread::Running if level.depth == 0 => {
                Some((0, Values::from_slice(args.cx, args.values)))
            }
            _ => transfer(inquiry, level),
        };
        let value = passed.and_then(|(skipped, values)| {
            values.as_slice().get(index.checked_sub(skipped)?).copied()
        });
        match (value, level.frame.function.prototype().signature().builtin) {
            (Some(value), true) => args.give(("(C temporary)", value)),
            (Some(value), false) => args.give(("(temporary)", value)),
            (None, _) => args.give(Value::NIL),
        }
    })
}

pub fn set_local(call: &mut Invocation) -> Result<Root> {
    inquire(call, |inquiry| {
        let ((level, local), value) = (find(inquiry)?, inquiry.at(2).present()?);
        local.inspect(|local| inquiry.stack.set_local(inquiry.thread, level.depth, local, value));
        inquiry.args.give(local.map(|local| name(level, local)))
    })
}

/// One of the variables that a function captures.
#[derive(Clone, Copy)]
struct Upvalue<'gc> {
    function: Gc<'gc, Function<'gc>>,
    index: usize,
}

impl<'gc> Upvalue<'gc> {
    /// The one that two arguments name, if there is one.
    fn at(args: Args<'_, 'gc>, first: usize) -> Result<Option<Self>> {
        let index = (args.at(first + 1).integer()? as usize).wrapping_sub(1);
        let function: Gc<Function> = args.at(first).of_type("function")?;
        Ok((index < function.prototype().capture_count()).then_some(Self { function, index }))
    }

    fn is_builtin(self) -> bool {
        self.function.prototype().signature().builtin
    }

    fn name(self) -> &'gc [u8] {
        let prototype = self.function.prototype();
        match prototype.capture_name(self.index).filter(|_| !is_stripped(&prototype)) {
            _ if self.is_builtin() => b"",
            Some(name) => name.bytes(),
            None => b"(no name)",
        }
    }

    fn cell(self) -> Gc<'gc, Capture<'gc>> {
        Function::capture(self.function, self.index)
    }
}

pub fn get_upvalue<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    match Upvalue::at(args, 0)? {
        Some(upvalue) => args.give((upvalue.name(), upvalue.cell().get(args.cx))),
        None => args.give(()),
    }
}

/// The library relies on what its own functions capture, so that is left alone.
pub fn set_upvalue<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let value = args.at(2).present()?;
    let Some(upvalue) = Upvalue::at(args, 0)?.filter(|it| !it.is_builtin()) else {
        return args.give(());
    };
    upvalue.cell().assign(args.cx, value);
    args.give(upvalue.name())
}

pub fn upvalue_id<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let Some(upvalue) = Upvalue::at(args, 0)? else { return args.give(Value::NIL) };
    let (cx, cell) = (args.cx, upvalue.cell().into_value());
    let hooks = super::hooks::Hooks::of(cx);
    if table::get(cx, hooks.upvalue_ids, cell).is_nil() {
        let id =
            Userdata { metatable: Field::new(None), data: RefCell::new(Box::new(super::Light)) };
        table::set(cx, hooks.upvalue_ids, cell, Gc::owning(cx, id).into_value())?;
    }
    args.give(table::get(cx, hooks.upvalue_ids, cell))
}

pub fn join_upvalues<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let find = |first| {
        Upvalue::at(args, first)?.ok_or_else(|| args.at(first + 1).error("invalid upvalue index"))
    };
    let (joined, other) = (find(0)?, find(2)?);
    let check = |argument: Argument, upvalue: Upvalue| {
        argument.require(!upvalue.is_builtin(), "Lua function expected")
    };
    check(args.at(0), joined).and_then(|()| check(args.at(2), other))?;
    Function::recapture(joined.function, args.cx, joined.index, other.cell());
    args.give(())
}
