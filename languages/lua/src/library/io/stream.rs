//! Buffered streams, which know nothing of Lua.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Seek, SeekFrom, Write};
use std::process::{Child, ExitStatus};
use std::rc::{Rc, Weak};

use porcini::Console;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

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
struct Duplex(BufWriter<File>, Option<Rc<Lost>>);

/// Why output has been lost where the program could not be told, or was unlikely to ask.
type Lost = Cell<Option<io::Error>>;

impl Drop for Duplex {
    fn drop(&mut self) {
        if let Some(lost) = &self.1
            && let Err(error) = self.0.flush()
        {
            lost.set(Some(error));
        }
    }
}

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

/// One of the streams of a console, which does the buffering.
#[derive(Clone, Copy, PartialEq)]
enum Standard {
    Input,
    Output,
    Error,
}

impl Standard {
    fn seek(self, console: &Console, to: SeekFrom) -> io::Result<u64> {
        let descriptor = match self {
            _ if console.is_redirected() => return Err(Errno::SPIPE.into()),
            Self::Input => rustix::stdio::stdin(),
            Self::Output => rustix::stdio::stdout(),
            Self::Error => rustix::stdio::stderr(),
        };
        let mut file = File::from(descriptor.try_clone_to_owned()?);
        console.flush()?;
        if self == Self::Input {
            // Reading has gone ahead of where the program is. What can seek does not block.
            file.stream_position()?;
            let ahead = console.read(|input| {
                input.fill_buf().map(<[u8]>::len).inspect(|&ahead| input.consume(ahead))
            })?;
            file.seek_relative(-(ahead as i64))?;
        }
        file.seek(to)
    }
}

/// A file, a pipe or a standard stream. Dropping it closes it.
pub struct Stream {
    standard: Option<(Standard, Rc<Console>)>,
    /// Nothing once it is closed, or if it is a standard stream.
    file: RefCell<Option<BufReader<Duplex>>>,
    process: Cell<Option<Process>>,
    is_writable: bool,
    pub buffering: Cell<Buffering>,
}

impl Stream {
    fn new(file: Option<(File, Rc<Lost>)>, is_writable: bool, process: Option<Child>) -> Self {
        let is_terminal = is_writable && file.as_ref().is_some_and(|(file, _)| file.is_terminal());
        let writer =
            |file| BufWriter::with_capacity(if is_writable { BUFFER_BYTES } else { 0 }, file);
        Self {
            standard: None,
            file: RefCell::new(file.map(|(file, lost)| {
                BufReader::with_capacity(BUFFER_BYTES, Duplex(writer(file), Some(lost)))
            })),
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
        self.standard.is_none() && self.file.borrow().is_none()
    }

    pub fn seek(&self, to: SeekFrom) -> io::Result<u64> {
        match &self.standard {
            Some((standard, console)) => standard.seek(console, to),
            None => self.with(|file| file.seek(to)),
        }
    }

    pub fn flush(&self) -> io::Result<()> {
        match &self.standard {
            Some((_, console)) => console.flush(),
            None => self.with(|file| file.get_mut().0.flush()),
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_writable {
            return Err(Errno::BADF.into());
        }
        match &self.standard {
            Some((Standard::Error, console)) => console.write_error(bytes)?,
            Some((_, console)) => console.write(bytes)?,
            None => self.with(|file| {
                if !file.buffer().is_empty() {
                    // Reading has gone ahead of where the program is.
                    let position = file.stream_position()?;
                    file.seek(SeekFrom::Start(position))?;
                }
                file.get_mut().0.write_all(bytes)
            })?,
        }
        match self.buffering.get() {
            Buffering::None => self.flush(),
            Buffering::Line if bytes.contains(&b'\n') => self.flush(),
            Buffering::Line | Buffering::Full => Ok(()),
        }
    }

    /// Closes it, and says how its command ended if it has one.
    pub fn close(&self) -> io::Result<Option<ExitStatus>> {
        let flushed = self.flush();
        if let Some(mut file) = self.file.take() {
            file.get_mut().1 = None;
        }
        match self.process.take() {
            Some(mut process) => process.0.wait().map(Some),
            None => flushed.map(|()| None),
        }
    }

    /// Closes it for a caller that has no use for the outcome.
    pub fn abandon(&self) {
        self.file.take();
        self.process.take();
    }
}

/// The streams of one context.
pub struct Streams {
    pub input: Rc<Stream>,
    pub output: Rc<Stream>,
    pub error: Rc<Stream>,
    others: RefCell<Vec<Weak<Stream>>>,
    /// Each open file has a reference to it.
    lost: Rc<Lost>,
    /// The fewest files that have been open since descriptors were last short.
    fewest_open: Cell<usize>,
}

impl Streams {
    pub fn standard(console: &Rc<Console>) -> Self {
        let [input, output, error] =
            [Standard::Input, Standard::Output, Standard::Error].map(|standard| {
                let stream = Stream::new(None, standard != Standard::Input, None);
                Rc::new(Stream { standard: Some((standard, console.clone())), ..stream })
            });
        Self {
            input,
            output,
            error,
            others: RefCell::default(),
            lost: Rc::default(),
            fewest_open: Cell::new(0),
        }
    }

    pub fn open(&self, file: File, is_writable: bool, process: Option<Child>) -> Rc<Stream> {
        let stream = Rc::new(Stream::new(Some((file, self.lost.clone())), is_writable, process));
        let mut others = self.others.borrow_mut();
        if others.len() == others.capacity() {
            others.retain(|other| other.strong_count() > 0);
            let live = others.len();
            others.reserve(live);
        }
        others.push(Rc::downgrade(&stream));
        stream
    }

    /// Whether files have taken half of the descriptors that were left when this last held.
    pub fn is_short_of_descriptors(&self) -> bool {
        const FOR_OTHER_USES: usize = 16;
        let open = Rc::strong_count(&self.lost) - 1;
        let fewest = self.fewest_open.get().min(open);
        let limit =
            || getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
        let is_short = open > fewest && open + FOR_OTHER_USES > fewest.midpoint(limit());
        self.fewest_open.set(if is_short { open } else { fewest });
        is_short
    }

    pub fn is_standard(&self, stream: &Rc<Stream>) -> bool {
        stream.standard.is_some()
    }

    pub fn write(&self, stream: &Rc<Stream>, bytes: &[u8]) -> io::Result<()> {
        stream.write(bytes).inspect_err(|error| {
            if Rc::ptr_eq(stream, &self.output) {
                let code = error.raw_os_error();
                self.lost.set(Some(code.map_or(error.kind().into(), io::Error::from_raw_os_error)));
            }
        })
    }

    pub fn read<R>(
        &self,
        stream: &Rc<Stream>,
        action: impl FnOnce(&mut dyn BufRead) -> io::Result<R>,
    ) -> io::Result<R> {
        match &stream.standard {
            Some((Standard::Input, console)) => console.read(action),
            _ => stream.with(|file| action(file)),
        }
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

    /// As [`Streams::flush_all`] at the end of a program, which also fails if output was lost earlier.
    pub fn finish(&self) -> io::Result<()> {
        self.flush_all().and(self.lost.take().map_or(Ok(()), Err))
    }
}
