//! Measures how tightly limits hold, and what contexts leave behind. It reads Linux's `/proc`.
//!
//! Each case runs in a process of its own, so that the peak of its memory is its own.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use porcini::embed::{Engine, ErrorKind, Handle, Limit, Limits};
use porcini_lua::LUA;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Case = (&'static str, fn() -> Result<String>);

const HOT_LOOP: &str = "local s = 0 for i = 1, 1e6 do s = s + i % 7 end return s";
const REPEATS: usize = 10_000;

const CASES: [Case; 13] = [
    ("`while true do end`", || lateness("while true do end", 0)),
    ("the same, after 10,000 quick calls", || lateness("while true do end", REPEATS)),
    ("a runaway pattern", || lateness("('a'):rep(60):find(('a*'):rep(30) .. 'b')", 0)),
    ("a looping `__gc`", || {
        lateness(
            "setmetatable({}, { __gc = function() while true do end end }) collectgarbage()",
            0,
        )
    }),
    ("a growing array", || peak("local t = {} for i = 1, 1e12 do t[i] = i end")),
    ("a growing map", || peak("local t = {} for i = 1, 1e12 do t['k' .. i] = i end")),
    ("a growing list", || peak("local t while true do t = { t } end")),
    ("a doubling string", || peak("local s = 'x' while true do s = s .. s end")),
    ("a growing string", || peak("local s, t = '', ('x'):rep(1e6) while true do s = s .. t end")),
    ("runaway recursion on a stack of 256 KB", recursion),
    ("10,000 contexts, each run hot and dropped", churn),
    ("10,000 reloads of a hot plugin", reload),
    ("1,000 idle contexts", idle),
];

fn main() -> Result {
    if let Some(index) = std::env::args().nth(1) {
        let (name, case) = CASES[index.parse::<usize>()?];
        println!("| {name} | {} |", case()?);
        return Ok(());
    }
    println!("| Case | Result |\n|---|---|");
    for index in 0..CASES.len() {
        assert!(Command::new(std::env::current_exe()?).arg(index.to_string()).status()?.success());
    }
    Ok(())
}

/// A number from the process's status. Sizes are in KiB.
fn status(name: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)).ok_or("no such line")?;
    Ok(line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse()?)
}

fn footprint() -> Result<String> {
    Ok(format!("{:.1} MiB and {} threads", status("VmRSS")? / 1024.0, status("Threads")?))
}

fn lateness(code: &str, quick_calls: usize) -> Result<String> {
    let time = Duration::from_millis(50);
    let mut lua =
        Engine::new(&LUA).limits(Limits { time: Some(time), ..Limits::default() }).context();
    let nothing: Handle = lua.eval("function() end")?;
    let mut late = [(); 21].map(|()| {
        assert!((0..quick_calls).all(|_| lua.call::<()>(&nothing, ()).is_ok()));
        let started = Instant::now();
        assert_eq!(lua.exec(code).map_err(|it| it.kind()), Err(ErrorKind::Limit(Limit::Time)));
        started.elapsed() - time
    });
    late.sort();
    Ok(format!("stops {:.2?} after its deadline; at worst {:.2?}", late[10], late[20]))
}

fn peak(code: &str) -> Result<String> {
    let limits = Limits { memory: Some(64 << 20), ..Limits::default() };
    let outcome = Engine::new(&LUA).limits(limits).context().exec(code);
    assert_eq!(outcome.map_err(|it| it.kind()), Err(ErrorKind::Limit(Limit::Memory)));
    Ok(format!(
        "under a limit of 64 MiB, the process peaks at {:.0} MiB",
        status("VmHWM")? / 1024.0
    ))
}

fn recursion() -> Result<String> {
    const RUNAWAYS: [&str; 3] = [
        "local function f() return 1 + f() end f()",
        "local function f() return (('x'):gsub('.', f)) end f()",
        "assert(load(('('):rep(1e5)))",
    ];
    let run = || RUNAWAYS.map(|code| Engine::new(&LUA).context().exec(code).is_err());
    let thread = std::thread::Builder::new().stack_size(256_000).spawn(run)?;
    assert_eq!(thread.join().ok(), Some([true; 3]));
    Ok("is an error, in Lua, through a native function, and in the parser".into())
}

/// Repeats an action that gives how many units it has compiled, and compares the end with the start.
fn drift(mut action: impl FnMut(usize) -> Result<u64>) -> Result<String> {
    let mut compiled = (0..REPEATS / 10).map(&mut action).sum::<Result<u64>>()?;
    let early = footprint()?;
    compiled += (REPEATS / 10..REPEATS).map(&mut action).sum::<Result<u64>>()?;
    Ok(format!("{early} after 1,000; {} at the end; {compiled} compilations", footprint()?))
}

fn churn() -> Result<String> {
    drift(|_| {
        let mut lua = Engine::new(&LUA).context();
        lua.exec(HOT_LOOP)?;
        Ok(lua.counters().compilations.get())
    })
}

fn reload() -> Result<String> {
    let mut lua = Engine::new(&LUA).context();
    drift(|version| {
        let before = lua.counters().compilations.get();
        lua.exec(&format!(
            "function update() return {version}, (function() {HOT_LOOP} end)() end"
        ))?;
        assert!(lua.exec("function update() return -1 end end").is_err());
        let update: Handle = lua.global("update")?;
        assert_eq!(lua.call::<usize>(&update, ())?, version);
        Ok(lua.counters().compilations.get() - before)
    })
}

fn idle() -> Result<String> {
    let before = status("VmRSS")?;
    let mut contexts: Vec<_> = (0..1000).map(|_| Engine::new(&LUA).context()).collect();
    contexts.iter_mut().try_for_each(|lua| lua.exec("greeting = ('hello %d'):format(1)"))?;
    Ok(format!("{:.0} KiB each, after a line of Lua", (status("VmRSS")? - before) / 1000.0))
}
