//! Times the crossings between host and guest, beside mlua. Porcini has every limit on, and mlua none.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use mlua::{Lua, UserData, UserDataFields, UserDataMethods};
use porcini::embed::{Engine, Handle, HostObject, Limits, host_methods};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const CALLS: i64 = 20_000;
const CONTEXTS: i64 = 16;
/// The engines take short turns this many times, and the best of each counts.
const ROUNDS: usize = 500;

/// What each loop repeats.
const LOOPS: [(&str, &str); 6] = [
    ("guest calls host: two integers", "s = add(s, 1)"),
    ("guest calls host: a string", "s = s + measure('a name of some length')"),
    ("guest calls host: a string back", "s = s + #shout('word')"),
    ("guest reads a field", "s = s + point.y"),
    ("guest writes a field", "point.x = i"),
    ("guest calls a method", "s = point:shift(1)"),
];

#[derive(HostObject)]
struct Point {
    pub x: i64,
    pub y: i64,
}

#[host_methods]
impl Point {
    pub fn shift(&mut self, by: i64) -> i64 {
        self.x += by;
        self.x
    }
}

impl UserData for Point {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("y", |_, this| Ok(this.y));
        fields.add_field_method_set("x", |_, this, x| {
            this.x = x;
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("shift", |_, this, by| Ok(this.shift(by)));
    }
}

fn main() -> Result {
    let limits = Limits {
        memory: Some(64 << 20),
        time: Some(Duration::from_secs(60)),
        work: Some(u64::MAX),
        stack: None,
    };
    let engine = Engine::new(&porcini_lua::LUA).limits(limits);
    let mut ours = engine.context();
    ours.set_function("add", |a: i64, b: i64| a + b)?;
    ours.set_function("measure", |text: &str| text.len())?;
    ours.set_function("shout", |text: &str| text.to_ascii_uppercase())?;
    ours.set_global("point", Point { x: 0, y: 1 })?;

    let theirs = Lua::new();
    let globals = theirs.globals();
    globals.set("add", theirs.create_function(|_, (a, b): (i64, i64)| Ok(a + b))?)?;
    globals.set("measure", theirs.create_function(|_, text: mlua::BorrowedStr| Ok(text.len()))?)?;
    let shout = |_: &Lua, text: mlua::BorrowedStr| Ok(text.to_ascii_uppercase());
    globals.set("shout", theirs.create_function(shout)?)?;
    globals.set("point", Point { x: 0, y: 1 })?;

    let peer = if cfg!(feature = "luajit") { "LuaJIT" } else { "Lua 5.4" };
    println!("| Nanoseconds | Porcini | mlua, {peer} | Ratio |\n|---|---|---|---|");
    for (name, step) in LOOPS {
        let code = format!("function(n) local s = 0 for i = 1, n do {step} end return s end");
        let (our_loop, their_loop): (Handle, mlua::Function) =
            (ours.eval(&code)?, theirs.load(&code).eval()?);
        compare(name, CALLS, || Ok(ours.call(&our_loop, CALLS)?), || Ok(their_loop.call(CALLS)?))?;
    }

    let code = "function(a, b) return a + b end";
    let their_add: mlua::Function = theirs.load(code).eval()?;
    let unlimited = Engine::new(&porcini_lua::LUA).context();
    for (name, mut ours) in [("host calls guest", ours), ("the same, with no limits", unlimited)] {
        let our_add: Handle = ours.eval(code)?;
        compare(
            name,
            CALLS,
            || Ok((0..CALLS).try_fold(0, |sum, _| ours.call(&our_add, (sum, 1)))?),
            || Ok((0..CALLS).try_fold(0, |sum, _| their_add.call((sum, 1)))?),
        )?;
    }
    compare(
        "a context is made and dropped",
        CONTEXTS,
        || Ok((0..CONTEXTS).map(|_| drop(black_box(engine.context()))).count() as i64),
        || Ok((0..CONTEXTS).map(|_| drop(black_box(Lua::new()))).count() as i64),
    )?;
    let line = "return #string.rep('x', math.max(1, 2))";
    compare(
        "the same, and runs a line",
        CONTEXTS,
        || (0..CONTEXTS).map(|_| Ok(engine.context().eval::<i64>(line)?)).sum(),
        || (0..CONTEXTS).map(|_| Ok(Lua::new().load(line).eval::<i64>()?)).sum(),
    )
}

/// Prints a row for two actions that each do something `count` times, and must agree on the result.
fn compare(
    name: &str,
    count: i64,
    mut ours: impl FnMut() -> Result<i64>,
    mut theirs: impl FnMut() -> Result<i64>,
) -> Result {
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let (our_result, between) = (ours()?, Instant::now());
        assert_eq!(our_result, theirs()?, "{name}");
        for (best, time) in best.iter_mut().zip([between - started, between.elapsed()]) {
            *best = best.min(time.as_secs_f64() * 1e9 / count as f64);
        }
    }
    println!("| {name} | {:.1} | {:.1} | {:.2} |", best[0], best[1], best[1] / best[0]);
    Ok(())
}
