//! What one context's Lua keeps besides its stack.

use std::any::Any;
use std::cell::{Cell, RefCell};

use porcini::{
    Assumption, Coroutine, Cx, Field, Gc, HeapType, Map, Object, Runtime, Staged, Symbol, Trace,
    Value,
};

use crate::library::{Generator, RecentChunks, Streams};
use crate::meta::{self, Event, TYPE_NAMES};
use crate::pattern::PatternCache;
use crate::table::Table;

const STRING_METATABLE_REPLACED: &str = "the metatable of strings was replaced";

/// The globals, and the tables and functions that operations need to know.
#[derive(HeapType, Staged, Trace)]
pub struct State<'gc> {
    /// `_G`.
    pub globals: Table<'gc>,
    /// What the library keeps out of the guest's reach.
    pub(crate) registry: Table<'gc>,
    pub(crate) string_metatable: Field<Option<Table<'gc>>>,
    /// That the field above stays as it is.
    pub(crate) same_string_metatable: Field<Gc<'gc, Assumption<'gc>>>,
    /// The metatables of the other types whose values share one, by position in [`TYPE_NAMES`].
    pub(crate) type_metatables: Table<'gc>,
    /// That of the values of other languages, once one has been met.
    pub(crate) foreign_metatable: Field<Option<Table<'gc>>>,
    /// How many protected calls and resumptions are in progress.
    #[trace(skip)]
    pub(crate) nesting: Cell<i64>,
    /// `next`, and the iterator that `ipairs` gives: a generic `for` runs these in line.
    pub(crate) next: Field<Value<'gc>>,
    pub(crate) ipairs_step: Field<Value<'gc>>,
    /// What stands for the main thread. It is never resumed.
    pub(crate) main_thread: Gc<'gc, Coroutine<'gc>>,
    pub(crate) type_names: [Symbol<'gc>; TYPE_NAMES.len()],
    /// The computed patterns, and the literal ones.
    pub(crate) patterns: [Field<Option<Gc<'gc, PatternCache<'gc>>>>; 2],
    pub(crate) recent_chunks: Field<Option<Gc<'gc, RecentChunks<'gc>>>>,
    /// The shapes of what `debug.getinfo` gives.
    pub(crate) info_shapes: Gc<'gc, Map<'gc>>,
    /// Room in which strings are put together.
    pub(crate) scratch: Cell<Vec<u8>>,
    #[trace(skip)]
    pub(crate) streams: Streams,
    #[trace(skip)]
    pub(crate) generator: Generator,
    #[trace(skip)]
    pub(crate) shows_warnings: Cell<bool>,
    #[trace(skip)]
    pub(crate) is_finalizing: Cell<bool>,
    events: [Symbol<'gc>; Event::ALL.len()],
}

/// Rust data with a metatable.
#[derive(HeapType, Staged, Trace)]
pub(crate) struct Userdata<'gc> {
    pub metatable: Field<Option<Table<'gc>>>,
    pub data: RefCell<Box<dyn Any>>,
}

impl<'gc> State<'gc> {
    pub(crate) fn install(cx: Cx<'gc>) -> Gc<'gc, Self> {
        let state = Self {
            globals: Object::new(cx, 0),
            registry: Object::new(cx, 0),
            string_metatable: Field::default(),
            same_string_metatable: Field::new(Assumption::new(cx, STRING_METATABLE_REPLACED)),
            type_metatables: Object::new(cx, 0),
            foreign_metatable: Field::default(),
            nesting: Cell::new(0),
            next: Field::default(),
            ipairs_step: Field::default(),
            main_thread: Coroutine::new(cx, Value::NIL),
            type_names: TYPE_NAMES.map(|name| Symbol::new(cx, name)),
            streams: Streams::standard(cx.console()),
            generator: Generator::unpredictable(),
            patterns: Default::default(),
            recent_chunks: Field::default(),
            info_shapes: Map::new(cx),
            scratch: Cell::default(),
            shows_warnings: Cell::new(false),
            is_finalizing: Cell::new(false),
            events: Event::ALL.map(|event| Symbol::new(cx, event.name())),
        };
        cx.heap().set_weakness_rule(meta::WEAKNESS);
        crate::interop::LuaInterop::register(cx);
        let state = Gc::tenured(cx, state);
        cx.set_state(state);
        state
    }

    pub(crate) fn set_string_metatable(cx: Cx<'gc>, metatable: Option<Table<'gc>>) {
        let this = Self::of(cx);
        if this.string_metatable.get() != metatable {
            this.same_string_metatable.get().invalidate(cx);
            this.set(
                cx,
                &this.same_string_metatable,
                Assumption::new(cx, STRING_METATABLE_REPLACED),
            );
            this.set(cx, &this.string_metatable, metatable);
        }
    }

    /// The state of a context in which Lua has been opened.
    #[inline]
    pub fn of(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().expect("Lua has not been opened in this context")
    }

    #[inline]
    pub(crate) fn name_of(&self, event: Event) -> Symbol<'gc> {
        self.events[event as usize]
    }
}
