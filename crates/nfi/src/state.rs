//! What the interface keeps in a context's heap. It is made on first use.

use std::rc::Rc;

use porcini_heap::{Cx, FromValue, Gc, IntoValue, Map, Str, Value};
use porcini_macros::{HeapType, Trace};
use porcini_runtime::internal::Vm;
use porcini_runtime::{Function, Native, Permission, Prototype, Result, Runtime};

use crate::host::Host;
use crate::library::{Library, LibraryInterop};
use crate::parser::Parser;
use crate::pointer::PointerInterop;
use crate::signature::SignatureInterop;
use crate::types::{Kind, TypeRef};
use crate::{callback, functions, language};

#[derive(HeapType, Trace)]
pub struct State<'gc> {
    #[trace(skip)]
    pub host: Rc<Host>,
    /// Every type and signature, so that they last as long as the context. Those that the guest
    /// can name are under their spelling, and the others under keys that no spelling is.
    known: Gc<'gc, Map<'gc>>,
    pub module: Gc<'gc, Library<'gc>>,
    /// Runs the callbacks of a call.
    pub serve: Gc<'gc, Function<'gc>>,
    pub bind: Gc<'gc, Function<'gc>>,
    pub create_closure: Gc<'gc, Function<'gc>>,
    pub finalizer: Gc<'gc, Prototype<'gc>>,
}

impl<'gc> State<'gc> {
    pub fn of(cx: Cx<'gc>) -> Result<Gc<'gc, Self>> {
        match cx.state() {
            Some(state) => Ok(state),
            None if cx.permits(Permission::NativeCode) => Ok(Self::install(cx)),
            None => Err(cx.fault("'nfi' is denied: no permission for native code")),
        }
    }

    /// For code that only runs on the interface's own values.
    pub fn existing(cx: Cx<'gc>) -> Gc<'gc, Self> {
        cx.state().expect("the state is made before any value")
    }

    fn install(cx: Cx<'gc>) -> Gc<'gc, Self> {
        PointerInterop::register(cx);
        LibraryInterop::register(cx);
        SignatureInterop::register(cx);
        let host = Rc::new(Host::new(cx));
        let follower = host.clone();
        Vm::of(cx).on_entry.borrow_mut().push(Box::new(move || follower.adopt_thread()));
        let state = Self {
            host,
            known: Map::new(cx),
            module: functions::module(cx),
            serve: language::native(cx, "?", Native::Scoped(callback::serve)),
            bind: language::native(cx, "bind", Native::Leaf(functions::bind)),
            create_closure: language::native(
                cx,
                "createClosure",
                Native::Leaf(functions::create_closure),
            ),
            finalizer: language::finalizer(cx),
        };
        let state = Gc::tenured(cx, state);
        cx.set_state(state);
        state
    }

    pub fn find<T: FromValue<'gc>>(&self, cx: Cx<'gc>, key: &str) -> Option<T> {
        self.known.get(cx, Str::new(cx, key).into_value()).cast()
    }

    /// What is under a key, which is made if there is nothing.
    pub fn intern<T: FromValue<'gc> + IntoValue<'gc> + Copy>(
        &self,
        cx: Cx<'gc>,
        key: &str,
        make: impl FnOnce() -> T,
    ) -> T {
        self.find(cx, key).unwrap_or_else(|| {
            let made = make();
            self.known.insert(cx, Str::new(cx, key).into_value(), made.into_value());
            made
        })
    }

    /// The type that a text spells, which must be one that a pointer can lead to.
    pub fn element_type(&self, cx: Cx<'gc>, text: Gc<'gc, Str>) -> Result<TypeRef<'gc>, String> {
        let key: Value = text.into_value();
        if let Some(known) = self.known.get(cx, key).cast() {
            return Ok(known);
        }
        let ty = Parser::new(cx, Self::existing(cx), text.bytes()).lone_type()?;
        if !ty.kind.can_be_stored() && ty.kind != Kind::Void {
            return Err(format!("memory cannot hold {}", ty.name));
        }
        self.known.insert(cx, key, ty.into_value());
        Ok(ty)
    }
}
