//! Contexts on many threads, and guests that await.

use std::time::Duration;

use porcini::embed::{Context, Engine, Error, ErrorKind, Handle, Limit, Limits, Result};
use porcini_lox::LOX;
use porcini_lua::LUA;

use crate::{fails, lua};

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(3).enable_time().build().unwrap()
}

/// Gives a context `double`, which waits first.
fn with_double(mut context: Context) -> Context {
    let double = context.async_function("double", |n: i64| async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        assert!(n != 13, "unlucky");
        n.checked_mul(2).ok_or("too large")
    });
    context.set_global("double", double).unwrap();
    context
}

#[test]
fn a_hot_context_moves_between_threads() -> Result<()> {
    let mut lua = lua();
    let sum: Handle =
        lua.eval("function() total = total or 0 for i = 1, 1e5 do total = total + #{i} end end")?;
    for _ in 0..8 {
        std::thread::scope(|threads| threads.spawn(|| lua.call::<()>(&sum, ())).join().unwrap())?;
    }
    assert_eq!(lua.global::<i64>("total")?, 800_000);
    Ok(())
}

#[test]
fn guests_await_under_tokio_spawn() {
    let runtime = runtime();
    let engine = Engine::new(&LUA).configure(|options| options.stress.compile = true);
    let tasks = [1, 3, 5, 7].map(|start: i64| {
        let mut lua = with_double(engine.context());
        runtime.spawn(async move {
            let code = "function(n) for i = 1, 10 do n = select(2, pcall(double, n)) coroutine.yield() end return n end";
            let function: Handle = lua.eval(code)?;
            lua.call_async::<i64>(&function, start).await
        })
    });
    assert_eq!(
        tasks.map(|task| runtime.block_on(task).unwrap().unwrap()),
        [1024, 3072, 5120, 7168]
    );
}

#[test]
fn a_language_without_coroutines_awaits_too() -> Result<()> {
    let mut lox = with_double(Engine::new(&LOX).context());
    runtime().block_on(lox.eval_async::<()>("var n = double(double(5));"))?;
    assert_eq!(lox.global::<i64>("n")?, 20);
    Ok(())
}

#[test]
fn an_asynchronous_call_fails_like_any_other() {
    let limits = Limits { work: Some(1000), ..Limits::default() };
    let (runtime, mut lua) = (runtime(), with_double(Engine::new(&LUA).limits(limits).context()));
    fails(&mut lua, "double(1)", ErrorKind::Runtime, "cannot await outside an asynchronous call");
    for (code, kind, message) in [
        ("double(math.maxinteger)", ErrorKind::Runtime, "too large"),
        ("double('x')", ErrorKind::Runtime, "bad argument #1 to 'double'"),
        ("pcall(double, 13)", ErrorKind::Panic, "unlucky"),
        ("coroutine.wrap(double)(1)", ErrorKind::Runtime, "cannot await inside another coroutine"),
        ("while true do coroutine.yield() end", ErrorKind::Limit(Limit::Work), ""),
    ] {
        let error: Error = runtime.block_on(lua.eval_async::<()>(code)).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(message), "{error:?}");
    }
}

#[test]
fn a_dropped_call_leaves_the_context_usable() {
    let mut lua = with_double(lua());
    runtime().block_on(async {
        let endless =
            lua.eval_async::<()>("task = coroutine.running() while true do double(1) end");
        assert!(tokio::time::timeout(Duration::from_millis(5), endless).await.is_err());
        assert!(!lua.eval::<bool>("coroutine.resume(task)").unwrap());
        assert_eq!(lua.eval_async::<i64>("double(4)").await.unwrap(), 8);
    });
}
