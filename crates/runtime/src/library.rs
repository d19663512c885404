//! Libraries: sets of messages that any type may answer in its own way.
//!
//! An export is a table of functions, and a context finds the table for a value by its type. Where
//! partial evaluation knows the table, it inlines the function. A [`Dispatch`] makes it known, by
//! keeping the layouts that a site has met with their tables.

use std::any::TypeId;
use std::marker::PhantomData;

use porcini_graph::stage::Stage;
use porcini_graph::{Snippet, stage_as_word};
use porcini_heap::internal::{Layout, TypeKey};
use porcini_heap::{Cx, Final, Gc, Trace, Tracer, Value};
use porcini_macros::{Staged, Trace, staged};
use rustc_hash::FxHashMap;

use crate::Prototype;
use crate::machine::Vm;
use crate::operation::profile::surprise;
use crate::operation::site::{Cache, SiteData};

/// A set of messages. Declare one with `#[library]`.
///
/// # Safety
/// No other library may have the same type of table.
pub unsafe trait Library<'gc>: Bind<'gc> {
    #[doc(hidden)]
    type Table: 'static;
    #[doc(hidden)]
    const DEFAULTS: &'static Self::Table;
}

/// # Safety
/// The result must take the receiver's table for that of its own library.
#[staged]
pub unsafe trait Bind<'gc>: Stage + Copy {
    /// Only this module makes a `Receiver`, and gives it only to the library that it is for.
    fn bind(receiver: Receiver<'gc>) -> Self;
}

/// An entry of a table.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Message<F> {
    /// First, which is where decoding looks for it.
    snippet: fn() -> &'static Snippet,
    /// The function.
    pub run: F,
}

impl<F> Message<F> {
    /// # Safety
    /// The snippet must be that of the function.
    pub const unsafe fn new(snippet: fn() -> &'static Snippet, run: F) -> Self {
        Self { snippet, run }
    }
}

/// The address of a table. As a choice, it keeps apart the paths on which it is different constants.
#[derive(Clone, Copy, PartialEq, Trace)]
#[repr(transparent)]
struct Table(usize);

stage_as_word!([] Table, Choice, never_null: false, signed: false, |table| table.0 as u64, |bits| Table(bits as usize));

impl Table {
    fn of<T>(table: &'static T) -> Self {
        Self(std::ptr::from_ref(table) as usize)
    }
}

/// A value, with the table that answers for it. The fields are in the order that decoding expects.
#[derive(Clone, Copy, Staged)]
pub struct Receiver<'gc> {
    table: Table,
    cx: Cx<'gc>,
    this: Value<'gc>,
}

impl<'gc> Receiver<'gc> {
    /// # Safety
    /// It must be a receiver of the library whose table is a `T`.
    #[inline(always)]
    pub unsafe fn parts<T>(self) -> (&'static T, Cx<'gc>, Value<'gc>) {
        // SAFETY: the caller's contract.
        (unsafe { &*(self.table.0 as *const T) }, self.cx, self.this)
    }
}

struct Export {
    library: TypeId,
    table: Table,
    accepts: for<'gc> fn(Value<'gc>) -> bool,
}

/// The exports of a context.
#[derive(Default)]
pub(crate) struct Exports {
    registered: Vec<Export>,
    found: FxHashMap<(TypeId, TypeKey), Table>,
}

/// Adds an export to a context, unless it has it.
pub fn register<T>(cx: Cx<'_>, table: &'static T, accepts: for<'gc> fn(Value<'gc>) -> bool) {
    let (mut exports, table) = (Vm::of(cx).exports.borrow_mut(), Table::of(table));
    if exports.registered.iter().all(|known| known.table != table) {
        exports.registered.push(Export { library: TypeId::of::<T>(), table, accepts });
        exports.found.clear();
    }
}

fn look_up<'gc, L: Library<'gc>>(cx: Cx<'gc>, this: Value<'gc>) -> Receiver<'gc> {
    let library = TypeId::of::<L::Table>();
    let Exports { registered, found } = &mut *Vm::of(cx).exports.borrow_mut();
    let table = *found.entry((library, Layout::of(this).type_key())).or_insert_with(|| {
        let first =
            registered.iter().find(|known| known.library == library && (known.accepts)(this));
        first.map_or(Table::of(L::DEFAULTS), |export| export.table)
    });
    Receiver { table, cx, this }
}

/// A value as a receiver of a library's messages.
pub fn uncached<'gc, L: Library<'gc>>(cx: Cx<'gc>, this: Value<'gc>) -> L {
    L::bind(look_up::<L>(cx, this))
}

/// A site's cache for a library, to be taken as a `#[profile]`.
///
/// Compiled code inlines the answers for the first `LIMIT` types or shapes that it has met, behind
/// a test of each, and looks up any others.
#[derive(Staged)]
pub struct Dispatch<'gc, L, const LIMIT: usize = 4> {
    entries: Cache<(Layout<'gc>, Table), LIMIT>,
    has_overflowed: Final<bool>,
    owner: Gc<'gc, Prototype<'gc>>,
    library: PhantomData<L>,
}

#[staged]
impl<'gc, L: Library<'gc>, const LIMIT: usize> Dispatch<'gc, L, LIMIT> {
    /// A value as a receiver of the library's messages.
    pub fn of(&self, cx: Cx<'gc>, this: Value<'gc>) -> L {
        #[explode]
        for index in 0..self.entries.len() {
            // SAFETY: the index is below the length.
            let (layout, table) = unsafe { self.entries.entry(index) };
            if layout.fits(this) {
                return L::bind(Receiver { table, cx, this });
            }
        }
        if !self.has_overflowed.get() {
            surprise();
        }
        self.miss(cx, this)
    }

    #[boundary(pure)]
    fn miss(&self, cx: Cx<'gc>, this: Value<'gc>) -> L {
        let receiver = look_up::<L>(cx, this);
        if !self.has_overflowed.get() {
            self.entries.retain(|(layout, _)| !layout.is_abandoned());
            if self.entries.has_room() {
                self.entries.push(cx, self.owner, (Layout::of(this), receiver.table));
            } else {
                self.has_overflowed.set(true);
            }
        }
        L::bind(receiver)
    }
}

// SAFETY: it traces the entries. The owner is the prototype that traces it, and never moves.
unsafe impl<L, const LIMIT: usize> Trace for Dispatch<'_, L, LIMIT> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.entries.trace(tracer);
    }
}

impl<'gc, L: 'gc, const LIMIT: usize> SiteData<'gc> for Dispatch<'gc, L, LIMIT> {
    fn new(owner: Gc<'gc, Prototype<'gc>>) -> Self {
        let entries = Cache::new(owner);
        Self { entries, has_overflowed: Final::new(false), owner, library: PhantomData }
    }

    fn forget_dead(&mut self, tracer: &mut Tracer) {
        self.entries.forget_dead(tracer);
    }
}
