//! Lua 5.4 on Porcini.
