//! The operations that the tree builder emits for closures, lists of values and errors.

use porcini_heap::{Capture, Cx, Gc, Value, Values};
use porcini_macros::{boundary, operation};

use crate::{Function, Prototype, Runtime, Thrown};

/// Makes the cell of a captured variable.
#[operation]
impl NewCapture {
    #[specialization]
    fn create<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Gc<'gc, Capture<'gc>> {
        Capture::new(cx, value)
    }
}

/// Reads a captured variable of this function.
#[operation]
impl ReadCapture {
    #[specialization]
    fn read<'gc>(cx: Cx<'gc>, cell: Gc<'gc, Capture<'gc>>) -> Value<'gc> {
        cell.get(cx)
    }
}

/// Assigns a captured variable of this function.
#[operation(effect)]
impl WriteCapture {
    /// Compiled code needs no way to invalidate anything until the other case is met.
    #[specialization(guard = !cell.is_watched())]
    fn unwatched<'gc>(cx: Cx<'gc>, cell: Gc<'gc, Capture<'gc>>, value: Value<'gc>) {
        cell.assign(cx, value);
    }

    #[fallback]
    fn watched<'gc>(cx: Cx<'gc>, cell: Gc<'gc, Capture<'gc>>, value: Value<'gc>) {
        cell.assign(cx, value);
    }
}

/// Gives the cell of a variable of an enclosing function.
#[operation]
impl OuterCapture {
    #[specialization]
    fn cell<'gc>(
        #[callee] function: Gc<'gc, Function<'gc>>,
        #[constant] index: i64,
    ) -> Gc<'gc, Capture<'gc>> {
        Function::capture(function, index as usize)
    }
}

/// Reads a variable of an enclosing function.
#[operation]
impl ReadOuter {
    #[specialization]
    fn read<'gc>(
        cx: Cx<'gc>,
        #[callee] function: Gc<'gc, Function<'gc>>,
        #[constant] index: i64,
    ) -> Value<'gc> {
        Function::capture(function, index as usize).get(cx)
    }
}

/// Assigns a variable of an enclosing function.
#[operation(effect)]
impl WriteOuter {
    #[specialization(guard = !Function::capture(function, index as usize).is_watched())]
    fn unwatched<'gc>(
        cx: Cx<'gc>,
        #[callee] function: Gc<'gc, Function<'gc>>,
        #[constant] index: i64,
        value: Value<'gc>,
    ) {
        Self::watched(cx, function, index, value);
    }

    #[fallback]
    fn watched<'gc>(
        cx: Cx<'gc>,
        #[callee] function: Gc<'gc, Function<'gc>>,
        #[constant] index: i64,
        value: Value<'gc>,
    ) {
        Function::capture(function, index as usize).assign(cx, value);
    }
}

/// Makes a function from a prototype and the cells that it captures.
#[operation]
impl NewClosure {
    #[specialization]
    fn create<'gc>(
        cx: Cx<'gc>,
        #[constant] prototype: Gc<'gc, Prototype<'gc>>,
        #[variadic] cells: &[Value<'gc>],
    ) -> Gc<'gc, Function<'gc>> {
        Function::close(cx, prototype, cells)
    }
}

/// Makes a list of values.
#[operation]
impl NewValues {
    #[specialization]
    fn create<'gc>(cx: Cx<'gc>, #[variadic] values: &[Value<'gc>]) -> Values<'gc> {
        Values::unrolled(cx, values)
    }
}

/// Makes a list of values that ends with another list.
#[operation]
impl PrependValues {
    #[specialization(guard = values[values.len() - 1].tag().is_single())]
    fn singles<'gc>(cx: Cx<'gc>, #[variadic] values: &[Value<'gc>]) -> Values<'gc> {
        Values::unrolled(cx, values)
    }

    #[fallback]
    fn any<'gc>(cx: Cx<'gc>, #[variadic] values: &[Value<'gc>]) -> Values<'gc> {
        let Some((&last, leading)) = values.split_last() else { return Values::NONE };
        last.cast::<Values<'gc>>().unwrap_or(Values::NONE).after(cx, leading)
    }
}

/// Takes one value from a list.
#[operation]
impl NthValue {
    #[specialization]
    fn get<'gc>(values: Values<'gc>, #[constant] index: i64) -> Value<'gc> {
        values.get(index as usize)
    }
}

/// Throws a value.
#[operation(effect)]
impl Throw {
    #[specialization]
    fn any<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Thrown {
        throw(cx, value)
    }
}

#[boundary(cold)]
fn throw<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> Thrown {
    cx.throw(value)
}
