//! The `lua-suite` task: runs the official tests of Lua 5.4.8, file by file, in three modes.
//!
//! The files run from a temporary copy, in which the assertions in [`SKIPPED`] are disarmed.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;
use walkdir::WalkDir;

use crate::{Profile, build_porcini};

const MODES: [&[&str]; 3] = [&[], &["--no-jit"], &["--stress=compile"]];
/// Leaves out what is slow, what is not portable, and notices of what is left out.
const SETTINGS: &str = "_soft=true _port=true _nomsg=true";
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// The files that test something with those settings and without the C test library.
const FILES: [&str; 25] = [
    "attrib",
    "bitwise",
    "calls",
    "closure",
    "constructs",
    "coroutine",
    "cstack",
    "db",
    "errors",
    "events",
    "files",
    "gc",
    "gengc",
    "goto",
    "literals",
    "locals",
    "math",
    "nextvar",
    "pm",
    "sort",
    "strings",
    "tpack",
    "utf8",
    "vararg",
    "verybig",
];

/// Assertions about PUC Lua's internals: the file, the line on which the call starts, and why.
const SKIPPED: &[(&str, usize, &str)] = &[
    ("calls", 475, "a dump has Porcini's header"),
    ("calls", 478, "a dump holds no sample integer and float"),
    ("gc", 463, "a collection may come before the count, and clear a weak entry"),
    ("gc", 477, "the count includes the caches of code that has run since"),
    ("db", 686, "a register is no temporary until it holds a value"),
];

/// Where the tests are, and what to run them on.
#[derive(clap::Args)]
pub struct Options {
    /// A checkout of github.com/lua/lua at the tag v5.4.8
    checkout: PathBuf,

    /// Run only these files, such as `calls`
    #[arg(value_parser = FILES, hide_possible_values = true)]
    files: Vec<String>,

    /// Test this program [default: build porcini with the dev profile]
    #[arg(long, value_name = "PATH")]
    porcini: Option<PathBuf>,
}

/// Runs each file in every mode, and shows how those that fail do so.
pub fn run(options: &Options) -> Result<()> {
    let copy = tempfile::tempdir()?;
    prepare(&options.checkout, copy.path())?;
    let porcini = match &options.porcini {
        Some(path) => path::absolute(path)?,
        None => build_porcini(Profile::Dev)?,
    };
    let is_wanted =
        |file: &&str| options.files.is_empty() || options.files.iter().any(|it| it == file);
    let (mut unmodified, mut modified, mut failed) = (0, 0, 0);
    for file in FILES.into_iter().filter(is_wanted) {
        let mut failures = Vec::new();
        for mode in MODES {
            let failure = run_file(&porcini, mode, copy.path(), file)?;
            failures.extend(failure.map(|text| (mode.first().unwrap_or(&"default"), text)));
        }
        let skipped: Vec<_> = SKIPPED.iter().filter(|skip| skip.0 == file).collect();
        let (count, verdict) = match (failures.is_empty(), skipped.is_empty()) {
            (false, _) => (&mut failed, "FAILS"),
            (true, false) => (&mut modified, "passes with skips"),
            (true, true) => (&mut unmodified, "passes"),
        };
        *count += 1;
        println!("{file:<11} {verdict}");
        skipped.iter().for_each(|(_, line, reason)| println!("  skipped line {line}: {reason}"));
        for (mode, text) in failures {
            println!("  {mode}: {}", text.replace('\n', "\n    "));
        }
    }
    println!(
        "In all modes: {unmodified} pass unmodified, {modified} pass with skips, {failed} fail"
    );
    ensure!(failed == 0, "some files fail");
    Ok(())
}

/// Copies the tests, and disarms the skipped assertions.
fn prepare(checkout: &Path, copy: &Path) -> Result<()> {
    let header = checkout.join("lua.h");
    let header = fs::read_to_string(&header).with_context(|| header.display().to_string())?;
    ensure!(header.contains("LUA_VERSION_NUM * 100 + 8"), "the checkout is not of Lua 5.4.8");
    let tests = checkout.join("testes");
    for entry in WalkDir::new(&tests).min_depth(1) {
        let entry = entry?;
        let target = copy.join(entry.path().strip_prefix(&tests)?);
        if entry.file_type().is_dir() {
            fs::create_dir(target)?;
        } else {
            fs::write(target, fs::read(entry.path())?)?;
        }
    }
    for &(file, line, _) in SKIPPED {
        let path = copy.join(file).with_extension("lua");
        let source =
            disarm(&fs::read(&path)?, line).with_context(|| format!("{file}.lua:{line}"))?;
        fs::write(path, source)?;
    }
    Ok(())
}

/// Makes a line's `assert`, or else the call that starts it, only evaluate its arguments.
fn disarm(source: &[u8], line: usize) -> Result<Vec<u8>> {
    let start: usize =
        source.split_inclusive(|&byte| byte == b'\n').take(line - 1).map(<[u8]>::len).sum();
    let mut own = source[start..].windows(7).take_while(|text| text[0] != b'\n');
    let (before, rest) = source.split_at(start + own.position(|it| it == b"assert(").unwrap_or(0));
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'\t');
    let [b'(', arguments @ ..] = &rest[rest.iter().take_while(is_name).count()..] else {
        bail!("the line does not start with a call");
    };
    Ok([before, b"select('#', ", arguments].concat())
}

/// How a file fails, if it does.
fn run_file(porcini: &Path, mode: &[&str], folder: &Path, file: &str) -> Result<Option<String>> {
    let errors = folder.join("errors.txt");
    let mut child = Command::new(porcini)
        .args(mode)
        .args(["lua", "-E", "-e", SETTINGS, &format!("{file}.lua")])
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(File::create(&errors)?)
        .spawn()
        .with_context(|| format!("cannot run {}", porcini.display()))?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill().and_then(|()| child.wait())?;
        return Ok(Some(format!("still running after {TIME_LIMIT:?}")));
    };
    let errors = fs::read(errors)?;
    let errors = String::from_utf8_lossy(&errors);
    Ok((!status.success()).then(|| format!("{status}\n{}", errors.trim_end())))
}

#[cfg(test)]
mod tests {
    use super::disarm;

    #[test]
    fn only_the_call_on_the_line_is_disarmed() {
        let disarmed = disarm(b"check(1)\n  check (2,\n check(3))", 2).unwrap();
        assert_eq!(disarmed, b"check(1)\nselect('#', 2,\n check(3))");
        assert!(disarm(b"x = check(1)", 1).is_err());
    }
}
