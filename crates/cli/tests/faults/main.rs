//! Runs programs while the system or the compiler fails them. Each checks its own results.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, Output};
use std::sync::LazyLock;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults");

static SYSTEM: LazyLock<String> = LazyLock::new(|| {
    // Each test may be a process of its own.
    let library = format!("{}/system-{}.so", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-O1", "-o", &library, "system.c"]).current_dir(FOLDER);
    assert!(compiler.status().unwrap().success());
    library
});

/// Gives what a program that must succeed writes to standard error.
fn run(arguments: &[&str]) -> String {
    let mut command = support::porcini();
    command.current_dir(FOLDER).env("LD_PRELOAD", &*SYSTEM).env("RUST_BACKTRACE", "0");
    let Output { status, stderr, .. } = command.args(arguments).output().unwrap();
    let errors = String::from_utf8_lossy(&stderr).into_owned();
    assert!(status.success(), "{arguments:?}: {status}\n{errors}");
    errors
}

fn trace(options: &[&str], fault: &str) -> String {
    run(&[options, &["--trace-compilation", "compiler.lua", fault]].concat())
}

#[test]
fn a_large_allocation_that_fails_is_an_error_that_can_be_caught() {
    run(&["--no-jit", "allocation.lua"]);
    run(&["--stress=compile", "allocation.lua"]);
}

#[test]
fn without_code_space_the_interpreter_goes_on() {
    trace(&[], "code_space");
    assert!(trace(&["--stress=foreground"], "code_space").contains("the system refused memory"));
}

#[test]
fn without_a_thread_the_guests_own_compiles() {
    assert!(trace(&[], "no_thread").contains("] compiled "));
}

#[test]
fn a_panic_in_the_compiler_fails_only_that_compilation() {
    for stress in ["--stress=panic", "--stress=panic,foreground"] {
        let trace = trace(&[stress], "panic");
        assert!(trace.contains("] compiled ") && trace.contains(": the compiler panicked"));
        assert!(trace.contains("src/jit.rs") && trace.contains("src/pipeline.rs"), "{trace}");
    }
}

#[test]
fn a_compilation_that_never_ends_holds_up_nothing() {
    assert!(!trace(&[], "stall").contains("] compiled "));
}

#[test]
fn code_that_is_invalidated_in_flight_is_not_installed() {
    let trace = trace(&["--hot-iterations=65535"], "invalidation");
    assert!(trace.contains("cancelled scale") && trace.contains("compiled scale"), "{trace}");
}

#[test]
fn the_child_of_a_fork_compiles() {
    trace(&[], "fork");
}
