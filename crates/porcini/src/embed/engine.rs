//! Engines, and the contexts that they make.

use std::io::{self, BufRead, Write};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::Guest;
use super::handle::Shared;
use crate::{Interrupter, Language, Limit, Limits, Options, Permission, Runtime, Source};

/// The settings of contexts: their language, what they may do, and their limits. It is cheap to
/// clone, and any thread may use it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Engine {
    language: &'static Language,
    options: Options,
}

impl Engine {
    /// An engine for a language, with no permission and no limit.
    pub fn new(language: &'static Language) -> Self {
        Self { language, options: Options { permissions: Vec::new(), ..Options::default() } }
    }

    /// Grants a permission.
    pub fn allow(mut self, permission: Permission) -> Self {
        self.options.permissions.push(permission);
        self
    }

    /// Lets guests evaluate the source of a language.
    pub fn allow_language(mut self, language: &'static Language) -> Self {
        self.options.languages.push(language);
        self
    }

    /// Sets the limits. Those on time and work start afresh at each call from the host.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.options.limits = limits;
        self
    }

    /// Supplies the source of the modules that guests ask for by name, or `None` for one that it
    /// does not know. It needs no permission.
    pub fn modules(
        mut self,
        find: impl Fn(&str) -> Option<Source> + Send + Sync + 'static,
    ) -> Self {
        self.options.modules = Some(crate::Modules(Arc::new(find)));
        self
    }

    /// Changes any other option, such as `jit` or `trace_compilation`.
    pub fn configure(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// A new context, with its language's library. Its standard input is empty, and its output goes
    /// to that of the process.
    pub fn context(&self) -> Context {
        let mut owner = crate::context(self.options.clone());
        // SAFETY: the context keeps the owner, never runs it, and drops it after the guest.
        let scope = unsafe { owner.outermost_scope() };
        let shared = scope.with(|cx| {
            cx.console().set_input(io::empty());
            cx.set_up(self.language);
            super::object::set_up(cx);
            super::collection::set_up(cx);
            Shared::install(cx, self.language)
        });
        Context {
            guest: Guest::new(scope, shared, true),
            #[cfg(feature = "tools")]
            tools: None,
            owner,
        }
    }
}

/// One heap with its globals. It can move between threads, and shares nothing with any other.
///
/// Dropping it runs the guest's finalizers, within the limits, and frees all that it holds.
pub struct Context {
    guest: Guest<[(); 0]>,
    #[cfg(feature = "tools")]
    tools: Option<crate::Tools>,
    owner: crate::Context,
}

// SAFETY: what is not `Send` in it is shared only within it. The host gets no `Cx`, `Root` or `Rc`
// from it, and everything that the host puts in it is `Send`.
unsafe impl Send for Context {}

impl Context {
    /// A way for another thread to stop the guest.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.guest.scope.with(|cx| cx.interrupter().clone()))
    }

    /// Replaces the guest's standard input.
    pub fn set_input(&mut self, input: impl BufRead + Send + 'static) {
        self.guest.scope.with(|cx| cx.console().set_input(input));
    }

    /// Replaces the guest's standard output. It is flushed at the end of each call.
    pub fn set_output(&mut self, output: impl Write + Send + 'static) {
        self.guest.scope.with(|cx| cx.console().set_output(output));
    }

    /// Replaces the guest's standard error.
    pub fn set_error(&mut self, error: impl Write + Send + 'static) {
        self.guest.scope.with(|cx| cx.console().set_error(error));
    }

    /// What its compiler has done so far.
    pub fn counters(&self) -> crate::Counters {
        self.owner.counters().clone()
    }
}

#[cfg(feature = "tools")]
impl Context {
    /// Starts the debugger, profilers or coverage, as the options of the same names do. Any that
    /// were running are finished first.
    pub fn start_tools(&mut self, options: &crate::ToolOptions) -> super::Result<()> {
        self.finish_tools()?;
        let mut tools = crate::Tools::prepare(options).map_err(tool_failure)?;
        self.enter(|guest| {
            tools.start(&mut guest.scope);
            Ok(())
        })?;
        self.tools = Some(tools);
        Ok(())
    }

    /// Writes the tools' reports. Dropping the context does so too.
    pub fn finish_tools(&mut self) -> super::Result<()> {
        self.tools.take().map_or(Ok(()), |tools| tools.finish(0).map_err(tool_failure))
    }
}

#[cfg(feature = "tools")]
fn tool_failure(message: String) -> super::Error {
    super::Error::new(super::ErrorKind::Io, message)
}

impl Deref for Context {
    type Target = Guest;

    #[inline]
    fn deref(&self) -> &Guest {
        &self.guest
    }
}

impl DerefMut for Context {
    #[inline]
    fn deref_mut(&mut self) -> &mut Guest {
        &mut self.guest
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.owner.is_poisoned() && !std::thread::panicking() {
            self.owner.heap().finalize_everything();
            // No one is left to tell of a failure.
            if self.owner.heap().has_ready_finalizers() {
                let _ = self.enter(|guest| guest.attempt(|scope| scope.finalize_everything()));
            }
            let _ = self.guest.scope.flush();
            #[cfg(feature = "tools")]
            let _ = self.finish_tools();
        }
    }
}

/// Stops a context's guest from any thread. It may outlive the context.
#[derive(Clone)]
pub struct Canceller(Interrupter);

impl Canceller {
    /// Ends the call that is running, or else the next, with [`Limit::Cancelled`].
    pub fn cancel(&self) {
        self.0.abort(Limit::Cancelled);
    }
}
