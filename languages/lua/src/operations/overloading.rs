//! Finding a table's metamethod without a lookup, so that a site can inline it.

use porcini::{Cx, Gc, IntoValue, Slot, Staged, Tag, Trace, Value, staged};

use crate::meta::Event;
use crate::operations::{Numeric, own};
use crate::state::State;
use crate::table::Table;

/// A function that the metatables of one shape may hold as a metamethod.
#[derive(Clone, Copy, Staged, Trace)]
pub struct Overload<'gc> {
    pub function: Value<'gc>,
    slot: Slot<'gc>,
    state: Gc<'gc, State<'gc>>,
}

impl<'gc> Overload<'gc> {
    /// That of a table.
    pub fn of(cx: Cx<'gc>, value: Value<'gc>, event: Event) -> Option<Self> {
        let (state, metatable) = (State::of(cx), own(value.cast()?)?.prototype()?);
        let slot = metatable.shape().slot(state.name_of(event))?;
        let function = metatable.load(slot).into_value();
        (function.tag() == Tag::FUNCTION).then_some(Self { function, slot, state })
    }

    /// That of an operator's first operand or, after a number, of its second.
    pub fn of_either(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>, event: Event) -> Option<Self> {
        Self::of(cx, if a.cast::<Numeric>().is_some() { b } else { a }, event)
    }

    /// Whether no metatable will have it in the same place again.
    pub fn is_stale(self) -> bool {
        self.slot.shape().is_abandoned()
    }
}

#[staged]
impl<'gc> Overload<'gc> {
    pub fn applies_to(self, value: Value<'gc>) -> bool {
        if let Some(table) = value.cast::<Table<'gc>>()
            && let Some(metatable) = table.prototype()
        {
            self.slot.fits(metatable) && metatable.load(self.slot).is(self.function)
        } else {
            false
        }
    }

    pub fn applies_to_either(self, a: Value<'gc>, b: Value<'gc>) -> bool {
        if a.cast::<Numeric>().is_none() {
            return self.applies_to(a);
        }
        // Only the debug library can give numbers a metatable, which would come first.
        let shared = self.state.type_metatables;
        self.applies_to(b) && shared.elements().capacity() == 0 && shared.map().is_none()
    }
}
