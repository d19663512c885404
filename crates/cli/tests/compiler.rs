//! Tests what the compiler does to a program, through its traces, graphs and counts. A right answer
//! alone would not show that anything was compiled.

mod support;

use std::fs;

use tempfile::TempDir;

struct Run {
    folder: TempDir,
    output: String,
    /// The trace, then the counts.
    report: String,
}

fn run(options: &[&str], source: &str) -> Run {
    run_file("main.lua", options, source)
}

fn run_file(name: &str, options: &[&str], source: &str) -> Run {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), source).unwrap();
    let mut command = support::porcini();
    command.current_dir(&folder).args(["--trace-compilation", "--stats"]);
    let ended = command.args(options).arg(name).output().unwrap();
    let [output, report] =
        [ended.stdout, ended.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(ended.status.success(), "{report}");
    Run { folder, output, report }
}

fn compile(source: &str) -> Run {
    run(&["--stress=compile", "--dump-graphs=graphs"], source)
}

impl Run {
    fn count(&self, name: &str) -> u64 {
        let value = |line: &str| line.strip_prefix(name)?.strip_prefix(": ")?.parse().ok();
        self.report.lines().find_map(value).unwrap()
    }

    #[track_caller]
    fn traced(&self, text: &str) {
        assert!(self.report.contains(text), "no `{text}` in:\n{}", self.report);
    }

    /// The last graph of a function, after a phase.
    fn graph(&self, function: &str, phase: &str) -> String {
        let files = fs::read_dir(self.folder.path().join("graphs"))
            .unwrap()
            .map(|file| file.unwrap().path());
        let suffix = format!("-{function}.{phase}.ir");
        fs::read_to_string(
            files.filter(|path| path.to_str().unwrap().ends_with(&suffix)).max().unwrap(),
        )
        .unwrap()
    }
}

#[test]
fn a_running_loop_moves_into_code_from_the_background_thread() {
    let ran = run(&[], "local sum = 0 for i = 1, 300000000 do sum = sum + i % 3 end print(sum)");
    assert_eq!(ran.output, "300000000\n");
    assert_eq!((ran.count("compilations"), ran.count("loop_entries")), (1, 1));
    ran.traced("compiled a loop in main chunk (main.lua:1)");
}

#[test]
fn a_new_type_deoptimizes_through_inlined_frames() {
    let ran = compile(
        "local function inner(x) return x + 1 end
         local function outer(x) return inner(x) * 2 end
         outer(1) outer(2) print(outer(0.5))",
    );
    assert_eq!(ran.output, "3.0\n");
    ran.traced(
        "deoptimized outer (main.lua:2): at main.lua:1 in inner, Add met a new kind of operand",
    );
}

#[test]
fn assigning_a_global_invalidates_the_frame_that_does_it() {
    let ran = compile(
        "step = 1
         local function sum(last)
           local total = 0
           for i = 1, last do total = total + step rawset(_G, i == 5 and 'step' or 1, 100) end
           return total
         end
         sum(4) sum(4) print(sum(6))",
    );
    assert_eq!(ran.output, "105\n");
    assert!(ran.count("deoptimizations") > 0);
    let ran = compile(
        "function f() return 1 end local function g() return f() + 0 end g() g() f = os.clock g()",
    );
    ran.traced("invalidated g (main.lua:1): a global, method or other constant field was assigned");
}

#[test]
fn repeated_checks_and_loads_are_done_once() {
    let ran = compile("local function f(p) return p.x * p.x + p.x * p.x end f{x = 1.5} f{x = 2.5}");
    let graph = ran.graph("f", "2-simplify");
    let count = |text| graph.matches(text).count();
    // The shape and the field; the tags of the table and of the field.
    assert_eq!(
        (count("load mutable"), count("= tag"), count("fmul"), count("fadd")),
        (2, 2, 1, 1),
        "{graph}"
    );
}

#[test]
fn a_loop_carries_unboxed_numbers() {
    let ran = compile(
        "local function f() local x = 0.0 for i = 1, 100 do x = x + 0.5 end return x end f() f()",
    );
    let graph = ran.graph("f", "4-lower");
    let header = graph.lines().find(|line| line.ends_with("loop:")).unwrap();
    assert!(header.contains("float") && !header.contains("value"), "{header}");
}

#[test]
fn a_loop_up_to_a_length_checks_no_bounds() {
    for (read, argument) in [("x[i]", "{1, 2, 3}"), ("x:byte(i)", "'abc'")] {
        let ran = compile(&format!(
            "local function f(x) local sum = 0 for i = 1, #x do sum = sum + {read} end return sum end
             f({argument}) f({argument}) f({argument})"
        ));
        let in_loop =
            |phase| ran.graph("f", phase).split_once("loop:").unwrap().1.matches("= ult").count();
        assert_eq!(
            (in_loop("2-simplify"), in_loop("4-lower")),
            (1, 0),
            "{}",
            ran.graph("f", "4-lower")
        );
    }
}

#[test]
fn a_short_constant_loop_is_unrolled() {
    let ran =
        compile("local function f(x) for i = 1, 3 do x = x * i + x end return x end f(1) f(2)");
    let graph = ran.graph("f", "4-lower");
    assert!(!graph.contains("loop:"), "{graph}");
}

#[test]
fn objects_that_escape_together_are_allocated_together() {
    let ran = compile("local function f(x) return {inner = {x, x}} end f(1) f(2)");
    let counts = [("3-escape", "= allocate"), ("4-lower", "overflow"), ("4-lower", "remember")];
    assert_eq!(counts.map(|(phase, text)| ran.graph("f", phase).matches(text).count()), [3, 1, 0]);
}

#[test]
fn short_lived_objects_are_never_allocated() {
    let loops = [
        "local v = V.new(i, 1.5) + V.new(2, i) total = total + v.x * v.y",
        "sum = sum + V.new(i, 0.5) total = sum.x",
        "local list = {i, i + 1, i + 2} total = total + list[1] + list[#list]",
        "local n = i local function bump() n = n + 1 return n end total = total + bump() + bump()",
        "total = total + add_all(i, 2, 3) + add_list(i, 2, 3)",
        "local ok, a, b = pcall(pair, i) total = total + a + b",
        "local v = i % 2 == 0 and V.new(i, 1) or V.new(1, i) total = total + v.x",
    ];
    for body in loops {
        let source = format!(
            "local V = {{}} V.__index = V
             function V.new(x, y) return setmetatable({{x = x, y = y}}, V) end
             function V.__add(a, b) return V.new(a.x + b.x, a.y + b.y) end
             local function pair(x) return x, x + 1 end
             local function add_all(...)
               local s = 0 for i = 1, select('#', ...) do s = s + select(i, ...) end return s
             end
             local function add_list(...)
               local s = 0 for _, x in ipairs {{...}} do s = s + x end return s
             end
             local function run(count)
               local total, sum = 0, V.new(0, 0.0)
               for i = 1, count do {body} end
               return total
             end
             for _ = 1, 30 do run(10) end
             collectgarbage 'stop'
             local before = collectgarbage 'count'
             run(1000000)
             -- Code that runs for the first time makes its caches.
             print((collectgarbage 'count' - before) // 8)"
        );
        let ran = compile(&source);
        assert_eq!(ran.output, "0.0\n", "{body}\n{}", ran.report);
    }
}

#[test]
fn short_lived_lox_objects_are_never_allocated() {
    let allocated_by = |count: u32| {
        let source = format!(
            "class V {{
               init(x, y) {{ this.x = x; this.y = y; }}
               add(other) {{ return V(this.x + other.x, this.y + other.y); }}
             }}
             fun run(count) {{
               var total = 0;
               var sum = V(0, 0);
               for (var i = 0; i < count; i = i + 1) {{
                 sum = sum.add(V(i, 1));
                 var n = i;
                 fun bump() {{ n = n + 1; return n; }}
                 var bound = sum.add;
                 total = total + bump() + bump() + bound(sum).x;
               }}
               return total;
             }}
             for (var i = 0; i < 30; i = i + 1) run(10);
             run({count});"
        );
        run_file("main.lox", &["--stress=compile"], &source).count("bytes_allocated")
    };
    assert_eq!(allocated_by(999_999), allocated_by(100_000));
}

#[test]
fn the_handler_of_a_callable_table_is_inlined() {
    let ran = compile(
        "local meta = {__call = function(self, x) return x * 0.5 end}
         local half = setmetatable({}, meta)
         local function f(x) return (half(x)) end
         f(1) f(2) print(f(3))
         meta.__call = function() return 'other' end
         print(f(4))",
    );
    assert_eq!(ran.output, "1.5\nother\n");
    assert!(ran.count("inlined_calls") > 0);
    ran.traced("deoptimized f");
}

#[test]
fn each_entry_of_a_cache_keeps_its_constants() {
    let ran = compile(
        "local function f(list) return table.unpack(list) end
         for _ = 1, 5 do f{1, 2} f{1, 2, 3} end
         print(f{4, 5, 6})",
    );
    assert_eq!((&*ran.output, ran.count("failed_compilations")), ("4\t5\t6\n", 0));
}

#[test]
fn a_compilation_in_flight_keeps_nothing_alive() {
    let ran = run(
        &[],
        "local weak, survivors = setmetatable({}, {__mode = 'v'}), 0
         for n = 1, 50 do
           local name = 'global' .. n
           load(name .. ' = {0}')()
           weak[1] = _G[name]
           load('for i = 1, 10000 do ' .. name .. '[1] = i end')()
           _G[name] = nil
           collectgarbage()
           survivors = survivors + #weak
         end
         print(survivors)",
    );
    assert_eq!(ran.output, "0\n");
}

#[test]
fn the_code_of_dead_functions_is_freed() {
    let ran = run(
        &["--stress=compile"],
        "for i = 1, 300 do local f = load('local x = ... return x + ' .. i) f(1) f(2) end
         collectgarbage() collectgarbage()
         local function last() end last() last()",
    );
    assert!(ran.count("compilations") > 300);
    assert!(ran.count("code_bytes") < 20_000, "{}", ran.count("code_bytes"));
}

#[test]
fn recursion_goes_deep_in_every_tier() {
    let source = "local function depth(n) if n == 0 then return 0 end return 1 + depth(n - 1) end print(depth(190000))";
    for options in [&[][..], &["--no-jit"], &["--stress=compile"]] {
        assert_eq!(run(options, source).output, "190000\n");
    }
}

#[test]
fn a_function_that_only_compiled_code_tail_calls_gets_hot() {
    let ran = compile(
        "local targets = {function() return 1 end, function() return 2 end}
         local function pick(which) return targets[which]() end
         pick(1) pick(2) pick(1)
         local function late() return 3 end
         targets[3] = late
         pick(3) pick(3)",
    );
    ran.traced("compiled late");
}

#[test]
fn a_caller_of_a_shared_helper_gets_a_profile_of_its_own() {
    let ran = run(
        &["--stress=foreground"],
        "local function get(object) return object.x end
         for index = 1, 20 do get { ['k' .. index] = 0, x = 1 } end
         local function first() return get { x = 1 } end
         local total = 0 for _ = 1, 20000 do total = total + first() end print(total)",
    );
    assert_eq!((ran.output.as_str(), ran.count("splits")), ("20000\n", 1));
    ran.traced("compiled first");
    // The helper's own profile has seen so many shapes that it looks the name up.
    assert!(!ran.report.contains("boundaries"), "{}", ran.report);
}

#[test]
fn common_errors_are_caught_in_compiled_code() {
    let ran = compile(
        "local function check(n) if n % 2 == 0 then error(n) end return n end
         local function try(n) local _, result = pcall(check, n) return result end
         local total = 0 for n = 1, 2000 do total = total + try(n) end print(total)",
    );
    assert_eq!(ran.output, "2001000\n");
    assert!(ran.count("loop_entries") > 0 && ran.count("deoptimizations") < 10, "{}", ran.report);
}

#[test]
fn a_constant_pattern_becomes_code_without_calls() {
    let ran = compile(
        "local function f(text) return (text:find('^%a+=%d')) end
         f('ab=1') f('ab=') print(f('1'), f('abc=2'))",
    );
    assert_eq!(ran.output, "nil\t1\n");
    ran.traced("compiled f");
    assert!(!ran.report.contains("boundaries"), "{}", ran.report);
}
