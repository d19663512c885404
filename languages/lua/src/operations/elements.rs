//! Access by a computed key, and length.

use porcini::{
    Call, ConditionProfile, Cx, Dispatch, ElementKind, Elements, Gc, Interop, Outcome, Result, Str,
    TypeProfile, Value, ValueProfile, operation, staged,
};

use super::{Overload, index, overloaded, own, takes_new_keys};
use crate::interop::{Foreign, foreign_length};
use crate::meta::{Access, Event, may_have, resolve};
use crate::table::{self, Table, index_of};

#[staged]
fn element<'gc>(table: Table<'gc>, kind: ElementKind, key: i64) -> Option<Value<'gc>> {
    let elements = table.elements();
    if elements.kind() != kind {
        return None;
    }
    let value = elements.get(kind, index_of(key));
    if value.is_nil() { None } else { Some(value) }
}

/// Whether a table has no value under an integer, as far as that shows without hashing.
#[staged]
fn lacks<'gc>(table: Table<'gc>, key: i64) -> bool {
    let (elements, index) = (table.elements(), index_of(key));
    if index < elements.extent() {
        elements.kind() == ElementKind::MIXED && elements.get(ElementKind::MIXED, index).is_nil()
    } else {
        index < elements.capacity() || table.map().is_none()
    }
}

#[staged]
fn is_for_array<'gc>(table: Table<'gc>, key: Value<'gc>) -> bool {
    matches!(key.cast(), Some(key) if index_of(key) < table.elements().capacity())
}

#[staged]
fn inherits_nothing<'gc>(table: Table<'gc>) -> bool {
    !may_have(table, const { Event::Index.mark() })
}

/// `receiver[key]`
#[operation]
impl GetIndex {
    #[specialization(limit = 4)]
    fn element<'gc>(
        table: Table<'gc>,
        key: i64,
        #[cached(own(table)?.elements().kind())] kind: ElementKind,
        #[bind(element(table, kind, key)?)] value: Value<'gc>,
    ) -> Value<'gc> {
        value
    }

    #[specialization(guard = lacks(table, key) && inherits_nothing(table))]
    fn missing<'gc>(table: Table<'gc>, key: i64) -> Value<'gc> {
        Value::NIL
    }

    #[specialization(guard = inherits_nothing(table))]
    fn text<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Gc<'gc, Str>) -> Value<'gc> {
        table::get_text(cx, table, key)
    }

    #[specialization(guard = !is_for_array(table, key) && inherits_nothing(table))]
    fn keyed<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>) -> Value<'gc> {
        table::get(cx, table, key)
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        receiver: Foreign<'gc>,
        key: Value<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
        #[profile] keys: &TypeProfile,
    ) -> Result<Outcome<'gc>> {
        interop.of(cx, receiver.0).read(cx, keys.observe(key), 1)
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        receiver: Value<'gc>,
        key: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Outcome<'gc>> {
        index(cx, receiver, key, seen)
    }
}

/// `receiver[key] = value`
#[operation(effect)]
impl SetIndex {
    #[specialization(
        guard = table.elements().can_overwrite(kind, index_of(key), value),
        guard = !table.elements().get(kind, index_of(key)).is_nil() || takes_new_keys(table),
        limit = 4,
    )]
    fn overwrite<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        key: i64,
        value: Value<'gc>,
        #[cached(own(table)?.elements().kind())] kind: ElementKind,
    ) {
        table.elements().overwrite(cx, kind, index_of(key), value);
    }

    #[specialization(guard = table.elements().can_append(kind, index_of(key), value) && takes_new_keys(table), limit = 4)]
    fn append<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        key: i64,
        value: Value<'gc>,
        #[cached(own(table)?.elements().kind())] kind: ElementKind,
    ) {
        table.elements().append(cx, kind, index_of(key), value);
    }

    #[specialization(
        guard = key == 1 && table.elements().capacity() == 0 && table.map().is_none() && takes_new_keys(table),
        guard = !value.is_nil() && kind.accepts(value),
    )]
    fn first<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        key: i64,
        value: Value<'gc>,
        #[cached(ElementKind::of(value))] kind: ElementKind,
    ) {
        table.start_elements(cx, kind, Elements::FIRST_CAPACITY).append(cx, kind, 0, value);
    }

    #[specialization(guard = !is_for_array(table, key) && !key.is(Value::int(1)) && takes_new_keys(table))]
    fn keyed<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<()> {
        table::set(cx, table, key, value)
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        receiver: Foreign<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
        #[profile] keys: &TypeProfile,
    ) -> Result<Outcome<'gc>> {
        interop.of(cx, receiver.0).write(cx, keys.observe(key), value, 1)
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        receiver: Value<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
        #[profile] is_plain: &ConditionProfile,
    ) -> Result<Outcome<'gc>> {
        let table = match receiver.cast() {
            Some(table) if is_plain.test(takes_new_keys(table)) => table,
            _ => match resolve(cx, receiver, key, Event::NewIndex)? {
                Access::Raw(table, _) => table,
                Access::Handler(handler, receiver) => {
                    return Ok(Outcome::Call(
                        Call::new(seen.observe(cx, handler)).with(receiver).with(key).with(value),
                    ));
                }
            },
        };
        table::set(cx, table, key, value)?;
        Ok(Outcome::Value(Value::NIL))
    }
}

/// `#value`
#[operation]
impl Length {
    #[specialization(guard = table.map().is_none() && !may_have(table, const { Event::Length.mark() }))]
    fn list<'gc>(table: Table<'gc>) -> i64 {
        table.elements().checked_length() as i64
    }

    #[specialization(guard = !may_have(table, const { Event::Length.mark() }), replaces = list)]
    fn table<'gc>(cx: Cx<'gc>, table: Table<'gc>) -> i64 {
        table::length(cx, table)
    }

    #[specialization]
    fn string<'gc>(string: Gc<'gc, Str>) -> i64 {
        string.len() as i64
    }

    #[specialization(guard = overload.applies_to(value), stale = overload.is_stale(), limit = 2)]
    fn metamethod<'gc>(
        cx: Cx<'gc>,
        value: Value<'gc>,
        #[cached(Overload::of(cx, value, Event::Length)?)] overload: Overload<'gc>,
    ) -> Call<'gc> {
        Call::new(overload.function).with(value).with(value)
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        value: Foreign<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<i64> {
        foreign_length(cx, value.0, interop.of(cx, value.0))
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        value: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Outcome<'gc>> {
        Ok(match value.cast() {
            Some(table) if crate::meta::metamethod(cx, value, Event::Length).is_none() => {
                Outcome::Value(Value::int(table::length(cx, table)))
            }
            _ => Outcome::Call(overloaded(cx, Event::Length, value, value, seen)?),
        })
    }
}
