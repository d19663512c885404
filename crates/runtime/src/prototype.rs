//! Prototypes: what the closures of one function share. That includes their compiled code.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

use porcini_heap::internal::{HoldsWeakly, Phase};
use porcini_heap::{Assumption, Cx, Field, Final, Gc, Owned, Symbol, Trace, Tracer, Value, Values};
use porcini_macros::{HeapType, Staged, staged};

use crate::bytecode::{Bytecode, Installed, Instruction};
use crate::machine::Vm;
use crate::machine::tier::Tier;
use crate::operation::site::SiteData;
use crate::tree::Recipe;
use crate::{Control, Function, InstructionSet, Language, Native, Signature};

/// The code of a function, without the variables that it captures. It never moves.
#[derive(HeapType, Staged)]
#[heap(unsafe(holds_weakly))]
pub struct Prototype<'gc> {
    /// The interpreter that can enter it by just filling its parameters; else null.
    pub(crate) direct_entry_from: Cell<*const InstructionSet>,
    /// Null unless it has bytecode.
    pub(crate) first_instruction: Cell<*const Instruction>,
    /// The calls that are left before the driver takes a look.
    pub(crate) budget: Cell<i32>,
    /// Whether the interpreter's calls go straight to `entry`.
    pub(crate) is_entered_at_once: Cell<bool>,
    /// How often the interpreter has entered it.
    pub(crate) entries: Cell<u16>,
    pub(crate) parameters: u32,
    pub(crate) capture_count: usize,
    /// Where compiled callers go.
    pub(crate) entry: Cell<usize>,
    pub(crate) body: Body<'gc>,
    pub(crate) language: &'static Language,
    pub(crate) signature: Signature,
    pub(crate) source: Rc<Source>,
    pub(crate) tier: Owned<Tier<'gc>>,
    sites: Owned<Vec<Box<dyn SiteData<'gc>>>>,
    /// Those of a native function.
    pub(crate) probes: RefCell<Vec<Rc<Installed>>>,
    /// What all the compiled code that holds this function relies on.
    unchanged: Field<Option<Gc<'gc, Assumption<'gc>>>>,
    /// Whether a tail call has reached it. Until then its code need not find out how it was called.
    pub(crate) is_tail_called: Final<bool>,
    has_closure: Cell<bool>,
    has_many_closures: Final<bool>,
    /// The first closure, held weakly, until there is a second.
    sole_closure: Field<Option<Gc<'gc, Function<'gc>>>>,
    closure_is_sole: Field<Option<Gc<'gc, Assumption<'gc>>>>,
}

/// What the functions of one file or chunk have in common.
#[derive(Clone, Default)]
pub(crate) struct Source {
    pub name: Box<str>,
    pub origin: Option<Rc<dyn Any>>,
    pub text: Option<crate::Source>,
    pub path: Option<Box<Path>>,
}

pub(crate) enum Body<'gc> {
    Bytecode(Code<'gc>),
    Native(Native),
    Control(Control),
}

/// Bytecode, or the way to make it.
pub(crate) struct Code<'gc> {
    /// It is boxed so that the functions of a library, which each context has, are small.
    pub built: OnceCell<Box<Bytecode<'gc>>>,
    pub recipe: Option<Box<Recipe>>,
}

impl<'gc> Prototype<'gc> {
    pub(crate) fn new(
        cx: Cx<'gc>,
        language: &'static Language,
        source: Rc<Source>,
        signature: Signature,
        (parameters, capture_count): (usize, usize),
        body: Body<'gc>,
    ) -> Gc<'gc, Self> {
        let vm = Vm::of(cx);
        let prototype = Self {
            direct_entry_from: Cell::new(std::ptr::null()),
            first_instruction: Cell::new(std::ptr::null()),
            budget: Cell::new(vm.thresholds.calls),
            is_entered_at_once: Cell::new(false),
            entries: Cell::new(0),
            parameters: parameters as u32,
            capture_count,
            entry: Cell::new(vm.uncompiled_entry(matches!(body, Body::Native(Native::Leaf(_))))),
            body,
            language,
            signature,
            source,
            tier: Owned::default(),
            sites: Owned::default(),
            probes: RefCell::default(),
            unchanged: Field::new(None),
            is_tail_called: Final::new(false),
            has_closure: Cell::new(false),
            has_many_closures: Final::new(false),
            sole_closure: Field::new(None),
            closure_is_sole: Field::new(None),
        };
        prototype.open_entry();
        let prototype = Gc::tenured(cx, prototype);
        vm.instruments.register(cx, prototype);
        prototype
    }

    /// Lets the interpreter enter its bytecode, if it has any.
    pub(crate) fn open_entry(&self) {
        if let Some(code) = self.bytecode() {
            self.first_instruction.set(code.instructions().as_ptr());
            if !self.signature.variadic {
                self.direct_entry_from.set(self.language.instructions);
            }
        }
    }

    /// The assumption that [`Prototype::discard_code`] ends.
    #[doc(hidden)]
    pub fn unchanged(this: Gc<'gc, Self>, cx: Cx<'gc>) -> Gc<'gc, Assumption<'gc>> {
        let new = || Assumption::new(cx, "a function's probes, captures or callers changed");
        let assumption = this.unchanged.get().unwrap_or_else(new);
        this.set(cx, &this.unchanged, Some(assumption));
        assumption
    }

    /// Invalidates the code that was compiled from it, and all that it is inlined in.
    pub(crate) fn discard_code(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        this.unchanged.get().inspect(|unchanged| unchanged.invalidate(cx));
        this.set(cx, &this.unchanged, None);
    }

    /// Makes compiled code heed the probes that it now has.
    pub(crate) fn note_probes(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        if let Body::Native(Native::Leaf(_)) = this.body {
            let entry = Vm::of(cx).uncompiled_entry(this.probes.borrow().is_empty());
            if this.entry.replace(entry) == entry {
                return;
            }
        }
        Self::discard_code(this, cx);
    }

    #[cold]
    pub(crate) fn note_tail_call(this: Gc<'gc, Self>, cx: Cx<'gc>) {
        if !this.signature.builtin && !this.is_tail_called.get() {
            this.is_tail_called.set(true);
            Self::discard_code(this, cx);
        }
    }

    /// How many variables its functions capture.
    pub fn capture_count(&self) -> usize {
        self.capture_count
    }

    /// The name of one of those, from [`Tree::name_variable`](crate::Tree::name_variable).
    pub fn capture_name(&self, index: usize) -> Option<Symbol<'gc>> {
        *self.bytecode()?.notes.captures.get(index)?
    }

    /// The name of a parameter, from the same.
    pub fn parameter_name(&self, index: usize) -> Option<Symbol<'gc>> {
        let mut parameters =
            self.bytecode().filter(|_| index < self.parameters())?.notes.locals_at(0);
        parameters.find(|local| local.register as usize == index).map(|local| local.name)
    }

    /// Its name, its line, and how it takes arguments.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The name of the file or chunk that it came from.
    pub fn source(&self) -> &str {
        &self.source.name
    }

    /// What its language said about where it came from, with [`Tree::set_origin`](crate::Tree::set_origin).
    pub fn origin<T: Any>(&self) -> Option<&T> {
        self.source.origin.as_ref()?.downcast_ref()
    }

    /// The source that it came from, if its tree was made with [`Tree::for_source`](crate::Tree::for_source).
    pub fn text(&self) -> Option<&crate::Source> {
        self.source.text.as_ref()
    }

    /// The file that it came from, if it came from one.
    pub fn path(&self) -> Option<&Path> {
        let file = self.text().filter(|text| text.kind() == crate::SourceKind::File);
        self.source.path.as_deref().or(file.map(|file| file.name().as_ref()))
    }

    /// The language that it belongs to.
    pub fn language(&self) -> &'static Language {
        self.language
    }

    /// The function that its code calls in place of a callee that is not one. Without it, the call
    /// must be left to the driver.
    #[doc(hidden)]
    pub fn handler_for(&self, cx: Cx<'gc>, callee: Value<'gc>) -> Option<Gc<'gc, Function<'gc>>> {
        (self.language.call_handler)(cx, callee).ok()?.cast()
    }

    /// Its instructions, unless it is native, or [deferred](Prototype::deferred) and has not needed
    /// them. Displaying them disassembles them.
    #[inline]
    pub fn bytecode(&self) -> Option<&Bytecode<'gc>> {
        if let Body::Bytecode(code) = &self.body {
            code.built.get().map(|code| &**code)
        } else {
            None
        }
    }

    /// What a parameter holds when its argument is missing.
    #[inline]
    pub fn padding(&self) -> Value<'gc> {
        use porcini_heap::IntoValue;
        if self.signature.builtin { Values::NONE.into_value() } else { Value::NIL }
    }

    /// The only closure of a prototype, and the assumption that there will be no other.
    #[doc(hidden)]
    pub fn sole_closure(
        this: Gc<'gc, Self>,
        cx: Cx<'gc>,
    ) -> Option<(Gc<'gc, Function<'gc>>, Gc<'gc, Assumption<'gc>>)> {
        let closure = this.sole_closure.get()?;
        let assumption = this
            .closure_is_sole
            .get()
            .unwrap_or_else(|| Assumption::new(cx, "a function got a second closure"));
        this.set(cx, &this.closure_is_sole, Some(assumption));
        Some((closure, assumption))
    }
}

/// `Gc` is another crate's type, so its methods for prototypes come through a trait.
pub(crate) trait AdoptSite<'gc> {
    /// Keeps a site's data, and gives its address.
    fn adopt_site(self, cx: Cx<'gc>, data: Box<dyn SiteData<'gc>>) -> usize;
}

impl<'gc> AdoptSite<'gc> for Gc<'gc, Prototype<'gc>> {
    fn adopt_site(self, cx: Cx<'gc>, data: Box<dyn SiteData<'gc>>) -> usize {
        cx.charge(size_of_val(&*data));
        let mut sites = self.borrow_mut(cx, &self.sites);
        std::ptr::from_mut(&mut **sites.push_mut(data)).cast::<u8>() as usize
    }
}

#[staged]
impl<'gc> Prototype<'gc> {
    /// Whether its first parameter is for the object that it is a method of.
    pub fn is_method(&self) -> bool {
        self.signature.is_method
    }

    /// The number of named parameters.
    pub fn parameters(&self) -> usize {
        self.parameters as usize
    }

    pub(crate) fn count_closure(this: Gc<'gc, Self>, cx: Cx<'gc>, closure: Gc<'gc, Function<'gc>>) {
        if !this.has_many_closures.get() {
            Self::count_early_closure(this, cx, closure);
        }
    }

    #[boundary(cold)]
    fn count_early_closure(this: Gc<'gc, Self>, cx: Cx<'gc>, closure: Gc<'gc, Function<'gc>>) {
        let is_first = !this.has_closure.replace(true);
        this.has_many_closures.set(!is_first);
        this.set(cx, &this.sole_closure, is_first.then_some(closure));
        this.closure_is_sole.get().inspect(|assumption| assumption.invalidate(cx));
    }
}

// SAFETY: it traces its code, and traces or defers its sites and its closure.
unsafe impl Trace for Prototype<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        if let Body::Bytecode(Code { built, .. }) = &mut self.body
            && let Some(code) = built.get_mut()
        {
            code.trace(tracer);
        }
        self.tier.trace(tracer);
        self.closure_is_sole.trace(tracer);
        self.unchanged.trace(tracer);
        if !tracer.defer_weak() {
            self.sites.trace(tracer);
            self.sole_closure.trace(tracer);
        }
    }

    fn owned_bytes(&self) -> usize {
        self.bytecode().map_or(0, |code| size_of_val(code) + code.owned_bytes())
            + self.sites.owned_bytes()
    }
}

// SAFETY: everything that `trace` defers is dropped if it is dead.
unsafe impl HoldsWeakly for Prototype<'_> {
    fn clear_dead(&mut self, tracer: &mut Tracer, phase: Phase) {
        if phase != Phase::Final {
            return;
        }
        self.sites.get_mut().iter_mut().for_each(|site| site.forget_dead(tracer));
        for profile in self.bytecode().into_iter().flat_map(Bytecode::profiles) {
            profile.forget_dead_callees(tracer);
        }
        if tracer.any_dead(&mut self.sole_closure) {
            self.sole_closure = Field::new(None);
        }
    }
}
