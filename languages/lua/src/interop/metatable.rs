//! The metatable of foreign values.

use porcini::{
    Arguments, Cx, Dispatch, Expr, Function, Interop, Native, Operation, Outcome, Prototype,
    Result, Value, Values, operation,
};

use super::Foreign;
use crate::LUA;

use crate::library::arguments::Args;
use crate::library::define::{Arity, Draft, bytecode, captured, leaf, native};
use crate::meta::Event;
use crate::operations::*;
use crate::table::Table;

/// Makes it. Its operators work on the values that foreign ones stand for.
pub fn open(cx: Cx<'_>) -> Table<'_> {
    let mut metatable = Draft::new(cx);
    metatable.set(Event::Metatable.name(), "foreign");
    metatable.intrinsic::<GetIndex, 2>(Event::Index.name(), Arity::Single);
    metatable.intrinsic::<SetIndex, 3>(Event::NewIndex.name(), Arity::Single);
    metatable.intrinsic::<Length, 1>(Event::Length.name(), Arity::Single);
    metatable.intrinsic::<DisplayForeign, 1>(Event::ToString.name(), Arity::Single);
    metatable.natives(&[(Event::Equal.name(), leaf!(equal)), (Event::Pairs.name(), leaf!(pairs))]);
    add_operator::<Add, 2>(&mut metatable, Event::Add);
    add_operator::<Subtract, 2>(&mut metatable, Event::Subtract);
    add_operator::<Multiply, 2>(&mut metatable, Event::Multiply);
    add_operator::<Divide, 2>(&mut metatable, Event::Divide);
    add_operator::<FloorDivide, 2>(&mut metatable, Event::FloorDivide);
    add_operator::<Modulo, 2>(&mut metatable, Event::Modulo);
    add_operator::<Power, 2>(&mut metatable, Event::Power);
    add_operator::<Negate, 1>(&mut metatable, Event::Negate);
    add_operator::<BitAnd, 2>(&mut metatable, Event::BitAnd);
    add_operator::<BitOr, 2>(&mut metatable, Event::BitOr);
    add_operator::<BitXor, 2>(&mut metatable, Event::BitXor);
    add_operator::<ShiftLeft, 2>(&mut metatable, Event::ShiftLeft);
    add_operator::<ShiftRight, 2>(&mut metatable, Event::ShiftRight);
    add_operator::<BitNot, 1>(&mut metatable, Event::BitNot);
    add_operator::<Less, 2>(&mut metatable, Event::Less);
    add_operator::<LessEqual, 2>(&mut metatable, Event::LessEqual);
    add_operator::<Concat, 2>(&mut metatable, Event::Concat);
    metatable.finish()
}

fn add_operator<O: Operation, const N: usize>(metatable: &mut Draft<'_>, event: Event) {
    let (cx, name) = (metatable.cx, event.name());
    metatable.add(bytecode(cx, name, Arity::Single, move |cx, tree, operands: [Expr; N]| {
        let unbox = tree.constant(native(cx, "?", leaf!(unbox), &[]));
        let wanted = tree.constant(event == Event::Concat);
        let operands = operands.map(|operand| tree.call(unbox, &[operand, wanted], None));
        let result = tree.operation::<O>(&operands);
        tree.return_values(&[result], None)
    }));
}

/// `(value, wants a string)`
fn unbox<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, value) = (args.cx, args.at(0).or_nil());
    let Some(Foreign(value)) = value.cast() else { return args.give(value) };
    let message = if args.at(1).is_true() { "as_string" } else { "as_float" };
    args.give(
        Interop::of(cx, value).unbox().ok_or_else(|| porcini::unsupported(cx, value, message))?,
    )
}

fn equal<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (a, b) = (args.at(0).or_nil(), args.at(1).or_nil());
    args.give(Interop::of(args.cx, a).is_identical(b) || Interop::of(args.cx, b).is_identical(a))
}

fn pairs<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let step = Prototype::native(args.cx, &LUA, "for iterator", 1, Native::Leaf(step));
    args.give((Function::new(args.cx, step, &[Value::int(0)]), args.at(0).or_nil()))
}

/// An iterator that captures its position.
fn step<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let args = Args::new(cx, arguments.values);
    let interop = Interop::of(cx, args.at(0).or_nil());
    let Some(entry) = interop.iterate(captured(cx, arguments, 0))? else {
        return args.give(Value::NIL);
    };
    Function::capture(arguments.callee, 0).assign(cx, Value::int(entry.next));
    let index = entry
        .key
        .cast::<i64>()
        .filter(|&index| interop.array_length().is_some_and(|length| (index as usize) < length));
    args.give((index.map_or(entry.key, |index| Value::int(index + 1)), entry.value))
}

/// `tostring(value)`
#[operation]
impl DisplayForeign {
    #[specialization]
    fn any<'gc>(
        cx: Cx<'gc>,
        value: Value<'gc>,
        #[profile] interop: &Dispatch<'gc, Interop<'gc>>,
    ) -> Result<Outcome<'gc>> {
        interop.of(cx, value).display()
    }
}
