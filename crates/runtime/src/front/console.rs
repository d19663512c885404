//! The standard streams of a context, which its languages share so that their output keeps its order.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufWriter, IsTerminal, Read, Write};

type Sink = Box<dyn Write + Send>;

/// A context's standard input, output and error. They start as those of the process.
///
/// Output is buffered, by the line if it goes to a terminal. It is flushed before either of the
/// other streams is used.
pub struct Console {
    input: RefCell<Option<Box<dyn BufRead + Send>>>,
    output: RefCell<BufWriter<Sink>>,
    error: RefCell<Sink>,
    flushes_lines: Cell<bool>,
    is_redirected: Cell<bool>,
}

impl Default for Console {
    fn default() -> Self {
        Self {
            input: RefCell::default(),
            output: RefCell::new(BufWriter::new(Box::new(standard_output()))),
            error: RefCell::new(Box::new(io::stderr())),
            flushes_lines: Cell::new(io::stdout().is_terminal()),
            is_redirected: Cell::new(false),
        }
    }
}

impl Console {
    /// Writes to standard output.
    #[inline]
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.output.borrow_mut().write_all(bytes)?;
        if self.flushes_lines.get() && bytes.contains(&b'\n') { self.flush() } else { Ok(()) }
    }

    /// Writes to standard output, for `write!` and `writeln!`.
    pub fn write_fmt(&self, text: std::fmt::Arguments<'_>) -> io::Result<()> {
        self.output.borrow_mut().write_fmt(text)?;
        if self.flushes_lines.get() { self.flush() } else { Ok(()) }
    }

    /// Passes on the output that is waiting.
    pub fn flush(&self) -> io::Result<()> {
        self.output.borrow_mut().flush()
    }

    /// Whether any output is waiting.
    #[inline]
    pub fn has_waiting_output(&self) -> bool {
        !self.output.borrow().buffer().is_empty()
    }

    /// Writes to standard error.
    pub fn write_error(&self, bytes: &[u8]) -> io::Result<()> {
        // What a failed flush leaves in the buffer is tried again later, and reported then.
        let _ = self.flush();
        self.error.borrow_mut().write_all(bytes)
    }

    /// Reads from standard input.
    pub fn read<R>(&self, action: impl FnOnce(&mut dyn BufRead) -> R) -> R {
        let _ = self.flush();
        match &mut *self.input.borrow_mut() {
            Some(input) => action(input),
            None => action(&mut Interruptible(io::stdin().lock())),
        }
    }

    /// Replaces standard input.
    pub fn set_input(&self, input: impl BufRead + Send + 'static) {
        self.is_redirected.set(true);
        self.input.replace(Some(Box::new(input)));
    }

    /// Replaces standard output. What is waiting goes to the old one.
    pub fn set_output(&self, output: impl Write + Send + 'static) {
        self.is_redirected.set(true);
        self.flushes_lines.set(false);
        self.output.replace(BufWriter::new(Box::new(output)));
    }

    /// Replaces standard error.
    pub fn set_error(&self, error: impl Write + Send + 'static) {
        self.is_redirected.set(true);
        drop(self.error.replace(Box::new(error)));
    }

    /// Whether any stream is no longer that of the process.
    pub fn is_redirected(&self) -> bool {
        self.is_redirected.get()
    }
}

/// Input whose reads a signal ends. The standard library would try again, and so leave a Ctrl-C
/// unanswered.
struct Interruptible<R>(R);

fn as_final(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::Interrupted => io::Error::other("Interrupted system call"),
        _ => error,
    }
}

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(as_final)
    }
}

impl<R: BufRead> BufRead for Interruptible<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf().map_err(as_final)
    }

    fn consume(&mut self, count: usize) {
        self.0.consume(count);
    }
}

/// The descriptor itself: [`io::Stdout`] would buffer again, and hides the failure of a bad one.
#[cfg(unix)]
fn standard_output() -> impl Write + Send {
    struct Descriptor;

    impl Write for Descriptor {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            Ok(rustix::io::write(io::stdout(), bytes)?)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    Descriptor
}

#[cfg(not(unix))]
use std::io::stdout as standard_output;
