//! Runs one process and measures its wall time and its own peak memory.
//!
//! Linux carries a process's peak across `exec`. A child made by `vfork`, as `Command` prefers,
//! therefore reports at least the parent's peak. One made by `fork` starts from only the private
//! pages that the parent holds at that moment. So children are forked, and their output stays in
//! files, which keeps those pages fewer than any engine needs to start.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::mem;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

/// The bytes in one unit of `ru_maxrss`.
const MAX_RSS_UNIT: f64 = if cfg!(target_vendor = "apple") { 1.0 } else { 1024.0 };

/// Runs a command to its end, with no input, or else as the client of its debugger.
pub fn run(mut command: Command, is_debugged: bool) -> Result<Run> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let requests = is_debugged.then(|| {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        super::debugger::opening(command.get_current_dir().unwrap_or(".".as_ref()))
    });
    let requests = requests.transpose()?;
    // SAFETY: the hook does nothing. Having one is what makes `spawn` use `fork`.
    unsafe { command.pre_exec(|| Ok(())) };

    let start = Instant::now();
    let child =
        command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()));
    let mut child = child?;
    if let Some(requests) = requests {
        super::debugger::attend(&mut child, &requests, [&stdout, &stderr])?;
    }
    let (status, usage) = wait(child)?;
    let cost = Cost {
        seconds: start.elapsed().as_secs_f64(),
        peak_bytes: usage.ru_maxrss as f64 * MAX_RSS_UNIT,
    };
    Ok(Run { cost, stdout: Capture(stdout), stderr: Capture(stderr), status })
}

fn wait(child: Child) -> io::Result<(ExitStatus, libc::rusage)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the types that `wait4` writes.
    if unsafe { libc::wait4(child.id().cast_signed(), &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

/// A process that has ended.
pub struct Run {
    /// What it took.
    pub cost: Cost,
    /// What it printed.
    pub stdout: Capture,
    stderr: Capture,
    status: ExitStatus,
}

impl Run {
    /// If the process failed, its status and the first line of its complaint.
    pub fn failure(&self) -> io::Result<Option<String>> {
        if self.status.success() {
            return Ok(None);
        }
        let complaint = self.stderr.lines()?.find(|line| !line.as_ref().is_ok_and(Vec::is_empty));
        Ok(Some(match complaint.transpose()? {
            Some(line) => format!("{}: `{}`", self.status, String::from_utf8_lossy(&line)),
            None => self.status.to_string(),
        }))
    }
}

/// What a process wrote to one stream.
pub struct Capture(File);

impl Capture {
    /// Reads from the beginning. The lines need not be UTF-8.
    pub fn lines(&self) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        let mut file = &self.0;
        file.rewind()?;
        Ok(BufReader::new(file).split(b'\n'))
    }
}

/// The time and memory that a whole process took.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Wall time.
    pub seconds: f64,
    /// The peak resident set size.
    pub peak_bytes: f64,
}

impl Cost {
    /// The median time and, independently, the median peak of one or more runs.
    pub fn median(costs: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> f64| {
            let mut figures: Vec<_> = costs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2])
        };
        Self { seconds: median(|cost| cost.seconds), peak_bytes: median(|cost| cost.peak_bytes) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peak_memory_is_the_childs_own() {
        drop(std::hint::black_box(vec![1_u8; 64 << 20]));
        assert!(run(Command::new("true"), false).unwrap().cost.peak_bytes < 16e6);

        let mut hungry = Command::new("dd");
        hungry.args(["if=/dev/zero", "of=/dev/null", "bs=32000000", "count=1"]);
        assert!((32e6..48e6).contains(&run(hungry, false).unwrap().cost.peak_bytes));
    }

    #[test]
    fn medians_are_taken_figure_by_figure() {
        let costs = [(9.0, 2.0), (1.0, 30.0), (2.0, 1.0), (4.0, 8.0)]
            .map(|(seconds, peak_bytes)| Cost { seconds, peak_bytes });
        let (odd, even) = (Cost::median(&costs[..3]), Cost::median(&costs));
        assert_eq!((odd.seconds, odd.peak_bytes), (2.0, 2.0));
        assert_eq!((even.seconds, even.peak_bytes), (3.0, 5.0));
    }
}
