//! The toy language's operations. Between them they use every option of `#[operation]`.

use porcini::{
    Assumption, BranchProfile, Call, ConditionProfile, Cx, Function, Gc, HeapType, IntoValue,
    Object, Result, Runtime, Slot, Subject, Symbol, Trace, TypeProfile, Value, ValueProfile,
    boundary, instruction_set, operation,
};

instruction_set!(pub static TOY = [
    Truth, Add, Less, Step, AddCall, AddOperand, Get, Put, Abs, Sign, OneType, OneValue, Last, Crash,
]);
instruction_set!(pub static OTHER = [Negate, Less, Truth]);

/// An integer that has overflowed.
#[derive(HeapType, Trace)]
pub struct Big(#[trace(skip)] pub Box<i128>);

fn widened(value: Value<'_>) -> Option<i128> {
    value.cast::<i64>().map(i128::from).or_else(|| Some(*value.cast::<Gc<Big>>()?.0))
}

#[boundary(pure)]
fn is_integer(value: Value<'_>) -> bool {
    widened(value).is_some()
}

#[operation(predicate)]
impl Truth {
    #[specialization]
    fn any<'gc>(value: Value<'gc>) -> bool {
        !value.is_nil_or_false()
    }
}

#[operation]
impl Add {
    #[specialization(retry)]
    fn small(a: i64, b: i64) -> Option<i64> {
        a.checked_add(b)
    }

    #[specialization]
    fn floats(a: f64, b: f64) -> f64 {
        a + b
    }

    #[specialization(guard = is_integer(a), guard = is_integer(b), replaces = small)]
    #[boundary(pure)]
    fn big<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Value<'gc> {
        let sum = [a, b].into_iter().filter_map(widened).sum();
        i64::try_from(sum)
            .map_or_else(|_| Gc::owning(cx, Big(Box::new(sum))).into_value(), Value::int)
    }

    #[fallback]
    #[boundary(cold)]
    fn other<'gc>(cx: Cx<'gc>, a: Value<'gc>, b: Value<'gc>) -> Result<()> {
        Err(cx.blame(Subject::Operand(is_integer(a).into()), format!("cannot add {a:?} and {b:?}")))
    }
}

/// A function is less than whatever it accepts.
#[operation(predicate, then = Truth)]
impl Less {
    #[specialization]
    fn integers(a: i64, b: i64) -> bool {
        a < b
    }

    #[specialization]
    fn function<'gc>(a: Gc<'gc, Function<'gc>>, b: Value<'gc>) -> Call<'gc> {
        Call::new(a.into_value()).with(b)
    }
}

#[operation(advance)]
impl Step {
    #[specialization]
    fn up(counter: i64, end: i64) -> Option<i64> {
        (counter + 1 < end).then_some(counter + 1)
    }
}

/// `function(number) + number`.
#[operation(then = AddOperand)]
impl AddCall {
    #[specialization]
    fn call<'gc>(number: Value<'gc>, function: Value<'gc>) -> Call<'gc> {
        Call::new(function).with(number)
    }
}

#[operation]
impl AddOperand {
    #[specialization]
    fn integers(result: i64, number: i64) -> i64 {
        result.wrapping_add(number)
    }
}

#[operation]
impl Get {
    #[specialization(guard = object == holder, assumption = known.1, limit = 1)]
    fn constant<'gc>(
        cx: Cx<'gc>,
        object: Gc<'gc, Object<'gc>>,
        #[constant] name: Symbol<'gc>,
        #[cached(object)] holder: Gc<'gc, Object<'gc>>,
        #[cached(object.constant_property(cx, name)?)] known: (
            Value<'gc>,
            Gc<'gc, Assumption<'gc>>,
        ),
    ) -> Value<'gc> {
        known.0
    }

    #[specialization(guard = shape == slot.shape(), stale = slot.shape().is_abandoned(), limit = 2)]
    fn cached<'gc>(
        object: Gc<'gc, Object<'gc>>,
        #[constant] name: Symbol<'gc>,
        #[bind(object.shape())] shape: Gc<'gc, porcini::Shape<'gc>>,
        #[cached(shape.slot(name)?)] slot: Slot<'gc>,
    ) -> Value<'gc> {
        object.load(slot)
    }

    #[specialization(replaces = cached)]
    #[boundary(pure)]
    fn uncached<'gc>(object: Gc<'gc, Object<'gc>>, #[constant] name: Symbol<'gc>) -> Value<'gc> {
        object.property(name).unwrap_or_default()
    }
}

#[operation(effect)]
impl Put {
    #[specialization]
    #[boundary]
    fn any<'gc>(cx: Cx<'gc>, object: Gc<'gc, Object<'gc>>, name: Symbol<'gc>, value: Value<'gc>) {
        assert!(object.replace_property(cx, name, value) || object.add_property(cx, name, value));
    }
}

#[operation]
impl Abs {
    #[specialization]
    fn integer(a: i64, #[profile] negative: &BranchProfile) -> i64 {
        if a < 0 {
            negative.enter();
            return a.wrapping_neg();
        }
        a
    }
}

#[operation]
impl Sign {
    #[specialization]
    fn integer(a: i64, #[profile] negative: &ConditionProfile) -> i64 {
        if negative.test(a < 0) { -1 } else { 1 }
    }
}

#[operation]
impl OneType {
    #[specialization]
    fn any<'gc>(value: Value<'gc>, #[profile] seen: &TypeProfile) -> Value<'gc> {
        seen.observe(value)
    }
}

#[operation]
impl OneValue {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>, #[profile] seen: &ValueProfile<'gc>) -> Value<'gc> {
        seen.observe(cx, value)
    }
}

/// The last of its operands that is not nil.
#[operation]
impl Last {
    #[specialization]
    fn any<'gc>(first: Value<'gc>, #[variadic] rest: &[Value<'gc>]) -> Value<'gc> {
        let mut last = first;
        #[explode]
        for &value in rest {
            if !value.is_nil() {
                last = value;
            }
        }
        last
    }
}

/// Panics when its operand reaches the constant.
#[operation(effect)]
impl Crash {
    #[specialization]
    #[boundary]
    fn at(number: i64, #[constant] fatal: i64) {
        assert!(number.to_string() != format!("{fatal}"), "crashed at {number}");
    }
}

#[operation]
impl Negate {
    #[specialization]
    fn integer(a: i64) -> i64 {
        a.wrapping_neg()
    }
}
