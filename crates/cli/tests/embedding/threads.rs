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
fn a_guest_awaits_inside_its_own_coroutines() -> Result<()> {
    let code = "
        local function doubled(source)
            return coroutine.wrap(function()
                for n in source do coroutine.yield(select(2, assert(pcall(double, n)))) end
            end)
        end
        local numbers = coroutine.create(function()
            for i = 1, 3 do coroutine.yield(double(i) + #statuses()) end
            double('x')
        end)
        local outer = coroutine.running()
        function statuses()
            assert(coroutine.status(outer) == 'normal' and coroutine.status(numbers) == 'running')
            return {}
        end
        local seen, why = {}
        local function source()
            local ok, n = coroutine.resume(numbers)
            if ok then return n else why = n end
        end
        for n in doubled(doubled(source)) do seen[#seen + 1] = n end
        return seen, why";
    let modes: [fn(&mut porcini::Stress); _] = [
        |_| {},
        |it| it.compile = true,
        |it| it.deopt = true,
        |it| (it.gc, it.compile) = (true, true),
    ];
    for mode in modes {
        let mut lua = with_double(Engine::new(&LUA).configure(|it| mode(&mut it.stress)).context());
        let (seen, why): (Vec<i64>, String) = runtime().block_on(lua.eval_async(code))?;
        assert_eq!(seen, [8, 16, 24]);
        assert!(why.contains("bad argument #1 to 'double'"), "{why}");
    }
    Ok(())
}

#[test]
fn the_coroutines_of_a_dropped_call_can_be_closed_or_fail() -> Result<()> {
    let mut lua = lua();
    let wait = lua.async_function("wait", std::future::pending::<()>);
    lua.set_global("wait", wait)?;
    let code = "
        inner = coroutine.create(function() pcall(function() wait() end) error('on', 0) end)
        outer = coroutine.create(function()
            local guard <close> = setmetatable({}, { __close = function(_, e) closed = e == nil end })
            return coroutine.resume(inner)
        end)
        coroutine.resume(outer)";
    let abandon = |lua: &mut Context| {
        let mut waker = std::task::Context::from_waker(std::task::Waker::noop());
        assert!(std::pin::pin!(lua.eval_async::<()>(code)).poll(&mut waker).is_pending());
    };
    // More protected calls are left unfinished than may be nested.
    (0..250).for_each(|_| abandon(&mut lua));
    assert!(lua.eval::<bool>("coroutine.close(outer) and closed and coroutine.close(inner)")?);
    abandon(&mut lua);
    assert_eq!(
        lua.eval::<(bool, bool, String)>("coroutine.resume(outer)")?,
        (true, false, "on".into())
    );
    Ok(())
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
        (
            "('1'):gsub('.', coroutine.wrap(function() double(1) end))",
            ErrorKind::Runtime,
            "across a native function",
        ),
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

#[cfg(unix)]
#[test]
fn a_deadline_holds_in_the_child_of_a_fork() {
    let limits = Limits { time: Some(Duration::from_millis(50)), ..Limits::default() };
    let mut lua = Engine::new(&LUA).limits(limits).configure(|it| it.jit = false).context();
    let mut is_stopped = || {
        let ended = lua.exec("while true do end").map_err(|error| error.kind());
        ended == Err(ErrorKind::Limit(Limit::Time))
    };
    assert!(is_stopped());
    let mut status = 0;
    // SAFETY: the child uses only its context and the allocator, and never returns to the harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(30);
            libc::_exit((!is_stopped()).into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0);
}
