//! What Porcini asks of Lua in order to evaluate its source for a host or another language.

use porcini::{
    Cx, Function, Gc, IntoValue, Named, Source, SourceKind, Str, Symbol, SyntaxError, Value,
};

use crate::library::convert::write_plainly;
use crate::library::load::{Loaded, Loader};
use crate::lower::compile_as;
use crate::origin::Origin;
use crate::syntax::{Setting, chunk_id};
use crate::{State, table};

/// An entry may be an expression, as in the REPL.
pub fn compile<'gc>(cx: Cx<'gc>, source: &Source) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
    compile_by(source, |text, name| Loader::new(cx).text(text, name))
}

pub fn compile_within<'gc>(
    cx: Cx<'gc>,
    source: &Source,
    variables: &[Named<'gc>],
) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
    let environment = (Symbol::new(cx, "_ENV"), State::of(cx).globals.into_value());
    let is_missing = variables.iter().all(|&(name, _)| name != environment.0);
    let variables = variables.iter().copied().chain(is_missing.then_some(environment));
    let (outer, values): (Vec<_>, Vec<_>) =
        variables.map(|(name, value)| ((name.bytes().into(), None), value)).unzip();
    compile_by(source, |text, name| {
        let setting = Setting { outer: outer.clone(), ..Setting::default() };
        let prototype = compile_as(cx, Origin::excerpt(Some(name), text.into(), setting), false)?;
        Ok(Function::new(cx, prototype, &values))
    })
}

pub fn globals(cx: Cx<'_>) -> Vec<Named<'_>> {
    let fields = table::entries(State::of(cx).globals);
    fields
        .filter_map(|(key, value)| Some((Symbol::new(cx, key.cast::<Gc<Str>>()?.bytes()), value)))
        .collect()
}

/// `load` takes a text and the name of its chunk.
fn compile_by<'gc>(
    source: &Source,
    load: impl Fn(&[u8], &[u8]) -> Loaded<'gc>,
) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
    let mark = if source.kind() == SourceKind::File { "@" } else { "=" };
    let name = format!("{mark}{}", source.name());
    let load = |text: &[u8]| load(text, name.as_bytes());
    if source.kind() == SourceKind::Entry
        && let Ok(expression) = load(&[b"return ", source.bytes()].concat())
    {
        return Ok(expression);
    }
    load(source.bytes()).map_err(|message| {
        let located = message.strip_prefix(&*chunk_id(name.as_bytes())).unwrap_or(&message);
        let located = String::from_utf8_lossy(located);
        let (line, message) = located.split_once(": ").unwrap_or(("", &located));
        let line = line.trim_start_matches(':').parse().unwrap_or(1);
        SyntaxError {
            is_incomplete: message.ends_with("<eof>"),
            ..source.line(line).error(message)
        }
    })
}

/// As for `load`, the first upvalue gets the environment.
pub fn with_environment<'gc>(
    cx: Cx<'gc>,
    chunk: Gc<'gc, Function<'gc>>,
    environment: Value<'gc>,
) -> Gc<'gc, Function<'gc>> {
    let mut upvalues = vec![Value::NIL; chunk.prototype().capture_count()];
    upvalues.iter_mut().take(1).for_each(|first| *first = environment);
    Function::new(cx, chunk.prototype(), &upvalues)
}

pub fn show<'gc>(cx: Cx<'gc>, value: Value<'gc>) -> String {
    let mut text = Vec::new();
    write_plainly(cx, &mut text, value);
    String::from_utf8_lossy(&text).into_owned()
}
