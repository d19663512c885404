//! Stack traces. One is taken only of an error that is on its way to Rust code, while the stack is
//! still whole, so an error that the guest catches costs nothing here.

use std::fmt;
use std::ops::ControlFlow;

use porcini_heap::Root;

use crate::bytecode::HandlerKind;
use crate::machine::Vm;
use crate::machine::frames::{Cursor, Entry, Marker};
use crate::{Frame, Language, Section, Source};

/// The calls that were in progress, innermost first, whatever their tiers, coroutines and
/// languages. It displays as a line for each.
#[derive(Clone, Debug, Default)]
pub struct StackTrace {
    /// At most [`StackTrace::MAX_FRAMES`].
    pub frames: Vec<StackFrame>,
    /// Whether there were more.
    pub is_truncated: bool,
}

/// One call of a [`StackTrace`].
#[derive(Clone, Debug)]
pub struct StackFrame {
    /// The name of its function, which may be empty.
    pub function: Box<str>,
    /// The language of its function.
    pub language: &'static Language,
    /// The line that it had reached, unless the function is native or built in.
    pub section: Option<Section>,
}

impl StackTrace {
    /// The most frames that a trace holds.
    pub const MAX_FRAMES: usize = 64;

    /// The innermost place that is in a source.
    pub fn section(&self) -> Option<&Section> {
        self.frames.iter().find_map(|frame| frame.section.as_ref())
    }
}

impl From<&Frame<'_>> for StackFrame {
    fn from(frame: &Frame<'_>) -> Self {
        let prototype = frame.function.prototype();
        let source = || prototype.text().cloned().unwrap_or(Source::new(prototype.source(), ""));
        let line = frame.line().filter(|_| !prototype.signature().builtin);
        Self {
            function: prototype.signature().name.as_str().into(),
            language: prototype.language(),
            section: line.map(|line| source().line(line)),
        }
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.function.is_empty() { "<anonymous>" } else { &self.function };
        match &self.section {
            Some(section) => write!(f, "{name} ({section})"),
            None => write!(f, "{name} (built in)"),
        }
    }
}

impl fmt::Display for StackTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        let calls: Vec<_> = self.frames.iter().map(StackFrame::to_string).collect();
        for run in calls.chunk_by(String::eq) {
            lines.push(match run {
                [only] => format!("  at {only}"),
                _ => format!("  at {}, {} times", run[0], run.len()),
            });
        }
        lines.extend(self.is_truncated.then(|| "  ...".to_owned()));
        f.write_str(&lines.join("\n"))
    }
}

/// The trace of the latest error that no guest handler was waiting for.
pub(crate) struct Escaping {
    /// Nothing for an abort.
    error: Option<Root>,
    trace: StackTrace,
}

impl Vm {
    /// Takes the trace of an error or an abort that is about to pop frames, unless it has one or
    /// the guest will catch it.
    #[cold]
    pub(crate) fn keep_trace(&self, top: Cursor, error: Option<&Root>) {
        if self.has_trace_of(error) || error.is_some() && self.guest_catches(top) {
            return;
        }
        let mut trace = StackTrace::default();
        let walked = self.walk(top, &mut |entry| {
            match entry {
                Entry::Frame(..) if trace.frames.len() == StackTrace::MAX_FRAMES => {
                    return ControlFlow::Break(());
                }
                Entry::Frame(frame, _) => trace.frames.push((&frame).into()),
                Entry::Marker(_) => {}
            }
            ControlFlow::Continue(())
        });
        trace.is_truncated = walked.is_break();
        self.front.escaping.replace(Some(Escaping { error: error.cloned(), trace }));
    }

    /// Gives up the trace of an error or an abort. It is empty if that never passed a guest frame.
    pub(crate) fn take_trace(&self, error: Option<&Root>) -> StackTrace {
        let is_kept = self.has_trace_of(error);
        self.front.escaping.take().filter(|_| is_kept).map(|kept| kept.trace).unwrap_or_default()
    }

    fn has_trace_of(&self, error: Option<&Root>) -> bool {
        self.front.escaping.borrow().as_ref().is_some_and(|kept| match (&kept.error, error) {
            (Some(kept), Some(error)) => kept.get(self.cx()).is(error.get(self.cx())),
            (kept, error) => kept.is_none() && error.is_none(),
        })
    }

    /// Whether a handler lies between the top and the nearest call from Rust.
    fn guest_catches(&self, top: Cursor) -> bool {
        let mut catches = false;
        let _ = self.walk(top, &mut |entry| {
            match entry {
                Entry::Marker(Marker::Host) => return ControlFlow::Break(()),
                Entry::Marker(marker) => {
                    catches = matches!(marker, Marker::Finalizer | Marker::Apart)
                }
                Entry::Frame(frame, _) => {
                    catches = frame.function.prototype().bytecode().is_some_and(|code| {
                        code.handlers_at(frame.index).any(|it| it.kind != HandlerKind::Finally)
                    });
                }
            }
            if catches { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        catches
    }
}
