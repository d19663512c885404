//! Loading chunks: `load`, `loadfile` and `dofile`.

use std::io::Read;

use porcini::{
    Cx, Error, Function, Gc, IntoValue, Permission, Prototype, Result, Root, Runtime, Value, Values,
};

use super::arguments::{Args, Argument, Invocation, Source};
use super::convert::{ToValue, ValueList, append_text};
use super::define::{Arity, Draft, bytecode, leaf, native, scoped};
use super::io::{describe, path};
use crate::lower::compile_as;
use crate::origin::Origin;
use crate::syntax::skip_file_prefix;
use crate::{State, dump};

/// A chunk's main function, or the message that says why there is none.
pub type Loaded<'gc> = Result<Gc<'gc, Function<'gc>>, Vec<u8>>;

pub fn open(globals: &mut Draft<'_>) {
    globals.natives(&[("load", scoped!(load)), ("loadfile", leaf!(load_file))]);
    globals.add(bytecode(globals.cx, "dofile", Arity::Fixed, |cx, tree, [name]| {
        let load = tree.constant(native(cx, "dofile", leaf!(load_file_or_throw), &[]));
        let chunk = tree.call(load, &[name], None);
        let results = tree.call_for_all(chunk, &[], None);
        tree.return_values(&[], Some(results))
    }));
}

/// Which kinds of chunk are accepted, and the environment that they get.
#[derive(Clone, Copy)]
pub struct Loader<'gc> {
    cx: Cx<'gc>,
    mode: &'gc [u8],
    environment: Value<'gc>,
}

impl<'gc> Loader<'gc> {
    pub fn new(cx: Cx<'gc>) -> Self {
        Self { cx, mode: b"bt", environment: State::of(cx).globals.into_value() }
    }

    /// From the two arguments that start at an index.
    fn from_arguments(args: Args<'_, 'gc>, index: usize) -> Result<Self> {
        let usual = Self::new(args.cx);
        let environment = args.values.get(index + 1).copied().unwrap_or(usual.environment);
        Ok(Self { mode: args.at(index).bytes_or("bt")?, environment, ..usual })
    }

    /// Loads a chunk of either kind. Its first upvalue gets the environment.
    pub fn text(self, source: impl AsRef<[u8]> + Into<Box<[u8]>>, name: &[u8]) -> Loaded<'gc> {
        self.admit(source.as_ref())?;
        let origin = match is_binary(source.as_ref()) {
            true => dump::read(source.as_ref()).map_err(|refusal| refuse(name, &refusal))?,
            false => Origin::new(name, source),
        };
        Ok(self.close(compile_as(self.cx, origin, false)?))
    }

    /// The same for a string of the guest's, which it may well load again.
    fn string(self, source: &[u8], name: &[u8]) -> Loaded<'gc> {
        if is_binary(source) {
            return self.text(source, name);
        }
        self.admit(source)?;
        let compile = || crate::lower::compile(self.cx, source, name);
        Ok(self.close(super::RecentChunks::find_or(self.cx, (source, name), compile)?))
    }

    fn close(self, chunk: Gc<'gc, Prototype<'gc>>) -> Gc<'gc, Function<'gc>> {
        let values = std::iter::once(self.environment).chain(std::iter::repeat(Value::NIL));
        Function::new(self.cx, chunk, &values.take(chunk.capture_count()).collect::<ValueList>())
    }

    fn admit(self, source: &[u8]) -> Result<(), Vec<u8>> {
        let is_binary = is_binary(source);
        let kind = if is_binary { "binary" } else { "text" };
        if !self.mode.contains(&kind.as_bytes()[0]) {
            let mode = self.mode.escape_ascii();
            return Err(format!("attempt to load a {kind} chunk (mode is '{mode}')").into());
        }
        if is_binary && !self.cx.permits(Permission::BinaryChunks) {
            return Err("attempt to load a binary chunk (no permission for binary chunks)".into());
        }
        Ok(())
    }

    /// Loads a file, or else standard input.
    pub fn file(self, name: Option<&[u8]>) -> Loaded<'gc> {
        let failure = |action: &str, error| {
            [
                b"cannot ",
                action.as_bytes(),
                b" ",
                name.unwrap_or(b"stdin"),
                b": ",
                describe(&error).as_bytes(),
            ]
            .concat()
        };
        let mut source = Vec::new();
        let read = match name {
            Some(name) => std::fs::File::open(path(name))
                .map_err(|error| failure("open", error))?
                .read_to_end(&mut source),
            None => {
                let streams = &State::of(self.cx).as_ref().streams;
                streams.read(&streams.input, |input| input.read_to_end(&mut source))
            }
        };
        read.map_err(|error| failure("read", error))?;
        let contents = match skip_file_prefix(&source) {
            [b'\n', rest @ ..] if source[0] != b'\n' && is_binary(rest) => rest,
            contents => contents,
        };
        source.drain(..source.len() - contents.len());
        self.text(source, &name.map_or(b"=stdin".into(), |name| [b"@", name].concat()))
    }
}

fn refuse(name: &[u8], refusal: &dump::Refusal) -> Vec<u8> {
    let name = match name {
        [b'@' | b'=', name @ ..] => name,
        name if is_binary(name) => b"binary string",
        name => name,
    };
    [name, format!(": bad binary format ({refusal})").as_bytes()].concat()
}

fn is_binary(source: &[u8]) -> bool {
    source.first() == dump::SIGNATURE.first()
}

fn give<'gc>(args: Args<'_, 'gc>, loaded: Loaded<'gc>) -> Result<Values<'gc>> {
    loaded.map_or_else(|message| args.give((Value::NIL, message)), |function| args.give(function))
}

fn load(call: &mut Invocation) -> Result<Root> {
    if call.with(|args| crate::operations::is_text(args.at(0).or_nil())) {
        return call.finish(|args| {
            let source = args.at(0).bytes()?;
            let name = args.at(1).optional(Argument::bytes)?.unwrap_or(source);
            give(args, Loader::from_arguments(args, 2)?.string(source, name))
        });
    }
    call.with(|args| args.at(0).function().map(drop))?;
    match read_pieces(call).map_err(|thrown| call.scope.catch(thrown)) {
        Ok(source) => call.finish(|args| {
            give(
                args,
                Loader::from_arguments(args, 2)?.text(source, args.at(1).bytes_or("=(load)")?),
            )
        }),
        Err(Error::Thrown(error)) => {
            call.finish(|args| args.give((Value::NIL, error.get(args.cx))))
        }
        Err(abort) => Err(call.scope.with(|cx| cx.rethrow(abort))),
    }
}

fn read_pieces(call: &mut Invocation) -> Result<Vec<u8>> {
    let mut source = Vec::new();
    loop {
        let length = source.len();
        let piece = call.evaluate(|args| Ok(Source::Call(args.at(0).or_nil(), Values::NONE)))?;
        call.scope.with(|cx| {
            let is_valid = piece.get(cx).is_nil() || append_text(cx, &mut source, piece.get(cx))?;
            if is_valid { Ok(()) } else { Err(cx.fault("reader function must return a string")) }
        })?;
        if source.len() == length {
            return Ok(source);
        }
    }
}

fn load_file<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let name = args.at(0).optional(Argument::bytes)?;
    give(args, Loader::from_arguments(args, 1)?.file(name))
}

fn load_file_or_throw<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let loaded = Loader::new(args.cx).file(args.at(0).optional(Argument::bytes)?);
    args.give(loaded.map_err(|message| args.cx.throw(message.to_value(args.cx)))?)
}
