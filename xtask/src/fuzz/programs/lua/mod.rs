//! Generated Lua programs.
//!
//! An error only ends the current tick. Results go to a log by way of `note`, which compiles to a
//! store. In a long program, `trim` drops the entries of the ticks that are far from any change.

mod expressions;
mod statements;

use super::grammar::{Grammar, Templates};

pub static GRAMMAR: Grammar = Grammar {
    extension: "lua",
    comment: "--",
    declarers: &["local"],
    closer: "end",
    function: "function",
    separator: ";",
    prelude: include_str!("prelude.lua"),
    declarations: DECLARATIONS,
    drivers: DRIVERS,
    // It has no loop, which would only be compiled.
    report: "print(table.unpack(log, 1, logged))
show(VARIABLE)
show(origin) show(GO) show(GA) show(GV) show(row) show(shelf[1]) show(shelf[2].next)
print(sum, hits, shared.count, GI, GN, GS, text)",
    common: statements::COMMON,
    surprises: statements::SURPRISES,
    themes: statements::THEMES,
    expressions: expressions::of_kind,
    error_status: None,
    refusals: &[],
};

const DECLARATIONS: Templates = &[
    "local ?i = $i",
    "local ?n = $n",
    "local ?v = $v",
    "local ?o = $o",
    "local ?o = $o",
    "local ?a = $a",
    "local function ?f(?n, ?v)\n@\nreturn $n, $v\nend",
    "local function ?f(?n, ...)\n@\nreturn $n, $l\nend",
    "local function ?g(?n, ?v, ...)\n@\nreturn $f($n, $l)\nend",
];

const DRIVERS: Templates = &[
    "while tick < last do tick = tick + 1; notes(pcall(function(...)
local ?i, ?n, ?o, ?a, ?v = $i, $n, $o, $a, $v; for now = tick + 1, last do tick = now
@
trim() end; notes(i`, n`, v`); notes(o`.x, a`[1]) end, 1, 2.5)); trim() end",
    "while tick < last do tick = tick + 1; notes(pcall(function()
local ?i, ?n, ?o, ?a, ?v = $i, $n, $o, $a, $v; while tick < last do for _ = 1, period do tick = tick + 1; trim()
@
end end; notes(i`, n`, v`); notes(o`.x, a`[1]) end)); trim() end",
    "do local function step(?i, ?n, ?o)
@
end; while tick < last do tick = tick + 1; local ok, e = pcall(step, tick, GN, GO); if not ok then note(e) end; trim() end end",
    "while tick < last do tick = tick + 1; local co = coroutine.create(function()
local ?i, ?n, ?o = $i, $n, $o; repeat tick = tick + 1; do
@
end; trim() until tick >= last; return i`, n`, o` end); repeat notes(coroutine.resume(co, tick, 0.5)) until coroutine.status(co) == 'dead'; notes(coroutine.close(co)); trim() end",
];
