//! The metatable of foreign values.

use porcini::{
    Arguments, Cx, Dispatch, Expr, Function, Interop, IntoValue, Native, Operation, Outcome,
    Prototype, Result, Value, Values, operation,
};

use super::Foreign;
use crate::LUA;

use crate::library::arguments::Args;
use crate::library::define::{Arity, Module, bytecode, captured, leaf, native};
use crate::meta::Event;
use crate::operations::*;
use crate::table::Table;

/// Makes it. Its operators work on the values that foreign ones stand for.
pub fn open(cx: Cx<'_>) -> Table<'_> {
    let metatable = Module::new(cx);
    metatable.set(Event::Metatable.name(), "foreign");
    metatable.intrinsic::<GetIndex, 2>(Event::Index.name(), Arity::Single);
    metatable.intrinsic::<SetIndex, 3>(Event::NewIndex.name(), Arity::Single);
    metatable.intrinsic::<Length, 1>(Event::Length.name(), Arity::Single);
    metatable.intrinsic::<DisplayForeign, 1>(Event::ToString.name(), Arity::Single);
    metatable.natives(&[(Event::Equal.name(), leaf!(equal)), (Event::Pairs.name(), leaf!(pairs))]);
    let operators = Operators { metatable, unbox: native(cx, "?", leaf!(unbox), &[]).into_value() };
    operators.add::<Add, 2>(Event::Add);
    operators.add::<Subtract, 2>(Event::Subtract);
    operators.add::<Multiply, 2>(Event::Multiply);
    operators.add::<Divide, 2>(Event::Divide);
    operators.add::<FloorDivide, 2>(Event::FloorDivide);
    operators.add::<Modulo, 2>(Event::Modulo);
    operators.add::<Power, 2>(Event::Power);
    operators.add::<Negate, 1>(Event::Negate);
    operators.add::<BitAnd, 2>(Event::BitAnd);
    operators.add::<BitOr, 2>(Event::BitOr);
    operators.add::<BitXor, 2>(Event::BitXor);
    operators.add::<ShiftLeft, 2>(Event::ShiftLeft);
    operators.add::<ShiftRight, 2>(Event::ShiftRight);
    operators.add::<BitNot, 1>(Event::BitNot);
    operators.add::<Less, 2>(Event::Less);
    operators.add::<LessEqual, 2>(Event::LessEqual);
    operators.add::<Concat, 2>(Event::Concat);
    metatable.table
}

struct Operators<'gc> {
    metatable: Module<'gc>,
    unbox: Value<'gc>,
}

impl Operators<'_> {
    fn add<O: Operation, const N: usize>(&self, event: Event) {
        let (cx, name) = (self.metatable.cx, event.name());
        self.metatable.add(bytecode(cx, name, Arity::Single, |tree, operands: [Expr; N]| {
            let (unbox, wanted) =
                (tree.constant(self.unbox), tree.constant(event == Event::Concat));
            let operands = operands.map(|operand| tree.call(unbox, &[operand, wanted], None));
            let result = tree.operation::<O>(&operands);
            tree.return_values(&[result], None)
        }));
    }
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
