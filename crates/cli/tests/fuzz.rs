//! A short, fixed run of each fuzzing task.

use xtask::fuzz::programs::Language;
use xtask::fuzz::{Subject, parsers, programs};

fn subject() -> Subject {
    let findings = concat!(env!("CARGO_TARGET_TMPDIR"), "/fuzz");
    Subject {
        porcini: env!("CARGO_BIN_EXE_porcini").into(),
        reference: None,
        findings: Some(findings.into()),
    }
}

fn programs_agree(language: Language, count: u64) {
    let options = programs::Options {
        subject: subject(),
        language,
        seeds: 0..count,
        no_shrink: false,
        fail_fast: true,
    };
    let total = programs::run(&options).unwrap().total();
    assert!(2 * total.deoptimized >= count, "only {} deoptimized", total.deoptimized);
}

#[test]
fn generated_lua_programs_agree_with_the_interpreter() {
    programs_agree(Language::Lua, 192);
}

#[test]
fn generated_lox_programs_agree_with_the_interpreter() {
    programs_agree(Language::Lox, 64);
}

#[test]
fn parsers_give_a_result_or_an_error() {
    let options = parsers::Options { subject: subject(), targets: Vec::new(), seconds: 0, seed: 0 };
    let tallies = parsers::run(&options).unwrap();
    assert!(tallies.iter().all(|tally| tally.accepted > 20 && tally.refused > 20));
}
