//! The errors that a host gets, and their way into the guest and back.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::Handle;
use super::handle::Shared;
use crate::{Cx, Failure, FailureKind, Limit, Runtime, Scope, StackTrace, Subject, Thrown};

/// The result of anything that a host asks of a guest.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why something that the host asked for did not happen. The context is still usable.
///
/// It displays as its message, and with `{:#}` as a report with the source line and the stack.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    failure: Failure,
    value: Option<Handle>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source does not compile, and none of it ran.
    Syntax,
    /// The guest threw a value or met a fault, which may be the error of a host function.
    Runtime,
    /// A value is not of the type that was wanted.
    Conversion,
    /// A handle belongs to another context.
    WrongContext,
    /// The guest passed a limit, or was cancelled.
    Limit(Limit),
    /// The guest asked to exit with this status. The process goes on.
    Exit(u8),
    /// A host function panicked.
    Panic,
    /// Standard output, or a tool's report, could not be written.
    Io,
}

impl Error {
    /// An error of the kind [`ErrorKind::Runtime`], for a host function to return.
    pub fn runtime(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Runtime, message)
    }

    /// An error of the kind [`ErrorKind::Conversion`].
    pub fn conversion(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Conversion, message)
    }

    #[cold]
    pub(super) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let failure = Failure::new(FailureKind::Runtime, message.to_string());
        Self(Box::new(Details { kind, failure, value: None, cause: None }))
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The guest's calls that were in progress.
    pub fn trace(&self) -> &StackTrace {
        &self.0.failure.trace
    }

    /// The value that the guest threw.
    pub fn value(&self) -> Option<&Handle> {
        self.0.value.as_ref()
    }

    /// Whether it ends the whole run, so that neither the guest nor a host function may go on.
    pub(super) fn is_final(&self) -> bool {
        match self.kind() {
            ErrorKind::Limit(limit) => limit != Limit::Stack,
            kind => matches!(kind, ErrorKind::Exit(_) | ErrorKind::Panic),
        }
    }

    /// Says in which part of a larger value a conversion failed.
    #[cold]
    pub(super) fn within(mut self, part: impl fmt::Display) -> Self {
        self.0.failure.message = format!("{part}: {}", self.0.failure.message);
        self
    }

    /// What a host function has returned.
    #[cold]
    pub(super) fn of_host(cause: Cause) -> Self {
        cause.downcast().map(|own| *own).unwrap_or_else(|cause| {
            let mut error = Self::runtime(&cause);
            error.0.cause = Some(cause.into());
            error
        })
    }

    #[cold]
    pub(super) fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref().copied()).unwrap_or("no message");
        Self::new(ErrorKind::Panic, format_args!("a host function panicked: {text}"))
    }

    /// Sends it into the guest.
    #[cold]
    pub(super) fn raise(self, cx: Cx<'_>, subject: Subject) -> Thrown {
        let shared = Shared::of(cx);
        let thrown = match self.value().map(|value| shared.get(cx, value)) {
            _ if self.is_final() => return cx.abort(self),
            Some(Ok(value)) => cx.throw(value),
            _ => cx.blame(subject, self.to_string()),
        };
        shared.raised.replace(Some(self));
        thrown
    }

    /// Takes the error that has come out of the guest.
    #[cold]
    pub(super) fn catch(scope: &mut Scope<'_>, thrown: Thrown) -> Self {
        let caught = scope.catch(thrown);
        let mut error = Self::from(scope.failure(&caught));
        match caught {
            crate::Error::Thrown(value) => scope.with(|cx| {
                let shared = Shared::of(cx);
                // A language adds its own words, such as a position, to those of the host.
                let is_same = |raised: &Self| error.to_string().contains(&raised.to_string());
                error.0.cause = shared.raised.take().filter(is_same).and_then(|it| it.0.cause);
                error.0.value = Some(shared.keep(cx, value.get(cx)));
            }),
            crate::Error::Aborted(reason) => {
                if let Ok(mut inner) = reason.downcast::<Self>() {
                    if inner.trace().frames.is_empty() {
                        inner.0.failure.trace = error.0.failure.trace;
                    }
                    return *inner;
                }
            }
        }
        error
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.kind {
            FailureKind::Syntax(_) => ErrorKind::Syntax,
            FailureKind::Io => ErrorKind::Io,
            FailureKind::Exit(exit) => ErrorKind::Exit(exit.status),
            FailureKind::Limit(limit) => ErrorKind::Limit(limit),
            _ => ErrorKind::Runtime,
        };
        Self(Box::new(Details { kind, failure, value: None, cause: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failure = &self.0.failure;
        if f.alternate() { f.write_str(&failure.annotated(false)) } else { failure.fmt(f) }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {self:#}", self.kind())
    }
}

/// The source is the error of the host function that it began as.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0.cause.as_ref()?)
    }
}
