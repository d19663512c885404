//! Watched objects: globals, modules and classes, whose properties are taken for constants.
//!
//! A watched object has shapes of its own, which refuse cached stores. So every change passes
//! through here, and ordinary objects pay nothing. A property that has been overwritten once is
//! volatile: it is never a constant again, and stores to it can be cached.

use porcini_macros::{HeapType, Trace, staged};
use rustc_hash::FxHashMap;

use super::{Object, WritableSlot};
use crate::{Assumption, Cx, Gc, Owned, Symbol, Value};

#[derive(HeapType, Trace)]
pub(super) struct Watch<'gc>(Owned<FxHashMap<usize, Entry<'gc>>>);

/// Keyed by the address of the name, or by `PROTOTYPE`.
#[derive(Trace)]
struct Entry<'gc> {
    name: Option<Symbol<'gc>>,
    /// `None` once it is volatile.
    unchanged: Option<Gc<'gc, Assumption<'gc>>>,
}

const PROTOTYPE: usize = 0;

fn key(name: Option<Symbol<'_>>) -> usize {
    name.map_or(PROTOTYPE, |name| name.as_str().raw().address())
}

impl<'gc> Gc<'gc, Watch<'gc>> {
    pub(super) fn is_volatile(self, name: Symbol<'gc>) -> bool {
        self.0.borrow().get(&key(Some(name))).is_some_and(|entry| entry.unchanged.is_none())
    }

    fn assume(
        self,
        cx: Cx<'gc>,
        name: Option<Symbol<'gc>>,
        reason: &'static str,
    ) -> Option<Gc<'gc, Assumption<'gc>>> {
        let create = || Entry { name, unchanged: Some(Assumption::new(cx, reason)) };
        self.borrow_mut(cx, &self.0).entry(key(name)).or_insert_with(create).unchanged
    }

    fn change(self, cx: Cx<'gc>, name: Option<Symbol<'gc>>, becomes_volatile: bool) {
        let mut entries = self.borrow_mut(cx, &self.0);
        let previous = if becomes_volatile {
            entries.insert(key(name), Entry { name, unchanged: None })
        } else {
            entries.remove(&key(name))
        };
        previous.and_then(|entry| entry.unchanged).inspect(|unchanged| unchanged.invalidate(cx));
    }
}

impl<'gc> Gc<'gc, Object<'gc>> {
    /// Lets compiled code take the object's properties for constants. It suits objects that are
    /// few and rarely written, since sites can no longer share its shape with others.
    pub fn watch(self, cx: Cx<'gc>) {
        if !self.shape().is_watched() {
            let watch = Gc::tenured(cx, Watch(Owned::default()));
            self.set(cx, &self.shape, self.shape().watched_by(cx, watch));
        }
    }

    /// Gives an object all its first properties, and watches it. That makes one shape, where adding
    /// them in turn makes one for each.
    ///
    /// # Panics
    /// If it has properties or is watched, if two have one name, or if there are too many for a shape.
    pub fn watch_with(self, cx: Cx<'gc>, properties: &[(Symbol<'gc>, Value<'gc>)]) {
        assert!(!self.shape().is_watched());
        let (watch, names) = (Watch(Owned::default()), properties.iter().map(|&(name, _)| name));
        let shape = self.shape().watched_with(cx, Gc::tenured(cx, watch), names);
        self.overflow_with_room(cx, shape.len().saturating_sub(shape.inline_capacity()));
        self.set(cx, &self.shape, shape);
        for (position, &(_, value)) in properties.iter().enumerate() {
            self.store(cx, WritableSlot(shape.slot_at(position)), value);
        }
    }

    /// The value of a property (nil if it is absent), and the assumption that it stays so. `None`
    /// if the object is not watched, or the property is volatile or may be in the map.
    pub fn constant_property(
        self,
        cx: Cx<'gc>,
        name: Symbol<'gc>,
    ) -> Option<(Value<'gc>, Gc<'gc, Assumption<'gc>>)> {
        let watch = self.shape().watch?;
        let value =
            self.property(name).or((!self.shape().has_names_in_map()).then_some(Value::NIL))?;
        Some((
            value,
            watch.assume(
                cx,
                Some(name),
                "a global, method or other constant field was assigned",
            )?,
        ))
    }

    /// The assumption that a watched object keeps its prototype, unless that has changed before.
    pub fn constant_prototype(self, cx: Cx<'gc>) -> Option<Gc<'gc, Assumption<'gc>>> {
        self.shape().watch?.assume(cx, None, "an object's prototype was replaced")
    }

    pub(super) fn property_will_change(self, cx: Cx<'gc>, name: Symbol<'gc>, overwrites: bool) {
        self.shape().watch.inspect(|watch| watch.change(cx, Some(name), overwrites));
    }

    /// A name that the shape lacks is no longer known to be absent.
    pub(super) fn names_will_move_to_map(self, cx: Cx<'gc>) {
        let Some(watch) = self.shape().watch else { return };
        let names: Vec<_> = watch.0.borrow().values().filter_map(|entry| entry.name).collect();
        for name in names.into_iter().filter(|&name| self.shape().position(name).is_none()) {
            watch.change(cx, Some(name), false);
        }
    }
}

#[staged]
impl<'gc> Gc<'gc, Object<'gc>> {
    #[boundary(cold)]
    pub(super) fn prototype_will_change(self, cx: Cx<'gc>) {
        self.shape().watch.inspect(|watch| watch.change(cx, None, self.prototype().is_some()));
    }
}
