//! The reports of coverage, the tracers and the sampler, on a program in two languages.

mod support;

use std::fs;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with the program in it.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("main.lua"), include_str!("mixed/main.lua")).unwrap();
        fs::write(folder.path().join("shapes.lox"), include_str!("mixed/shapes.lox")).unwrap();
        Self(folder)
    }

    fn run(&self, arguments: &[&str]) -> Output {
        support::porcini().current_dir(&self.0).args(arguments).output().unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

/// The first item of a list that has all of some fields.
#[track_caller]
fn find(list: &Value, fields: Value) -> &Value {
    let fits =
        |item: &&Value| fields.as_object().unwrap().iter().all(|(key, value)| item[key] == *value);
    list.as_array().unwrap().iter().find(fits).unwrap_or_else(|| panic!("no {fields} in {list:#}"))
}

#[test]
fn counts_are_exact_and_the_same_in_every_tier() {
    let folder = Folder::new();
    let outputs =
        ["--coverage-output=c.lcov", "--cputracer-output=t.json", "--memtracer-output=m.json"];
    let reports =
        ["--no-jit", "--stress=compile", "--stress=deopt", "--stress=gc", "--stats"].map(|mode| {
            assert!(folder.run(&[&outputs[..], &[mode, "main.lua"]].concat()).status.success());
            ["c.lcov", "t.json", "m.json"].map(|name| folder.read(name))
        });
    reports.iter().for_each(|report| assert_eq!(report, &reports[0]));

    let (lua, lox) = reports[0][0].split_once("end_of_record").unwrap();
    for record in
        ["FNDA:21891,fib:4", "DA:6,10946", "DA:19,0", "BRDA:5,0,1,10945", "BRDA:18,1,0,-", "LH:15"]
    {
        assert!(lua.lines().any(|line| line == record), "{record} in {lua}");
    }
    for record in ["FNDA:0,unused:8", "DA:9,0", "DA:13,30001", "BRDA:14,0,0,0", "BRF:4"] {
        assert!(lox.lines().any(|line| line == record), "{record} in {lox}");
    }
    let trace = folder.json("t.json");
    find(
        &trace["functions"],
        json!({ "name": "area", "language": "lox", "calls": 30000, "statements": 60000 }),
    );
    let sites = &folder.json("m.json")["sites"];
    find(sites, json!({ "source": "main.lua", "line": 13, "type": "Object", "count": 30000 }));
    find(sites, json!({ "source": "shapes.lox", "line": 15, "type": "Object", "count": 30000 }));
}

#[test]
fn the_sampler_finds_a_loop_that_is_inlined_in_another_language() {
    let folder = Folder::new();
    let code = "local polyglot = require 'polyglot'
        polyglot.eval('lox', 'fun spin(n) { while (n > 0) n = n - 1; } polyglot.export(\"spin\", spin);')
        local spin = polyglot.import 'spin'
        repeat for i = 1, 5000 do spin(1000) end until os.clock() > 0.4";
    folder.run(&["--cpusampler-output=s.json", "lua", "-e", code]);
    let profile = folder.json("s.json");
    assert_eq!(profile["functions"][0]["name"], "spin", "{profile:#}");
    let main = find(&profile["functions"], json!({ "name": "main chunk" }));
    assert_eq!(main["totalMs"], profile["time"]["totalMs"]);
    assert_eq!(profile["functions"][0]["compiledMs"] != 0.0, cfg!(feature = "jit"));

    folder.run(&["--cpusampler-output=s.cpuprofile", "lua", "-e", code]);
    let profile = folder.json("s.cpuprofile");
    let (samples, times) =
        (profile["samples"].as_array().unwrap(), profile["timeDeltas"].as_array().unwrap());
    assert!(!samples.is_empty() && samples.len() == times.len());
    samples
        .iter()
        .for_each(|id| assert_ne!(find(&profile["nodes"], json!({ "id": id }))["hitCount"], 0));
}

#[test]
fn the_sampler_shows_native_functions() {
    let folder = Folder::new();
    let code = "local text = ('a'):rep(1e5) repeat local _ = text:byte(), utf8.len(text) until os.clock() > 0.4";
    folder.run(&["--cpusampler-output=s.json", "lua", "-e", code]);
    let top = &folder.json("s.json")["functions"][0];
    assert_eq!((&top["name"], &top["nativeMs"]), (&json!("utf8.len"), &top["selfMs"]));
}

#[test]
fn guest_text_stays_text() {
    let folder = Folder::new();
    let code = r#"local t = { ["<i>;\27"] = function() repeat local _ = {} until os.clock() > 0.1 end }
        t["<i>;\27"]() -- </table><script>"#;
    fs::write(folder.0.path().join("<u>.lua"), code).unwrap();
    let outputs =
        ["--coverage-output=c.html", "--cpusampler-output=s.svg", "--memtracer-output=m.svg"];
    let run = folder.run(&[&outputs[..], &["--cputracer", "<u>.lua"]].concat());
    assert!(run.status.success() && !run.stderr.contains(&27));
    assert!(folder.read("c.html").contains("-- &lt;/table&gt;&lt;script&gt;"));
    for report in ["c.html", "s.svg", "m.svg"].map(|name| folder.read(name)) {
        assert!(report.contains("&lt;u&gt;.lua") && report.contains("&lt;i&gt;"));
        assert!(!report.contains("<u>") && !report.contains("<i>") && !report.contains('\x1b'));
    }
}

#[test]
fn reports_are_written_however_the_program_ends() {
    let interrupt = "io.popen('kill -INT $PPID'):close() while true do end";
    for (code, status) in [("error('x')", 1), ("os.exit(7)", 7), (interrupt, 1)] {
        let run = Folder::new().run(&[
            "--cputracer",
            "--memtracer",
            "--cpusampler",
            "--coverage",
            "lua",
            "-e",
            code,
        ]);
        let errors = String::from_utf8_lossy(&run.stderr);
        assert_eq!(run.status.code(), Some(status), "{errors}");
        for title in
            ["Coverage", "Trace by function: 1 calls", "Allocations by site", "Time by line"]
        {
            assert!(errors.contains(title), "{errors}");
        }
    }
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_program_runs() {
    let folder = Folder::new();
    for (options, message) in [
        (&["--coverage-output=missing/c.lcov"][..], "cannot write missing/c.lcov: No such file"),
        (&["--cputracer-output=main.lua"], "--cputracer-output takes .json or .txt"),
        (&["--cputracer-output=x.json", "--memtracer-output=x.json"], "cannot both write x.json"),
    ] {
        let run = folder.run(&[options, &["main.lua"]].concat());
        assert!(String::from_utf8_lossy(&run.stderr).contains(message), "{run:?}");
        assert_eq!((run.status.code(), run.stdout.len()), (Some(1), 0));
    }
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 2);
}

#[cfg(feature = "jit")]
#[test]
fn the_perf_map_names_compiled_code() {
    let folder = Folder::new();
    let mut command = support::porcini();
    command.current_dir(&folder.0).args(["--perf-map", "--stress=compile", "main.lua"]);
    let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    let path = format!("/tmp/perf-{}.map", child.id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    assert!(
        map.contains(" fib main.lua:4\n") && map.contains(" loop in total shapes.lox:"),
        "{map}"
    );
    assert!(
        map.lines()
            .all(|line| line.split(' ').take(2).all(|it| u64::from_str_radix(it, 16).is_ok()))
    );
}
