//! The functions through which a program reaches other languages. A language only has to put
//! [`FUNCTIONS`] where its programs can find them.

use porcini_heap::{Cx, Gc, IntoValue, Map, Root, Str, Value, Values};
use porcini_macros::{HeapType, Trace};

use super::{Interop, unsupported};
use crate::{Arguments, Native, Outcome, Result, Runtime, Scope, Source, Subject};

/// Each function, with its name. `docs/polyglot.md` describes them.
pub const FUNCTIONS: [(&str, Native); 10] = [
    ("eval", Native::Scoped(evaluate)),
    ("export", Native::Leaf(export)),
    ("import", Native::Leaf(import)),
    ("new", Native::Scoped(instantiate)),
    ("size", Native::Leaf(size)),
    ("get", Native::Scoped(get)),
    ("set", Native::Scoped(set)),
    ("unbox", Native::Leaf(unbox)),
    ("address", Native::Leaf(address)),
    ("message", Native::Leaf(message)),
];

/// What the programs of a context have exported, by name.
#[derive(HeapType, Trace)]
struct Bindings<'gc>(Gc<'gc, Map<'gc>>);

/// The values that every language of a context can import, by name.
pub fn bindings(cx: Cx<'_>) -> Gc<'_, Map<'_>> {
    let create = || {
        let bindings = Gc::owning(cx, Bindings(Map::new(cx)));
        cx.set_state(bindings);
        bindings
    };
    cx.state().unwrap_or_else(create).0
}

fn list<'gc>(cx: Cx<'gc>, arguments: &Root) -> Values<'gc> {
    arguments.get(cx).cast().unwrap_or(Values::NONE)
}

fn nth<'gc>(arguments: &[Value<'gc>], index: usize) -> Value<'gc> {
    arguments.get(index).copied().unwrap_or_default()
}

fn string<'gc>(cx: Cx<'gc>, arguments: &[Value<'gc>], index: usize) -> Result<Gc<'gc, Str>> {
    let value = Interop::of(cx, nth(arguments, index));
    value.as_string().ok_or_else(|| {
        cx.blame(
            Subject::Argument(index),
            [b"string expected, got ", value.type_name().bytes()].concat(),
        )
    })
}

fn evaluate(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    scope.call(|cx| {
        let arguments = list(cx, &arguments);
        let text = |index| string(cx, arguments.as_slice(), index).map(Gc::bytes);
        let id = String::from_utf8_lossy(text(0)?);
        let language = cx.language(&id).ok_or_else(|| {
            let known: Vec<_> = cx.languages().iter().map(|language| language.id).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            cx.blame(Subject::Argument(0), format!("no language '{id}'; available: {known}"))
        })?;
        let name = if arguments.get(2).is_nil() {
            "eval".into()
        } else {
            String::from_utf8_lossy(text(2)?)
        };
        let is_file = name.rsplit_once('.').is_some_and(|(_, it)| it == language.extension);
        let kind = if is_file { crate::SourceKind::File } else { crate::SourceKind::Text };
        let program = cx.compile(language, &Source::of_kind(kind, &name, text(1)?.into()));
        Ok((program.map_err(|error| cx.fault(error.to_string()))?.into_value(), Values::NONE))
    })
}

fn export<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    bindings(cx).insert(cx, string(cx, &arguments, 0)?.into_value(), nth(&arguments, 1));
    Ok(Values::NONE)
}

fn import<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    Ok(Values::one(bindings(cx).get(cx, string(cx, &arguments, 0)?.into_value())))
}

fn instantiate(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    scope.call(|cx| {
        let arguments = list(cx, &arguments);
        let constructor = Interop::of(cx, arguments.get(0)).constructor();
        let constructor =
            constructor.ok_or_else(|| unsupported(cx, arguments.get(0), "constructor"))?;
        Ok((constructor.into_value(), arguments))
    })
}

fn size<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let (this, interop) = (nth(&arguments, 0), Interop::of(cx, nth(&arguments, 0)));
    let size = interop.array_length().or_else(|| interop.buffer_length());
    Ok(Values::one(Value::int(size.ok_or_else(|| unsupported(cx, this, "array_length"))? as i64)))
}

fn get(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    scope.complete(|cx| {
        let arguments = list(cx, &arguments);
        Interop::of(cx, arguments.get(0)).read(cx, arguments.get(1), 0)
    })
}

fn set(scope: &mut Scope<'_>, arguments: Root) -> Result<Root> {
    scope.complete(|cx| {
        let arguments = list(cx, &arguments);
        Interop::of(cx, arguments.get(0)).write(cx, arguments.get(1), arguments.get(2), 0)
    })
}

fn unbox<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let this = nth(&arguments, 0);
    let unboxed = this.tag().is_reference().then(|| Interop::of(cx, this).unbox());
    Ok(Values::one(unboxed.flatten().unwrap_or(this)))
}

fn address<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let this = nth(&arguments, 0);
    let address =
        Interop::of(cx, this).as_pointer().ok_or_else(|| unsupported(cx, this, "as_pointer"))?;
    Ok(Values::one(Value::int(address as i64)))
}

fn message<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let message = Interop::of(cx, nth(&arguments, 0)).error_message();
    Ok(Values::one(message.map_or(Value::NIL, IntoValue::into_value)))
}

impl Scope<'_> {
    /// Gets the one value that an outcome stands for, making its call if it is one.
    pub fn complete(
        &mut self,
        start: impl for<'gc> FnOnce(Cx<'gc>) -> Result<Outcome<'gc>>,
    ) -> Result<Root> {
        let (value, arguments) = self.with(|cx| match start(cx)? {
            Outcome::Value(value) => Ok((cx.root(value), None)),
            Outcome::Bool(truth) => Ok((cx.root(truth), None)),
            Outcome::Call(call) => {
                let arguments = call.with_parts(|parts| Values::from_slice(cx, &parts[1..]));
                Ok((cx.root(call.callee), Some(cx.root(arguments))))
            }
            Outcome::Thrown(thrown) => Err(thrown),
        })?;
        let Some(arguments) = arguments else { return Ok(value) };
        let results = self.call(|cx| Ok((value.get(cx), list(cx, &arguments))))?;
        Ok(self.with(|cx| cx.root(list(cx, &results).get(0))))
    }
}
