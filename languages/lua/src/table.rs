//! Raw access to tables: which keys go to which part of an object.
//!
//! - The integers from 1 up to the array's capacity are elements, and are never in the map.
//! - Names that the source spells out are properties, and so are the names of functions, since
//!   classes are often filled by copying.
//! - Everything else is in the map, floats with an integer value as that integer.

use porcini::{
    Cx, Entries, Gc, IntoValue, Object, Result, Runtime, Str, Symbol, Tag, Value, View, boundary,
    staged,
};

use crate::errors::illegal;
use crate::operations::exact_integer;

pub type Table<'gc> = Gc<'gc, Object<'gc>>;

/// An array is kept at least this dense, as one in so many.
const MIN_DENSITY: usize = 4;

/// The element that an integer key stands for. It is huge for a key below 1.
#[staged]
pub fn index_of(key: i64) -> usize {
    key.wrapping_sub(1) as usize
}

#[inline]
fn normalize(key: Value<'_>) -> Value<'_> {
    key.cast().and_then(exact_integer).map_or(key, Value::int)
}

#[inline(always)]
fn in_map<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>) -> Value<'gc> {
    let Some(map) = table.map() else { return Value::NIL };
    map.get(cx, key)
}

/// As [`get_name`], for any string.
#[boundary(pure)]
#[inline]
pub fn get_text<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Gc<'gc, Str>) -> Value<'gc> {
    table.property_by_text(cx, key).unwrap_or_else(|| in_map(cx, table, key.into_value()))
}

#[inline]
pub fn get_name<'gc>(cx: Cx<'gc>, table: Table<'gc>, name: Symbol<'gc>) -> Value<'gc> {
    match table.property(name) {
        Some(value) => value,
        None if table.shape().has_names_in_map() => in_map(cx, table, name.into_value()),
        None => Value::NIL,
    }
}

#[inline]
pub fn get_integer<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: i64) -> Value<'gc> {
    let elements = table.elements();
    if index_of(key) < elements.capacity() {
        elements.at(index_of(key))
    } else {
        in_map(cx, table, Value::int(key))
    }
}

/// `rawget`.
#[boundary(pure)]
#[inline]
pub fn get<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>) -> Value<'gc> {
    let key = normalize(key);
    match key.view() {
        View::Int(key) => get_integer(cx, table, key),
        View::String(text) => get_text(cx, table, text),
        View::Nil => Value::NIL,
        _ => in_map(cx, table, key),
    }
}

/// Stores under a name that the source spells out. Even nil gets a property, so that objects that
/// are built alike have one shape.
pub fn set_name<'gc>(cx: Cx<'gc>, table: Table<'gc>, name: Symbol<'gc>, value: Value<'gc>) {
    if !table.replace_property(cx, name, value) && !table.add_property(cx, name, value) {
        table.map_insert(cx, name.into_value(), value);
    }
}

/// `rawset`.
#[boundary]
pub fn set<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>, value: Value<'gc>) -> Result<()> {
    let key = normalize(key);
    match key.view() {
        View::Int(key) => return set_integer(cx, table, key, value),
        View::Nil => return Err(illegal(cx, "table index is nil")),
        View::Float(key) if key.is_nan() => return Err(illegal(cx, "table index is NaN")),
        View::String(text)
            if value.tag() == Tag::FUNCTION
                && let Some(name) = text.as_symbol() =>
        {
            set_name(cx, table, name, value)
        }
        View::String(text) if let Some(name) = table.property_name(cx, text) => {
            table.replace_property(cx, name, value);
        }
        _ => cx.check(table.try_map_insert(cx, key, value))?,
    }
    Ok(())
}

pub fn set_integer<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: i64, value: Value<'gc>) -> Result<()> {
    let (elements, index) = (table.elements(), index_of(key));
    if index < elements.capacity() {
        return cx.check(table.set_element(cx, index, value));
    }
    let could_be_dense = |map: Gc<Entries>| {
        map.is_full() && index / MIN_DENSITY <= elements.capacity() + map.integer_keys()
    };
    if !value.is_nil() && (index == elements.capacity() || table.map().is_some_and(could_be_dense))
    {
        return set_beyond_array(cx, table, key, value);
    }
    cx.check(table.try_map_insert(cx, Value::int(key), value))
}

/// Stores a value under a key for which the array may have to grow.
#[inline(never)]
fn set_beyond_array<'gc>(
    cx: Cx<'gc>,
    table: Table<'gc>,
    key: i64,
    value: Value<'gc>,
) -> Result<()> {
    let (elements, index) = (table.elements(), index_of(key));
    let is_new = in_map(cx, table, Value::int(key)).is_nil();
    if is_new && index == elements.capacity() {
        if is_dense(table) {
            cx.check(table.set_element(cx, index, value))?;
            return pull_from_map(cx, table, index);
        }
        // A queue leaves an ever longer stretch of nil behind it.
        push_to_map(cx, table);
    } else if is_new && grow_over_map(cx, table)? {
        return set_integer(cx, table, key, value);
    }
    cx.check(table.try_map_insert(cx, Value::int(key), value))
}

/// Stores values under the integers after `count`.
pub fn set_list<'gc>(
    cx: Cx<'gc>,
    table: Table<'gc>,
    count: usize,
    values: &[Value<'gc>],
) -> Result<()> {
    let end = count + values.len();
    if table.map().is_some_and(|map| map.integer_keys() != 0) {
        let capacity = table.elements().capacity();
        if end > capacity {
            cx.check(table.reserve_elements(cx, end.max(2 * capacity)))?;
            pull_from_map(cx, table, capacity)?;
        }
        let mut keyed = (count..).zip(values);
        keyed.try_for_each(|(index, &value)| cx.check(table.set_element(cx, index, value)))?;
        table.choose_length(end);
    } else {
        cx.check(table.set_elements(cx, count, values))?;
    }
    if values.last().is_some_and(|last| last.is_nil()) {
        // Programs rely on which border PUC Lua finds in a list that ends with nil.
        let (has, end) = (|key| !get_integer(cx, table, key).is_nil(), end as i64);
        table.choose_length(if has(end - 1) { end - 1 } else { bisect(0, end, has) } as usize);
    }
    Ok(())
}

fn count_elements(table: Table<'_>) -> usize {
    let elements = table.elements();
    match elements.kind() {
        porcini::ElementKind::MIXED => {
            (0..elements.extent()).filter(|&index| !elements.at(index).is_nil()).count()
        }
        _ => elements.extent(),
    }
}

fn is_dense(table: Table<'_>) -> bool {
    MIN_DENSITY * count_elements(table) >= table.elements().capacity()
}

fn push_to_map<'gc>(cx: Cx<'gc>, table: Table<'gc>) {
    let elements = table.elements();
    table.clear_elements(cx);
    (0..elements.extent())
        .for_each(|index| table.map_insert(cx, Value::int(index as i64 + 1), elements.at(index)));
}

/// Moves into an array that has grown the keys that it now covers, from an index on.
fn pull_from_map<'gc>(cx: Cx<'gc>, table: Table<'gc>, first: usize) -> Result<()> {
    // Clearing entries never replaces the map.
    let Some(map) = table.map() else { return Ok(()) };
    for index in (first..table.elements().capacity()).take_while(|_| map.integer_keys() != 0) {
        let key = Value::int(index as i64 + 1);
        let value = map.get(cx, key);
        if !value.is_nil() {
            table.map_insert(cx, key, Value::NIL);
            cx.check(table.set_element(cx, index, value))?;
        }
    }
    Ok(())
}

/// Grows the array over as many of the map's keys as leaves it dense, and says whether it did.
fn grow_over_map<'gc>(cx: Cx<'gc>, table: Table<'gc>) -> Result<bool> {
    let capacity = table.elements().capacity();
    // Counting the elements must not cost more than the map's own growth does.
    let Some(map) = table.map().filter(|map| 16 * map.integer_keys() > capacity) else {
        return Ok(false);
    };
    let entries =
        (0..).map_while(|position| map.entry_at(position)).filter(|(_, value)| !value.is_nil());
    let mut indices: Vec<usize> = entries.filter_map(|(key, _)| key.cast().map(index_of)).collect();
    indices.sort_unstable();
    let present = count_elements(table);
    let dense =
        indices.iter().enumerate().rfind(|&(rank, &index)| index / MIN_DENSITY <= present + rank);
    let Some((_, &last)) = dense else { return Ok(false) };
    cx.check(table.reserve_elements(cx, last + 1))?;
    pull_from_map(cx, table, capacity).map(|()| true)
}

/// `rawlen`.
#[staged]
pub fn length<'gc>(cx: Cx<'gc>, table: Table<'gc>) -> i64 {
    let elements = table.elements();
    let length = elements.length();
    if length == elements.capacity() && table.map().is_some() {
        border_in_map(cx, table, length as i64)
    } else {
        length as i64
    }
}

/// A border at or after a key that is present.
#[boundary(pure)]
fn border_in_map<'gc>(cx: Cx<'gc>, table: Table<'gc>, mut present: i64) -> i64 {
    let has = |key| !in_map(cx, table, Value::int(key)).is_nil();
    let mut absent = present + 1;
    while has(absent) {
        if absent == i64::MAX {
            return absent;
        }
        (present, absent) = (absent, absent.saturating_mul(2));
    }
    bisect(present, absent, has)
}

/// A border between a key that is present, or zero, and one that is absent.
fn bisect(mut present: i64, mut absent: i64, has: impl Fn(i64) -> bool) -> i64 {
    while absent - present > 1 {
        let middle = present.midpoint(absent);
        if has(middle) { present = middle } else { absent = middle }
    }
    present
}

/// Traversal goes through elements, properties and the map. A position is one more than an index
/// within its part, plus that part's start; zero is before them all.
pub const PROPERTIES: i64 = 1 << 40;
const MAP: i64 = 2 << 40;

/// As [`entry_at`], for the positions in the map.
#[staged]
pub fn map_entry_at<'gc>(table: Table<'gc>, position: i64) -> Option<(Value<'gc>, Value<'gc>)> {
    if position > MAP { table.map()?.entry_at(index_of(position - MAP)) } else { None }
}

/// The key and the value at a position. The value is nil if the position is empty.
#[boundary(pure)]
#[inline]
pub fn entry_at<'gc>(table: Table<'gc>, position: i64) -> Option<(Value<'gc>, Value<'gc>)> {
    match position {
        ..PROPERTIES => {
            let (elements, index) = (table.elements(), index_of(position));
            (index < elements.extent()).then(|| (Value::int(position), elements.at(index)))
        }
        PROPERTIES..MAP => table
            .property_at(index_of(position - PROPERTIES))
            .map(|(name, value)| (name.into_value(), value)),
        MAP.. => map_entry_at(table, position),
    }
}

/// The first position after this one that has a value.
#[boundary(pure)]
pub fn next_position<'gc>(table: Table<'gc>, mut position: i64) -> Option<i64> {
    loop {
        position += 1;
        match entry_at(table, position) {
            Some((_, value)) if value.is_nil() => {}
            Some(_) => return Some(position),
            None if position >= MAP => return None,
            None => position = if position < PROPERTIES { PROPERTIES } else { MAP },
        }
    }
}

/// Where a key is, even if its value has been cleared. Nil is before the first.
pub fn position_of<'gc>(cx: Cx<'gc>, table: Table<'gc>, key: Value<'gc>) -> Option<i64> {
    let key = normalize(key);
    let property = |text| table.shape().position_of_text(cx, text);
    match key.view() {
        View::Nil => Some(0),
        View::Int(key) if index_of(key) < table.elements().capacity() => Some(key),
        View::String(text) if let Some(index) = property(text) => {
            Some(PROPERTIES + index as i64 + 1)
        }
        _ => Some(MAP + table.map()?.position(cx, key)? as i64 + 1),
    }
}

/// Every key with its value, in the order of a traversal.
pub fn entries<'gc>(table: Table<'gc>) -> impl Iterator<Item = (Value<'gc>, Value<'gc>)> {
    let next = move |position: &i64| next_position(table, *position);
    std::iter::successors(next(&0), next).filter_map(move |position| entry_at(table, position))
}
