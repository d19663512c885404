//! Lua source text, parsed to a tree.

pub mod ast;
