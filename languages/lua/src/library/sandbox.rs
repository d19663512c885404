//! Takes out of the library what a context has no permission for.
//!
//! In the modules that reach outside, a function stays only if it is listed here, so one that is
//! added later is denied until someone has thought about it.

use porcini::{
    Arguments, Cx, Function, Gc, IntoValue, Native, Permission, Prototype, Result, Runtime, Str,
    Symbol, Value, Values,
};

use super::define::captured;
use crate::LUA;

/// The permission that a function of a module needs, if it needs one.
fn needed(module: &str, function: &[u8]) -> Option<Permission> {
    Some(match (module, function) {
        // Those that may take a file's name fail as they open it.
        (
            "io",
            b"close" | b"flush" | b"input" | b"lines" | b"output" | b"read" | b"type" | b"write",
        )
        | ("os", b"clock" | b"date" | b"difftime" | b"exit" | b"setlocale" | b"time")
        | ("debug", b"traceback")
        | ("package.preload", b"polyglot") => return None,
        ("io", b"popen") | ("os", b"execute") => Permission::Processes,
        ("os", b"getenv") => Permission::Environment,
        ("package", b"loadlib") | ("package.preload", _) => Permission::NativeCode,
        ("io" | "os" | "package", _) | ("_G", b"dofile" | b"loadfile") => Permission::Files,
        ("debug", _) => Permission::Debugging,
        _ => return None,
    })
}

/// Makes the functions that stand in for denied ones, which share their code.
#[derive(Default)]
pub struct Refusals<'gc>(Option<Gc<'gc, Prototype<'gc>>>);

impl<'gc> Refusals<'gc> {
    /// That for a function of a module, unless it is permitted.
    pub fn of(&mut self, cx: Cx<'gc>, module: &str, key: Symbol<'gc>) -> Option<Value<'gc>> {
        let permission = needed(module, key.bytes()).filter(|&it| !cx.permits(it))?;
        let new = || Prototype::native(cx, &LUA, "?", 2, Native::Leaf(refuse));
        let index = Permission::ALL.iter().take_while(|&&it| it != permission).count();
        let captured = [key.into_value(), Value::int(index as i64)];
        Some(Function::new(cx, *self.0.get_or_insert_with(new), &captured).into_value())
    }
}

/// It captures the name of what is denied, and the index of the permission.
fn refuse<'gc>(cx: Cx<'gc>, arguments: Arguments<'_, 'gc>) -> Result<Values<'gc>> {
    let name = captured::<Gc<Str>>(cx, arguments, 0).bytes().escape_ascii();
    let permission = Permission::ALL[captured::<i64>(cx, arguments, 1) as usize];
    Err(cx.fault(format!("'{name}' is denied: no permission for {permission}")))
}
