//! The `string` module but for its patterns, and the metatable of strings.

use porcini::{
    Cx, Function, Gc, Operation, OutOfMemory, Result, Root, Runtime, Subject, Thrown, Values, View,
};
use smallvec::SmallVec;

use super::arguments::{Args, Invocation};
use super::convert::{ToValue, ValueList, address, large_string};
use super::define::{Arity, Draft, bytecode, checked, leaf, local, scoped};
use super::intrinsics::*;
use crate::State;
use crate::meta::Event;
use crate::operations::*;
use crate::origin::Origin;
use crate::text::format::{FormatArguments, Literal};
use crate::text::number::Number;
use crate::text::pack::{PackArguments, Unpacked};
use crate::text::{self, TextError};

pub fn open(module: &mut Draft<'_>) {
    module.intrinsic::<StringLength, 1>("string.len", Arity::Single);
    module.intrinsic::<StringByte, 3>("string.byte", Arity::Fixed);
    module.intrinsic::<StringChar, 1>("string.char", Arity::Variadic);
    module.intrinsic::<Substring, 3>("string.sub", Arity::Single);
    module.natives(&[
        ("string.lower", leaf!(|args| changed(args, <[u8]>::make_ascii_lowercase))),
        ("string.upper", leaf!(|args| changed(args, <[u8]>::make_ascii_uppercase))),
        ("string.reverse", leaf!(|args| changed(args, <[u8]>::reverse))),
        ("string.dump", leaf!(dump)),
        ("string.rep", leaf!(repeat)),
        ("string.format", scoped!(format)),
        ("string.pack", leaf!(pack)),
        ("string.packsize", leaf!(packed_size)),
        ("string.unpack", leaf!(unpack)),
    ]);
    super::patterns::open(module);

    let (mut metatable, state) = (Draft::new(module.cx), State::of(module.cx));
    state.set(module.cx, &state.string_metatable, Some(metatable.table));
    metatable.set("__index", module.table);
    coerce::<Add>(&mut metatable, Event::Add);
    coerce::<Subtract>(&mut metatable, Event::Subtract);
    coerce::<Multiply>(&mut metatable, Event::Multiply);
    coerce::<Divide>(&mut metatable, Event::Divide);
    coerce::<FloorDivide>(&mut metatable, Event::FloorDivide);
    coerce::<Modulo>(&mut metatable, Event::Modulo);
    coerce::<Power>(&mut metatable, Event::Power);
    coerce::<Negate>(&mut metatable, Event::Negate);
    metatable.finish();
}

/// Adds the metamethod that applies an operator to numerals.
fn coerce<O: Operation>(metatable: &mut Draft<'_>, event: Event) {
    metatable.add(bytecode(metatable.cx, event.name(), Arity::Single, move |cx, tree, [a, b]| {
        let [(_, declare_x, x), (_, declare_y, y)] = [(a, 0), (b, 1)].map(|(operand, index)| {
            let operands = [checked::<PresentArgument>(tree, operand, index), tree.nil()];
            let number = tree.operation::<ToNumber>(&operands);
            local(tree, number)
        });
        let computed = tree.operation::<O>(&[x, y][..if event == Event::Negate { 1 } else { 2 }]);
        let name = tree.constant(State::of(cx).name_of(event));
        let (are_numbers, delegated) =
            (tree.and(x, y), tree.operation::<ArithmeticOnText>(&[a, b, name]));
        let result = tree.if_else(are_numbers, computed, delegated);
        let statements = [declare_x, declare_y, tree.return_values(&[result], None)];
        tree.block(&statements)
    }));
}

/// Gives a changed copy of the first argument.
fn changed<'gc>(args: Args<'_, 'gc>, change: impl FnOnce(&mut [u8])) -> Result<Values<'gc>> {
    let mut copy = args.cx.check(text::copy(args.at(0).bytes()?))?;
    change(&mut copy);
    args.give(large_string(args.cx, &copy)?)
}

fn dump<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let function: Gc<Function> = args.at(0).of_type("function")?;
    let (origin, id) = Origin::of(function.prototype().as_ref())
        .ok_or_else(|| args.cx.fault("unable to dump given function"))?;
    args.give(large_string(args.cx, &crate::dump::write(origin, id, args.at(1).is_true()))?)
}

/// As in PUC Lua, the result is shorter than 2 GiB.
fn repeat<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (text, count, separator) =
        (args.at(0).bytes()?, args.at(1).integer()?, args.at(2).bytes_or("")?);
    let (count, period) = (count.max(0) as usize, text.len() + separator.len());
    let length = period.checked_mul(count).filter(|&length| i32::try_from(length).is_ok());
    let length = length.ok_or_else(|| args.cx.fault("resulting string too large"))?;
    let length = length.saturating_sub(separator.len());
    let mut out = Vec::new();
    args.cx.check(porcini::running::may_hold(length))?;
    args.cx.check(out.try_reserve_exact(length).map_err(|_| OutOfMemory))?;
    out.extend(text.iter().chain(separator).take(length));
    while out.len() < length {
        out.extend_from_within(..out.len().min(length - out.len()));
    }
    args.give(large_string(args.cx, &out)?)
}

/// Why a routine of [`text`] has stopped.
pub enum Failure {
    Text(TextError),
    Thrown(Thrown),
}

impl From<TextError> for Failure {
    fn from(error: TextError) -> Self {
        Self::Text(error)
    }
}

impl Failure {
    fn raise(self, cx: Cx<'_>) -> Thrown {
        match self {
            Self::Text(TextError::Message(message)) => cx.fault(message),
            Self::Text(TextError::Argument { position, reason }) => {
                cx.blame(Subject::Argument(position - 1), reason)
            }
            Self::Text(TextError::OutOfMemory) => cx.check::<()>(Err(OutOfMemory)).unwrap_err(),
            Self::Thrown(thrown) => thrown,
        }
    }
}

impl text::Arguments for Args<'_, '_> {
    type Error = Failure;

    fn integer(&mut self, position: usize) -> Result<i64, Failure> {
        self.at(position - 1).integer().map_err(Failure::Thrown)
    }

    fn float(&mut self, position: usize) -> Result<f64, Failure> {
        self.at(position - 1).float().map_err(Failure::Thrown)
    }
}

impl PackArguments for Args<'_, '_> {
    fn string(&mut self, position: usize) -> Result<&[u8], Failure> {
        self.at(position - 1).bytes().map_err(Failure::Thrown)
    }
}

/// The arguments of `string.format`, which move if a `__tostring` metamethod runs.
struct Formatted<'a, 'b, 'vm> {
    call: &'a mut Invocation<'b, 'vm>,
    /// A copy of the string that is being quoted.
    quoted: Vec<u8>,
}

impl text::Arguments for Formatted<'_, '_, '_> {
    type Error = Failure;

    fn integer(&mut self, position: usize) -> Result<i64, Failure> {
        self.call.with(|mut args| args.integer(position))
    }

    fn float(&mut self, position: usize) -> Result<f64, Failure> {
        self.call.with(|mut args| args.float(position))
    }
}

impl FormatArguments for Formatted<'_, '_, '_> {
    fn has(&self, position: usize) -> bool {
        self.call.with(|args| position <= args.values.len())
    }

    fn write_text(&mut self, position: usize, out: &mut Vec<u8>) -> Result<(), Failure> {
        self.call.write_argument(position - 1, out).map_err(Failure::Thrown)
    }

    fn address(&mut self, position: usize) -> Option<usize> {
        self.call.with(|args| address(args.cx, args.at(position - 1).or_nil()))
    }

    fn literal(&mut self, position: usize) -> Result<Option<Literal<'_>>, Failure> {
        let quoted = &mut self.quoted;
        self.call.with(move |args| {
            Ok(match args.at(position - 1).or_nil().view() {
                View::Nil => Some(Literal::Nil),
                View::Bool(truth) => Some(Literal::Boolean(truth)),
                View::Int(number) => Some(Literal::Number(Number::Integer(number))),
                View::Float(number) => Some(Literal::Number(Number::Float(number))),
                View::String(text) => {
                    let copy = quoted;
                    *copy = text::copy(text.bytes()).map_err(TextError::from)?;
                    Some(Literal::String(copy))
                }
                View::Object(_) | View::Other => None,
            })
        })
    }
}

fn format(call: &mut Invocation) -> Result<Root> {
    let template = call.with(|args| args.at(0).bytes().map(SmallVec::<[u8; 128]>::from_slice))?;
    let mut out = Vec::with_capacity(template.len() + 64);
    let outcome =
        text::format::format(&mut out, &template, &mut Formatted { call, quoted: Vec::new() });
    call.finish(|args| {
        outcome.map_err(|failure| failure.raise(args.cx))?;
        args.give(large_string(args.cx, &out)?)
    })
}

fn pack<'gc>(mut args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let mut out = Vec::new();
    text::pack::pack(&mut out, args.at(0).bytes()?, &mut args)
        .map_err(|failure| failure.raise(args.cx))?;
    args.give(large_string(args.cx, &out)?)
}

fn packed_size<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let size = text::pack::packed_size(args.at(0).bytes()?);
    args.give(size.map_err(|error| Failure::Text(error).raise(args.cx))?)
}

fn unpack<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, format, data) = (args.cx, args.at(0).bytes()?, args.at(1).bytes()?);
    let start = start_offset(args.at(2).integer_or(1)?, data.len());
    let mut unpacked = SmallVec::<[Unpacked; 8]>::new();
    let end = text::pack::unpack(format, data, start, |value| unpacked.push(value));
    let values = unpacked.into_iter().map(|value| match value {
        Unpacked::Integer(number) => Ok(number.to_value(cx)),
        Unpacked::Float(number) => Ok(number.to_value(cx)),
        Unpacked::String(text) => Ok(large_string(cx, text)?.to_value(cx)),
    });
    let mut values: ValueList = values.collect::<Result<_>>()?;
    values.push((end.map_err(|error| Failure::Text(error).raise(cx))? + 1).to_value(cx));
    args.give(&values[..])
}
