//! Buffered streams, which know nothing of Lua.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::process::{Child, ExitStatus};
use std::rc::{Rc, Weak};

use rustix::io::Errno;

/// The size of each of a stream's two buffers.
pub const BUFFER_BYTES: usize = 8192;

/// When what has been written goes to the system, apart from when the buffer fills.
#[derive(Clone, Copy)]
pub enum Buffering {
    None,
    Line,
    Full,
}

/// A file whose pending output is written before anything is read.
struct Duplex(BufWriter<File>);

impl Read for Duplex {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.flush()?;
        // The standard library would try again, and so leave a Ctrl-C unanswered.
        self.0.get_mut().read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => io::Error::other("Interrupted system call"),
            _ => error,
        })
    }
}

impl Seek for Duplex {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// The command at the other end of a pipe.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // No one is left to tell how it ended.
        let _ = self.0.wait();
    }
}

/// A file or a pipe. Dropping it closes it.
pub struct Stream {
    /// Nothing once it is closed.
    file: RefCell<Option<BufReader<Duplex>>>,
    process: Cell<Option<Process>>,
    is_writable: bool,
    pub buffering: Cell<Buffering>,
}

impl Stream {
    fn new(file: Option<File>, is_writable: bool, process: Option<Child>) -> Self {
        let is_terminal = is_writable && file.as_ref().is_some_and(File::is_terminal);
        let writer =
            |file| BufWriter::with_capacity(if is_writable { BUFFER_BYTES } else { 0 }, file);
        Self {
            file: RefCell::new(
                file.map(|file| BufReader::with_capacity(BUFFER_BYTES, Duplex(writer(file)))),
            ),
            process: Cell::new(process.map(Process)),
            is_writable,
            buffering: Cell::new(if is_terminal { Buffering::Line } else { Buffering::Full }),
        }
    }

    fn with<R>(
        &self,
        action: impl FnOnce(&mut BufReader<Duplex>) -> io::Result<R>,
    ) -> io::Result<R> {
        action(self.file.borrow_mut().as_mut().ok_or(Errno::BADF)?)
    }

    pub fn is_closed(&self) -> bool {
        self.file.borrow().is_none()
    }

    pub fn seek(&self, to: SeekFrom) -> io::Result<u64> {
        self.with(|file| file.seek(to))
    }

    pub fn flush(&self) -> io::Result<()> {
        self.with(|file| file.get_mut().0.flush())
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_writable {
            return Err(Errno::BADF.into());
        }
        self.with(|file| {
            if !file.buffer().is_empty() {
                // Reading has gone ahead of where the program is.
                let position = file.stream_position()?;
                file.seek(SeekFrom::Start(position))?;
            }
            let writer = &mut file.get_mut().0;
            writer.write_all(bytes)?;
            match self.buffering.get() {
                Buffering::None => writer.flush(),
                Buffering::Line if bytes.contains(&b'\n') => writer.flush(),
                Buffering::Line | Buffering::Full => Ok(()),
            }
        })
    }

    /// Closes it, and says how its command ended if it has one.
    pub fn close(&self) -> io::Result<Option<ExitStatus>> {
        let flushed = self.flush();
        self.file.take();
        match self.process.take() {
            Some(mut process) => process.0.wait().map(Some),
            None => flushed.map(|()| None),
        }
    }
}

/// The streams of one context. Standard output is flushed before either of the other standard
/// streams is used, so that its buffer does not show.
pub struct Streams {
    pub input: Rc<Stream>,
    pub output: Rc<Stream>,
    pub error: Rc<Stream>,
    others: RefCell<Vec<Weak<Stream>>>,
}

impl Streams {
    pub fn standard() -> Self {
        let stream = |standard: &dyn AsFd, is_writable| {
            let file = standard.as_fd().try_clone_to_owned().ok().map(File::from);
            Rc::new(Stream::new(file, is_writable, None))
        };
        let (input, output, error) =
            (stream(&io::stdin(), false), stream(&io::stdout(), true), stream(&io::stderr(), true));
        error.buffering.set(Buffering::None);
        Self { input, output, error, others: RefCell::default() }
    }

    pub fn open(&self, file: File, is_writable: bool, process: Option<Child>) -> Rc<Stream> {
        let stream = Rc::new(Stream::new(Some(file), is_writable, process));
        let mut others = self.others.borrow_mut();
        if others.len() == others.capacity() {
            others.retain(|other| other.strong_count() > 0);
            let live = others.len();
            others.reserve(live);
        }
        others.push(Rc::downgrade(&stream));
        stream
    }

    pub fn is_standard(&self, stream: &Rc<Stream>) -> bool {
        [&self.input, &self.output, &self.error]
            .into_iter()
            .any(|standard| Rc::ptr_eq(standard, stream))
    }

    /// What a failed flush leaves in the buffer is tried again later, and reported then.
    fn show_output(&self) {
        let _ = self.output.flush();
    }

    pub fn write(&self, stream: &Rc<Stream>, bytes: &[u8]) -> io::Result<()> {
        if Rc::ptr_eq(stream, &self.error) {
            self.show_output();
        }
        stream.write(bytes)
    }

    pub fn read<R>(
        &self,
        stream: &Rc<Stream>,
        action: impl FnOnce(&mut dyn BufRead) -> io::Result<R>,
    ) -> io::Result<R> {
        stream.with(|file| {
            if Rc::ptr_eq(stream, &self.input) && file.buffer().is_empty() {
                self.show_output();
            }
            action(file)
        })
    }

    /// Writes to standard error, after which there is nowhere to report a failure.
    pub fn report(&self, message: &[u8]) {
        let _ = self.write(&self.error, message);
    }

    /// Flushes every open stream, and gives the first failure.
    pub fn flush_all(&self) -> io::Result<()> {
        let others = self.others.borrow();
        let all = others
            .iter()
            .filter_map(Weak::upgrade)
            .chain([self.output.clone(), self.error.clone()]);
        let outcomes: Vec<_> =
            all.filter(|stream| !stream.is_closed()).map(|stream| stream.flush()).collect();
        outcomes.into_iter().collect()
    }
}
