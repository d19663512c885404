//! Takes out of the library what a context has no permission for.
//!
//! In the modules that reach outside, a function stays only if it is listed here, so one that is
//! added later is denied until someone has thought about it.

use porcini::{Cx, Function, Gc, IntoValue, Native, Permission, Prototype, Runtime, Str};

use super::define::{Module, captured};
use super::package;
use crate::{LUA, table};

/// A module, the functions in it that need no permission, and the permission for all others.
const MODULES: [(&str, &[&str], Permission); 4] = [
    (
        "io",
        // Those that may take a file's name fail as they open it.
        &["close", "flush", "input", "lines", "output", "read", "type", "write"],
        Permission::Files,
    ),
    ("os", &["clock", "date", "difftime", "exit", "setlocale", "time"], Permission::Files),
    ("package", &[], Permission::Files),
    ("debug", &["traceback"], Permission::Debugging),
];

/// The functions that need another permission than their module's.
fn exception(module: &str, function: &str) -> Option<Permission> {
    match (module, function) {
        ("io", "popen") | ("os", "execute") => Some(Permission::Processes),
        ("os", "getenv") => Some(Permission::Environment),
        ("package", "loadlib") => Some(Permission::NativeCode),
        _ => None,
    }
}

pub fn restrict(globals: Module<'_>) {
    let cx = globals.cx;
    if Permission::ALL.iter().all(|&permission| cx.permits(permission)) {
        return;
    }
    let refusal = Refusal::new(cx);
    for (name, harmless, usual) in MODULES {
        let module = globals.inner(name);
        for function in functions(module).filter(|function| !harmless.contains(function)) {
            refusal.require(module, function, exception(name, function).unwrap_or(usual));
        }
    }
    ["dofile", "loadfile"]
        .into_iter()
        .for_each(|name| refusal.require(globals, name, Permission::Files));
    let preload = package::preload(cx);
    for module in functions(preload).filter(|&module| module != "polyglot") {
        refusal.require(preload, module, Permission::NativeCode);
    }
}

/// The keys under which a module has functions.
fn functions(module: Module<'_>) -> impl Iterator<Item = &str> {
    let next = move |&position: &i64| table::next_position(module.table, position);
    std::iter::successors(next(&0), next).filter_map(move |position| {
        let (key, value) = table::entry_at(module.table, position)?;
        value.cast::<Gc<Function>>().and(str::from_utf8(key.cast::<Gc<Str>>()?.bytes()).ok())
    })
}

/// The code of the functions that stand in for denied ones. Each captures its message.
#[derive(Clone, Copy)]
struct Refusal<'gc>(Gc<'gc, Prototype<'gc>>);

impl<'gc> Refusal<'gc> {
    fn new(cx: Cx<'gc>) -> Self {
        let refuse = Native::Leaf(|cx, arguments| {
            Err(cx.fault(captured::<Gc<Str>>(cx, arguments, 0).bytes()))
        });
        Self(Prototype::native(cx, &LUA, "?", 1, refuse))
    }

    /// Unless a permission is granted, replaces a function with one that says so.
    fn require(self, module: Module<'gc>, name: &str, permission: Permission) {
        if !module.cx.permits(permission) {
            let message = format!("'{name}' is denied: no permission for {permission}");
            module.set(
                name,
                Function::new(module.cx, self.0, &[Str::new(module.cx, message).into_value()]),
            );
        }
    }
}
