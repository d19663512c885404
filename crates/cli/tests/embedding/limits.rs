//! Limits. Each test shows that the guest stops and the context goes on, but not how soon.

use std::time::Duration;

use porcini::embed::{Engine, ErrorKind, Guest, Handle, Limit, Limits, Result};
use porcini_lox::LOX;
use porcini_lua::LUA;

use crate::{fails, in_each_tier, lua};

const ENDLESS: [&str; 11] = [
    "while true do end",
    "::again:: goto again",
    "for i = 1, math.huge do end",
    "local function f() return f() end f()",
    "while true do pcall(function() while true do end end) end",
    "xpcall(error, function() while true do end end)",
    "local x <close> = setmetatable({}, { __close = function() while true do end end }) while true do end",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "pcall(string.find, ('a'):rep(60), ('a*'):rep(30) .. 'b')",
    "setmetatable({}, { __gc = function() while true do end end }) collectgarbage()",
    "pcall(table.move, {}, 1, 1 << 60, 2)",
];

fn limited(limits: Limits) -> Engine {
    Engine::new(&LUA).limits(limits)
}

fn stops_whatever_is_endless(limits: Limits, limit: Limit) {
    in_each_tier(limited(limits), |lua| {
        for code in ENDLESS {
            fails(lua, code, ErrorKind::Limit(limit), "limit was passed");
        }
    });
}

#[test]
fn time_stops_whatever_is_endless() {
    stops_whatever_is_endless(
        Limits { time: Some(Duration::from_millis(20)), ..Limits::default() },
        Limit::Time,
    );
}

#[test]
fn work_stops_whatever_is_endless() {
    stops_whatever_is_endless(Limits { work: Some(5000), ..Limits::default() }, Limit::Work);
    let mut lox =
        Engine::new(&LOX).limits(Limits { work: Some(5000), ..Limits::default() }).context();
    fails(&mut lox, "for (;;) {}", ErrorKind::Limit(Limit::Work), "");
}

#[test]
fn work_ends_at_the_same_step_in_each_tier_and_each_call() {
    in_each_tier(limited(Limits { work: Some(3001), ..Limits::default() }), |lua| {
        for _ in 0..2 {
            let code = "n = 0 local function step() n = n + 1 end while true do step() end";
            fails(lua, code, ErrorKind::Limit(Limit::Work), "");
            assert_eq!(lua.eval::<i64>("n").unwrap(), 1500);
        }
    });
}

#[test]
fn a_call_among_many_quick_ones_gets_all_of_its_time_and_no_more() -> Result<()> {
    let time = Duration::from_millis(100);
    let mut lua = limited(Limits { time: Some(time), ..Limits::default() }).context();
    let spin: Handle = lua.eval("function(forever) while forever do end end")?;
    for quick in [300, 5000, 50_000] {
        (0..quick).try_for_each(|_| lua.call::<()>(&spin, false))?;
        let started = std::time::Instant::now();
        assert_eq!(lua.call::<()>(&spin, true).unwrap_err().kind(), ErrorKind::Limit(Limit::Time));
        assert!(started.elapsed() >= time);
    }
    Ok(())
}

#[test]
fn protected_calls_that_a_limit_has_ended_leave_no_depth_behind() -> Result<()> {
    let mut lua = limited(Limits { work: Some(100), ..Limits::default() }).context();
    for _ in 0..250 {
        fails(
            &mut lua,
            "pcall(function() while true do end end)",
            ErrorKind::Limit(Limit::Work),
            "",
        );
    }
    assert!(lua.eval::<bool>("pcall(type, 1)")?);
    Ok(())
}

#[test]
fn a_deadline_belongs_to_one_call() -> Result<()> {
    let mut lua =
        limited(Limits { time: Some(Duration::from_millis(200)), ..Limits::default() }).context();
    lua.set_function("sleep", || std::thread::sleep(Duration::from_millis(250)))?;
    fails(&mut lua, "sleep()", ErrorKind::Limit(Limit::Time), "");
    lua.exec("for i = 1, 10 do end")?;
    std::thread::sleep(Duration::from_millis(250));
    lua.exec("for i = 1, 10 do end")
}

#[test]
fn a_host_function_cannot_swallow_a_limit() -> Result<()> {
    let mut lua =
        limited(Limits { time: Some(Duration::from_millis(20)), ..Limits::default() }).context();
    let careless = lua.reentrant_function("careless", |guest: &mut Guest, f: Handle| {
        guest.call::<()>(&f, ()).or_else(|_| guest.call::<()>(&f, ())).is_ok()
    });
    lua.set_global("careless", careless)?;
    fails(
        &mut lua,
        "while true do careless(function() while true do end end) end",
        ErrorKind::Limit(Limit::Time),
        "",
    );
    Ok(())
}

#[test]
fn another_thread_cancels() -> Result<()> {
    let (mut lua, (started, start)) = (lua(), std::sync::mpsc::channel());
    lua.set_function("started", move || started.send(()).is_ok())?;
    let canceller = lua.canceller();
    std::thread::spawn(move || start.recv().map(|()| canceller.cancel()));
    fails(
        &mut lua,
        "pcall(function() started() while true do end end)",
        ErrorKind::Limit(Limit::Cancelled),
        "",
    );
    lua.exec("for i = 1, 10 do end")
}

#[test]
fn memory_stops_whatever_grows() {
    const LIMIT: usize = 4 << 20;
    let mut lua = limited(Limits { memory: Some(LIMIT), ..Limits::default() }).context();
    for code in [
        "local t = {} for i = 1, 1e9 do t[i] = i end",
        "local t = {} for i = 1, 1e9 do t[-i] = i end",
        "local t while true do t = { t } end",
        "local t collectgarbage('stop') while true do t = { t } end",
        "collectgarbage('restart') local t while true do t = { t, ('x'):rep(1e5) } collectgarbage() end",
        "local s = 'x' while true do pcall(function() s = s .. s end) end",
        "pcall(string.rep, 'x', 1e9)",
        "pcall(string.gsub, ('x'):rep(1e5), '.', ('y'):rep(1e5))",
        "local t, s = {}, ('x'):rep(1e5) for i = 1, 1e4 do t[i] = s end pcall(table.concat, t)",
        "pcall(string.pack, 'c1000000000', '')",
        "load(('a=1 '):rep(4e5))",
        "pcall(load, function() return ('a=1 '):rep(1e4) end)",
        "local t = {} for i = 1, 1e9 do t[i] = coroutine.wrap(coroutine.yield) t[i]() end",
    ] {
        fails(&mut lua, code, ErrorKind::Limit(Limit::Memory), "memory limit");
        assert!(lua.used_memory() < 3 * LIMIT, "{code}: {}", lua.used_memory());
        lua.exec("for i = 1, 300 do local garbage = ('x'):rep(1e5) end").expect(code);
    }
}

#[test]
fn calls_that_fail_cannot_creep_past_the_memory_limit() -> Result<()> {
    const LIMIT: usize = 2 << 20;
    let mut lua = limited(Limits { memory: Some(LIMIT), ..Limits::default() }).context();
    let grow: Handle = lua.eval("function() while true do kept = { kept } end end")?;
    for _ in 0..40 {
        assert_eq!(lua.call::<()>(&grow, ()).unwrap_err().kind(), ErrorKind::Limit(Limit::Memory));
    }
    assert!(lua.used_memory() < 2 * LIMIT, "{}", lua.used_memory());
    lua.set_global("kept", false)?;
    lua.exec("kept = ('x'):rep(5e5)")
}

#[test]
fn recursion_on_a_small_thread_is_an_error() {
    let test = || {
        in_each_tier(limited(Limits { stack: Some(1 << 18), ..Limits::default() }), |lua| {
            let stack = ErrorKind::Limit(Limit::Stack);
            fails(lua, "local function f() return 1 + f() end f()", stack, "stack overflow");
            fails(
                lua,
                "local function f() string.gsub('a', 'a', f) end f()",
                stack,
                "stack overflow",
            );
            fails(lua, &"(".repeat(9999), ErrorKind::Syntax, "");
            assert!(!lua.eval::<bool>("local function f() f() end return pcall(f)").unwrap());
        });
        fails(&mut lua(), "local function f() f() end f()", ErrorKind::Limit(Limit::Stack), "");
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_host_decides_when_to_collect() -> Result<()> {
    let mut lua = lua();
    lua.set_automatic_collection(false);
    lua.exec("kept = {} for i = 1, 1e5 do kept[i] = {} end")?;
    assert!(!lua.collect_within(Duration::ZERO)?);
    let before = lua.exec("kept = nil").map(|()| lua.used_memory())?;
    // The collection that is under way has already found the table alive.
    for _ in 0..2 {
        assert!(lua.collect_within(Duration::from_secs(60))?);
    }
    assert!(lua.used_memory() < before / 4);
    Ok(())
}

#[test]
fn reloading_compiled_code_collects_the_old() -> Result<()> {
    let mut lua = Engine::new(&LUA).configure(|options| options.stress.compile = true).context();
    let plugin = format!("for i = 1, 3 do end -- {}", "x".repeat(100_000));
    (0..300).try_for_each(|_| lua.exec(&plugin))?;
    assert!(lua.used_memory() < 12 << 20, "{}", lua.used_memory());
    Ok(())
}

#[test]
fn reloading_collects_a_heap_that_takes_many_steps() -> Result<()> {
    let mut lua = Engine::new(&LUA).configure(|options| options.stress.compile = true).context();
    lua.exec("kept = {} for i = 1, 1e5 do kept[i] = { i } end collectgarbage()")?;
    let (live, plugin) =
        (lua.used_memory(), format!("for i = 1, 3 do end -- {}", "x".repeat(50_000)));
    (0..1500).try_for_each(|_| lua.exec(&plugin))?;
    assert!(lua.used_memory() < 4 * live, "{} against {live}", lua.used_memory());
    Ok(())
}
