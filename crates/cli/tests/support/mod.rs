//! Runs the `porcini` program for tests.

use std::process::Command;

/// The program, without the environment variables that change what Lua does.
pub fn porcini() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_porcini"));
    for variable in ["LUA_INIT", "LUA_PATH", "LUA_CPATH"] {
        command.env_remove(variable).env_remove(format!("{variable}_5_4"));
    }
    command
}
