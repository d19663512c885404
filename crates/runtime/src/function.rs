//! Functions: a prototype with the variables that it captures.

use porcini_heap::internal::{VariableSize, tail, tail_initialize, tail_mut};
use porcini_heap::{Capture, Cx, Gc, IntoValue, Root, Tag, Trace, Tracer, Value, Values};
use porcini_macros::{HeapType, Staged, staged};

use crate::prototype::Body;
use crate::{Control, Language, Prototype, Result, Scope, Signature};

/// Something that the guest can call.
#[derive(HeapType, Staged)]
#[heap(unsafe(tag = Tag::FUNCTION, variable_size))]
pub struct Function<'gc> {
    prototype: Gc<'gc, Prototype<'gc>>,
}

/// A function written in Rust.
#[derive(Clone, Copy)]
pub enum Native {
    /// It can allocate, but neither calls the guest nor looks at the stack. Compiled code calls it
    /// directly.
    Leaf(for<'gc> fn(Cx<'gc>, Arguments<'_, 'gc>) -> Result<Values<'gc>>),
    /// It can do anything, at the price of handles. It gets its arguments as one [`Values`], and
    /// gives its results so. The guest cannot yield across it.
    Scoped(fn(&mut Scope<'_>, Root) -> Result<Root>),
}

/// What a leaf function is called with. It dereferences to the arguments.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'gc> {
    /// The arguments.
    pub values: &'a [Value<'gc>],
    /// The function itself, which may have captured variables.
    pub callee: Gc<'gc, Function<'gc>>,
}

impl<'gc> std::ops::Deref for Arguments<'_, 'gc> {
    type Target = [Value<'gc>];

    #[inline]
    fn deref(&self) -> &[Value<'gc>] {
        self.values
    }
}

impl<'gc> Prototype<'gc> {
    /// The prototype of native functions that each capture this many variables.
    pub fn native(
        cx: Cx<'gc>,
        language: &'static Language,
        name: &str,
        captures: usize,
        native: Native,
    ) -> Gc<'gc, Self> {
        Self::without_code(cx, language, name, captures, Body::Native(native))
    }

    /// The prototype of a function that switches coroutines.
    pub fn control(
        cx: Cx<'gc>,
        language: &'static Language,
        name: &str,
        control: Control,
    ) -> Gc<'gc, Self> {
        Self::without_code(cx, language, name, 0, Body::Control(control))
    }

    fn without_code(
        cx: Cx<'gc>,
        language: &'static Language,
        name: &str,
        captures: usize,
        body: Body<'gc>,
    ) -> Gc<'gc, Self> {
        let signature =
            Signature { name: name.into(), variadic: true, builtin: true, ..Signature::default() };
        Self::new(
            cx,
            language,
            crate::machine::Vm::of(cx).no_source.clone(),
            signature,
            (0, captures),
            body,
        )
    }
}

impl<'gc> Function<'gc> {
    /// A function written in Rust, which captures nothing.
    pub fn native(
        cx: Cx<'gc>,
        language: &'static Language,
        name: &str,
        native: Native,
    ) -> Gc<'gc, Self> {
        Self::new(cx, Prototype::native(cx, language, name, 0, native), &[])
    }

    /// A function that switches coroutines.
    pub fn control(
        cx: Cx<'gc>,
        language: &'static Language,
        name: &str,
        control: Control,
    ) -> Gc<'gc, Self> {
        Self::new(cx, Prototype::control(cx, language, name, control), &[])
    }

    /// A function whose captured variables are new, and start with these values.
    ///
    /// # Panics
    /// If the prototype captures another number of variables.
    pub fn new(
        cx: Cx<'gc>,
        prototype: Gc<'gc, Prototype<'gc>>,
        captured: &[Value<'gc>],
    ) -> Gc<'gc, Self> {
        if captured.is_empty() {
            return Self::close(cx, prototype, &[]);
        }
        let cells: smallvec::SmallVec<[Value; 4]> =
            captured.iter().map(|&value| Capture::new(cx, value).into_value()).collect();
        Self::close(cx, prototype, &cells)
    }

    /// Makes a function capture another variable in place of one of its own.
    ///
    /// # Panics
    /// If it has too few.
    pub fn recapture(this: Gc<'gc, Self>, cx: Cx<'gc>, index: usize, cell: Gc<'gc, Capture<'gc>>) {
        if Self::capture(this, index) != cell {
            // SAFETY: the index has been checked, the barrier follows, and the only compiled code
            // that may have read the old cell is discarded.
            unsafe { tail_initialize(this, index, cell) };
            this.remember(cx);
            Prototype::discard_code(this.prototype, cx);
        }
    }
}

#[staged]
impl<'gc> Function<'gc> {
    pub(crate) fn close(
        cx: Cx<'gc>,
        prototype: Gc<'gc, Prototype<'gc>>,
        cells: &[Value<'gc>],
    ) -> Gc<'gc, Self> {
        assert!(
            cells.len() == prototype.capture_count,
            "the prototype captures another number of variables"
        );
        // SAFETY: the tail is sized for the cells, and filled with them. After a panic nothing
        // refers to the object, and a nursery is never walked.
        let function = unsafe {
            let function =
                Gc::with_tail(cx, Function { prototype }, cells.len() * size_of::<u64>());
            #[explode]
            for index in 0..cells.len() {
                let Some(cell) = cells[index].cast::<Gc<'gc, Capture<'gc>>>() else {
                    panic!("a closure captures a variable before its declaration")
                };
                tail_initialize(function, index, cell);
            }
            function
        };
        Prototype::count_closure(prototype, cx, function);
        function
    }

    /// Its code.
    pub fn prototype(&self) -> Gc<'gc, Prototype<'gc>> {
        self.prototype
    }

    /// One of the variables that a function captures.
    ///
    /// # Panics
    /// If it has too few.
    pub fn capture(this: Gc<'gc, Self>, index: usize) -> Gc<'gc, Capture<'gc>> {
        assert!(index < this.prototype.capture_count);
        // SAFETY: the index is checked.
        unsafe { *tail::<Self, Gc<'gc, Capture<'gc>>>(this, index) }
    }
}

// SAFETY: it is the size that `close` allocates, and prototypes never move.
unsafe impl VariableSize for Function<'_> {
    fn tail_bytes(&self) -> usize {
        self.prototype.capture_count * size_of::<u64>()
    }
}

// SAFETY: it traces the prototype and every cell.
unsafe impl Trace for Function<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.prototype.trace(tracer);
        // SAFETY: the tail holds that many cells.
        unsafe { tail_mut::<_, Gc<Capture>>(self, self.prototype.capture_count) }.trace(tracer);
    }
}
