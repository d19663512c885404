//! The `os` module.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use porcini::{Cx, Exit, Result, Runtime, Values};
use rustix::time::{ClockId, clock_gettime};

use super::arguments::{Args, Argument};
use super::convert::ToValues;
use super::define::{Draft, leaf, scoped};
use super::io::{describe, path, results, streams};
use super::time;

pub fn open(module: &mut Draft<'_>) {
    module.natives(&[
        ("os.clock", leaf!(clock)),
        ("os.date", leaf!(time::date)),
        (
            "os.difftime",
            leaf!(|args| args.give(args.at(0).integer()? as f64 - args.at(1).integer()? as f64)),
        ),
        ("os.time", scoped!(time::time)),
        ("os.execute", leaf!(execute)),
        ("os.exit", leaf!(exit)),
        (
            "os.getenv",
            leaf!(|args| args
                .give(std::env::var_os(path(args.at(0).bytes()?)).map(OsStringExt::into_vec))),
        ),
        ("os.remove", leaf!(remove)),
        ("os.rename", leaf!(rename)),
        ("os.setlocale", leaf!(set_locale)),
        ("os.tmpname", leaf!(temporary_name)),
    ]);
}

fn clock<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    args.give((time.tv_sec * 1_000_000 + time.tv_nsec / 1000) as f64 / 1e6)
}

/// A command line for the shell. What has been written so far comes before its output.
pub fn shell(cx: Cx<'_>, line: &[u8]) -> Command {
    // What is not written stays in its buffer, and the failure is reported for that file.
    let _ = streams(cx).flush_all();
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(path(line));
    command
}

/// How a command has ended, as `os.execute` tells it.
pub fn exit_results(cx: Cx<'_>, status: ExitStatus) -> Values<'_> {
    let (how, code) =
        status.signal().map_or(("exit", status.code()), |signal| ("signal", Some(signal)));
    (status.success().then_some(true), how, code.map(i64::from)).to_values(cx)
}

fn execute<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let Some(line) = args.at(0).optional(Argument::bytes)? else {
        return args.give(shell(args.cx, b"").status().is_ok());
    };
    Ok(match shell(args.cx, line).status() {
        Ok(status) => exit_results(args.cx, status),
        Err(error) => results(args.cx, Err::<(), _>(error), None),
    })
}

fn exit<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let status = match args.at(0).or_nil().cast::<bool>() {
        Some(is_success) => u8::from(!is_success),
        None => args.at(0).integer_or(0)? as u8,
    };
    Err(args.cx.abort(Exit { status, finalizes: args.at(1).is_true() }))
}

fn remove<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let name = args.at(0).bytes()?;
    let is_folder = path(name).symlink_metadata().is_ok_and(|entry| entry.is_dir());
    let removed =
        if is_folder { std::fs::remove_dir(path(name)) } else { std::fs::remove_file(path(name)) };
    Ok(results(args.cx, removed.map(|()| true), Some(name)))
}

fn rename<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let renamed = std::fs::rename(path(args.at(0).bytes()?), path(args.at(1).bytes()?));
    Ok(results(args.cx, renamed.map(|()| true), None))
}

/// The only locale is "C".
fn set_locale<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let is_available = matches!(args.at(0).bytes_or("C")?, b"" | b"C" | b"POSIX");
    match args.at(1).bytes_or("all")? {
        b"all" | b"collate" | b"ctype" | b"monetary" | b"numeric" | b"time" => {
            args.give(is_available.then_some("C"))
        }
        option => Err(args.at(1).invalid_option(option)),
    }
}

fn temporary_name<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let made = tempfile::NamedTempFile::with_prefix("lua_").and_then(|file| Ok(file.keep()?.1));
    let name = made.map_err(|error| {
        args.cx.fault(format!("unable to generate a unique filename: {}", describe(&error)))
    })?;
    args.give(name.into_os_string().into_vec())
}
