//! The `porcini` program.

use porcini::Launcher;

const EXAMPLES: &str = "\
Examples:
  porcini game.lua level1        Run a file with an argument
  porcini lua -e 'print(6 * 7)'  Run a line of Lua
  porcini lua                    Run Lua interactively
  porcini lox                    Run Lox interactively";

fn main() -> std::process::ExitCode {
    Launcher::new("porcini", env!("CARGO_PKG_VERSION"))
        .language_with_command(&porcini_lua::LUA, porcini_lua::standalone::run, &["lua", "lua5.4"])
        .language(&porcini_lox::LOX)
        .examples(EXAMPLES)
        .run()
}
