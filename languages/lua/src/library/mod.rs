//! The standard library. A function of it takes one of three forms.
//!
//! - Those that are small and hot, or that guest code may yield across, are bytecode. The compiler
//!   inlines them, and specializes the `intrinsics` that they consist of.
//! - Those that call the guest or look at the stack get an [`Invocation`](arguments::Invocation).
//! - All others are leaves, which get [`Args`](arguments::Args).

pub(crate) mod arguments;
pub(crate) mod base;
mod collector;
pub(crate) mod convert;
mod coroutine;
pub(crate) mod debug;
pub(crate) mod define;
pub(crate) mod intrinsics;
pub(crate) mod io;
pub(crate) mod load;
mod math;
pub(crate) mod os;
pub(crate) mod package;
mod patterns;
mod recent_chunks;
mod sandbox;
pub(crate) mod string;
mod table;
mod time;
mod utf8;

use porcini::Cx;

pub(crate) use io::Streams;
pub(crate) use math::Generator;
pub(crate) use recent_chunks::RecentChunks;

use crate::State;
use define::{Draft, Module};

/// Fills the table of a module.
type Opener = fn(&mut Draft<'_>);

/// Makes Lua's state and globals in a context.
pub fn open(cx: Cx<'_>) {
    State::install(cx);
    let (mut globals, mut loaded) =
        (Draft::of(Module::globals(cx)).guarded("_G"), Draft::of(package::loaded(cx)));
    base::open(&mut globals);
    load::open(&mut globals);
    let modules: [(&str, Opener); _] = [
        ("package", package::open),
        ("coroutine", coroutine::open),
        ("table", table::open),
        ("io", io::open),
        ("os", os::open),
        ("string", string::open),
        ("math", math::open),
        ("utf8", utf8::open),
        ("debug", debug::open),
    ];
    for (name, open) in modules {
        let mut module = Draft::new(cx).guarded(name);
        open(&mut module);
        let table = module.finish();
        globals.set(name, table);
        loaded.set(name, table);
    }
    loaded.set("_G", globals.finish());
    loaded.finish();
}
