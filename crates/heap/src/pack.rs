//! Any number of values in the place of one: variable arguments and multiple results.

use porcini_graph::stage::Stage;
use porcini_macros::{HeapType, Staged, Trace, staged};

use crate::gc::{tail, tail_initialize, tail_mut};
use crate::header::VariableSize;
use crate::{
    Cx, ElementKind, Elements, FromValue, Gc, IntoValue, Tag, Trace, Tracer, Value, is_constant,
};

/// The longest list that compiled code copies without a loop.
const MAX_UNROLLED: usize = 16;

/// A list of values that fits a register. One value stands for itself, so only two or more
/// allocate.
#[derive(Clone, Copy, Staged, Trace)]
pub struct Values<'gc>(Value<'gc>);

#[derive(HeapType, Staged)]
#[heap(unsafe(tag = Tag::MANY_VALUES, variable_size))]
struct Pack {
    count: usize,
}

/// The header of a new list.
pub(crate) fn header() -> u64 {
    <Pack as crate::HeapType>::info().header()
}

/// Where the values of a new list come from.
#[staged]
pub trait ValueSource<'gc>: Stage + Copy {
    /// The value at a position.
    fn nth(self, index: usize) -> Value<'gc>;
}

#[staged]
impl<'a, 'gc> ValueSource<'gc> for &'a [Value<'gc>] {
    fn nth(self, index: usize) -> Value<'gc> {
        self[index]
    }
}

#[derive(Clone, Copy, Staged)]
struct Prefix<'gc> {
    elements: Gc<'gc, Elements>,
    kind: ElementKind,
}

#[staged]
impl<'gc> ValueSource<'gc> for Prefix<'gc> {
    fn nth(self, index: usize) -> Value<'gc> {
        self.elements.get(self.kind, index)
    }
}

#[derive(Clone, Copy, Staged)]
struct Splice<'a, 'gc> {
    leading: &'a [Value<'gc>],
    list: Values<'gc>,
    skipped: usize,
}

#[staged]
impl<'a, 'gc> ValueSource<'gc> for Splice<'a, 'gc> {
    fn nth(self, index: usize) -> Value<'gc> {
        if index < self.leading.len() {
            self.leading[index]
        } else {
            self.list.get(self.skipped + index - self.leading.len())
        }
    }
}

impl<'gc> Values<'gc> {
    /// No values.
    pub const NONE: Self = Self(Value::immediate(Tag::NO_VALUES, 0));
    /// The longest list that a call accepts.
    pub const MAX: usize = 1_000_000;

    /// The values.
    #[inline]
    pub fn as_slice(&self) -> &[Value<'gc>] {
        match self.pack() {
            // SAFETY: the tail holds that many values.
            Some(pack) => unsafe { std::slice::from_raw_parts(tail(pack, 0), pack.count) },
            None => &std::slice::from_ref(&self.0)[..self.len()],
        }
    }
}

#[staged]
impl<'gc> Values<'gc> {
    /// Exactly one value.
    pub fn one(value: Value<'gc>) -> Self {
        Values(value)
    }

    /// A list that may be of any length.
    #[boundary(pure)]
    pub fn from_slice(cx: Cx<'gc>, values: &[Value<'gc>]) -> Self {
        Self::unrolled(cx, values)
    }

    /// As `from_slice`, for a list whose length is a constant to the compiler.
    pub fn unrolled(cx: Cx<'gc>, values: &[Value<'gc>]) -> Self {
        Self::generate(cx, values, values.len())
    }

    /// The first values of a source. Their number is a constant to the compiler.
    ///
    /// # Panics
    /// If that is more than 256.
    pub fn from_source<S: ValueSource<'gc>>(cx: Cx<'gc>, source: S, count: usize) -> Self {
        // So the list is young, and is never traced if the source panics.
        assert!(count <= 256);
        Self::generate(cx, source, count)
    }

    fn generate<S: ValueSource<'gc>>(cx: Cx<'gc>, source: S, count: usize) -> Self {
        assert!(count <= isize::MAX as usize / size_of::<Value>());
        match count {
            0 => Self::NONE,
            1 => Values(source.nth(0)),
            // SAFETY: every element is set. After a panic nothing refers to the object.
            _ => unsafe {
                let pack = Gc::with_tail(cx, Pack { count }, count * size_of::<Value>());
                #[explode]
                for index in 0..count {
                    tail_initialize(pack, index, source.nth(index));
                }
                Values(pack.into_value())
            },
        }
    }

    /// The first elements of an array of some kind. Their number is a constant to the compiler.
    pub fn of_elements(
        cx: Cx<'gc>,
        elements: Gc<'gc, Elements>,
        kind: ElementKind,
        count: usize,
    ) -> Self {
        Self::generate(cx, Prefix { elements, kind }, count)
    }

    /// These values after some others.
    pub fn after(self, cx: Cx<'gc>, leading: &[Value<'gc>]) -> Self {
        self.spliced(cx, leading, 0)
    }

    /// Some leading values, whose number is a constant to the compiler, and then these from a
    /// position on. Where that and the length are constants too, the list need not be allocated.
    pub fn spliced(self, cx: Cx<'gc>, leading: &[Value<'gc>], skipped: usize) -> Self {
        let count = leading.len() + self.len() - skipped.min(self.len());
        let splice = Splice { leading, list: self, skipped };
        if is_constant(Value::int(count as i64)) && count <= MAX_UNROLLED {
            Self::generate(cx, splice, count)
        } else {
            Self::splice_at_run_time(cx, splice, count)
        }
    }

    #[boundary(pure)]
    fn splice_at_run_time(cx: Cx<'gc>, splice: Splice<'_, 'gc>, count: usize) -> Self {
        Self::generate(cx, splice, count)
    }

    fn pack(self) -> Option<Gc<'gc, Pack>> {
        self.0.cast()
    }

    /// How many values there are.
    pub fn len(self) -> usize {
        if self.0.tag().is_single() {
            1
        } else if let Some(pack) = self.pack() {
            pack.count
        } else {
            0
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.0.tag() == Tag::NO_VALUES
    }

    /// The value at a position, or nil beyond the end.
    pub fn get(self, index: usize) -> Value<'gc> {
        if let Some(pack) = self.pack() {
            if index < pack.count {
                // SAFETY: the index is checked.
                unsafe { *tail::<Pack, Value>(pack, index) }
            } else {
                Value::NIL
            }
        } else if index == 0 && !self.is_empty() {
            self.0
        } else {
            Value::NIL
        }
    }
}

#[staged]
impl<'gc> FromValue<'gc> for Values<'gc> {
    fn from_value(value: Value<'gc>) -> Option<Self> {
        Some(Values(value))
    }
}

#[staged]
impl<'gc> IntoValue<'gc> for Values<'gc> {
    fn into_value(self) -> Value<'gc> {
        self.0
    }
}

// SAFETY: it is the size that `unrolled` allocates.
unsafe impl VariableSize for Pack {
    fn tail_bytes(&self) -> usize {
        self.count * size_of::<Value>()
    }
}

// SAFETY: it traces the whole tail.
unsafe impl Trace for Pack {
    fn trace(&mut self, tracer: &mut Tracer) {
        // SAFETY: the tail holds that many values.
        unsafe { tail_mut::<_, Value>(self, self.count) }.trace(tracer);
    }
}
