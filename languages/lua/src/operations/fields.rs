//! Access by a name that the source spells out: fields, methods and globals.
//!
//! What a table inherits through `__index` is looked up once. The tables on the way are watched,
//! and the result is a constant until one of them changes.

use porcini::{
    Assumption, Call, Cx, Dispatch, Gc, Interop, IntoValue, Outcome, Result, Shape, Slot, Staged,
    Str, Symbol, Tag, Trace, Transition, Value, ValueProfile, WritableSlot, boundary, operation,
    staged,
};

use crate::interop::{Foreign, is_foreign};
use crate::meta::{Access, Event, may_have, resolve};
use crate::state::State;
use crate::table::{self, Table};

/// How many tables a cached lookup may pass through.
const MAX_INHERITANCE: usize = 16;

/// An object, unless it belongs to another language. Only Lua's own may go into a cache.
pub fn own(table: Table<'_>) -> Option<Table<'_>> {
    (!is_foreign(table.into_value())).then_some(table)
}

/// A value that a lookup gives for as long as an assumption holds.
#[derive(Clone, Copy, Staged, Trace)]
struct Constant<'gc> {
    value: Value<'gc>,
    unchanged: Gc<'gc, Assumption<'gc>>,
}

impl<'gc> Constant<'gc> {
    /// A field that a watched table has itself.
    fn own(cx: Cx<'gc>, table: Table<'gc>, name: Symbol<'gc>) -> Option<Self> {
        let (value, unchanged) = table.constant_property(cx, name)?;
        (!value.is_nil()).then_some(Self { value, unchanged })
    }

    /// What indexing a table gives. With `as_metatable`, what its `__index` gives.
    fn inherited(
        cx: Cx<'gc>,
        mut table: Table<'gc>,
        mut as_metatable: bool,
        name: Symbol<'gc>,
    ) -> Option<Self> {
        let mut premises = Vec::new();
        let value = loop {
            own(table)?.watch(cx);
            let (value, premise) = table.constant_property(
                cx,
                if as_metatable { State::of(cx).name_of(Event::Index) } else { name },
            )?;
            premises.push(premise);
            table = match (as_metatable, value.is_nil()) {
                (true, true) | (false, false) => break value,
                _ if premises.len() > 3 * MAX_INHERITANCE => return None,
                (true, false) => value.cast()?,
                (false, true) => {
                    premises.push(table.constant_prototype(cx)?);
                    let Some(metatable) = table.prototype() else { break value };
                    metatable
                }
            };
            as_metatable = !as_metatable;
        };
        if let [unchanged] = premises[..] {
            return Some(Self { value, unchanged });
        }
        let unchanged = Assumption::new(cx, "an inherited field was assigned");
        premises.into_iter().for_each(|premise| unchanged.depend_on(cx, premise));
        Some(Self { value, unchanged })
    }
}

/// How to see that the tables of one shape have no value under a name.
#[derive(Clone, Copy, Staged, Trace)]
struct Absence<'gc> {
    shape: Gc<'gc, Shape<'gc>>,
    /// The shape may have the name, with nil under it.
    slot: Option<Slot<'gc>>,
}

impl<'gc> Absence<'gc> {
    fn of(table: Table<'gc>, name: Symbol<'gc>) -> Option<Self> {
        let (shape, slot) = (table.shape(), table.shape().slot(name));
        (slot.is_some() || !shape.has_names_in_map()).then_some(Self { shape, slot })
    }
}

#[staged]
impl<'gc> Absence<'gc> {
    fn holds_for(self, table: Table<'gc>) -> bool {
        table.shape() == self.shape
            && if let Some(slot) = self.slot { table.load(slot).is_nil() } else { true }
    }
}

#[staged]
fn present<'gc>(table: Table<'gc>, slot: Slot<'gc>) -> Option<Value<'gc>> {
    if !slot.fits(table) {
        return None;
    }
    let value = table.load(slot);
    if value.is_nil() { None } else { Some(value) }
}

#[staged]
fn tagged<'gc>(table: Table<'gc>, slot: Slot<'gc>, tag: Tag) -> Option<Value<'gc>> {
    if !slot.fits(table) {
        return None;
    }
    let value = table.load(slot);
    if value.tag() == tag { Some(value) } else { None }
}

/// The `__index` table of a table that has no value under a name.
fn index_table<'gc>(cx: Cx<'gc>, table: Table<'gc>, name: Symbol<'gc>) -> Option<Table<'gc>> {
    let metatable = table.prototype().filter(|_| table::get_name(cx, table, name).is_nil())?;
    metatable.property(State::of(cx).name_of(Event::Index))?.cast()
}

/// A metatable that is its own `__index`, and so is likely to be shared by many tables.
fn class_of<'gc>(cx: Cx<'gc>, table: Table<'gc>, name: Symbol<'gc>) -> Option<Table<'gc>> {
    index_table(cx, table, name).filter(|&class| table.prototype() == Some(class))
}

/// `receiver.name`, or with `is_method`, the `receiver:name` of a call.
#[operation]
impl GetField {
    /// A global, or a function of a module or class: no instruction at all in compiled code.
    #[specialization(guard = table == holder, assumption = field.unchanged, limit = 1)]
    fn constant<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(Constant::own(cx, table, name)?)] field: Constant<'gc>,
        #[cached(table)] holder: Table<'gc>,
    ) -> Value<'gc> {
        field.value
    }

    /// Most fields keep their type. Checking it here spares every use of the value a check.
    #[specialization(limit = 3, stale = slot.shape().is_abandoned())]
    fn typed<'gc>(
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(own(table)?.shape().slot(name)?)] slot: Slot<'gc>,
        #[cached(present(table, slot)?.tag())] tag: Tag,
        #[bind(tagged(table, slot, tag)?)] value: Value<'gc>,
    ) -> Value<'gc> {
        value
    }

    #[specialization(replaces = typed, limit = 6, stale = slot.shape().is_abandoned())]
    fn own<'gc>(
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(own(table)?.shape().slot(name)?)] slot: Slot<'gc>,
        #[bind(present(table, slot)?)] value: Value<'gc>,
    ) -> Value<'gc> {
        value
    }

    #[specialization(guard = !may_have(table, const { Event::Index.mark() }), guard = absence.holds_for(table), limit = 4)]
    fn absent<'gc>(
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(Absence::of(table, name)?)] absence: Absence<'gc>,
    ) -> Value<'gc> {
        Value::NIL
    }

    #[specialization(guard = table.prototype() == Some(class), guard = absence.holds_for(table), assumption = field.unchanged, limit = 6)]
    fn from_class<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(class_of(cx, table, name)?)] class: Table<'gc>,
        #[cached(Constant::inherited(cx, class, true, name)?)] field: Constant<'gc>,
        #[cached(Absence::of(table, name)?)] absence: Absence<'gc>,
    ) -> Value<'gc> {
        field.value
    }

    /// Each table may have a metatable of its own, so this looks at what that holds.
    #[specialization(
        guard = absence.holds_for(table),
        guard = index.fits(metatable) && metatable.load(index).is(parent.into_value()),
        assumption = field.unchanged,
        limit = 6,
    )]
    fn inherited<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[bind(table.prototype()?)] metatable: Table<'gc>,
        #[cached(index_table(cx, table, name)?)] parent: Table<'gc>,
        #[cached(Constant::inherited(cx, parent, false, name)?)] field: Constant<'gc>,
        #[cached(metatable.shape().slot(State::of(cx).name_of(Event::Index))?)] index: Slot<'gc>,
        #[cached(Absence::of(table, name)?)] absence: Absence<'gc>,
    ) -> Value<'gc> {
        field.value
    }

    #[specialization(assumption = method.unchanged, assumption = same_metatable, limit = 1)]
    fn string_method<'gc>(
        cx: Cx<'gc>,
        string: Gc<'gc, Str>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[cached(Constant::inherited(cx, State::of(cx).string_metatable.get()?, true, name).filter(|method| !method.value.is_nil())?)]
        method: Constant<'gc>,
        #[cached(State::of(cx).same_string_metatable.get())] same_metatable: Gc<
            'gc,
            Assumption<'gc>,
        >,
    ) -> Value<'gc> {
        method.value
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        receiver: Foreign<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        let receiver = interop.of(cx, receiver.0);
        if is_method && let Some(method) = receiver.method(name) {
            return Ok(Outcome::Value(method.into_value()));
        }
        Ok(receiver.read_member(name)?.unwrap_or(Outcome::Value(Value::NIL)))
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        receiver: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        #[constant] is_method: bool,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Outcome<'gc>> {
        index(cx, receiver, name.into_value(), seen)
    }
}

/// Any read of any value.
#[staged]
pub fn index<'gc>(
    cx: Cx<'gc>,
    receiver: Value<'gc>,
    key: Value<'gc>,
    seen: &ValueProfile<'gc>,
) -> Result<Outcome<'gc>> {
    Ok(match resolve(cx, receiver, key, Event::Index)? {
        Access::Raw(_, value) => Outcome::Value(value),
        Access::Handler(handler, receiver) => {
            Outcome::Call(Call::new(seen.observe(cx, handler)).with(receiver).with(key))
        }
    })
}

/// Whether a store under a key that has no value certainly goes to the table itself.
#[staged]
pub fn takes_new_keys<'gc>(table: Table<'gc>) -> bool {
    !may_have(table, const { Event::NewIndex.mark() })
}

/// `receiver.name = value`
#[operation(effect)]
impl SetField {
    #[specialization(
        guard = slot.slot().fits(table) && (!table.load(slot.slot()).is_nil() || takes_new_keys(table)),
        stale = slot.slot().shape().is_abandoned(),
        limit = 6,
    )]
    fn replace<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[cached(own(table)?.shape().writable_slot(name)?)] slot: WritableSlot<'gc>,
    ) {
        table.store(cx, slot, value);
    }

    #[specialization(guard = takes_new_keys(table), guard = transition.fits(table), limit = 6)]
    fn add<'gc>(
        cx: Cx<'gc>,
        table: Table<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[cached(own(table)?.shape().transition(cx, name)?)] transition: Transition<'gc>,
    ) {
        table.add(cx, transition, value);
    }

    #[specialization]
    fn foreign<'gc>(
        cx: Cx<'gc>,
        receiver: Foreign<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        interop.of(cx, receiver.0).write_member(name, value)
    }

    #[fallback]
    fn other<'gc>(
        cx: Cx<'gc>,
        receiver: Value<'gc>,
        #[constant] name: Symbol<'gc>,
        value: Value<'gc>,
        #[profile] seen: &ValueProfile<'gc>,
    ) -> Result<Outcome<'gc>> {
        Ok(match resolve(cx, receiver, name.into_value(), Event::NewIndex)? {
            Access::Raw(table, _) => Outcome::Value(set_uncached(cx, table, name, value)),
            Access::Handler(handler, receiver) => Outcome::Call(
                Call::new(seen.observe(cx, handler))
                    .with(receiver)
                    .with(name.into_value())
                    .with(value),
            ),
        })
    }
}

#[boundary]
fn set_uncached<'gc>(
    cx: Cx<'gc>,
    table: Table<'gc>,
    name: Symbol<'gc>,
    value: Value<'gc>,
) -> Value<'gc> {
    table::set_name(cx, table, name, value);
    Value::NIL
}
