//! What a client can ask of a stopped guest: its frames, their variables, and evaluation in them.

use porcini_heap::{Cx, Gc, IntoValue, Root, Str, Symbol, Tag, Value, Values};
use porcini_runtime::{
    Frame, Function, Interop, Language, LocalKind, Named, Outcome, Scope, Source, Stack, Thread,
    Thrown,
};
use serde_json::{Value as Json, json};

use super::Stop;
use super::sources::Sources;
use crate::Result;
use crate::functions::FunctionInfo;

/// The most children of a value that are listed at once.
const MAX_CHILDREN: usize = 10_000;
/// The most characters of a string that a variable shows.
const MAX_SHOWN: usize = 10_000;

/// The references that a client has been given during one stop.
pub struct Inspector {
    stop: Stop,
    /// Each with the level of the frame that it was reached from. A reference is an index plus one.
    containers: Vec<(usize, Container)>,
}

#[derive(Clone)]
enum Container {
    Locals,
    Captures,
    Globals,
    Value(Root),
}

/// A variable, or a part of a value.
struct Child<'gc> {
    label: String,
    /// Its position among the locals or the captures, or else its key.
    key: Value<'gc>,
    value: Value<'gc>,
}

/// The level in [`Thread::All`] of the frame that a request names, or of the top one.
pub fn level(arguments: &Json) -> usize {
    arguments["frameId"].as_u64().map_or(0, |id| id.saturating_sub(1) as usize)
}

fn is_builtin(frame: &Frame<'_>) -> bool {
    frame.function.prototype().signature().builtin
}

/// The first frame of the program's own from a level down, with its level.
fn frame_at<'gc>(stack: Stack<'_, 'gc>, level: usize) -> Result<(usize, Frame<'gc>)> {
    let frames = stack.frames(Thread::All, level.saturating_add(8)).into_iter().enumerate();
    frames
        .skip(level)
        .find(|(_, frame)| !is_builtin(frame))
        .ok_or_else(|| "there is no such frame".into())
}

fn text(name: Symbol<'_>) -> String {
    String::from_utf8_lossy(name.bytes()).into()
}

/// Keeps the last of those that have one name, since that hides the others.
fn unhidden<T>(mut all: Vec<T>, name: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    all.reverse();
    all.retain(|item| seen.insert(name(item)));
    all.reverse();
    all
}

impl Container {
    fn children<'gc>(
        &self,
        cx: Cx<'gc>,
        stack: Stack<'_, 'gc>,
        level: usize,
    ) -> Result<Vec<Child<'gc>>> {
        let (level, Frame { function, .. }) = frame_at(stack, level)?;
        let language = function.prototype().language();
        let child = |position: usize, label, value| Child {
            label,
            key: Value::int(position as i64),
            value,
        };
        let children = match self {
            Self::Locals => (stack.locals(Thread::All, level).into_iter().enumerate())
                .filter_map(|(position, local)| match local.kind {
                    // A name in parentheses is that of a language's own variable.
                    LocalKind::Named(name) if !name.bytes().starts_with(b"(") => {
                        Some(child(position, text(name), local.value))
                    }
                    LocalKind::Extra(index) => Some(child(
                        position,
                        format!("...[{}]", index as i64 + language.first_index),
                        local.value,
                    )),
                    _ => None,
                })
                .collect(),
            Self::Captures => (0..function.prototype().capture_count())
                .filter_map(|at| {
                    Some(child(
                        at,
                        text(function.prototype().capture_name(at)?),
                        Function::capture(function, at).get(cx),
                    ))
                })
                .collect(),
            Self::Globals => {
                let mut globals = (language.globals)(cx);
                globals.sort_by_key(|(name, _)| name.bytes());
                globals
                    .into_iter()
                    .map(|(name, value)| Child { label: text(name), key: name.into_value(), value })
                    .collect()
            }
            Self::Value(value) => return Ok(parts(cx, language, value.get(cx))),
        };
        Ok(unhidden(children, |child: &Child| child.label.clone()))
    }

    /// Assigns a local or a capture.
    fn assign<'gc>(
        &self,
        cx: Cx<'gc>,
        stack: Stack<'_, 'gc>,
        level: usize,
        child: &Child<'gc>,
    ) -> Result {
        let ((level, frame), position) =
            (frame_at(stack, level)?, child.key.cast::<i64>().unwrap_or(0) as usize);
        match self {
            Self::Locals => stack.set_local(
                Thread::All,
                level,
                &stack.locals(Thread::All, level)[position],
                child.value,
            ),
            _ => Function::capture(frame.function, position).assign(cx, child.value),
        }
        Ok(())
    }
}

/// The elements, members and entries of a value, as a language would index them.
fn parts<'gc>(cx: Cx<'gc>, language: &Language, value: Value<'gc>) -> Vec<Child<'gc>> {
    let interop = Interop::of(cx, value);
    let (length, mut elements) =
        (interop.array_length().unwrap_or(0) as i64, std::collections::HashSet::new());
    let step = |position| interop.iterate(position).ok().flatten();
    let entries = std::iter::successors(step(0), |entry| step(entry.next)).take(MAX_CHILDREN);
    let child = |porcini_runtime::Entry { mut key, value, .. }| {
        if let Some(index) =
            key.cast::<i64>().filter(|it| (0..length).contains(it) && elements.insert(*it))
        {
            key = Value::int(index + language.first_index);
        }
        let is_name = |name: &Gc<Str>| {
            !name.bytes().is_empty()
                && name.bytes().iter().all(|&it| it.is_ascii_alphanumeric() || it == b'_')
        };
        let label = match key.cast().filter(is_name) {
            Some(name) => String::from_utf8_lossy(name.bytes()).into(),
            None => format!("[{}]", literal(cx, language, key)),
        };
        Child { label, key, value }
    };
    entries.map(child).collect()
}

/// The text of a value, with a string in quotes. It runs no guest code.
fn literal<'gc>(cx: Cx<'gc>, language: &Language, value: Value<'gc>) -> String {
    let Some(string) = value.cast::<Gc<Str>>() else { return (language.show)(cx, value) };
    let shown = String::from_utf8_lossy(&string.bytes()[..string.len().min(MAX_SHOWN)]);
    format!("{shown:?}{}", if string.len() > MAX_SHOWN { "..." } else { "" })
}

/// The text of a value, as the language of the top frame prints it.
pub fn show(scope: &Scope<'_>, value: &Root) -> String {
    scope.with_stack(|cx, stack| {
        let language = frame_at(stack, 0).map(|(_, frame)| frame.function.prototype().language());
        language.map_or(porcini_runtime::show as _, |language| language.show)(cx, value.get(cx))
    })
}

/// Calls the guest, and gives its first result or the text of its error.
fn call(
    scope: &mut Scope<'_>,
    prepare: impl for<'gc> FnOnce(Cx<'gc>) -> Result<(Value<'gc>, Values<'gc>), Thrown>,
) -> Result<Root> {
    let results = scope.call_apart(prepare).map_err(|error| scope.failure(&error).message)?;
    Ok(scope.with(|cx| cx.root(results.get(cx).cast().unwrap_or(Values::NONE).get(0))))
}

fn compile<'gc>(
    cx: Cx<'gc>,
    frame: Frame<'gc>,
    code: &str,
    variables: &[Named<'gc>],
) -> Result<Root> {
    let compiled = (frame.function.prototype().language().compile_within)(
        cx,
        &Source::entry("evaluation", code),
        variables,
    );
    compiled.map(|function| cx.root(function)).map_err(|error| error.diagnostics[0].message.clone())
}

/// The variables that code in a frame sees, each with where it is.
fn visible<'gc>(
    cx: Cx<'gc>,
    stack: Stack<'_, 'gc>,
    level: usize,
) -> Result<Vec<(Container, Child<'gc>)>> {
    let mut all = Vec::new();
    for container in [Container::Captures, Container::Locals] {
        let named = container
            .children(cx, stack, level)?
            .into_iter()
            .filter(|it| !it.label.starts_with('.'));
        all.extend(named.map(|child| (container.clone(), child)));
    }
    Ok(unhidden(all, |(_, child)| child.label.clone()))
}

/// Runs code on copies of a frame's variables, and copies back those that it assigns.
pub fn evaluate(scope: &mut Scope<'_>, level: usize, code: &str) -> Result<Root> {
    let (function, originals) = scope.with_stack(|cx, stack| -> Result<_> {
        let variables = visible(cx, stack, level)?;
        let variables: Vec<Named> =
            variables.iter().map(|(_, it)| (Symbol::new(cx, &it.label), it.value)).collect();
        let originals: Vec<Root> = variables.iter().map(|&(_, value)| cx.root(value)).collect();
        Ok((compile(cx, frame_at(stack, level)?.1, code, &variables)?, originals))
    })?;
    let result = call(scope, |cx| Ok((function.get(cx), Values::NONE)));
    scope.with_stack(|cx, stack| -> Result {
        let function = function.get(cx).cast().expect("it was compiled as one");
        for (index, ((container, child), original)) in
            visible(cx, stack, level)?.into_iter().zip(originals).enumerate()
        {
            let value = Function::capture(function, index).get(cx);
            if !value.is(original.get(cx)) {
                container.assign(cx, stack, level, &Child { value, ..child })?;
            }
        }
        Ok(())
    })?;
    result
}

impl Inspector {
    pub fn new(stop: Stop) -> Self {
        Self { stop, containers: Vec::new() }
    }

    pub fn line(&self) -> Option<u32> {
        self.stop.line
    }

    pub fn error_text(&self, scope: &Scope<'_>) -> Option<String> {
        self.stop.error.as_ref().map(|(error, _)| show(scope, error))
    }

    pub fn answer(
        &mut self,
        scope: &mut Scope<'_>,
        command: &str,
        arguments: &Json,
    ) -> Result<Json> {
        let text = |field: &str| arguments[field].as_str().unwrap_or_default();
        match command {
            "scopes" => {
                let scopes = [
                    ("Locals", Container::Locals),
                    ("Captured", Container::Captures),
                    ("Globals", Container::Globals),
                ];
                let describe = |(name, container)| json!({ "name": name, "expensive": name == "Globals", "variablesReference": self.refer(level(arguments), container) });
                Ok(json!({ "scopes": scopes.map(describe) }))
            }
            "variables" => scope.with_stack(|cx, stack| {
                let (level, container) = self.container(arguments)?;
                let mut variables = Vec::new();
                for Child { label, value, .. } in container.children(cx, stack, level)? {
                    let variable = self.describe(cx, stack, level, cx.root(value), "value")?;
                    variables.push_mut(variable)["name"] = label.into();
                }
                Ok(json!({ "variables": variables }))
            }),
            "evaluate" => {
                let value = evaluate(scope, level(arguments), text("expression"))?;
                scope.with_stack(|cx, stack| {
                    self.describe(cx, stack, level(arguments), value, "result")
                })
            }
            "setVariable" => {
                let (level, container) = self.container(arguments)?;
                let value = evaluate(scope, level, text("value"))?;
                set_variable(scope, (level, container), text("name"), &value)?;
                scope.with_stack(|cx, stack| self.describe(cx, stack, level, value, "value"))
            }
            "exceptionInfo" => {
                let (_, is_caught) = self.stop.error.as_ref().ok_or("no error is being thrown")?;
                let mode = if *is_caught { "always" } else { "unhandled" };
                Ok(
                    json!({ "exceptionId": "error", "description": self.error_text(scope), "breakMode": mode }),
                )
            }
            _ => Err(format!("'{command}' is not supported")),
        }
    }

    fn refer(&mut self, level: usize, container: Container) -> usize {
        self.containers.push((level, container));
        self.containers.len()
    }

    fn container(&self, arguments: &Json) -> Result<(usize, Container)> {
        let index =
            arguments["variablesReference"].as_u64().and_then(|it| (it as usize).checked_sub(1));
        index
            .and_then(|index| self.containers.get(index))
            .cloned()
            .ok_or_else(|| "there are no such variables".into())
    }

    /// An object with a value's type, its reference, and under `field` its text.
    fn describe<'gc>(
        &mut self,
        cx: Cx<'gc>,
        stack: Stack<'_, 'gc>,
        level: usize,
        root: Root,
        field: &str,
    ) -> Result<Json> {
        let (value, language) =
            (root.get(cx), frame_at(stack, level)?.1.function.prototype().language());
        let interop = Interop::of(cx, value);
        let may_have_parts = matches!(value.tag(), Tag::OBJECT | Tag::CUSTOM);
        let has_parts = may_have_parts && matches!(interop.iterate(0), Ok(Some(_)));
        let reference = if has_parts { self.refer(level, Container::Value(root)) } else { 0 };
        let kind = String::from_utf8_lossy(interop.type_name().bytes());
        Ok(
            json!({ field: literal(cx, language, value), "type": kind, "variablesReference": reference }),
        )
    }

    /// The functions of libraries show only between those of the program.
    pub fn stack_trace(
        &self,
        stack: Stack<'_, '_>,
        sources: &mut Sources,
        arguments: &Json,
        first_line: i64,
    ) -> Json {
        let mut frames: Vec<_> = stack
            .frames(Thread::All, usize::MAX)
            .into_iter()
            .enumerate()
            .skip_while(|(_, it)| is_builtin(it))
            .collect();
        while frames.pop_if(|(_, frame)| is_builtin(frame)).is_some() {}
        let count = |field: &str| {
            arguments[field].as_u64().filter(|&count| count > 0).map(|it| it as usize)
        };
        let wanted = frames
            .iter()
            .skip(count("startFrame").unwrap_or(0))
            .take(count("levels").unwrap_or(usize::MAX));
        let describe = |(level, frame): &(usize, Frame)| {
            let function = FunctionInfo::of(&frame.function.prototype());
            let source =
                (!is_builtin(frame)).then(|| sources.describe(&frame.function.prototype()));
            let Some(source) = source.flatten() else {
                let name = if is_builtin(frame) { function.name } else { function.label() };
                return json!({ "id": level + 1, "name": name, "line": 0, "column": 0, "presentationHint": "subtle" });
            };
            let line = self.stop.line.filter(|_| *level == 0).or(frame.line()).unwrap_or(1).max(1);
            json!({ "id": level + 1, "name": function.name, "source": source, "line": i64::from(line) - 1 + first_line, "column": 1 })
        };
        json!({ "stackFrames": wanted.map(describe).collect::<Json>(), "totalFrames": frames.len() })
    }
}

fn set_variable(
    scope: &mut Scope<'_>,
    (level, container): (usize, Container),
    label: &str,
    value: &Root,
) -> Result {
    let rest = scope.with_stack(|cx, stack| -> Result<_> {
        let found =
            container.children(cx, stack, level)?.into_iter().find(|child| child.label == label);
        let (child, frame) = (
            Child { value: value.get(cx), ..found.ok_or("there is no such variable")? },
            frame_at(stack, level)?.1,
        );
        Ok(match &container {
            Container::Locals | Container::Captures => {
                container.assign(cx, stack, level, &child).map(|()| None)?
            }
            Container::Globals => {
                (frame.function.prototype().language().set_global)(
                    cx,
                    Symbol::new(cx, label),
                    child.value,
                );
                None
            }
            Container::Value(parent) => {
                let first = frame.function.prototype().language().first_index;
                match Interop::of(cx, parent.get(cx)).write(cx, child.key, child.value, first) {
                    Ok(Outcome::Call(call)) => Some(call.parts(cx))
                        .map(|(callee, arguments)| (cx.root(callee), cx.root(arguments))),
                    Ok(Outcome::Value(_) | Outcome::Bool(_)) => None,
                    Ok(Outcome::Thrown(_)) | Err(_) => return Err("it cannot be changed".into()),
                }
            }
        })
    })?;
    let Some((callee, arguments)) = rest else { return Ok(()) };
    call(scope, |cx| Ok((callee.get(cx), arguments.get(cx).cast().unwrap_or(Values::NONE))))
        .map(drop)
}
