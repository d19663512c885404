//! The intrinsics of the `table` module, which apply to lists without metamethods.

use std::ops::RangeInclusive;

use porcini::{Cx, ElementKind, Elements, Result, Runtime, Value, Values, operation};

use super::is_absent;
use crate::library::arguments::Argument;
use crate::library::convert::ValueList;
use crate::meta::{Event, may_have};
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
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, list: Table<'gc>) -> Result<Value<'gc>> {
        let length = table::length(cx, list);
        let last = table::get_integer(cx, list, length);
        table::set_integer(cx, list, length, Value::NIL).map(|()| last)
    }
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
