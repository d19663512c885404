//! Drives `xtask bench` with shell scripts standing in for the engines.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::Mutex;

/// A script cannot be executed while a child forked by another test holds it open for writing.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

struct Bench {
    passed: bool,
    /// Stdout, then stderr.
    output: String,
    /// A line for each run: the engine and its arguments.
    calls: String,
}

/// Runs the task with a Porcini and a Lua 5.4 on `PATH` that execute the given shell commands.
fn bench(porcini: &str, lua: &str, arguments: &str) -> Bench {
    let _guard = ONE_AT_A_TIME.lock();
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    fs::create_dir_all(root.join("benchmarks/Lua")).unwrap();
    for file in ["a.lua", "b.lua", "notes.txt", "calls", "benchmarks/Lua/harness.lua"] {
        fs::write(root.join(file), "").unwrap();
    }
    for (name, body) in [("porcini", porcini), ("lua", lua)] {
        let script = format!(
            "#!/bin/sh\n[ $1 = -v ] && echo Lua 5.4.0 && exit\necho {name} $* >>$PATH/calls\n{body}"
        );
        fs::write(root.join(name), script).unwrap();
        fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .args(["bench", "--porcini", "porcini"])
        .args(arguments.split(' '))
        .env("PATH", root)
        .current_dir(root)
        .output()
        .unwrap();
    Bench {
        passed: output.status.success(),
        output: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        calls: fs::read_to_string(root.join("calls")).unwrap(),
    }
}

#[track_caller]
fn check(bench: &Bench, passed: bool, text: &str) {
    assert!(bench.passed == passed && bench.output.contains(text), "{}", bench.output);
}

#[test]
fn engines_take_turns() {
    let run = bench("echo 1", "echo 1", ". --runs 2");
    check(&run, true, "| Program | Porcini, ms | Porcini --no-jit, ms | Lua 5.4.0, ms |");
    let round = |file| format!("porcini {file}\nporcini --no-jit {file}\nlua {file}\n");
    assert_eq!(run.calls, round("a.lua").repeat(2) + &round("b.lua").repeat(2));
}

#[test]
fn options_choose_rows_and_columns() {
    let run = bench("", "", ". --runs 1 --filter B --engines lua,no-jit");
    assert_eq!(run.calls, "lua b.lua\nporcini --no-jit b.lua\n");
}

#[test]
fn different_outputs_fail() {
    check(&bench("echo 1", "echo 2", "."), false, "against Porcini, line 1 is `2`, not `1`");
    check(&bench("echo 1; echo 2", "echo 1", "."), false, "line 2 is missing, not `2`");
}

#[test]
fn only_porcini_must_run_everything() {
    let broken = "echo broken >&2; exit 3";
    check(&bench(broken, "", "."), false, "a on Porcini: FAILED (exit status: 3: `broken`)");
    check(&bench("", broken, "."), true, "a on Lua 5.4.0: cannot run (exit status: 3: `broken`)");
}

#[test]
fn are_we_fast_yet_may_differ_only_in_digits() {
    let arguments = "--awfy . --filter sieve --runs 1 --engines porcini,lua";
    let run = bench("echo took 9us", "echo took 1234us", arguments);
    check(&run, true, "| Sieve |");
    assert_eq!(run.calls, "porcini harness.lua Sieve 1 3000\nlua harness.lua Sieve 1 3000\n");
    check(&bench("echo took us", "echo took 1us", arguments), false, "OUTPUT DIFFERS");
}

#[test]
fn bad_options_name_their_cause() {
    for (arguments, cause) in [
        ("absent", "cannot read absent"),
        ("benchmarks", "benchmarks holds no .lua file"),
        ("--awfy absent", "holds no harness.lua"),
        (". --filter zzz", "no program's name contains `zzz`"),
        (". --engines luajit", "no LuaJIT is on PATH"),
        (". --peer absent", "cannot find absent"),
    ] {
        check(&bench("", "", arguments), false, cause);
    }
}
