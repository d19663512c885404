//! The interface in a context that a Rust program embeds.

use porcini::embed::{Engine, Permission, Result};
use porcini::{Symbol, nfi};
use porcini_lua::LUA;

#[test]
fn native_access_is_off_until_it_is_granted() -> Result<()> {
    let code = "return require('nfi').eval('default { abs(int):int; }').abs(-3)";
    let error = Engine::new(&LUA).context().eval::<i64>(code).unwrap_err();
    assert!(error.to_string().contains("no permission for native code"), "{error}");
    assert_eq!(Engine::new(&LUA).allow(Permission::NativeCode).context().eval::<i64>(code)?, 3);
    Ok(())
}

#[test]
fn a_host_lends_functions_and_memory() -> Result<()> {
    extern "C" fn twice(step: extern "C" fn(i32) -> i32, n: i32) -> i32 {
        step(step(n))
    }
    let mut numbers = [1_i32, 2, 3];
    let mut lua = Engine::new(&LUA).allow(Permission::NativeCode).context();
    let (address, count) = (numbers.as_mut_ptr().cast(), numbers.len());
    // SAFETY: the signature is right, the guest is done with the array before Rust reads it, and
    // the host keeps nothing of the context's.
    unsafe {
        lua.with_scope(|scope| {
            scope.with(|cx| {
                let function = nfi::bind(cx, "((int):int, int):int", twice as *const ());
                (LUA.set_global)(cx, Symbol::new(cx, "twice"), function.unwrap());
                let pointer = nfi::pointer(cx, "int", address, count);
                (LUA.set_global)(cx, Symbol::new(cx, "numbers"), pointer.unwrap());
            });
        })?;
    }
    lua.exec("for i = 1, #numbers do numbers[i] = twice(function(n) return 3 * n end, i) end")?;
    assert_eq!(numbers, [9, 18, 27]);
    assert!(lua.exec("numbers[4] = 0").is_err());
    Ok(())
}

#[test]
fn errno_follows_a_context_to_another_thread() -> Result<()> {
    let mut lua = Engine::new(&LUA).allow(Permission::NativeCode).context();
    lua.exec(
        "local nfi = require 'nfi'
        local libc = nfi.eval 'default { close(int):int; }'
        function fail() nfi.errno(0) libc.close(-1) return nfi.errno() end",
    )?;
    let here: i64 = lua.eval("return fail()")?;
    let there = std::thread::spawn(move || lua.eval::<i64>("return fail()").unwrap());
    assert_eq!((here, there.join().unwrap()), (9, 9));
    Ok(())
}
