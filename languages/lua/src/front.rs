//! What Porcini asks of Lua in order to evaluate its source for a host or another language.

use porcini::{Cx, Function, Gc, Source, SourceKind, SyntaxError, Value};

use crate::library::convert::write_plainly;
use crate::library::load::Loader;
use crate::syntax::chunk_id;

/// An entry may be an expression, as in the REPL.
pub fn compile<'gc>(cx: Cx<'gc>, source: &Source) -> Result<Gc<'gc, Function<'gc>>, SyntaxError> {
    let mark = if source.kind() == SourceKind::File { "@" } else { "=" };
    let name = format!("{mark}{}", source.name());
    let load = |text: &[u8]| Loader::new(cx).text(text, name.as_bytes());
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
