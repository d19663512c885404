//! Tests the native function interface against real libraries, and ones that the C compiler builds.

mod embedded;
mod signatures;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use porcini::testing::{Mode, Programs};
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A folder with a Lua program, and beside it `libtest.so`, built from some C.
fn with_library(c: &str, lua: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("test.c"), c).unwrap();
    fs::write(folder.path().join("test.lua"), lua).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-pthread", "-O1", "-o", "libtest.so", "test.c", "-I"]);
    let status =
        compiler.arg(Path::new(ROOT).join("crates/nfi/include")).current_dir(&folder).status();
    assert!(status.unwrap().success());
    folder
}

fn programs(folder: impl AsRef<Path>, extension: &str) -> Programs {
    Programs::with_command(support::porcini).folder(folder, extension)
}

#[test]
fn examples_and_programs() {
    let folder = |name| Path::new(ROOT).join(name);
    let examples = programs(folder("examples/nfi"), "lua").folder(folder("examples/nfi"), "lox");
    examples.folder(folder("crates/cli/tests/nfi/programs"), "lua").check();
}

#[test]
fn c_keeps_and_releases_handles_and_closures() {
    programs(with_library(include_str!("keeper.c"), include_str!("keeper.lua")).path(), "lua")
        .check();
}

#[test]
fn random_signatures_agree_with_the_c_compiler() {
    let (c, lua) = signatures::generate(1, 120);
    let folder = with_library(&c, &lua);
    for mode in [Mode::NoJit, Mode::Compile, Mode::Gc] {
        programs(folder.path(), "lua").check_in(mode);
    }
}

#[test]
fn a_sandbox_has_no_native_access() {
    for (language, code) in [("lua", "require 'nfi'"), ("lox", "nfi();")] {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("denied").with_extension(language);
        fs::write(&file, code).unwrap();
        let ended = support::porcini().arg("--sandbox").arg(file).output().unwrap();
        let errors = String::from_utf8_lossy(&ended.stderr);
        assert!(errors.contains("no permission for native code"), "{errors}");
    }
}

#[test]
#[cfg(all(feature = "jit", target_arch = "x86_64", target_os = "linux"))]
fn compiled_code_calls_c_and_reaches_memory_in_line() {
    let folder = TempDir::new().unwrap();
    let code = "local nfi = require 'nfi'
        local libc = nfi.eval 'struct pair { int a; float b; } default { abs(int):int; }'
        local function step(libc, pairs, list, i) pairs.b = libc.abs(list[i]) list[i] = pairs.a end
        for i = 1, 4 do step(libc, nfi.new 'pair', nfi.new('short', 4), i) end";
    let mut command = support::porcini();
    command
        .args(["--stress=compile", "--dump-graphs"])
        .arg(folder.path())
        .args(["lua", "-e", code]);
    assert!(command.status().unwrap().success());
    let mut dumps: Vec<_> =
        folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    dumps.retain(|path| path.file_name().unwrap().to_string_lossy().contains("step"));
    let graph = fs::read_to_string(dumps.iter().max().unwrap()).unwrap();
    let mut calls: Vec<_> =
        graph.split("call \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    // What is left only reports errors.
    let is_for_errors = |name: &&str| {
        ["unusual_word", "inaccessible", "::fill"].iter().any(|end| name.ends_with(end))
    };
    calls.retain(|name| !is_for_errors(name));
    assert_eq!(calls, ["native"], "{graph}");
}
