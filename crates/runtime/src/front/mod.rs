//! What every language needs around its operations: sources, diagnostics, stack traces, the
//! standard streams, and the evaluation of source.

mod console;
mod diagnostic;
mod failure;
mod source;
mod trace;

use std::cell::RefCell;
use std::rc::Rc;

pub use console::Console;
pub use diagnostic::{Diagnostic, SyntaxError};
pub use failure::{Exit, Failure, FailureKind};
pub use source::{Section, Source, SourceKind};
pub use trace::{StackFrame, StackTrace};

use crate::Language;

/// One context's share of these services.
#[derive(Default)]
pub(crate) struct Front {
    pub console: Rc<Console>,
    /// The languages that have been set up, in that order.
    pub ready: RefCell<Vec<&'static Language>>,
    pub escaping: RefCell<Option<trace::Escaping>>,
}
