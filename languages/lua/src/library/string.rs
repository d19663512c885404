//! The `string` module but for its patterns, and the metatable of strings.

use porcini::{
    Cx, Function, Gc, Operation, OutOfMemory, Result, Root, Runtime, Str, Subject, Thrown, Values,
    View,
};
use smallvec::SmallVec;

use super::arguments::{Args, Invocation};
use super::convert::{
    ToValue, ValueList, address, build_string, large_string, with_buffer, write_without_guest,
};
use super::define::{Arity, Draft, bytecode, checked, leaf, local, native, scoped};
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
        ("string.pack", leaf!(pack)),
        ("string.packsize", leaf!(packed_size)),
        ("string.unpack", leaf!(unpack)),
    ]);
    module.add(bytecode(module.cx, "string.format", Arity::Variadic, |cx, tree, [all]| {
        let general = tree.constant(native(cx, "string.format", scoped!(format), &[]));
        let (plain, general) =
            (tree.operation::<Format>(&[all]), tree.call(general, &[], Some(all)));
        let text = tree.or(plain, general);
        tree.return_values(&[text], None)
    }));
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
    let (cx, original) = (args.cx, args.at(0).bytes()?);
    args.give(build_string(cx, |out| cx.check(text::extend(out, original)).map(|()| change(out)))?)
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
    args.give(build_string(args.cx, |out| {
        args.cx.check(text::make_room(out, length))?;
        match (text, separator) {
            (&[only], []) => out.resize(length, only),
            _ => out.extend(text.iter().chain(separator).take(length)),
        }
        while out.len() < length {
            out.extend_from_within(..out.len().min(length - out.len()));
        }
        Ok(())
    })?)
}

/// Why a routine of [`text`] has stopped.
pub enum Failure {
    Text(TextError),
    Thrown(Thrown),
    /// It would have to call a `__tostring` metamethod.
    NeedsGuest,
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
            Self::NeedsGuest => unreachable!("its caller starts again"),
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

impl FormatArguments for Args<'_, '_> {
    fn has(&self, position: usize) -> bool {
        position <= self.values.len()
    }

    #[inline]
    fn write_text(&mut self, position: usize, out: &mut Vec<u8>) -> Result<(), Failure> {
        match write_without_guest(self.cx, out, self.at(position - 1).or_nil()) {
            Ok(None) => Ok(()),
            Ok(Some(_)) => Err(Failure::NeedsGuest),
            Err(thrown) => Err(Failure::Thrown(thrown)),
        }
    }

    fn address(&mut self, position: usize) -> Option<usize> {
        address(self.cx, self.at(position - 1).or_nil())
    }

    fn write_literal(&mut self, position: usize, out: &mut Vec<u8>) -> Result<bool, Failure> {
        let literal = match self.at(position - 1).or_nil().view() {
            View::Nil => Literal::Nil,
            View::Bool(truth) => Literal::Boolean(truth),
            View::Int(number) => Literal::Number(Number::Integer(number)),
            View::Float(number) => Literal::Number(Number::Float(number)),
            View::String(text) => Literal::String(text.bytes()),
            View::Object(_) | View::Other => return Ok(false),
        };
        Ok(literal.write(out).map(|()| true).map_err(TextError::from)?)
    }
}

/// `string.format`, unless that has to call the guest.
pub fn format_without_guest<'gc>(mut args: Args<'_, 'gc>) -> Result<Option<Gc<'gc, Str>>> {
    let (cx, template) = (args.cx, args.at(0).bytes()?);
    with_buffer(cx, |out| match text::format::format(out, template, &mut args) {
        Ok(()) => large_string(cx, out).map(Some),
        Err(Failure::NeedsGuest) => Ok(None),
        Err(failure) => Err(failure.raise(cx)),
    })
}

/// The arguments of `string.format`, which move if a `__tostring` metamethod runs.
struct Formatted<'a, 'b, 'vm> {
    call: &'a mut Invocation<'b, 'vm>,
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
        self.call.with(|args| args.has(position))
    }

    fn write_text(&mut self, position: usize, out: &mut Vec<u8>) -> Result<(), Failure> {
        self.call.write_argument(position - 1, out).map_err(Failure::Thrown)
    }

    fn address(&mut self, position: usize) -> Option<usize> {
        self.call.with(|mut args| args.address(position))
    }

    fn write_literal(&mut self, position: usize, out: &mut Vec<u8>) -> Result<bool, Failure> {
        self.call.with(|mut args| args.write_literal(position, out))
    }
}

fn format(call: &mut Invocation) -> Result<Root> {
    let template = call.with(|args| args.at(0).bytes().map(SmallVec::<[u8; 128]>::from_slice))?;
    let mut out = Vec::with_capacity(template.len() + 64);
    let outcome = text::format::format(&mut out, &template, &mut Formatted { call });
    call.finish(|args| {
        outcome.map_err(|failure| failure.raise(args.cx))?;
        args.give(large_string(args.cx, &out)?)
    })
}

fn pack<'gc>(mut args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, layout) = (args.cx, args.at(0).bytes()?);
    let write = |out: &mut _| text::pack::pack(out, layout, &mut args).map_err(|it| it.raise(cx));
    build_string(cx, write).map(|packed| Values::one(packed.to_value(cx)))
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
