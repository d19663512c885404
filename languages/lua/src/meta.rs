//! Types, metatables and metamethods. A table's metatable is its object's prototype.

use std::borrow::Cow;

use porcini::{
    Cx, Gc, Interop, IntoValue, Result, SpecialNames, Staged, Str, Tag, Value, View, Weakness,
    WeaknessRule, boundary, staged,
};

use crate::errors::{NO_OPERAND, attempt, illegal};
use crate::interop::{foreign_metatable, is_foreign};
use crate::library::define::Module;
use crate::state::{State, Userdata};
use crate::table::{self, Table};

macro_rules! events {
    ($($event:ident $name:literal,)*) => {
        /// A key that a metatable gives a meaning to.
        #[derive(Clone, Copy, PartialEq, Staged)]
        pub enum Event {
            $($event,)*
        }

        impl Event {
            pub const ALL: [Event; [$($name),*].len()] = [$(Event::$event),*];

            pub const fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

events! {
    Index "__index", NewIndex "__newindex", Call "__call", Length "__len", Concat "__concat",
    Equal "__eq", Less "__lt", LessEqual "__le",
    Add "__add", Subtract "__sub", Multiply "__mul", Divide "__div", FloorDivide "__idiv",
    Modulo "__mod", Power "__pow", Negate "__unm",
    BitAnd "__band", BitOr "__bor", BitXor "__bxor", ShiftLeft "__shl", ShiftRight "__shr", BitNot "__bnot",
    Close "__close", Finalize "__gc", Mode "__mode", Name "__name", Metatable "__metatable",
    ToString "__tostring", Pairs "__pairs",
}

impl Event {
    /// What shows, in a metatable's shape, that it may have this key.
    pub const fn mark(self) -> SpecialNames {
        SpecialNames::of(self.name().as_bytes())
    }
}

/// How many `__index`, `__newindex` or `__call` values one access follows.
pub const MAX_CHAIN: usize = 2000;

pub const WEAKNESS: WeaknessRule =
    WeaknessRule { names: Event::Mode.mark(), of_prototype: weakness };

fn weakness<'gc>(metatable: Table<'gc>) -> Weakness {
    let properties = (0..).map_while(|position| metatable.property_at(position));
    let entries = (0..).map_while(|position| metatable.map()?.entry_at(position));
    let named = entries.filter_map(|(key, value)| Some((key.cast()?, value)));
    let mut all = properties.map(|(name, value)| (name.as_str(), value)).chain(named);
    let mode = all
        .find(|(name, _)| name.bytes() == Event::Mode.name().as_bytes())
        .and_then(|(_, mode)| mode.cast::<Gc<Str>>());
    let has = |letter| mode.is_some_and(|mode| mode.bytes().contains(&letter));
    Weakness { keys: has(b'k'), values: has(b'v') }
}

/// False if a table certainly has no metamethod with these marks.
#[staged]
pub fn may_have<'gc>(table: Table<'gc>, marks: SpecialNames) -> bool {
    matches!(table.prototype(), Some(metatable) if metatable.shape().may_have(marks))
}

#[inline]
pub fn metatable<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Option<Table<'gc>> {
    match value.view() {
        _ if is_foreign(value) => Some(foreign_metatable(cx)),
        View::Object(table) => table.prototype(),
        View::String(_) => State::of(cx).string_metatable.get(),
        _ => match value.cast::<Gc<Userdata>>() {
            Some(userdata) => userdata.metatable.get(),
            None => table::get_integer(cx, State::of(cx).type_metatables, type_index(value) as i64)
                .cast(),
        },
    }
}

/// A value's metamethod, unless it is absent.
#[boundary(pure)]
#[inline]
pub fn metamethod<'gc>(cx: Cx<'gc>, value: Value<'gc>, event: Event) -> Option<Value<'gc>> {
    // These two differ from one foreign type to the next.
    match event {
        Event::Call if is_foreign(value) => {
            return Some(Interop::of(cx, value).call_handler()?.into_value());
        }
        Event::Name if is_foreign(value) => {
            return Some(Interop::of(cx, value).type_name().into_value());
        }
        _ => {}
    }
    let handler = table::get_name(cx, metatable(cx, value)?, State::of(cx).name_of(event));
    (!handler.is_nil()).then_some(handler)
}

/// What stands in for a metamethod that neither operand has. The reference is built to keep the
/// rule of Lua 5.3 that `a <= b` may be `not (b < a)`.
pub fn substitute<'gc>(
    cx: Cx<'gc>,
    event: Event,
    a: Value<'gc>,
    b: Value<'gc>,
) -> Option<Value<'gc>> {
    let is_ordered = |value| metamethod(cx, value, Event::Less).is_some();
    (event == Event::LessEqual && (is_ordered(a) || is_ordered(b)))
        .then(|| Module::registry(cx).get(event.name()))
}

/// The basic types, and what a missing argument has in place of one.
pub const TYPE_NAMES: [&str; 9] =
    ["nil", "boolean", "number", "string", "table", "function", "no value", "thread", "userdata"];

/// Where a value's type is in [`TYPE_NAMES`].
#[staged]
pub fn type_index<'gc>(value: Value<'gc>) -> usize {
    match value.tag() {
        Tag::NIL => 0,
        Tag::BOOL => 1,
        Tag::INT | Tag::FLOAT => 2,
        Tag::STRING => 3,
        Tag::OBJECT => 4,
        Tag::FUNCTION => 5,
        Tag::NO_VALUES => 6,
        _ if value.cast::<Gc<'gc, porcini::Coroutine<'gc>>>().is_some() => 7,
        _ => 8,
    }
}

/// What `type` gives.
pub fn basic_type_name(value: Value<'_>) -> &'static str {
    TYPE_NAMES[type_index(value)]
}

/// What error messages call a value's type.
pub fn type_name<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Cow<'gc, str> {
    let custom = metamethod(cx, value, Event::Name).and_then(Value::cast::<Gc<Str>>);
    custom.map_or(basic_type_name(value).into(), |name| String::from_utf8_lossy(name.bytes()))
}

pub fn call_handler<'gc>(cx: Cx<'gc>, callee: Value<'gc>) -> Result<Value<'gc>> {
    metamethod(cx, callee, Event::Call).ok_or_else(|| attempt(cx, "call", 0, callee))
}

/// An operator's metamethod, unless calling it would fail for want of a function.
#[boundary(pure)]
#[inline]
pub fn callable<'gc>(cx: Cx<'gc>, handler: Value<'gc>, event: Event) -> Result<Value<'gc>> {
    let mut callee = handler;
    for _ in 0..MAX_CHAIN {
        if callee.tag() == Tag::FUNCTION {
            break;
        }
        callee = metamethod(cx, callee, Event::Call).ok_or_else(|| {
            let (kind, name) = (type_name(cx, callee), event.name().trim_start_matches('_'));
            illegal(cx, format!("attempt to call a {kind} value (metamethod '{name}')"))
        })?;
    }
    Ok(handler)
}

/// Where following `__index` or `__newindex` ends.
#[derive(Clone, Copy, Staged)]
pub enum Access<'gc> {
    /// At a table that has the key, or no handler. The value is what it holds.
    Raw(Table<'gc>, Value<'gc>),
    /// At a function, which is to be called with this receiver.
    Handler(Value<'gc>, Value<'gc>),
}

/// Follows the handlers of an indexing event as far as tables go.
#[boundary(pure)]
pub fn resolve<'gc>(
    cx: Cx<'gc>,
    mut receiver: Value<'gc>,
    key: Value<'gc>,
    event: Event,
) -> Result<Access<'gc>> {
    let name = key.cast::<porcini::Symbol>();
    for step in 0..MAX_CHAIN {
        let raw_get = |table| match name {
            Some(name) => table::get_name(cx, table, name),
            None => table::get(cx, table, key),
        };
        let raw =
            receiver.cast().filter(|_| !is_foreign(receiver)).map(|table| (table, raw_get(table)));
        let handler = if raw.is_some_and(|(_, value)| !value.is_nil()) {
            None
        } else {
            metamethod(cx, receiver, event)
        };
        match (handler, raw) {
            (None, Some((table, value))) => return Ok(Access::Raw(table, value)),
            // Only the first receiver is an operand with a name.
            (None, None) => {
                return Err(attempt(cx, "index", if step == 0 { 0 } else { NO_OPERAND }, receiver));
            }
            (Some(function), _) if function.tag() == Tag::FUNCTION => {
                return Ok(Access::Handler(function, receiver));
            }
            (Some(next), _) => receiver = next,
        }
    }
    Err(illegal(cx, format!("'{}' chain too long; possible loop", event.name())))
}
