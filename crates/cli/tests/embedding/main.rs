//! Tests `porcini::embed` with the real languages.

mod calls;
mod limits;
mod objects;
mod sandbox;
mod serde;
mod threads;

use porcini::Stress;
use porcini::embed::{Context, Engine, ErrorKind};
use porcini_lua::LUA;

const HAS_COMPILER: bool = cfg!(all(feature = "jit", target_arch = "x86_64", target_os = "linux"));

fn lua() -> Context {
    Engine::new(&LUA).context()
}

/// Runs a test in a context that interprets, one that compiles at once, and one that also collects
/// all the time.
fn in_each_tier(engine: Engine, test: impl Fn(&mut Context)) {
    for (compile, gc) in [(false, false), (true, false), (true, true)] {
        let stress = Stress { compile, gc, ..Stress::default() };
        let engine = engine.clone().configure(|it| (it.jit, it.stress) = (compile, stress));
        test(&mut engine.context());
    }
}

#[track_caller]
fn fails(context: &mut Context, code: &str, kind: ErrorKind, message: &str) {
    let error = context.exec(code).expect_err(code);
    assert!(error.kind() == kind && error.to_string().contains(message), "{code}\n{error:?}");
}
