//! Runs every guest test program in every mode. The counts show that a mode did what it is for.

mod support;

use porcini::testing::{Counts, Mode, Programs};

const HAS_COMPILER: bool = cfg!(all(feature = "jit", target_arch = "x86_64", target_os = "linux"));

fn check(mode: Mode) -> Vec<Counts> {
    Programs::with_command(support::porcini)
        .folder("../../languages/lox/tests/programs", "lox")
        .folder("../../languages/lua/tests/programs", "lua")
        .check_in(mode)
}

/// How many of the runs counted something.
fn counting(runs: &[Counts], name: &str) -> usize {
    runs.iter().filter(|counts| counts[name] > 0).count()
}

#[test]
fn default() {
    check(Mode::Default);
}

#[test]
fn no_jit() {
    check(Mode::NoJit);
}

#[test]
fn stress_compile() {
    assert_eq!(counting(&check(Mode::Compile), "compilations") > 0, HAS_COMPILER);
}

#[test]
fn stress_deopt() {
    assert_eq!(counting(&check(Mode::Deopt), "deoptimizations") > 0, HAS_COMPILER);
}

#[test]
fn stress_gc() {
    let runs = check(Mode::Gc);
    assert!(counting(&runs, "full_collections") > 0);
    // Some programs ask for collections, or fill the nursery, in any mode.
    assert!(2 * counting(&runs, "minor_collections") > runs.len());
}

#[test]
fn stress_graph() {
    assert!(counting(&check(Mode::Graph), "graph_evaluations") > 0);
}

#[test]
fn the_kit_refuses_a_program_that_does_not_do_what_it_says() {
    for (source, complaint) in [
        ("print 1; // --> 2", "expected: \"2\"\n printed: \"1\""),
        ("print 1; print 2; // --> 1", "it also printed"),
        ("print 1;", "it expects no output"),
        ("print 1; -nil; // --> 1", "exit status: 70"),
        ("print 1; // !!> Operand", "exit status: 0"),
        ("-nil; // !!> Undefined", "expected: \"Undefined\"\nOperand must"),
    ] {
        let folder = tempfile::TempDir::new().unwrap();
        // The name keeps it among the programs that are wanted.
        let inner =
            folder.path().join(format!("./{}", std::env::var("PROGRAMS").unwrap_or_default()));
        std::fs::create_dir_all(&inner).unwrap();
        std::fs::write(inner.join("wrong.lox"), source).unwrap();
        let run = || Programs::with_command(support::porcini).folder(&inner, "lox").check();
        let message = std::panic::catch_unwind(run).unwrap_err().downcast::<String>().unwrap();
        assert!(message.contains(complaint), "{message}");
    }
}
