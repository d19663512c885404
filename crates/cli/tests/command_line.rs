//! Tests the program as its users meet it: options, files, messages and exit statuses.

mod support;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use tempfile::TempDir;

/// A folder to run the program in.
struct Sandbox(TempDir);

#[derive(Debug, PartialEq)]
struct Run {
    status: i32,
    output: String,
    errors: String,
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.run_with(arguments, |command| command)
    }

    fn run_with(
        &self,
        arguments: &[&str],
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Run {
        let ended =
            adjust(support::porcini().current_dir(&self.0).args(arguments)).output().unwrap();
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|text| String::from_utf8_lossy(&text).into());
        Run { status: ended.status.code().expect("no signal ends it"), output, errors }
    }

    /// Runs it with a file as standard input.
    fn feed(&self, arguments: &[&str], name: &str) -> Run {
        self.run_with(arguments, |command| {
            command.stdin(File::open(self.0.path().join(name)).unwrap())
        })
    }
}

fn lua(code: &str) -> Run {
    Sandbox::with(&[]).run(&["lua", "-e", code])
}

impl Run {
    #[track_caller]
    fn printed(self, output: &str) {
        assert_eq!(self, Run { status: 0, output: output.into(), errors: String::new() });
    }

    #[track_caller]
    fn failed(self, message: &str) -> Self {
        assert!(
            self.status == 1 && self.errors.starts_with(&format!("porcini: {message}")),
            "{self:?}"
        );
        self
    }
}

#[test]
fn a_file_gets_the_arguments_that_follow_it() {
    let sandbox = Sandbox::with(&[("echo.lua", "print(arg[0], #arg, ...)")]);
    sandbox
        .run(&["--no-jit", "echo.lua", "--stats", "--", "-h"])
        .printed("echo.lua\t3\t--stats\t--\t-h\n");
    sandbox.run(&["echo.lua", "--", "x"]).printed("echo.lua\t2\t--\tx\n");
    sandbox.run(&["lua", "--", "echo.lua", "-e"]).printed("echo.lua\t1\t-e\n");
}

#[test]
fn paths_and_arguments_need_not_be_utf8() {
    let (sandbox, name) = (Sandbox::with(&[]), OsStr::from_bytes(b"\xFF.lua"));
    fs::write(sandbox.0.path().join(name), "print(arg[0]:byte(), (...):byte())").unwrap();
    sandbox
        .run_with(&[], |command| command.args([name, OsStr::from_bytes(b"\xFE")]))
        .printed("255\t254\n");
}

#[test]
fn a_file_may_have_a_mark_a_shebang_and_crlf() {
    let sandbox = Sandbox::with(&[("saved.lua", "\u{FEFF}#!/bin/lua\r\n\r\nerror('here')\r\n")]);
    sandbox.run(&["saved.lua"]).failed("saved.lua:3: here\n");
}

#[test]
fn bad_files_are_reported() {
    let sandbox =
        Sandbox::with(&[("bad.lua", "x = = 1"), ("dump.lua", "\x1BLua"), ("notes.txt", "")]);
    sandbox.run(&["bad.lua"]).failed("bad.lua:1: unexpected symbol near '='\n");
    sandbox.run(&["dump.lua"]).failed("dump.lua: bad binary format");
    sandbox.run(&["none.lua"]).failed("cannot open none.lua: No such file or directory\n");
    sandbox.run(&["lua", "."]).failed("cannot read .: Is a directory\n");
    sandbox.run(&["notes.txt"]).failed("cannot tell the language of 'notes.txt'");
}

#[test]
fn bad_options_are_reported() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&["lua", "-x"]).failed("unrecognized option '-x'\nusage:");
    sandbox.run(&["lua", "-e"]).failed("'-e' needs argument\nusage:");
    let run = sandbox.run(&["--stress=gc,heat", "a.lua"]);
    assert!(
        run.status == 2 && run.errors.contains("compile, deopt, foreground, gc, graph, panic"),
        "{run:?}"
    );
}

#[test]
fn an_uncaught_error_has_a_traceback_and_keeps_earlier_output() {
    let sandbox = Sandbox::with(&[(
        "a.lua",
        "local function f()\n  error('no')\nend\nio.write('before')\nf()",
    )]);
    let run = sandbox.run(&["a.lua"]).failed(
        "a.lua:2: no\nstack traceback:\n\t[C]: in function 'error'\n\ta.lua:2: in local 'f'\n\ta.lua:5: in main chunk\n",
    );
    assert_eq!(run.output, "before");
    lua("error({})").failed("(error object is a table value)");
    lua("error(setmetatable({}, { __tostring = function() return 'shown' end }))")
        .failed("shown\n");
    lua("local function f() return 1 + f() end f()").failed("(command line):1: stack overflow");
}

#[test]
fn a_link_named_lua_acts_as_that_command() {
    let folder = TempDir::new().unwrap();
    for name in ["lua", "lua5.4"] {
        let link = folder.path().join(name);
        std::os::unix::fs::symlink(support::porcini().get_program(), &link).unwrap();
        let ended = Command::new(&link).args(["-E", "-e", "io.write(arg[0])"]).output().unwrap();
        assert_eq!(OsStr::from_bytes(&ended.stdout), link);
    }
}

#[test]
fn exit_sets_the_status_and_flushes_files() {
    let sandbox = Sandbox::with(&[]);
    let run = sandbox.run(&[
        "lua",
        "-e",
        "io.open('log', 'w'):write('kept') io.write('out') pcall(os.exit, 7)",
    ]);
    assert_eq!((run.status, &*run.output), (7, "out"));
    assert_eq!(fs::read(sandbox.0.path().join("log")).unwrap(), b"kept");
    assert_eq!(lua("os.exit(false)").status, 1);
}

#[test]
fn finalizers_run_at_the_end_unless_exit_skips_them() {
    let code = "kept = setmetatable({}, { __gc = function() print('finalized') end })";
    lua(code).printed("finalized\n");
    lua(&format!("{code} os.exit(0)")).printed("");
    lua(&format!("{code} os.exit(0, true)")).printed("finalized\n");
}

#[test]
fn output_that_cannot_be_written_is_reported() {
    let sandbox = Sandbox::with(&[("read-only", "")]);
    for (code, message) in [
        ("print(1)", "cannot write output"),
        ("while true do print(1) end", "(command line):1: cannot write"),
    ] {
        let output = File::open(sandbox.0.path().join("read-only")).unwrap();
        sandbox.run_with(&["lua", "-e", code], |command| command.stdout(output)).failed(message);
    }
}

/// Runs Lua code from a shell, as `"$@"` in a command line.
fn in_shell(line: &str, code: &str) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", line, "sh", env!("CARGO_BIN_EXE_porcini"), "lua", "-E", "-e", code]);
    let ended = shell.output().unwrap();
    let [output, errors] =
        [ended.stdout, ended.stderr].map(|text| String::from_utf8(text).unwrap());
    Run { status: ended.status.code().unwrap(), output, errors }
}

#[test]
fn writes_that_the_program_does_not_check_are_reported() {
    let closed = in_shell(r#""$@" | true"#, "for _ = 1, 1e9 do io.write('text') end");
    assert!(closed.errors.contains("standard output: Broken pipe"), "{closed:?}");
    for code in [
        "io.write(('x'):rep(100000))",
        "io.open('/dev/full', 'w'):write('x') collectgarbage()",
        "local file <close> = io.open('/dev/full', 'w') file:write('x')",
    ] {
        let full = in_shell(r#""$@" > /dev/full"#, code);
        assert!(full.status == 1 && full.errors.contains("No space left"), "{code}: {full:?}");
    }
    lua("print(io.open('/dev/full', 'w'):write('x'):close())")
        .printed("nil\tNo space left on device\t28\n");
}

#[test]
fn forgotten_files_do_not_use_up_the_descriptors() {
    let code = "local recent = {}
        for i = 1, 20000 do recent[i % 20] = assert(io.open('/dev/null')) end print 'done'";
    in_shell(r#"ulimit -n 64 && "$@""#, code).printed("done\n");
}

#[test]
fn a_string_too_large_for_memory_is_an_error() {
    let code = r#"local text = ('x'):rep(1 << 24)
        local many = {} for i = 1, 200 do many[i] = text end
        local function keep(make) local all = {} for i = 1, 200 do all[i] = make(text) end end
        local function fails(...) collectgarbage() print(select(2, pcall(...))) end
        fails(table.concat, many)
        fails(string.format, ('%s'):rep(200), table.unpack(many))
        fails(string.pack, ('z'):rep(200), table.unpack(many))
        fails(string.gsub, ('x'):rep(200), '.', text)
        fails(string.gsub, ('x'):rep(200), '.', { x = text })
        fails(io.stdin.read, io.open('/dev/zero'), 'l')
        fails(io.stdin.read, io.open('/dev/zero'), 'a')
        fails(keep, string.upper)
        fails(keep, function(text) return text:sub(2) end)
        fails(keep, function(text) return text:match('.(.*)') end)"#;
    in_shell(r#"ulimit -d 500000 && "$@""#, code).printed(&"not enough memory\n".repeat(10));
}

#[test]
fn dates_follow_the_time_zone() {
    let code = "local date = { year = 2020, month = 7, day = 1, isdst = false }
        print(os.time(date), date.hour, os.date('%H %Z', 1593622800), os.date('!%Y', 1 << 40))";
    in_shell(r#"TZ=EST5EDT,M3.2.0,M11.1.0 "$@""#, code).printed("1593622800\t13\t13 EDT\t36812\n");
}

#[test]
fn output_keeps_its_order_with_errors_and_commands() {
    let sandbox = Sandbox::with(&[]);
    let both = File::create(sandbox.0.path().join("both")).unwrap();
    let code = "io.write(1) io.stderr:write(2) io.write(3) os.execute('printf 4') io.write(5)";
    sandbox.run_with(&["lua", "-e", code], |command| {
        command.stdout(both.try_clone().unwrap()).stderr(both)
    });
    assert_eq!(fs::read(sandbox.0.path().join("both")).unwrap(), b"12345");
}

#[test]
fn lua_options_run_in_order() {
    let sandbox = Sandbox::with(&[("m.lua", "return x + 1")]);
    sandbox
        .run(&["lua", "-ex=1", "-l", "m", "-lalias=m", "-e", "print(m, alias)"])
        .printed("2\t2\n");
    assert_eq!(
        sandbox.run(&["lua", "-e", "warn('a')", "-W", "-e", "warn('b', 'c')"]).errors,
        "Lua warning: bc\n"
    );
    assert!(sandbox.run(&["lua", "-v"]).output.starts_with("Lua 5.4"));
}

#[test]
fn the_environment_is_read_unless_it_is_ignored() {
    let (sandbox, code) =
        (Sandbox::with(&[]), "print(x, package.path:match('^here/%?;/usr') ~= nil)");
    let variables = [("LUA_INIT", "x = 1"), ("LUA_INIT_5_4", "x = 2"), ("LUA_PATH", "here/?;;")];
    sandbox.run_with(&["lua", "-e", code], |command| command.envs(variables)).printed("2\ttrue\n");
    sandbox
        .run_with(&["lua", "-E", "-e", code], |command| command.envs(variables))
        .printed("nil\tfalse\n");
}

#[test]
fn a_c_module_is_refused() {
    let run = Sandbox::with(&[("native.so", "")]).run(&["lua", "-l", "native"]);
    run.failed(
        "error loading module 'native' from file './native.so':\n\tPorcini does not load C modules",
    );
}

#[test]
fn standard_input_is_a_script_or_a_conversation() {
    let sandbox = Sandbox::with(&[
        ("script", "print(...)"),
        ("talk", "x = {\n7}\nerror('oops')\nx[1], nil\n"),
    ]);
    sandbox.feed(&["lua"], "script").printed("\n");
    sandbox.feed(&["lua", "-", "a"], "script").printed("a\n");
    let run = sandbox.feed(&["lua", "-i"], "talk");
    assert_eq!((run.status, run.output.split_once('\n').unwrap().1), (0, "> >> > > 7\tnil\n> \n"));
    assert!(run.errors.starts_with("stdin:1: oops\n"), "{run:?}");
}

fn lox(source: &str, options: &[&str]) -> Run {
    Sandbox::with(&[("test.lox", source)]).run(&[options, &["test.lox"]].concat())
}

#[test]
fn lox_traces_an_error_through_inlined_calls() {
    let source = "class A { init(x) { this.y = -x; } }\n\
        fun make(x) { return A(x); }\n\
        fun outer(x) { make(x); }\n\
        for (var i = 0; i < 9; i = i + 1) outer(i);\n\
        print 1; outer(nil);";
    let errors = "Operand must be a number.\n[line 1] in init()\n[line 2] in make()\n\
        [line 3] in outer()\n[line 5] in script\n";
    for mode in ["--no-jit", "--stress=compile"] {
        let expected = Run { status: 70, output: "1\n".into(), errors: errors.into() };
        assert_eq!(lox(source, &[mode]), expected);
    }
}

#[test]
fn an_extension_in_capitals_names_the_language_too() {
    Sandbox::with(&[("ONE.LOX", "print 1;")]).run(&["ONE.LOX"]).printed("1\n");
}

#[test]
fn lox_reports_each_mistake_and_runs_nothing() {
    let errors = "[line 2] Error at '=': Expect variable name.\n\
        [line 3] Error: Unexpected character.\n[line 4] Error at end: Expect expression.\n";
    let expected = Run { status: 65, output: String::new(), errors: errors.into() };
    assert_eq!(lox("print 1;\nvar = 2;\nprint é;\nprint", &[]), expected);
    assert_eq!(Sandbox::with(&[]).run(&["none.lox"]).status, 74);
    assert_eq!(Sandbox::with(&[("a", "")]).run(&["lox", "a", "b"]).status, 64);
}

#[test]
fn lox_refuses_deep_nesting() {
    for opening in ["(", "{", "-", "a = ", "f(", "if (a) ", "fun f() {", "class A { m() {"] {
        let run = lox(&opening.repeat(50_000), &[]);
        assert!(run.status == 65 && run.errors.ends_with("Too much nesting.\n"), "{run:?}");
    }
}

#[test]
fn lox_has_more_fields_than_a_shape_holds() {
    let fields: String = (0..300).map(|index| format!("a.f{index} = {index};")).collect();
    let uses = "print a.f299; print a.m(); a.m = nil; print a.m;";
    lox(&format!("class A {{ m() {{ return 1; }} }} var a = A(); {fields} {uses}"), &[])
        .printed("299\n1\nnil\n");
}

#[test]
fn lox_keeps_globals_between_lines_and_past_errors() {
    let lines = "fun f() { return late; }\nf();\nvar late = 1;\nprint ;\nprint f();\n";
    let run = Sandbox::with(&[("lines", lines)]).feed(&["lox"], "lines");
    assert_eq!((run.status, &*run.output), (0, "1\n"));
    assert!(run.errors.starts_with("Undefined variable 'late'.\n"), "{run:?}");
}

#[test]
fn a_limit_that_is_passed_is_named() {
    let sandbox = Sandbox::with(&[("loop.lox", "print 1;\nwhile (true) {}")]);
    let endless = "io.write('before') kept = setmetatable({}, { __gc = print }) \
        while true do pcall(function() kept = { kept } end) end";
    for (option, name) in
        [("--max-memory=2M", "memory"), ("--timeout=100ms", "time"), ("--max-work=99", "work")]
    {
        let run = sandbox.run(&[option, "lua", "-e", endless]);
        let run = run.failed(&format!("(command line):1: the {name} limit was passed\n"));
        assert_eq!(run.output, "before");
    }
    let errors = "the work limit was passed\n[line 2] in script\n".into();
    assert_eq!(
        sandbox.run(&["--max-work=99", "loop.lox"]),
        Run { status: 70, output: "1\n".into(), errors }
    );
    assert_eq!(sandbox.run(&["--timeout=soon", "loop.lox"]).status, 2);
}

#[test]
fn a_sandboxed_program_keeps_only_its_standard_streams() {
    let sandbox = Sandbox::with(&[
        ("a.lua", "for line in io.lines() do print(line) end io.open('new', 'w')"),
        ("in", "x"),
    ]);
    let run = sandbox.feed(&["--sandbox", "a.lua"], "in");
    assert_eq!(run.failed("a.lua:1: 'open' is denied: no permission for files").output, "x\n");
    assert!(!sandbox.0.path().join("new").exists());
}

#[test]
fn completions_list_the_options() {
    let run = Sandbox::with(&[]).run(&["--completions", "bash"]);
    assert!(run.status == 0 && run.output.contains("--max-memory"), "{run:?}");
}
