//! Calls in both directions, conversions and errors.

use std::collections::{BTreeMap, HashMap};
use std::error::Error as _;
use std::num::ParseIntError;
use std::sync::Arc;

use porcini::embed::{Bytes, Engine, ErrorKind, Guest, Handle, Result, Source, Value, Variadic};
use porcini_lox::LOX;
use porcini_lua::LUA;

use crate::{HAS_COMPILER, fails, in_each_tier, lua};

#[test]
fn values_cross_in_both_directions() -> Result<()> {
    let mut lua = lua();
    let echo: Handle = lua.eval("function(...) return ... end")?;
    let sent =
        (true, -7i8, 0.5, "é".to_owned(), Bytes(vec![0xFF, 0]), None::<i64>, vec![vec![1u8]]);
    assert_eq!(lua.call::<(_, _, _, _, _, _, _)>(&echo, sent.clone())?, sent);
    assert_eq!(lua.call::<Variadic<i64>>(&echo, (1, Variadic(vec![2, 3])))?.0, [1, 2, 3]);
    assert!(matches!(
        lua.eval("1, 1.0, print")?,
        (Value::Int(1), Value::Float(1.0), Value::Function(_))
    ));
    let map = BTreeMap::from([(0, 10), (1, 11), (2, 12), (9, 19)]);
    lua.set_global("map", map.clone())?;
    assert_eq!(lua.eval::<(i64, BTreeMap<i64, i64>)>("map[1], map")?, (11, map));
    Ok(())
}

#[test]
fn a_value_of_the_wrong_type_is_named() {
    let mut lua = lua();
    for (error, message) in [
        (lua.eval::<u8>("256").unwrap_err(), "256 does not fit in u8"),
        (lua.eval::<i64>("1.5").unwrap_err(), "1.5 does not fit in i64"),
        (lua.eval::<String>("'\\xFF'").unwrap_err(), "the string is not UTF-8"),
        (lua.eval::<Vec<f64>>("{1, 'x'}").unwrap_err(), "element 1: number expected, got string"),
        (lua.global::<bool>("none").unwrap_err(), "global 'none': boolean expected, got nil"),
        (lua.create(u64::MAX).unwrap_err(), "18446744073709551615 does not fit in i64"),
        (
            lua.eval::<HashMap<i64, i64>>("1").unwrap_err(),
            "a value of type 'number' does not support 'iterate'",
        ),
    ] {
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Conversion, message));
    }
}

#[test]
fn members_and_elements_go_through_metamethods() -> Result<()> {
    let mut lua = lua();
    let object: Handle = lua.eval(
        "setmetatable({ 'first', n = 2, times = function(self, k) return self.n * k end }, {
            __index = function(_, key) return key .. '?' end,
            __call = function(self, k) return self.n + k end,
            __tostring = function() return 'shown' end })",
    )?;
    lua.set(&object, "n", 3)?;
    lua.set(&object, 1, "second")?;
    assert_eq!(lua.convert::<Vec<String>>(&object)?, ["first", "second"]);
    assert_eq!(lua.get::<String>(&object, "absent")?, "absent?");
    assert_eq!((lua.call_method(&object, "times", 5)?, lua.call(&object, 5)?), (15, 8));
    assert_eq!((lua.length(&object)?, &*lua.display(&object)?), (2, "shown"));
    Ok(())
}

#[test]
fn closures_are_called_from_any_tier() {
    in_each_tier(Engine::new(&LUA), |lua| {
        let mut calls = 0;
        lua.set_function("count", move || {
            calls += 1;
            calls
        })
        .unwrap();
        lua.set_function("label", |name: &str, n: Option<i64>| {
            (format!("{name}{}", n.unwrap_or(0)), n)
        })
        .unwrap();
        lua.set_function("sum", |first: f64, rest: Variadic<f64>| {
            first + rest.0.iter().sum::<f64>()
        })
        .unwrap();
        let code = "local s for i = 1, 50 do s = label('n', count()) end return s, label('x'), sum(1, 2, 3)";
        assert_eq!(
            lua.eval::<(String, String, f64)>(code).unwrap(),
            ("n50".into(), "x0".into(), 6.0)
        );
        fails(
            lua,
            "label(1)",
            ErrorKind::Runtime,
            "chunk:1: bad argument #1 to 'label' (string expected, got number)",
        );
    });
}

#[test]
fn a_reentrant_closure_calls_back_and_passes_errors_on() {
    in_each_tier(Engine::new(&LUA), |lua| {
        let twice = lua.reentrant_function("twice", |guest: &mut Guest, f: Handle, x: i64| {
            let once: i64 = guest.call(&f, x)?;
            guest.call::<i64>(&f, once)
        });
        lua.set_global("twice", twice).unwrap();
        let code = "local n = 0 for i = 1, 9 do n = twice(function(x) return #{x, {}} + x end, n) end
            local thrown = {} return n, select(2, pcall(twice, function() error(thrown) end, 1)) == thrown";
        assert_eq!(lua.eval::<(i64, bool)>(code).unwrap(), (36, true));
    });
}

#[test]
fn an_error_has_its_kind_trace_value_and_source() -> Result<()> {
    let mut lua = lua();
    fails(&mut lua, "x = = 1", ErrorKind::Syntax, "chunk:1: unexpected symbol near '='");
    fails(&mut lua, "pcall(os.exit, 3)", ErrorKind::Exit(3), "");
    let source = Source::new("game", "function inner()\n error({ code = 7 })\nend\ninner()");
    let error = lua.run::<()>(&source).unwrap_err();
    assert_eq!(error.trace().to_string(), "  at inner (game:2)\n  at main chunk (game:4)");
    assert_eq!(lua.get::<i64>(error.value().unwrap(), "code")?, 7);
    lua.set_function("parse", |text: &str| text.parse::<i64>())?;
    assert_eq!(lua.eval::<(i64, bool)>("parse('4'), pcall(parse, 'x')")?, (4, false));
    assert!(lua.exec("parse('x')").unwrap_err().source().unwrap().is::<ParseIntError>());
    assert!(lua.exec("error('other')").unwrap_err().source().is_none());
    Ok(())
}

#[test]
fn a_panic_is_an_error_that_the_guest_cannot_catch() {
    in_each_tier(Engine::new(&LUA), |lua| {
        lua.set_function("check", |n: i64| assert!(n < 40, "too many: {n}")).unwrap();
        let relay = lua.reentrant_function("relay", |_: &mut Guest, n: i64| assert!(n < 40));
        lua.set_global("relay", relay).unwrap();
        fails(lua, "for i = 1, 50 do pcall(check, i) end", ErrorKind::Panic, "too many: 40");
        fails(lua, "for i = 1, 50 do pcall(relay, i) end", ErrorKind::Panic, "n < 40");
        assert_eq!(lua.eval::<i64>("check(1) collectgarbage() return 5").unwrap(), 5);
    });
}

#[test]
fn a_handle_works_only_in_its_own_context() -> Result<()> {
    let (mut first, mut second) = (lua(), lua());
    let (foreign, own): (Handle, Handle) = (first.eval("print")?, second.eval("print")?);
    drop(first);
    for error in [
        second.call::<()>(&foreign, ()).unwrap_err(),
        second.call::<()>(&own, (1, &foreign)).unwrap_err(),
        second.get::<Value>(&foreign, "x").unwrap_err(),
        second.set_global("x", vec![&foreign]).unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::WrongContext);
    }
    Ok(())
}

#[test]
fn what_the_guest_holds_is_dropped_with_its_handle_or_its_context() -> Result<()> {
    let (mut lua, owned) = (lua(), Arc::new(()));
    let holder = |owned: Arc<()>| move || Arc::strong_count(&owned);
    let handle = lua.function("f", holder(owned.clone()));
    lua.set_function("g", holder(owned.clone()))?;
    lua.collect()?;
    assert_eq!(lua.call::<usize>(&handle, ())?, 3);
    std::thread::spawn(|| drop(handle)).join().unwrap();
    lua.collect()?;
    assert_eq!(Arc::strong_count(&owned), 2);
    drop(lua);
    assert_eq!(Arc::strong_count(&owned), 1);
    Ok(())
}

#[test]
fn lox_is_embedded_in_the_same_way() -> Result<()> {
    let mut lox = Engine::new(&LOX).context();
    lox.set_function("half", |n: i64| n / 2)?;
    lox.set_global("config", HashMap::from([("size", 8)]))?;
    lox.exec(
        "class Box { init(n) { this.n = half(n) + config.size; } plus(k) { return this.n + k; } }",
    )?;
    let class = lox.global("Box")?;
    let instance: Handle = lox.call(&class, 7)?;
    assert_eq!((lox.get(&instance, "n")?, lox.call_method(&instance, "plus", 2)?), (11, 13));
    let list = lox.create([1, 2, 3])?;
    assert_eq!(lox.convert::<Vec<i64>>(&list)?, [1, 2, 3]);
    fails(
        &mut lox,
        "half(nil);",
        ErrorKind::Runtime,
        "integer expected, got nil (argument 1 of 'half')",
    );
    Ok(())
}

#[porcini::staged]
fn scale(x: f64, times: i64) -> f64 {
    x * times as f64
}

#[test]
fn a_staged_function_is_inlined() -> Result<()> {
    let folder = tempfile::TempDir::new().unwrap();
    let mut lua = Engine::new(&LUA)
        .configure(|it| (it.stress.compile, it.dump_graphs) = (true, Some(folder.path().into())))
        .context();
    let function = lua.staged_function(porcini::staged_function!(scale(x: f64, times: i64)));
    lua.set_global("scale", function)?;
    assert_eq!(
        lua.eval::<f64>("local s = 0.0 for i = 1, 100 do s = s + scale(i, 2) end return s")?,
        10100.0
    );
    let graphs = folder.path().read_dir().unwrap().map(|file| file.unwrap().path());
    let loops: Vec<_> =
        graphs.filter(|it| it.to_string_lossy().ends_with("main_chunk.2-simplify.ir")).collect();
    assert_eq!(loops.is_empty(), !HAS_COMPILER);
    for graph in loops.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        let calls = graph.lines().filter(|line| line.contains("call") && !line.contains("Refusal"));
        assert!(graph.contains("fmul") && calls.count() == 0, "{graph}");
    }
    fails(&mut lua, "scale(1, 0.5)", ErrorKind::Runtime, "argument 2 is of the wrong type");
    Ok(())
}
