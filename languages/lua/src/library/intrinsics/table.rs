//! The intrinsics of the `table` module, which apply to lists without metamethods.

use std::ops::RangeInclusive;

use porcini::{
    Cx, ElementKind, Elements, IntoValue, Result, Runtime, Str, Value, Values, operation,
};

use super::is_absent;
use crate::library::arguments::{Args, Argument};
use crate::library::convert::{ValueList, append_text, build_string};
use crate::meta::{Event, basic_type_name, may_have};
use crate::table::{self, Table};

/// Whether a value is a table that certainly has no metamethod for its elements or its length.
#[operation(predicate)]
impl IsPlainList {
    #[specialization]
    pub fn any<'gc>(value: Value<'gc>) -> bool {
        let marks =
            const { Event::Index.mark().and(Event::NewIndex.mark()).and(Event::Length.mark()) };
        matches!(value.cast(), Some(table) if !may_have(table, marks))
    }
}

/// The same, but it may have `__index`, as the instances of a class do.
#[operation(predicate)]
impl HasPlainEnd {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        let marks = const { Event::NewIndex.mark().and(Event::Length.mark()) };
        matches!(value.cast(), Some(table) if !may_have(table, marks))
    }
}

/// `table.insert(list, value)`
#[operation(effect)]
impl Push {
    #[specialization(guard = list.elements().can_append(kind, list.elements().length(), value), limit = 6)]
    fn with_room<'gc>(
        cx: Cx<'gc>,
        list: Table<'gc>,
        value: Value<'gc>,
        #[cached(list.elements().kind())] kind: ElementKind,
    ) {
        list.elements().append(cx, kind, list.elements().length(), value);
    }

    #[fallback]
    #[boundary]
    fn other<'gc>(cx: Cx<'gc>, list: Table<'gc>, value: Value<'gc>) -> Result<()> {
        table::set_integer(cx, list, table::length(cx, list).wrapping_add(1), value)
    }
}

/// `table.remove(list)`
#[operation]
impl Pop {
    #[specialization(guard = list.map().is_none() && list.elements().can_pop(kind), limit = 6)]
    fn dense<'gc>(
        list: Table<'gc>,
        #[cached(list.elements().kind())] kind: ElementKind,
    ) -> Value<'gc> {
        list.elements().pop(kind)
    }

    #[fallback]
    #[boundary]
    fn other<'gc>(cx: Cx<'gc>, list: Table<'gc>) -> Result<Value<'gc>> {
        let length = table::length(cx, list);
        let last = table::get_integer(cx, list, length);
        table::set_integer(cx, list, length, Value::NIL).map(|()| last)
    }
}

/// The index of a position in a list, and the length, if the list is plain and all in its array.
fn place_in_array<'gc>(
    cx: Cx<'gc>,
    list: Table<'gc>,
    position: Value<'gc>,
) -> Option<(usize, usize)> {
    let (index, length) = (table::index_of(position.cast()?), list.elements().length());
    let is_simple = IsPlainList::any(list.into_value()) && table::length(cx, list) == length as i64;
    (index < length && is_simple).then_some((index, length))
}

/// `table.insert(list, position, value)`, or false if the list is not simple enough for that.
#[operation(predicate)]
impl InsertWithin {
    #[specialization]
    #[boundary]
    fn any<'gc>(
        cx: Cx<'gc>,
        list: Table<'gc>,
        position: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<bool> {
        let Some((index, length)) = place_in_array(cx, list, position) else { return Ok(false) };
        let last = list.elements().at(length - 1);
        if !list.elements().copy_within(cx, index..length - 1, index + 1) {
            return Ok(false);
        }
        table::set_integer(cx, list, length as i64 + 1, last)?;
        table::set_integer(cx, list, index as i64 + 1, value).map(|()| true)
    }
}

/// `table.remove(list, position)`, or nil if the list is not simple enough for that.
#[operation]
impl RemoveWithin {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, list: Table<'gc>, position: Value<'gc>) -> Result<Value<'gc>> {
        let Some((index, length)) = place_in_array(cx, list, position) else {
            return Ok(Value::NIL);
        };
        let removed = list.elements().at(index);
        if removed.is_nil_or_false() || !list.elements().copy_within(cx, index + 1..length, index) {
            return Ok(Value::NIL);
        }
        table::set_integer(cx, list, length as i64, Value::NIL).map(|()| removed)
    }
}

/// `table.concat(list, separator, first, last)`, or nil if that may need `__index`.
#[operation]
impl JoinList {
    #[specialization]
    #[boundary(pure)]
    fn any<'gc>(cx: Cx<'gc>, #[variadic] values: &[Value<'gc>]) -> Result<Value<'gc>> {
        let (args, list) = (Args::new(cx, values), Argument::new(cx, 0, values[0]).table()?);
        let (separator, keys) = joined_keys(args, table::length(cx, list))?;
        if let Ok(first) = usize::try_from(keys.start().saturating_sub(1))
            && let Ok(end) = usize::try_from(*keys.end())
            && let Some(joined) = Str::join(cx, list.elements(), first..end, separator)
        {
            return cx.check(joined).map(IntoValue::into_value);
        } else if !IsPlainList::any(values[0]) {
            return Ok(Value::NIL);
        }
        let joined = build_string(cx, |out| {
            keys.clone().try_for_each(|key| {
                let separator = if key < *keys.end() { separator } else { &[] };
                append_item(cx, out, (key, table::get_integer(cx, list, key)), separator)
            })
        });
        joined.map(IntoValue::into_value)
    }
}

/// The separator and the keys of a `table.concat`.
pub fn joined_keys<'gc>(
    args: Args<'_, 'gc>,
    length: i64,
) -> Result<(&'gc [u8], RangeInclusive<i64>)> {
    Ok((args.at(1).bytes_or("")?, args.at(2).integer_or(1)?..=args.at(3).integer_or(length)?))
}

/// Appends an element for `table.concat`, and what follows it.
#[inline(always)]
pub fn append_item<'gc>(
    cx: Cx<'gc>,
    out: &mut Vec<u8>,
    (key, value): (i64, Value<'gc>),
    separator: &[u8],
) -> Result<()> {
    if !append_text(cx, out, value)? {
        let kind = basic_type_name(value);
        return Err(
            cx.fault(format!("invalid value ({kind}) at index {key} in table for 'concat'"))
        );
    }
    cx.check(crate::text::extend(out, separator))
}

/// The keys that `table.unpack` reads.
pub fn unpacked_keys(cx: Cx<'_>, first: i64, last: i64) -> Result<RangeInclusive<i64>> {
    if first <= last && last.abs_diff(first) >= Values::MAX as u64 {
        return Err(cx.fault("too many results to unpack"));
    }
    Ok(first..=last)
}

/// `table.unpack(list, first, last)`
#[operation]
impl Unpack {
    /// With a constant count, neither the list nor the results need be allocated.
    #[specialization(
        guard = is_absent(first) && is_absent(last) && list.map().is_none(),
        guard = list.elements().kind() == kind && list.elements().length() == count,
        limit = 2,
    )]
    fn short<'gc>(
        cx: Cx<'gc>,
        list: Table<'gc>,
        first: Value<'gc>,
        last: Value<'gc>,
        #[cached(list.elements().kind())] kind: ElementKind,
        #[cached(Some(list.elements().length()).filter(|&count| count <= Elements::MAX_INITIAL)?)]
        count: usize,
    ) -> Values<'gc> {
        Values::of_elements(cx, list.elements(), kind, count)
    }

    #[fallback]
    #[boundary(pure)]
    fn any<'gc>(
        cx: Cx<'gc>,
        list: Table<'gc>,
        first: Value<'gc>,
        last: Value<'gc>,
    ) -> Result<Values<'gc>> {
        let first = Argument::new(cx, 1, first).integer_or(1)?;
        let last = Argument::new(cx, 2, last).integer_or(table::length(cx, list))?;
        let keys = unpacked_keys(cx, first, last)?;
        let values: ValueList = keys.map(|key| table::get_integer(cx, list, key)).collect();
        Ok(Values::from_slice(cx, &values))
    }
}
