//! Profiles: what a site has seen, for the compiler to speculate on.
//!
//! Each leaves compiled code when it meets something new, and the interpreter then widens it. Once
//! an operation has had an effect it cannot be restarted, so a profile after one only records.

use porcini_graph::stage::{ExitReason, Leaves, Op, Type, emit};
use porcini_heap::{Cx, Final, Gc, Tag, Trace, Tracer, Value};
use porcini_macros::{Staged, Trace, staged};

use super::site::SiteData;
use crate::Prototype;

/// Tells the compiler that the code after this has never run.
#[staged]
#[primitive(|_| { emit(Op::Deoptimize(ExitReason::Profile), Type::None, &[]); Leaves::default() })]
pub(crate) fn surprise() {}

/// Marks a path that may never be taken. Until it is, compiled code leaves it out.
#[derive(Default, Staged, Trace)]
pub struct BranchProfile(Final<bool>);

#[staged]
impl BranchProfile {
    /// Call it at the start of the path.
    pub fn enter(&self) {
        if !self.0.get() {
            surprise();
            self.0.set(true);
        }
    }
}

/// A condition that may always come out one way.
#[derive(Default, Staged, Trace)]
pub struct ConditionProfile {
    was_true: BranchProfile,
    was_false: BranchProfile,
}

#[staged]
impl ConditionProfile {
    /// Gives the condition back.
    pub fn test(&self, condition: bool) -> bool {
        if condition {
            self.was_true.enter();
            true
        } else {
            self.was_false.enter();
            false
        }
    }
}

/// How many different things a profile has seen.
#[derive(Default, Staged, Trace)]
struct Variety(Final<u8>);

#[staged]
impl Variety {
    fn is_one(&self) -> bool {
        self.0.get() == 1
    }

    /// Counts a new thing. True if it is the first.
    fn widen(&self) -> bool {
        let before = self.0.get();
        if before < 2 {
            surprise();
            self.0.set(before + 1);
        }
        before == 0
    }
}

/// A value that may always have one tag. Compiled code then checks it once, here.
#[derive(Staged, Trace)]
pub struct TypeProfile {
    variety: Variety,
    tag: Final<Tag>,
}

#[staged]
impl TypeProfile {
    /// Gives the value back.
    pub fn observe<'gc>(&self, value: Value<'gc>) -> Value<'gc> {
        if !(self.variety.is_one() && value.tag() == self.tag.get()) && self.variety.widen() {
            self.tag.set(value.tag());
        }
        value
    }
}

/// A value that may always be the same. Compiled code then checks it, and uses a constant.
#[derive(Staged)]
pub struct ValueProfile<'gc> {
    variety: Variety,
    value: Final<Value<'gc>>,
    owner: Gc<'gc, Prototype<'gc>>,
}

#[staged]
impl<'gc> ValueProfile<'gc> {
    /// Gives the value back.
    pub fn observe(&self, cx: Cx<'gc>, value: Value<'gc>) -> Value<'gc> {
        if self.variety.is_one() && value.is(self.value.get()) {
            return self.value.get();
        }
        if self.variety.widen() {
            self.remember(cx, value);
        }
        value
    }

    #[boundary(pure, cold)]
    fn remember(&self, cx: Cx<'gc>, value: Value<'gc>) {
        self.value.set(value);
        self.owner.remember(cx);
    }
}

// SAFETY: it traces the value. The owner is the prototype that traces it, and never moves.
unsafe impl Trace for ValueProfile<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.value.get_mut().trace(tracer);
    }
}

impl<'gc> SiteData<'gc> for BranchProfile {
    fn new(_: Gc<'gc, Prototype<'gc>>) -> Self {
        Self::default()
    }
}

impl<'gc> SiteData<'gc> for ConditionProfile {
    fn new(_: Gc<'gc, Prototype<'gc>>) -> Self {
        Self::default()
    }
}

impl<'gc> SiteData<'gc> for TypeProfile {
    fn new(_: Gc<'gc, Prototype<'gc>>) -> Self {
        Self { variety: Variety::default(), tag: Final::new(Tag::NIL) }
    }
}

impl<'gc> SiteData<'gc> for ValueProfile<'gc> {
    fn new(owner: Gc<'gc, Prototype<'gc>>) -> Self {
        Self { variety: Variety::default(), value: Final::default(), owner }
    }

    fn forget_dead(&mut self, tracer: &mut Tracer) {
        if tracer.any_dead(self) {
            self.value.set(Value::NIL);
        }
    }
}
