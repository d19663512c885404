//! The `porcini` program.
use porcini::*;
fn main() {
    let source = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let mut options =
        Options { trace_compilation: std::env::var("T").is_ok(), ..Options::default() };
    options.stress.graph = std::env::var("G").is_ok();
    context(options).run(|scope| {
        let result = scope.call(|cx| {
            let state = porcini_lua::open(cx);
            let main = porcini_lua::compile(cx, &source, b"=x").map_err(|e| cx.fault(e))?;
            Ok((Function::new(cx, main, &[state.globals.into_value()]).into_value(), Values::NONE))
        });
        if let Err(thrown) = result
            && let Error::Thrown(e) = scope.catch(thrown)
        {
            scope.with(|cx| println!("{:?}", e.get(cx)));
        }
    });
}
