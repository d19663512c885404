//! The intrinsics of the basic functions.

use porcini::{
    Call, Cx, Gc, IntoValue, Outcome, Result, Runtime, Str, Thrown, Value, ValueProfile, Values,
    boundary, operation, staged,
};

use super::{RaiseInCaller, is_absent, is_missing};
use crate::State;
use crate::errors::illegal;
use crate::library::arguments::{Args, Argument};
use crate::library::convert::{ToValue, to_number, to_string, with_buffer, write_plainly};
use crate::meta::{Event, may_have, metamethod, metatable, type_index};
use crate::operations::{Numeric, raw_equal};
use crate::table::{self, Table};
use crate::text::number::parse_integer_in_base;

#[boundary(pure, cold)]
fn missing(cx: Cx<'_>, index: usize) -> Thrown {
    Argument::new(cx, index, Value::NIL).error("value expected")
}

/// `type(value)`
#[operation]
impl Type {
    #[specialization(guard = !is_missing(value), limit = 1)]
    fn any<'gc>(
        value: Value<'gc>,
        #[cached(State::of(cx))] state: Gc<'gc, State<'gc>>,
        cx: Cx<'gc>,
    ) -> Value<'gc> {
        state.type_names[type_index(value)].into_value()
    }

    #[fallback]
    fn nothing<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Thrown {
        missing(cx, 0)
    }
}

/// `assert(...)`
#[operation]
impl Assert {
    #[specialization(guard = !all.get(0).is_nil_or_false())]
    fn holds<'gc>(all: Values<'gc>) -> Values<'gc> {
        all
    }

    #[fallback]
    #[boundary(pure, cold)]
    fn fails<'gc>(cx: Cx<'gc>, all: Values<'gc>) -> Thrown {
        match *all.as_slice() {
            [] => missing(cx, 0),
            [_] => cx.fault("assertion failed!"),
            [_, message, ..] => RaiseInCaller::any(cx, message),
        }
    }
}

/// `select(which, ...)`
#[operation]
impl Select {
    #[specialization(guard = matches!(which.byte(0), Some(b'#')))]
    fn count<'gc>(which: Gc<'gc, Str>, rest: Values<'gc>) -> i64 {
        rest.len() as i64
    }

    #[specialization(guard = which == 1)]
    fn all<'gc>(which: i64, rest: Values<'gc>) -> Values<'gc> {
        rest
    }

    #[specialization(guard = which > 0, replaces = all)]
    fn later<'gc>(cx: Cx<'gc>, which: i64, rest: Values<'gc>) -> Values<'gc> {
        if which == 1 { rest } else { rest.spliced(cx, &[], which as usize - 1) }
    }

    #[specialization(guard = !rest.is_empty() && which == -1)]
    fn last<'gc>(which: i64, rest: Values<'gc>) -> Value<'gc> {
        rest.get(rest.len() - 1)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, which: Value<'gc>, rest: Values<'gc>) -> Result<Values<'gc>> {
        let (argument, count) = (Argument::new(cx, 0, which), rest.len() as i64);
        let which = argument.integer()?;
        let skipped = if which < 0 { count + which } else { (which - 1).min(count) };
        argument.require(skipped >= 0, "index out of range")?;
        Ok(Values::from_slice(cx, &rest.as_slice()[skipped as usize..]))
    }
}

/// `tostring(value)`
#[operation(then = CheckText)]
impl ToText {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        value: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Outcome<'gc> {
        if is_missing(value) {
            Outcome::Thrown(missing(cx, 0))
        } else {
            match plain_text(cx, value) {
                Ok(text) => Outcome::Value(text.into_value()),
                Err(handler) => Outcome::Call(Call::new(seen.observe(cx, handler)).with(value)),
            }
        }
    }
}

/// The text of a value, or else its `__tostring` metamethod.
#[boundary(pure)]
fn plain_text<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Gc<'gc, Str>, Value<'gc>> {
    metamethod(cx, value, Event::ToString).map_or(Ok(()), Err)?;
    Ok(value.cast().unwrap_or_else(|| {
        with_buffer(cx, |text| {
            write_plainly(cx, text, value);
            Str::new(cx, text)
        })
    }))
}

/// What a `__tostring` metamethod has returned, as a string.
#[operation]
impl CheckText {
    #[specialization]
    fn string<'gc>(text: Gc<'gc, Str>) -> Gc<'gc, Str> {
        text
    }

    #[fallback]
    #[boundary(pure)]
    pub fn other<'gc>(cx: Cx<'gc>, text: Value<'gc>) -> Result<Gc<'gc, Str>> {
        to_string(cx, text).ok_or_else(|| cx.fault("'__tostring' must return a string"))
    }
}

/// `tonumber(value, base)`
#[operation]
impl ToNumber {
    #[specialization(guard = value.cast::<Numeric>().is_some() && is_absent(base))]
    fn number<'gc>(value: Value<'gc>, base: Value<'gc>) -> Value<'gc> {
        value
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, base: Value<'gc>) -> Result<Value<'gc>> {
        let (value, base) = (Argument::new(cx, 0, value), Argument::new(cx, 1, base));
        let Some(radix) = base.optional(Argument::integer)? else {
            return Ok(to_number(cx, value.present()?).to_value(cx));
        };
        let digits = value.of_type::<Gc<Str>>("string")?.bytes();
        base.require((2..=36).contains(&radix), "base out of range")?;
        Ok(parse_integer_in_base(digits, radix as u32).to_value(cx))
    }
}

/// Where the key that `next` is given lies in a traversal.
#[operation]
impl PositionOfKey {
    #[specialization(guard = is_absent(key))]
    fn start<'gc>(table: Table<'gc>, key: Value<'gc>) -> i64 {
        0
    }

    #[specialization(guard = table::index_of(key) < table.elements().capacity())]
    fn element<'gc>(table: Table<'gc>, key: i64) -> i64 {
        key
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, table: Value<'gc>, key: Value<'gc>) -> Result<i64> {
        let (table, key) = (Argument::new(cx, 0, table).table()?, Argument::new(cx, 1, key));
        table::position_of(cx, table, key.or_nil())
            .ok_or_else(|| illegal(cx, "invalid key to 'next'"))
    }
}

/// The `__pairs` metamethod of the argument of `pairs`, or nil.
#[operation]
impl PairsHandler {
    #[specialization(guard = !may_have(table, const { Event::Pairs.mark() }))]
    fn none<'gc>(table: Table<'gc>) -> Value<'gc> {
        Value::NIL
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        Ok(metamethod(cx, Argument::new(cx, 0, value).present()?, Event::Pairs).to_value(cx))
    }
}

#[staged]
fn is_unprotected<'gc>(table: Table<'gc>) -> bool {
    !may_have(table, const { Event::Metatable.mark() })
}

/// `getmetatable(value)`
#[operation]
impl GetMetatable {
    #[specialization(guard = is_unprotected(table))]
    fn table<'gc>(table: Table<'gc>) -> Value<'gc> {
        if let Some(metatable) = table.prototype() { metatable.into_value() } else { Value::NIL }
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Result<Value<'gc>> {
        let value = Argument::new(cx, 0, value).present()?;
        let substitute = metamethod(cx, value, Event::Metatable);
        Ok(substitute.unwrap_or_else(|| metatable(cx, value).to_value(cx)))
    }
}

/// `setmetatable(table, metatable)`
#[operation]
impl SetMetatable {
    #[specialization(
        guard = is_unprotected(table) && !metatable.shape().may_have(const { Event::Finalize.mark() }),
    )]
    fn plain<'gc>(cx: Cx<'gc>, table: Table<'gc>, metatable: Table<'gc>) -> Table<'gc> {
        table.set_prototype(cx, Some(metatable));
        table
    }

    #[fallback]
    #[boundary]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, metatable: Value<'gc>) -> Result<Table<'gc>> {
        let table = Argument::new(cx, 0, value).table()?;
        let metatable = Argument::new(cx, 1, metatable).metatable()?;
        if metamethod(cx, value, Event::Metatable).is_some() {
            return Err(cx.fault("cannot change a protected metatable"));
        }
        Ok(Self::unchecked(cx, table, metatable))
    }
}

impl SetMetatable {
    /// Sets a metatable, even in place of a protected one.
    pub fn unchecked<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        metatable: Option<Table<'gc>>,
    ) -> Table<'gc> {
        table.set_prototype(cx, metatable);
        if metamethod(cx, table.into_value(), Event::Finalize).is_some() {
            cx.finalize_when_dead(table.into_value());
        }
        table
    }
}

/// `rawget(table, key)`
#[operation]
impl RawGet {
    #[specialization(guard = !is_missing(key))]
    fn table<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>) -> Value<'gc> {
        table::get(cx, table, key)
    }

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, table: Value<'gc>, key: Value<'gc>) -> Result<Value<'gc>> {
        let args = Args { cx, values: &[table, key] };
        Ok(Self::table(cx, args.at(0).table()?, args.at(1).present()?))
    }
}

/// `rawequal(a, b)`
#[operation]
impl RawEqual {
    #[specialization(guard = !is_missing(b))]
    fn any<'gc>(a: Value<'gc>, b: Value<'gc>) -> bool {
        raw_equal(a, b)
    }

    #[fallback]
    fn too_few<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Thrown {
        missing(cx, if is_missing(a) { 0 } else { 1 })
    }
}

/// `rawlen(value)`
#[operation]
impl RawLength {
    #[specialization]
    fn table<'gc>(cx: Cx<'gc>, table: Table<'gc>) -> i64 {
        table::length(cx, table)
    }

    #[specialization]
    fn string<'gc>(string: Gc<'gc, Str>) -> i64 {
        string.len() as i64
    }

    #[fallback]
    #[boundary(pure, cold)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Thrown {
        Argument::new(cx, 0, value).expected("table or string")
    }
}
