//! Runs a program under limits.
//!
//! The limit on time is of processor time, so that a busy machine makes no findings. Only a process
//! that waits for ever meets the far later limit on wall time.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use wait_timeout::ChildExt;

pub const PATIENCE: Duration = Duration::from_secs(120);
/// Most of it is for stacks, which are reserved and not used.
const ADDRESS_SPACE_BYTES: u64 = 2 << 30;
const OUTPUT_BYTES: u64 = 64 << 20;

/// How a process has ended.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    Exit(i32),
    TimedOut,
    Signal(i32),
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "exit status {status}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Signal(number) => write!(f, "signal {number}"),
        }
    }
}

/// What a process has done.
pub struct Run {
    pub end: End,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// The start of what it wrote to standard error, on one line.
    pub fn complaint(&self) -> String {
        self.stderr.lines().filter(|line| !line.is_empty()).take(2).collect::<Vec<_>>().join(" ")
    }
}

/// A command that runs in a folder, for at most some seconds of processor time.
pub fn limited(program: &Path, folder: &Path, seconds: u64) -> Command {
    let limits = [
        (Resource::Cpu, seconds),
        (Resource::As, ADDRESS_SPACE_BYTES),
        (Resource::Fsize, OUTPUT_BYTES),
        (Resource::Core, 0),
    ];
    let set = |(resource, limit)| {
        // At the hard limit on time, the signal would not tell the cause.
        let maximum = limit + u64::from(resource == Resource::Cpu);
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(maximum) })
    };
    let mut command = Command::new(program);
    command.current_dir(folder).env_remove("LUA_INIT").env_remove("LUA_INIT_5_4");
    // SAFETY: the hook only makes system calls, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(move || Ok(limits.into_iter().try_for_each(set)?)) };
    command
}

/// Runs a command to its end, with no input.
pub fn run(command: &mut Command) -> Result<Run> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let child = command.spawn();
    let end = wait(child.with_context(|| format!("cannot run {:?}", command.get_program()))?)?;
    Ok(Run { end, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

pub fn wait(mut child: Child) -> io::Result<End> {
    let Some(status) = child.wait_timeout(PATIENCE)? else {
        child.kill()?;
        return child.wait().map(|_| End::TimedOut);
    };
    Ok(match status.signal() {
        Some(number) if number == Signal::XCPU.as_raw() => End::TimedOut,
        Some(number) => End::Signal(number),
        None => End::Exit(status.code().unwrap_or_default()),
    })
}

/// Each byte becomes one character, so that no difference is lost.
fn contents(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes.into_iter().map(char::from).collect())
}

/// The processor time of this process and of the children that it has waited for.
pub fn processor_time() -> Duration {
    let of = |who| {
        // SAFETY: `rusage` holds only integers, for which zero is valid, and the call fills it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        let length =
            |time: libc::timeval| Duration::new(time.tv_sec as _, time.tv_usec as u32 * 1000);
        length(usage.ru_utime) + length(usage.ru_stime)
    };
    of(libc::RUSAGE_SELF) + of(libc::RUSAGE_CHILDREN)
}
