//! The steps of `for` loops, and of the variables that are closed when their scope ends.
//!
//! A numeric loop is prepared so that its counter, limit and step are all integers or all floats.

use porcini::{Cx, Result, Runtime, Symbol, Thrown, Value, boundary, operation};

use super::Numeric;
use crate::meta::{Event, metamethod, type_name};
use crate::state::State;
use crate::table::{self, PROPERTIES, Table, index_of};
use crate::text::number::{Number, parse_number};

#[boundary(pure, cold)]
fn zero_step(cx: Cx<'_>) -> Thrown {
    cx.fault("'for' step is zero")
}

fn not_a_number<'gc>(cx: Cx<'gc>, role: &str, value: Value<'gc>) -> Thrown {
    cx.fault(format!("bad 'for' {role} (number expected, got {})", type_name(cx, value)))
}

#[boundary(pure)]
fn as_float<'gc>(cx: Cx<'gc>, role: &'static str, value: Value<'gc>) -> Result<f64> {
    match value.cast::<porcini::Gc<porcini::Str>>().and_then(|text| parse_number(text.bytes())) {
        Some(Number::Integer(number)) => Ok(number as f64),
        Some(Number::Float(number)) => Ok(number),
        None => {
            value.cast().map(|Numeric(number)| number).ok_or_else(|| not_a_number(cx, role, value))
        }
    }
}

/// A loop's first value, given its limit and its step.
#[operation]
impl ForStart {
    #[specialization]
    fn integers<'gc>(cx: Cx<'gc>, start: i64, limit: Value<'gc>, step: i64) -> Result<i64> {
        if step == 0 { Err(zero_step(cx)) } else { Ok(start) }
    }

    #[fallback]
    fn floats<'gc>(
        cx: Cx<'gc>,
        start: Value<'gc>,
        limit: Value<'gc>,
        step: Value<'gc>,
    ) -> Result<f64> {
        as_float(cx, "limit", limit)?;
        let step = as_float(cx, "step", step)?;
        let start = as_float(cx, "initial value", start)?;
        if step == 0.0 { Err(zero_step(cx)) } else { Ok(start) }
    }
}

/// A loop's step, as the same kind of number as its counter.
#[operation]
impl ForStep {
    #[specialization]
    fn integer(counter: i64, step: i64) -> i64 {
        step
    }

    #[fallback]
    fn float<'gc>(cx: Cx<'gc>, counter: Value<'gc>, step: Value<'gc>) -> Result<f64> {
        as_float(cx, "step", step)
    }
}

/// A loop's limit, as the same kind of number as its counter. Nil if no integer is within it.
#[operation]
impl ForLimit {
    #[specialization]
    fn integer(counter: i64, limit: i64, step: i64) -> i64 {
        limit
    }

    #[specialization]
    fn rounded<'gc>(counter: i64, limit: f64, step: i64) -> Value<'gc> {
        let bound = -(i64::MIN as f64);
        let (rounded, is_reachable) =
            if step > 0 { (limit.floor(), limit >= -bound) } else { (limit.ceil(), limit < bound) };
        if is_reachable { Value::int(rounded as i64) } else { Value::NIL }
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        counter: Value<'gc>,
        limit: Value<'gc>,
        step: Value<'gc>,
    ) -> Result<Value<'gc>> {
        let limit = as_float(cx, "limit", limit)?;
        Ok(match (counter.cast(), step.cast()) {
            (Some(counter), Some(step)) => Self::rounded(counter, limit, step),
            _ => Value::float(limit),
        })
    }
}

/// Whether a loop runs at all.
#[operation(predicate)]
impl ForEnters {
    #[specialization]
    fn integers(counter: i64, limit: i64, step: i64) -> bool {
        if step > 0 { counter <= limit } else { counter >= limit }
    }

    #[specialization]
    fn floats(counter: f64, limit: f64, step: Numeric) -> bool {
        // The reference enters a loop whose bounds cannot be compared.
        let is_past = if step.0 > 0.0 { limit < counter } else { counter < limit };
        !is_past
    }

    #[fallback]
    fn out_of_range<'gc>(counter: Value<'gc>, limit: Value<'gc>, step: Value<'gc>) -> bool {
        false
    }
}

/// A loop's next value. The counter never passes the limit, so it never overflows.
#[operation(advance)]
impl ForNext {
    #[specialization(guard = step == 1)]
    fn by_one(counter: i64, limit: i64, step: i64) -> Option<i64> {
        (counter < limit).then_some(counter.wrapping_add(1))
    }

    #[specialization(replaces = by_one)]
    fn integers(counter: i64, limit: i64, step: i64) -> Option<i64> {
        let (distance, stride) = if step > 0 {
            (limit.wrapping_sub(counter), step)
        } else {
            (counter.wrapping_sub(limit), step.wrapping_neg())
        };
        (distance as u64 >= stride as u64).then_some(counter.wrapping_add(step))
    }

    #[specialization]
    fn floats(counter: f64, limit: f64, step: Numeric) -> Option<f64> {
        let next = counter + step.0;
        (if step.0 > 0.0 { next <= limit } else { next >= limit }).then_some(next)
    }
}

/// How a generic `for` gets its values: position 0 if it can walk a table itself, true if it can
/// count through one as `ipairs` does, and nil if it must call the iterator.
#[operation]
impl StartTraversal {
    #[specialization(limit = 1)]
    fn any<'gc>(
        cx: Cx<'gc>,
        iterator: Value<'gc>,
        state: Value<'gc>,
        control: Value<'gc>,
        #[cached(State::of(cx).next.get())] next: Value<'gc>,
        #[cached(State::of(cx).ipairs_step.get())] ipairs_step: Value<'gc>,
    ) -> Value<'gc> {
        let is_table = state.cast::<Table<'gc>>().is_some();
        if iterator.is(next) && is_table && control.is_nil() {
            Value::int(0)
        } else if iterator.is(ipairs_step) && is_table && control.cast::<i64>().is_some() {
            Value::bool(true)
        } else {
            Value::NIL
        }
    }
}

/// Whether a value is an integer.
#[operation(predicate)]
impl IsInteger {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        value.cast::<i64>().is_some()
    }
}

/// The next position of a traversal that has a value, or nil.
#[operation]
impl NextPosition {
    #[specialization]
    fn any<'gc>(table: Table<'gc>, position: i64) -> Value<'gc> {
        let elements = table.elements();
        if (position as usize) < elements.extent() && elements.kind() != porcini::ElementKind::MIXED
        {
            return Value::int(position + 1);
        }
        if matches!(table::map_entry_at(table, position + 1), Some((_, value)) if !value.is_nil()) {
            return Value::int(position + 1);
        }
        if let Some(next) = table::next_position(table, position) {
            Value::int(next)
        } else {
            Value::NIL
        }
    }
}

/// The key at a position of a traversal.
#[operation]
impl KeyAt {
    #[specialization(guard = position < PROPERTIES)]
    fn index<'gc>(table: Table<'gc>, position: i64) -> i64 {
        position
    }

    #[specialization]
    fn mapped<'gc>(
        table: Table<'gc>,
        position: i64,
        #[bind(table::map_entry_at(table, position)?)] entry: (Value<'gc>, Value<'gc>),
    ) -> Value<'gc> {
        entry.0
    }

    #[fallback]
    fn other<'gc>(table: Table<'gc>, position: i64) -> Value<'gc> {
        table::entry_at(table, position).unwrap_or((Value::NIL, Value::NIL)).0
    }
}

/// The value at a position of a traversal.
#[operation]
impl ValueAt {
    #[specialization(guard = position < PROPERTIES, guard = table.elements().kind() == kind)]
    fn element<'gc>(
        table: Table<'gc>,
        position: i64,
        #[cached(table.elements().kind())] kind: porcini::ElementKind,
    ) -> Value<'gc> {
        table.elements().get(kind, index_of(position))
    }

    #[specialization]
    fn mapped<'gc>(
        table: Table<'gc>,
        position: i64,
        #[bind(table::map_entry_at(table, position)?)] entry: (Value<'gc>, Value<'gc>),
    ) -> Value<'gc> {
        entry.1
    }

    #[fallback]
    fn other<'gc>(table: Table<'gc>, position: i64) -> Value<'gc> {
        table::entry_at(table, position).unwrap_or((Value::NIL, Value::NIL)).1
    }
}

/// Checks the value of a variable that is to be closed.
#[operation(effect)]
impl CheckClosable {
    #[specialization(guard = value.is_nil_or_false())]
    fn nothing<'gc>(value: Value<'gc>, #[constant] name: Symbol<'gc>) {}

    #[fallback]
    #[boundary(pure)]
    fn other<'gc>(cx: Cx<'gc>, value: Value<'gc>, #[constant] name: Symbol<'gc>) -> Result<()> {
        match metamethod(cx, value, Event::Close) {
            Some(_) => Ok(()),
            None => {
                Err(cx.fault([b"variable '", name.bytes(), b"' got a non-closable value"].concat()))
            }
        }
    }
}

/// The `__close` metamethod of a value, or nil.
#[operation]
impl CloseHandler {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Value<'gc> {
        metamethod(cx, value, Event::Close).unwrap_or(Value::NIL)
    }
}
