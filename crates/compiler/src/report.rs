//! `--trace-compilation` and `--dump-graphs`.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use porcini_graph::{ExitReason, Graph, Node, Op};
use porcini_heap::Gc;
use porcini_runtime::internal::{Decoded, Start, Vm};
use porcini_runtime::{Frame, Prototype};

use crate::code::Code;

/// A closed standard error must not stop the guest.
fn say(message: impl Display) {
    let _ = writeln!(std::io::stderr(), "[porcini] {message}");
}

fn name<'a>(prototype: &'a Prototype<'_>) -> &'a str {
    Some(&*prototype.signature().name)
        .filter(|name| !name.is_empty())
        .unwrap_or("anonymous function")
}

/// Prints a line about a unit of code, if tracing is on.
pub fn trace<D: Display>(vm: &Vm, event: &str, code: &Code<'_>, detail: impl FnOnce() -> D) {
    if vm.options.trace_compilation {
        let prototype = &*code.prototype;
        let (part, line) = match (code.start, prototype.bytecode()) {
            (Start::Loop(index), Some(bytecode)) => ("a loop in ", bytecode.line(index)),
            _ => ("", prototype.signature().line),
        };
        say(format_args!(
            "{event} {part}{} ({}:{line}): {}",
            name(prototype),
            prototype.source(),
            detail()
        ));
    }
}

/// The end of a compilation's line, if tracing is on: the boundaries that it calls, apart from the
/// cold ones. Each is named by the last two parts of its path.
pub fn boundaries(vm: &Vm, graph: &Graph) -> String {
    if !vm.options.trace_compilation {
        return String::new();
    }
    let name_of = |node: Node| match graph[node].op {
        Op::Call(boundary) if !boundary.cold => {
            let path = boundary.name();
            let start = path.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2);
            Some(path[start..].to_owned())
        }
        _ => None,
    };
    let names: BTreeSet<_> = graph.instructions().filter_map(name_of).collect();
    let list = Vec::from_iter(names).join(", ");
    if list.is_empty() { list } else { format!("; boundaries: {list}") }
}

/// Where and why a frame left compiled code.
pub fn explain<'gc>(
    reason: ExitReason,
    code: &Code<'gc>,
    origin: Option<usize>,
    frame: Frame<'gc>,
) -> String {
    let holds_origin = |&prototype: &Gc<'gc, Prototype<'gc>>| {
        Some((prototype, prototype.bytecode()?.locate(origin? as *const _)?.1))
    };
    let found = code.evaluated.borrow().iter().find_map(holds_origin);
    let (prototype, index) = found.unwrap_or((frame.function.prototype(), frame.index));
    let operation = match prototype.bytecode().map(|code| code.decode(index)) {
        Some(Decoded::Operation { info, .. }) => info.name,
        _ => "a call",
    };
    let why = match reason {
        ExitReason::Operands => format!("{operation} met a new kind of operand"),
        ExitReason::Unreached => "it took a path that had never run".into(),
        ExitReason::Profile => format!("{operation} met a case that its profile had not seen"),
        ExitReason::Callee => {
            "a call reached another function, or had another number of arguments".into()
        }
        ExitReason::Result => "a call gave another number of results".into(),
        ExitReason::LoopEnd => "its loop ended".into(),
        ExitReason::Error => "an error was thrown".into(),
        ExitReason::Invalidated => "the code had been invalidated".into(),
        ExitReason::Interrupt => "a safepoint or a probe had work to do".into(),
        ExitReason::Stress => "the stress mode asked for it".into(),
    };
    format!(
        "at {}:{} in {}, {why}",
        prototype.source(),
        prototype.bytecode().map_or(0, |code| code.line(index)),
        name(&prototype)
    )
}

/// The start of the file names for one compilation. Only letters and digits of the guest's name
/// get into it.
pub fn dump_stem(folder: &Path, number: u64, prototype: &Prototype<'_>) -> PathBuf {
    let name: String = name(prototype)
        .chars()
        .take(40)
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect();
    folder.join(format!("{number:04}-{name}"))
}

pub fn dump(stem: &Path, phase: &str, graph: &Graph) {
    let path = stem.with_added_extension(format!("{phase}.ir"));
    let written = stem
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(&path, graph.to_string()));
    if let Err(error) = written {
        say(format_args!("cannot write {}: {error}", path.display()));
    }
}
