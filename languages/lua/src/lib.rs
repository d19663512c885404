//! Lua 5.4 on Porcini.

pub mod syntax;
pub mod text;
