//! The arguments of a library function, and the errors that blame them. Indices count from zero.

use porcini::{
    Cx, FromValue, Gc, IntoValue, Result, Root, Runtime, Scope, Str, Subject, Tag, Thrown, Value,
    Values,
};

use super::convert::{ToValues, append_text, to_number, to_string, write_without_guest};
use super::intrinsics::CheckText;
use crate::meta::{Access, Event, resolve, type_name};
use crate::operations::{Integral, Numeric};
use crate::table::Table;

/// One argument, which may be missing.
#[derive(Clone, Copy)]
pub struct Argument<'gc> {
    pub cx: Cx<'gc>,
    index: usize,
    value: Value<'gc>,
}

impl<'gc> Argument<'gc> {
    #[inline]
    pub fn new(cx: Cx<'gc>, index: usize, value: Value<'gc>) -> Self {
        Self { cx, index, value }
    }

    #[cold]
    pub fn error(self, reason: impl Into<Vec<u8>>) -> Thrown {
        self.cx.blame(Subject::Argument(self.index), reason)
    }

    #[cold]
    pub fn expected(self, what: &str) -> Thrown {
        self.error(format!("{what} expected, got {}", type_name(self.cx, self.value)))
    }

    #[inline]
    pub fn require(self, condition: bool, reason: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.error(reason)) }
    }

    #[inline]
    pub fn is_missing(self) -> bool {
        self.value.tag() == Tag::NO_VALUES
    }

    /// Its value, or nil if it is missing.
    #[inline]
    pub fn or_nil(self) -> Value<'gc> {
        if self.is_missing() { Value::NIL } else { self.value }
    }

    pub fn is_true(self) -> bool {
        !self.or_nil().is_nil_or_false()
    }

    /// Converts it, unless it is missing or nil.
    #[inline]
    pub fn optional<T>(self, convert: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        if self.or_nil().is_nil() { Ok(None) } else { convert(self).map(Some) }
    }

    pub fn present(self) -> Result<Value<'gc>> {
        self.require(!self.is_missing(), "value expected").map(|()| self.value)
    }

    /// It, if it is of the type that Lua knows by this name.
    #[inline]
    pub fn of_type<T: FromValue<'gc>>(self, name: &str) -> Result<T> {
        self.value.cast().ok_or_else(|| self.expected(name))
    }

    pub fn table(self) -> Result<Table<'gc>> {
        self.of_type("table")
    }

    pub fn metatable(self) -> Result<Option<Table<'gc>>> {
        if self.value.is_nil() { Ok(None) } else { self.of_type("nil or table").map(Some) }
    }

    pub fn function(self) -> Result<Value<'gc>> {
        self.of_type::<Gc<porcini::Function>>("function").map(IntoValue::into_value)
    }

    pub fn float(self) -> Result<f64> {
        let number = to_number(self.cx, self.value).and_then(Value::cast);
        number.map(|Numeric(number)| number).ok_or_else(|| self.expected("number"))
    }

    #[inline]
    pub fn integer(self) -> Result<i64> {
        self.value.cast().map_or_else(|| self.converted_integer(), Ok)
    }

    fn converted_integer(self) -> Result<i64> {
        let number = to_number(self.cx, self.value).ok_or_else(|| self.expected("number"))?;
        let integer = number.cast().map(|Integral(integer)| integer);
        integer.ok_or_else(|| self.error("number has no integer representation"))
    }

    #[inline]
    pub fn integer_or(self, default: i64) -> Result<i64> {
        Ok(self.optional(Self::integer)?.unwrap_or(default))
    }

    #[inline]
    pub fn string(self) -> Result<Gc<'gc, Str>> {
        to_string(self.cx, self.value).ok_or_else(|| self.expected("string"))
    }

    #[inline]
    pub fn bytes(self) -> Result<&'gc [u8]> {
        self.string().map(Gc::bytes)
    }

    pub fn bytes_or(self, default: &'static str) -> Result<&'gc [u8]> {
        Ok(self.optional(Self::bytes)?.unwrap_or(default.as_bytes()))
    }

    #[cold]
    pub fn invalid_option(self, option: &[u8]) -> Thrown {
        self.error([b"invalid option '", option, b"'"].concat())
    }
}

/// All the arguments of a call.
#[derive(Clone, Copy)]
pub struct Args<'a, 'gc> {
    pub cx: Cx<'gc>,
    pub values: &'a [Value<'gc>],
}

impl<'a, 'gc> Args<'a, 'gc> {
    #[inline]
    pub fn new(cx: Cx<'gc>, values: &'a [Value<'gc>]) -> Self {
        Self { cx, values }
    }

    /// Gives a closure the type of its parameter.
    #[inline]
    pub fn pass_to(
        self,
        function: impl FnOnce(Self) -> Result<Values<'gc>>,
    ) -> Result<Values<'gc>> {
        function(self)
    }

    #[inline]
    pub fn at(self, index: usize) -> Argument<'gc> {
        let value = self.values.get(index).copied().unwrap_or(Values::NONE.into_value());
        Argument::new(self.cx, index, value)
    }

    /// The arguments from an index on.
    pub fn starting_at(self, index: usize) -> impl Iterator<Item = Argument<'gc>> {
        (index..self.values.len()).map(move |index| self.at(index))
    }

    /// Ends the call with these results.
    #[inline]
    pub fn give(self, results: impl ToValues<'gc>) -> Result<Values<'gc>> {
        Ok(results.to_values(self.cx))
    }
}

/// A value that is at hand, or that a guest call is to give.
pub enum Source<'gc> {
    Value(Value<'gc>),
    Call(Value<'gc>, Values<'gc>),
}

impl<'gc> Source<'gc> {
    /// `receiver[key]`
    pub fn index(cx: Cx<'gc>, receiver: Value<'gc>, key: Value<'gc>) -> Result<Self> {
        Ok(match resolve(cx, receiver, key, Event::Index)? {
            Access::Raw(_, value) => Self::Value(value),
            Access::Handler(handler, receiver) => {
                Self::Call(handler, (receiver, key).to_values(cx))
            }
        })
    }

    /// `receiver[key] = value`
    pub fn assign(
        cx: Cx<'gc>,
        receiver: Value<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<Self> {
        Ok(match resolve(cx, receiver, key, Event::NewIndex)? {
            Access::Raw(table, _) => {
                crate::table::set(cx, table, key, value).map(|()| Self::Value(value))?
            }
            Access::Handler(handler, receiver) => {
                Self::Call(handler, (receiver, key, value).to_values(cx))
            }
        })
    }
}

/// The list of values that a handle holds.
pub fn list_in<'gc>(cx: Cx<'gc>, root: &Root) -> Values<'gc> {
    root.get(cx).cast().unwrap_or(Values::NONE)
}

/// A call of a function that may call the guest in turn.
pub struct Invocation<'a, 'vm> {
    pub scope: &'a mut Scope<'vm>,
    pub arguments: Root,
}

impl Invocation<'_, '_> {
    /// Runs code that uses the arguments.
    #[inline]
    pub fn with<R>(&self, action: impl for<'gc> FnOnce(Args<'_, 'gc>) -> R) -> R {
        self.scope.with(|cx| action(Args::new(cx, list_in(cx, &self.arguments).as_slice())))
    }

    /// Ends the call with the results of some code.
    pub fn finish(
        &self,
        action: impl for<'gc> FnOnce(Args<'_, 'gc>) -> Result<Values<'gc>>,
    ) -> Result<Root> {
        self.with(|args| Ok(args.cx.root(action(args)?)))
    }

    /// Gets one value, calling the guest if that is what it takes.
    pub fn evaluate(
        &mut self,
        source: impl for<'gc> FnOnce(Args<'_, 'gc>) -> Result<Source<'gc>>,
    ) -> Result<Root> {
        let (value, arguments) = self.with(|args| {
            Ok(match source(args)? {
                Source::Value(value) => (args.cx.root(value), None),
                Source::Call(callee, list) => (args.cx.root(callee), Some(args.cx.root(list))),
            })
        })?;
        let Some(arguments) = arguments else { return Ok(value) };
        let results = self.scope.call(|cx| Ok((value.get(cx), list_in(cx, &arguments))))?;
        Ok(self.scope.with(|cx| cx.root(list_in(cx, &results).get(0))))
    }

    /// Appends an argument as `tostring` converts it.
    pub fn write_argument(&mut self, index: usize, out: &mut Vec<u8>) -> Result<()> {
        let handler = self.with(|args| {
            let handler = write_without_guest(args.cx, out, args.at(index).or_nil())?;
            Ok(handler.map(|handler| args.cx.root(handler)))
        })?;
        let Some(handler) = handler else { return Ok(()) };
        let text = self.evaluate(|args| {
            Ok(Source::Call(handler.get(args.cx), Values::one(args.at(index).or_nil())))
        })?;
        self.scope.with(|cx| {
            append_text(cx, out, CheckText::other(cx, text.get(cx))?.into_value()).map(drop)
        })
    }
}
