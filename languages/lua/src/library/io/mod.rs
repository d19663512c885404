//! The `io` module. A file is a userdata that holds a [`Stream`], and closes it when collected.

mod read;
mod stream;

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;
use std::rc::Rc;

use porcini::{Arguments, Cx, Gc, IntoValue, Native, Result, Runtime, Value, Values};

pub use stream::Streams;

use super::arguments::{Args, Argument};
use super::convert::{ToValue, ToValues, ValueList, address};
use super::define::{Draft, Module, captured, leaf, native};
use super::os::{exit_results, shell};
use crate::state::{State, Userdata};
use read::Format;
use stream::{BUFFER_BYTES, Buffering, Stream};

/// The type of files, which is also the key of their metatable in the registry.
const FILE: &str = "FILE*";
/// The keys of the default files in the registry.
const INPUT: &str = "input";
const OUTPUT: &str = "output";
/// The most formats that an iterator over lines takes.
const MAX_FORMATS: usize = 250;

pub fn open(module: &mut Draft<'_>) {
    let (cx, registry) = (module.cx, Module::registry(module.cx));
    let (mut metatable, mut methods) = (Draft::of(registry.inner(FILE)), Draft::new(cx));
    metatable.set("__name", FILE);
    metatable.natives(&[
        ("__close", leaf!(discard)),
        ("__gc", leaf!(discard)),
        ("__tostring", leaf!(to_text)),
    ]);
    methods.natives(&[
        ("close", leaf!(|args| close(args.cx, &Handle::open(args.at(0))?))),
        ("flush", leaf!(|args| flush(args.cx, &Handle::open(args.at(0))?))),
        (
            "lines",
            leaf!(|args| args.give(line_iterator(args, Handle::open(args.at(0))?.value, false)?)),
        ),
        ("read", leaf!(|args| read(args, &Handle::open(args.at(0))?, 1))),
        ("write", leaf!(|args| write(args, &Handle::open(args.at(0))?, 1))),
        ("seek", leaf!(seek)),
        ("setvbuf", leaf!(set_buffering)),
    ]);
    metatable.set("__index", methods.finish());
    metatable.finish();
    module.natives(&[
        ("io.close", leaf!(close_file_or_output)),
        ("io.flush", leaf!(|args| flush(args.cx, &Handle::default(args.cx, OUTPUT)?))),
        ("io.lines", leaf!(lines)),
        ("io.read", leaf!(|args| read(args, &Handle::default(args.cx, INPUT)?, 0))),
        ("io.write", leaf!(|args| write(args, &Handle::default(args.cx, OUTPUT)?, 0))),
        ("io.input", leaf!(|args| redirect(args, INPUT, b"r"))),
        ("io.output", leaf!(|args| redirect(args, OUTPUT, b"w"))),
        ("io.open", leaf!(open_file)),
        ("io.popen", leaf!(open_pipe)),
        ("io.tmpfile", leaf!(open_temporary)),
        ("io.type", leaf!(file_type)),
    ]);
    let Streams { input, output, error, .. } = streams(cx);
    let [input, output, error] = [input, output, error].map(|it| new_file(cx, it.clone()));
    for (name, file) in [("stdin", input), ("stdout", output), ("stderr", error)] {
        module.set(name, file);
    }
    registry.set(INPUT, input);
    registry.set(OUTPUT, output);
}

pub fn streams(cx: Cx<'_>) -> &Streams {
    &State::of(cx).as_ref().streams
}

pub fn path(name: &[u8]) -> &Path {
    OsStr::from_bytes(name).as_ref()
}

/// The system's own words for an error.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(words, _)| words).into()
}

/// Writes to standard output, for a function that has no way to return a failure.
pub fn print(cx: Cx<'_>, text: &[u8]) -> Result<()> {
    let streams = streams(cx);
    streams.write(&streams.output, text).map_err(|error| cannot_print(cx, &error))
}

fn cannot_print(cx: Cx<'_>, error: &io::Error) -> porcini::Thrown {
    cx.fault(format!("cannot write to standard output: {}", describe(error)))
}

/// The results of an action that has worked, or else nil, a message and a code.
pub fn results<'gc>(
    cx: Cx<'gc>,
    outcome: io::Result<impl ToValues<'gc>>,
    name: Option<&[u8]>,
) -> Values<'gc> {
    match outcome {
        Ok(results) => results.to_values(cx),
        Err(error) => {
            let mut message = name.map_or(Vec::new(), |name| [name, b": "].concat());
            message.extend(describe(&error).bytes());
            (Value::NIL, message, i64::from(error.raw_os_error().unwrap_or(0))).to_values(cx)
        }
    }
}

fn new_file(cx: Cx<'_>, stream: Rc<Stream>) -> Value<'_> {
    cx.charge(2 * BUFFER_BYTES);
    if streams(cx).is_short_of_descriptors() {
        cx.request_full_collection();
    }
    let metatable = porcini::Field::new(Module::registry(cx).get(FILE).cast());
    Gc::owning(cx, Userdata { metatable, data: RefCell::new(Box::new(stream)) }).into_value()
}

/// A file, and the stream in it.
struct Handle<'gc> {
    value: Value<'gc>,
    stream: Rc<Stream>,
}

impl<'gc> Handle<'gc> {
    fn of(value: Value<'gc>) -> Option<Self> {
        let stream =
            value.cast::<Gc<Userdata>>()?.data.borrow().downcast_ref::<Rc<Stream>>()?.clone();
        Some(Self { value, stream })
    }

    fn any(argument: Argument<'gc>) -> Result<Self> {
        Self::of(argument.or_nil()).ok_or_else(|| argument.expected(FILE))
    }

    fn open(argument: Argument<'gc>) -> Result<Self> {
        Self::any(argument)?
            .unless_closed()
            .ok_or_else(|| argument.cx.fault("attempt to use a closed file"))
    }

    fn default(cx: Cx<'gc>, role: &str) -> Result<Self> {
        let file = Self::of(Module::registry(cx).get(role)).and_then(Self::unless_closed);
        file.ok_or_else(|| cx.fault(format!("default {role} file is closed")))
    }

    fn unless_closed(self) -> Option<Self> {
        (!self.stream.is_closed()).then_some(self)
    }
}

/// Opens a file in a valid mode.
fn open_named<'gc>(cx: Cx<'gc>, name: &[u8], mode: &[u8]) -> io::Result<Value<'gc>> {
    if !cx.permits(porcini::Permission::Files) {
        return Err(rustix::io::Errno::ACCESS.into());
    }
    let [reads, writes, appends, updates] =
        [b'r', b'w', b'a', b'+'].map(|letter| mode.contains(&letter));
    let is_writable = !reads || updates;
    let mut options = OpenOptions::new();
    options
        .read(reads || updates)
        .write(is_writable)
        .append(appends)
        .truncate(writes)
        .create(!reads);
    Ok(new_file(cx, streams(cx).open(options.open(path(name))?, is_writable, None)))
}

fn open_or_throw<'gc>(cx: Cx<'gc>, name: &[u8], mode: &[u8]) -> Result<Value<'gc>> {
    open_named(cx, name, mode).map_err(|error| {
        cx.fault([b"cannot open file '", name, b"' (", describe(&error).as_bytes(), b")"].concat())
    })
}

fn open_file<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (name, mode) = (args.at(0).bytes()?, args.at(1).bytes_or("r")?);
    let is_valid = matches!(mode, [b'r' | b'w' | b'a', rest @ ..] if rest.strip_prefix(b"+").unwrap_or(rest).iter().all(|&letter| letter == b'b'));
    args.at(1).require(is_valid, "invalid mode")?;
    Ok(results(args.cx, open_named(args.cx, name, mode), Some(name)))
}

fn open_pipe<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, line, mode) = (args.cx, args.at(0).bytes()?, args.at(1).bytes_or("r")?);
    args.at(1).require(matches!(mode, b"r" | b"w"), "invalid mode")?;
    let opened = io::pipe().and_then(|(reader, writer)| {
        let mut command = shell(cx, line);
        let (ours, command): (OwnedFd, _) = match mode {
            b"w" => (writer.into(), command.stdin(Stdio::from(reader))),
            _ => (reader.into(), command.stdout(Stdio::from(writer))),
        };
        Ok(new_file(cx, streams(cx).open(File::from(ours), mode == b"w", Some(command.spawn()?))))
    });
    Ok(results(cx, opened, Some(line)))
}

fn open_temporary<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let opened =
        tempfile::tempfile().map(|file| new_file(args.cx, streams(args.cx).open(file, true, None)));
    Ok(results(args.cx, opened, None))
}

/// `io.input` and `io.output`.
fn redirect<'gc>(args: Args<'_, 'gc>, role: &str, mode: &[u8]) -> Result<Values<'gc>> {
    let (registry, target) = (Module::registry(args.cx), args.at(0));
    if crate::operations::is_text(target.or_nil()) {
        registry.set(role, open_or_throw(args.cx, target.bytes()?, mode)?);
    } else if let Some(file) = target.optional(Handle::open)? {
        registry.set(role, file.value);
    }
    args.give(registry.get(role))
}

fn file_type<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let file = Handle::of(args.at(0).present()?);
    args.give(file.map(|file| if file.stream.is_closed() { "closed file" } else { "file" }))
}

fn to_text<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    match Handle::any(args.at(0))?.unless_closed().and_then(|file| address(args.cx, file.value)) {
        Some(address) => args.give(format!("file ({address:#010x})")),
        None => args.give("file (closed)"),
    }
}

fn close<'gc>(cx: Cx<'gc>, file: &Handle<'gc>) -> Result<Values<'gc>> {
    if streams(cx).is_standard(&file.stream) {
        return Ok((Value::NIL, "cannot close standard file").to_values(cx));
    }
    Ok(match file.stream.close() {
        Ok(Some(status)) => exit_results(cx, status),
        closed => results(cx, closed.map(|_| true), None),
    })
}

fn close_file_or_output<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let file =
        args.values.first().copied().unwrap_or_else(|| Module::registry(args.cx).get(OUTPUT));
    close(args.cx, &Handle::open(Argument::new(args.cx, 0, file))?)
}

fn discard<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    Handle::any(args.at(0))?.stream.abandon();
    args.give(())
}

fn flush<'gc>(cx: Cx<'gc>, file: &Handle<'gc>) -> Result<Values<'gc>> {
    Ok(results(cx, file.stream.flush().map(|()| true), None))
}

fn write<'gc>(args: Args<'_, 'gc>, file: &Handle<'gc>, first: usize) -> Result<Values<'gc>> {
    let (streams, mut outcome) = (streams(args.cx), Ok(()));
    for argument in args.starting_at(first) {
        let mut text = argument.bytes()?;
        if argument.or_nil().cast::<f64>().is_some() {
            // Unlike `tostring`, this does not mark a float that looks like an integer.
            text = text.strip_suffix(b".0").unwrap_or(text);
        }
        outcome = outcome.and_then(|()| streams.write(&file.stream, text));
    }
    match outcome {
        // Programs do not check their writes to a pipe, since a signal ends PUC Lua when it closes.
        Err(error)
            if error.kind() == io::ErrorKind::BrokenPipe && streams.is_standard(&file.stream) =>
        {
            Err(cannot_print(args.cx, &error))
        }
        outcome => Ok(results(args.cx, outcome.map(|()| file.value), None)),
    }
}

/// Reads a value for each format from an index on, until one is not there.
fn read<'gc>(args: Args<'_, 'gc>, file: &Handle<'gc>, first: usize) -> Result<Values<'gc>> {
    let line = (args.values.len() <= first).then_some(Ok(Format::Line { keeps_end: false }));
    let mut values = ValueList::new();
    for format in line.into_iter().chain(args.starting_at(first).map(Format::parse)) {
        let format = format?;
        match streams(args.cx).read(&file.stream, |input| format.read(args.cx, input)) {
            Ok(value) if value.is_nil() => return Ok(Values::one(value).after(args.cx, &values)),
            Ok(value) => values.push(value),
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => {
                return args.cx.check(Err(porcini::OutOfMemory));
            }
            failure => return Ok(results(args.cx, failure, None)),
        }
    }
    args.give(&values[..])
}

fn lines<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let cx = args.cx;
    let Some(name) = args.at(0).optional(Argument::bytes)? else {
        return args.give(line_iterator(args, Handle::default(cx, INPUT)?.value, false)?);
    };
    let file = open_or_throw(cx, name, b"r")?;
    args.give(&[line_iterator(args, file, true)?, Value::NIL, Value::NIL, file][..])
}

/// A function that reads a file in the formats that follow the first argument.
fn line_iterator<'gc>(args: Args<'_, 'gc>, file: Value<'gc>, closes: bool) -> Result<Value<'gc>> {
    args.at(MAX_FORMATS + 1).require(args.values.len() <= MAX_FORMATS + 1, "too many arguments")?;
    let formats = Values::from_slice(args.cx, args.values);
    let state = [file, formats.into_value(), closes.to_value(args.cx)];
    Ok(native(args.cx, "?", Native::Leaf(next_line), &state).into_value())
}

fn next_line<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let file = Handle::of(captured(cx, arguments, 0)).and_then(Handle::unless_closed);
    let file = file.ok_or_else(|| cx.fault("file is already closed"))?;
    let values = read(Args::new(cx, captured::<Values>(cx, arguments, 1).as_slice()), &file, 1)?;
    if !values.get(0).is_nil() {
        return Ok(values);
    }
    if let Some(message) = values.get(1).cast::<Gc<porcini::Str>>() {
        return Err(cx.fault(message.bytes()));
    }
    if captured(cx, arguments, 2) {
        close(cx, &file)?;
    }
    Ok(Values::NONE)
}

fn seek<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (file, offset) = (Handle::open(args.at(0))?, args.at(2).integer_or(0)?);
    let to = match args.at(1).bytes_or("cur")? {
        b"set" => SeekFrom::Start(offset as u64),
        b"cur" => SeekFrom::Current(offset),
        b"end" => SeekFrom::End(offset),
        option => return Err(args.at(1).invalid_option(option)),
    };
    Ok(results(args.cx, file.stream.seek(to).map(|position| position as i64), None))
}

fn set_buffering<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let file = Handle::open(args.at(0))?;
    file.stream.buffering.set(match args.at(1).bytes()? {
        b"no" => Buffering::None,
        b"line" => Buffering::Line,
        b"full" => Buffering::Full,
        option => return Err(args.at(1).invalid_option(option)),
    });
    args.at(2).integer_or(0)?;
    flush(args.cx, &file)
}
