//! Tests the guide's language, and through it what a launcher gives any language.

use std::io::Write;
use std::process::{Command, Stdio};

use porcini::testing::Programs;

const FOLDER: &str = env!("OUT_DIR");
const SPROUT: &str = env!("CARGO_BIN_EXE_sprout");

/// The status, the output and the errors of a run with some standard input.
fn run(arguments: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut command = Command::new(SPROUT);
    command.args(arguments).current_dir(FOLDER).env("NO_COLOR", "1");
    let [stdin, stdout, stderr] = [(); 3].map(|()| Stdio::piped());
    let mut child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let ended = child.wait_with_output().unwrap();
    let [output, errors] =
        [ended.stdout, ended.stderr].map(|text| String::from_utf8(text).unwrap());
    (ended.status.code().unwrap(), output, errors)
}

#[test]
fn its_programs_pass_in_every_mode() {
    Programs::new(SPROUT).folder(format!("{FOLDER}/tests/programs"), "sprout").check();
}

#[test]
fn it_is_at_most_600_lines() {
    let files = std::fs::read_dir(format!("{FOLDER}/src")).unwrap();
    let lines =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap().lines().count());
    assert!((400..=600).contains(&lines.sum::<usize>()));
}

#[test]
fn the_guide_shows_the_report_that_it_gives() {
    let source = std::fs::read(format!("{FOLDER}/tests/programs/error.sprout")).unwrap();
    let (status, _, errors) = run(&["/dev/stdin"], &source);
    let report = errors.replace("/dev/stdin", "error.sprout");
    assert!(status == 70 && report.len() > 100, "{report}");
    assert!(include_str!("../guide.md").contains(&report), "{report}");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_trace_names_the_slow_operation_alone() {
    let source = b"let n = 1; while n < 9 { n = n + n % 5 * 1; }";
    let (_, _, trace) = run(&["--trace-compilation", "--stress=compile", "/dev/stdin"], source);
    assert!(trace.contains("; boundaries: Remainder::big\n"), "{trace}");
}

#[test]
fn the_repl_joins_lines_shows_values_and_outlasts_errors() {
    let entries = b"let x = 5;\nfn f(a) {\n  return a * x; }\nx()\nf(9999999999999999999) +\n1\n(";
    let (status, output, errors) = run(&[], entries);
    assert_eq!((status, &*output), (0, "49999999999999999996\n"));
    assert!(errors.starts_with("error: not a function (variable 'x')\n"), "{errors}");
    assert!(errors.contains("error: expected an expression\n"), "{errors}");
}

#[test]
fn a_mistake_is_shown_in_its_line_however_the_file_was_saved() {
    let report = "error: unknown variable\n --> /dev/stdin:2:12\n  |\n2 | print(\"é\", why);\n  |            ^^^\n";
    for source in ["\nprint(\"é\", why);", "\u{FEFF}#!/bin/sprout\r\nprint(\"é\", why);\r\n"] {
        assert_eq!(run(&["/dev/stdin"], source.as_bytes()), (65, String::new(), report.into()));
    }
    let (status, _, errors) = run(&["/dev/stdin"], b"\nprint(\"\xE9\");");
    assert!(status == 65 && errors.contains("not UTF-8\n --> /dev/stdin:2:8"), "{errors}");
}

#[test]
fn a_trace_passes_through_generators_and_folds_recursion() {
    let source = b"fn down(n) { if n == 0 { n(); } down(n - 1); }\nfor x in gen { down(3); } {}";
    let trace = "  at down (/dev/stdin:1), 4 times\n  at generator (/dev/stdin:2)\n  at main (/dev/stdin:2)\n";
    let (_, _, errors) = run(&["/dev/stdin"], source);
    assert!(errors.ends_with(trace), "{errors}");
}
