//! The allocation reporter: tells listeners what the guest allocates, and where.
//!
//! The heap's objects report themselves, and a language reports the memory that it allocates on its
//! own. While anything listens, the compiler removes no allocation, so every tier reports the same.
//! The site comes from probes that store a number before each operation and call.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;

use porcini_heap::{Capture, Cx, Gc, Value};

use crate::machine::Vm;
use crate::{
    Binding, Counter, Filter, Language, Location, Probe, Result, Runtime, Scope, SourceTag, Tool,
};

/// A number of bytes, or `None` if it is not known.
pub type Size = Option<NonZeroUsize>;

/// An allocation that is beginning or has ended.
#[derive(Clone, Copy)]
pub struct Allocation<'a, 'gc> {
    /// The name of what is allocated, such as that of a heap type.
    pub kind: &'static str,
    /// The language that reports it, or else that of its site.
    pub language: Option<&'static Language>,
    /// The guest code that ran last, if any has since listening began.
    pub site: Option<&'a AllocationSite>,
    /// What is being reallocated, or what a language has allocated. The heap shows none of its own.
    pub value: Option<Value<'gc>>,
    /// The size before a reallocation. It is `None` for a new value.
    pub old_size: Option<Size>,
    /// An estimate at the beginning, and the real size at the end.
    pub size: Size,
}

/// A line of a function.
pub struct AllocationSite {
    /// Different for each site of a context, and small.
    pub id: usize,
    /// The function's name.
    pub function: Box<str>,
    /// The line on which the function starts.
    pub function_line: u32,
    /// The name of its source.
    pub source: Box<str>,
    /// The line.
    pub line: u32,
    /// Its language.
    pub language: &'static Language,
}

/// Hears of allocations. Each `enter` has its `finish` or `abandon`, and those that lie between
/// the two are nested in it.
pub trait AllocationListener {
    /// An allocation begins.
    fn enter(&self, _allocation: &Allocation<'_, '_>) {}

    /// It has succeeded.
    fn finish(&self, allocation: &Allocation<'_, '_>);

    /// It has failed.
    fn abandon(&self, _allocation: &Allocation<'_, '_>) {}
}

/// A listener that listens until this is passed to [`Scope::stop_listening`].
pub struct AllocationBinding(Rc<Listening>);

struct Listening {
    listener: Rc<dyn AllocationListener>,
    languages: Vec<&'static Language>,
}

/// Hears whether anything now listens.
type Watcher = Rc<dyn Fn(bool)>;

/// One context's listeners, and the tool that keeps track of the site.
#[derive(Default)]
pub(crate) struct Allocations {
    listeners: RefCell<Vec<Rc<Listening>>>,
    watchers: RefCell<Vec<Watcher>>,
    sites: RefCell<Vec<AllocationSite>>,
    /// One more than the id of the current site, or zero.
    current: Counter,
    marks: RefCell<Option<Binding>>,
}

impl Tool for Allocations {
    fn probe<'gc>(&self, _: Cx<'gc>, at: &Location<'gc>) -> Option<Probe> {
        let (mut sites, prototype) = (self.sites.borrow_mut(), at.prototype);
        let (signature, source) = (prototype.signature(), prototype.source());
        let is_same = |site: &AllocationSite| {
            (site.line, site.function_line) == (at.line, signature.line)
                && (&*site.function, &*site.source) == (&signature.name, source)
        };
        if !sites.last().is_some_and(is_same) {
            let site = AllocationSite {
                id: sites.len(),
                function: signature.name.as_str().into(),
                function_line: signature.line,
                source: source.into(),
                line: at.line,
                language: prototype.language(),
            };
            sites.push(site);
        }
        Some(Probe::Set(self.current.clone(), sites.len() as i64))
    }
}

impl Allocations {
    #[inline]
    fn tell<'gc>(
        &self,
        allocation: Allocation<'_, 'gc>,
        hear: impl Fn(&dyn AllocationListener, &Allocation<'_, 'gc>),
    ) {
        let sites = self.sites.borrow();
        let site = sites.get((self.current.get() as usize).wrapping_sub(1));
        let language = allocation.language.or(site.map(|site| site.language));
        let allocation = Allocation { site, language, ..allocation };
        for Listening { listener, languages } in self.listeners.borrow().iter().map(Rc::as_ref) {
            if languages.is_empty() || language.is_some_and(|it| languages.contains(&it)) {
                hear(&**listener, &allocation);
            }
        }
    }
}

impl Scope<'_> {
    /// Makes a listener hear the allocations of some languages, or of all if the list is empty.
    pub fn listen_to_allocations(
        &mut self,
        languages: &[&'static Language],
        listener: Rc<dyn AllocationListener>,
    ) -> AllocationBinding {
        let allocations = self.vm.instruments.allocations.clone();
        let listening = Rc::new(Listening { listener, languages: languages.into() });
        allocations.listeners.borrow_mut().push(listening.clone());
        if allocations.listeners.borrow().len() == 1 {
            // What that allocates is not the program's doing.
            self.with(|cx| self.vm.instruments.build_all_code(cx));
            let filter = Filter::of(&[SourceTag::Function, SourceTag::Expression, SourceTag::Call]);
            allocations.marks.replace(Some(self.attach(filter, allocations.clone())));
            self.vm.heap.observe(Some(Box::new(move |kind, old, new| {
                let (old_size, size) = (NonZeroUsize::new(old).map(Some), NonZeroUsize::new(new));
                let (language, site, value) = (None, None, None);
                let allocation = Allocation { kind, language, site, value, old_size, size };
                allocations.tell(allocation, |listener, allocation| {
                    listener.enter(allocation);
                    listener.finish(allocation);
                });
            })));
            self.note_listening(true);
        }
        AllocationBinding(listening)
    }

    /// Ends a listener's listening.
    pub fn stop_listening(&mut self, AllocationBinding(listening): AllocationBinding) {
        let allocations = &self.vm.instruments.allocations;
        allocations.listeners.borrow_mut().retain(|other| !Rc::ptr_eq(other, &listening));
        if allocations.listeners.borrow().is_empty()
            && let Some(marks) = allocations.marks.take()
        {
            allocations.current.set(0);
            self.detach(marks);
            self.vm.heap.observe(None);
            self.note_listening(false);
        }
    }

    fn note_listening(&self, is_active: bool) {
        self.with(|cx| Vm::of(cx).instruments.discard_all_code(cx));
        let watchers = self.vm.instruments.allocations.watchers.borrow().clone();
        watchers.iter().for_each(|watcher| watcher(is_active));
    }
}

/// How a language reports memory that is not the heap's, such as what its objects own.
///
/// The closures keep beginnings and ends in pairs, and [`Size`] has no zero, so neither can be got
/// wrong. An operation tests [`Cx::reports_allocations`], which folds, and reports in a boundary.
#[derive(Clone, Copy)]
pub struct AllocationReporter<'gc> {
    cx: Cx<'gc>,
    language: &'static Language,
}

impl<'gc> AllocationReporter<'gc> {
    /// The reporter for a language.
    pub fn new(cx: Cx<'gc>, language: &'static Language) -> Self {
        Self { cx, language }
    }

    /// Whether anything listens. Sizes need not be worked out otherwise.
    pub fn is_active(self) -> bool {
        self.cx.reports_allocations()
    }

    /// Calls a function with true when the first listener comes, and with false when the last goes.
    pub fn watch(self, watcher: impl Fn(bool) + 'static) {
        Vm::of(self.cx).instruments.allocations.watchers.borrow_mut().push(Rc::new(watcher));
    }

    /// Reports the making of a value, which `allocate` gives with its real size. It is a fault if
    /// that is nil, or nothing that a guest could hold.
    pub fn allocate(
        self,
        kind: &'static str,
        estimate: Size,
        allocate: impl FnOnce() -> Result<(Value<'gc>, Size)>,
    ) -> Result<Value<'gc>> {
        self.report(kind, None, estimate, || {
            allocate().and_then(|(value, size)| Ok((self.check(value)?, size)))
        })
    }

    /// Reports a change of a value's size, which `reallocate` makes and gives. The same values are
    /// refused.
    pub fn reallocate(
        self,
        kind: &'static str,
        (value, old_size): (Value<'gc>, Size),
        estimate: Size,
        reallocate: impl FnOnce() -> Result<Size>,
    ) -> Result<()> {
        let old = Some((self.check(value)?, old_size));
        self.report(kind, old, estimate, || Ok((value, reallocate()?))).map(drop)
    }

    fn check(self, value: Value<'gc>) -> Result<Value<'gc>> {
        if value.is_nil() || !value.tag().is_single() || value.cast::<Gc<Capture>>().is_some() {
            return Err(self.cx.fault("an allocation must be reported for a guest value"));
        }
        Ok(value)
    }

    fn report(
        self,
        kind: &'static str,
        old: Option<(Value<'gc>, Size)>,
        size: Size,
        action: impl FnOnce() -> Result<(Value<'gc>, Size)>,
    ) -> Result<Value<'gc>> {
        let (allocations, (value, old_size)) =
            (&Vm::of(self.cx).instruments.allocations, old.unzip());
        let begun =
            Allocation { kind, language: Some(self.language), site: None, value, old_size, size };
        allocations.tell(begun, |listener, allocation| listener.enter(allocation));
        let abandon = |_: &_| allocations.tell(begun, |listener, it| listener.abandon(it));
        let (value, size) = action().inspect_err(abandon)?;
        let ended = Allocation { value: Some(value), size, ..begun };
        allocations.tell(ended, |listener, allocation| listener.finish(allocation));
        Ok(value)
    }
}
