//! The templates from which programs are made.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `$k` | An expression of kind `k` |
//! | `$K` | A place that holds kind `k`, to assign to |
//! | `?k`, `!k` | Declares a variable of kind `k`, assignable or not, for the lines that follow |
//! | A backquote | A number unique to the statement. After `k`, it names that variable |
//! | A line of `@` | A block |
//!
//! The first variable of a template that starts with `local` stays in scope after it. The others
//! leave scope at a line that starts with `end`.
//!
//! Programs stay valid because each place keeps its kind, though a kind spans several
//! representations. They end because loops are counted, and an `f` function calls no generated
//! function while a `g` calls only an `f`. Expressions have no effect that another expression can
//! see, since Lua leaves their order open. An error only ends the current tick.
//!
//! Results go to a log by way of `note`. In a long program, `trim` drops the entries of the ticks
//! that are far from any change.

/// The leaves and the compound forms of a kind of expression. The generator itself supplies `d`, a
/// digit from 1 to 9, and `t`, a tick at which the program is hot.
#[rustfmt::skip]
pub fn expressions(kind: char) -> (&'static [&'static str], &'static [&'static str]) {
    match kind {
        // An integer.
        'i' => (&["$d", "$d", "(-$d)", "0", "tick", "tick", "GI", "$e"], &[
            "($i + $i)", "($i - $i)", "($i * $i)", "($i + $d)", "($i // ($i | 1))", "($i % ($i | 1))",
            "($i // $d)", "($i % $d)", "($i % -$d)", "($i // -$d)", "($i & $i)", "($i | $i)",
            "($i ~ $i)", "($i << $i)", "($i >> $i)", "($i >> $d)", "($i << ($i % 130 - 65))", "(~$i)",
            "(- $i)", "$o.n", "$o.n", "#$a", "#$s", "#$o", "($c and $i or $i)", "math.abs($i)",
            "math.max($i, $i)", "(math.tointeger($n) or $d)", "(($s):byte($k) or 0)",
            "select('#', ...)", "(($i % 64 + 0.0) | $i)", "math.fmod($i, $i | 1)",
        ]),
        // An integer at an edge.
        'e' => (&[
            "math.maxinteger", "math.mininteger", "(-1)", "63", "64", "(-64)", "2147483647",
            "2147483648", "4294967296", "(-2147483649)", "9007199254740993", "9223372036854775806",
        ], &[]),
        // A float at an edge.
        'z' => (&[
            "0.0", "(-0.0)", "(0/0)", "math.huge", "(-math.huge)", "(2^53)", "(2^63)", "(-2^63)",
            "1e308", "5e-324", "(-1.0)", "0.1",
        ], &[]),
        // A number.
        'n' => (&["$d", "$d.5", "$d.0", "(-$d.25)", "$i", "$i", "GN", "module.scale", "$z"], &[
            "($n + $n)", "($n - $n)", "($n * $n)", "($n / $n)", "($n // $d)", "($n % $d)",
            "($n % -$d.5)", "($n // ($n + 0.0))", "($n % ($n * 1.0))", "($n ^ 2)", "($n ^ 0.5)", "(- $n)",
            "($n + 0)", "($n * 1)", "(0 - $n)", "$i", "$o.x", "$o.x", "$o.y", "$o[$y]", "$a[$k]", "$a[$k]",
            "($a[$i] or $n)", "$o:get()", "(- $o)", "($c and $n or $n)", "either($c, $n, $n)",
            "either($p, $z, $n)", "either($p, $e, $n)", "math.abs($n)", "math.min($n, $n)",
            "math.max($n, $n)", "math.sqrt($n)", "math.floor($n)", "math.ceil($n)",
            "math.fmod($n, $d)", "('$d' + $n)", "descend($k, $n)", "(countdown($k, $n))",
            "counter($n)($n)",
        ]),
        // A string of bounded length.
        's' => (&["'a'", "''", "'10'", "'x'", "GS"], &[
            "($s .. $s):sub(-9)", "($s .. $i):sub(-50)", "type($v)", "tostring($i)", "($s):upper()",
            "($s):sub($k, -$k)", "(math.type($n))", "string.char(97 + $i % 26)", "($c and $s or $s)",
        ]),
        // Any value.
        'v' => (&["nil", "true", "false", "$n", "$i", "$s", "$o", "GV"], &[
            "$n", "$n", "$c", "$s", "$o", "$a", "$o.v", "$b[$q]", "$b[$v]", "$a[$i]", "($v and $v)",
            "($v or $v)", "either($p, $v, $v)", "either($p, $v, $n)", "(...)", "(select($k, 0, 0, 0, ...))",
            "rawget($o, $y)", "($o .. $s)", "(pass($l))", "$o.extra",
        ]),
        // A list of values.
        'l' => (&["$v", "$v, $v", "$n, $n, $v", "...", "pass()"], &[
            "$v, $l", "pass($l)", "$v, ...", "table.unpack($a, 1, $k)", "select(2, $v, $l)",
            "select(-1, $v, $l)", "countdown($k, $n, $l)", "$o($v)",
        ]),
        // A condition.
        'c' => (&["$p", "(tick % 2 == 0)", "(tick % 3 ~= 1)", "($i < $i)", "($n < $n)"], &[
            "($n < $n)", "($n <= $n)", "($n > $i)", "($n >= $z)", "($n == $n)", "($i == $i)", "($i <= $e)",
            "($v == $v)", "($v ~= nil)", "(not $v)", "(not $c)", "($c and $c)", "($c or $c)", "($o == $o)",
            "($o < $o)", "($o <= $o)", "($s < $s)", "($s == $s)", "rawequal($v, $v)", "math.ult($i, $i)",
            "(type($v) == 'number')", "(getmetatable($o) == $m)", "($i & 1 == 0)",
        ]),
        // A condition that is false until the program is hot.
        'p' => (&["(tick == $t)", "(tick > $t)", "(tick % period == period - $k)"], &[]),
        // Such a condition that is seldom true even then, so that what follows an exit still runs.
        'r' => (&["(tick == $t)", "(tick % period == period - $k)"], &[]),
        // A valid index of an array.
        'k' => (&["1", "2", "3", "4", "(tick % 4 + 1)"], &["($i % 4 + 1)"]),
        // The name of a numeric field.
        'y' => (&["'x'", "'y'", "($p and 'x' or 'y')"], &[]),
        // A valid key.
        'q' => (&["$k", "$k", "$d", "$s", "$y", "$d.0", "0.5", "true", "origin", "($i % 12 - 1)"], &[]),
        // A metatable for an object.
        'm' => (&["Base", "Base", "Middle", "Leaf", "Leaf", "Computed", "Counted", "Forward"], &[]),
        // An object, which has or inherits numbers x and y, an integer n and an object next.
        'o' => (&["origin", "GO"], &[
            "new($n, $n)", "$o.next", "($o + $o)", "either($p, $o, $o)", "($c and $o or $o)",
            "setmetatable({}, $m)", "setmetatable({y = $n, x = $n, n = $i}, $m)",
            "setmetatable({x = $n, v = $v, next = $o}, $m)",
        ]),
        // A sequence of at least four numbers.
        'a' => (&["row", "GA"], &[
            "({$i, $i, $i, $i})", "({$n, $n, $n, $n})", "({0.5, $d.0, $n / 2, 1.5, 2.5})",
            "either($p, $a, $a)",
        ]),
        // A table of anything, perhaps with holes.
        'b' => (&["bag"], &[
            "({})", "({$l})", "({x = $v, [$q] = $v})", "table.pack($l)", "either($p, $b, $b)",
        ]),
        // Functions, which take and return a number and then anything.
        'f' => (&["GF", "module.f"], &["either($p, $f, $f)", "either($c, $f, $f)"]),
        'g' => (&["GG"], &["either($p, $g, $g)"]),
        'I' => (&["GI", "$o.n"], &[]),
        'N' => (&["GN", "$o.x", "$o.y", "$a[$k]", "module.scale"], &[]),
        'S' => (&["GS"], &[]),
        'V' => (&["GV", "$o.v", "$b[$q]"], &[]),
        'O' => (&["GO", "$o.next"], &[]),
        'A' => (&["GA"], &[]),
        'F' => (&["GF", "module.f"], &[]),
        _ => unreachable!("no expression has the kind {kind}"),
    }
}

/// What precedes the driver.
pub const DECLARATIONS: &[&str] = &[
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

/// The ways to run a block once for each tick.
pub const DRIVERS: &[&str] = &[
    "while tick < last do tick = tick + 1; notes(pcall(function(...)
local ?i, ?n, ?o, ?a, ?v = $i, $n, $o, $a, $v; for now = tick + 1, last do tick = now
@
trim() end; notes(i`, n`, o`, a`, v`) end, 1, 2.5)); trim() end",
    "while tick < last do tick = tick + 1; notes(pcall(function()
local ?i, ?n, ?o, ?a, ?v = $i, $n, $o, $a, $v; while tick < last do for _ = 1, period // 2 do tick = tick + 1
@
end; trim() end; notes(i`, n`, o`, a`, v`) end)); trim() end",
    "do local function step(?i, ?n, ?o)
@
end; while tick < last do tick = tick + 1; notes(pcall(step, tick, GN, GO)); trim() end end",
    "while tick < last do tick = tick + 1; local co = coroutine.create(function()
local ?i, ?n, ?o = $i, $n, $o; repeat tick = tick + 1; do
@
end; trim() until tick >= last; return i`, n`, o` end); repeat notes(coroutine.resume(co, tick, 0.5)) until coroutine.status(co) == 'dead'; notes(coroutine.close(co)); trim() end",
];

/// How many of the first statements every program may use.
pub const COMMON_STATEMENTS: usize = 6;

/// What blocks are made of.
pub const STATEMENTS: &[&str] = &[
    "note($v)",
    "note($n)",
    "sum = sum * 31 + $i",
    "$N = $n",
    "if $p then\n@\nend",
    "for !i = 1, $k do\n@\nend",
    // Variables and fields.
    "local ?i = $i",
    "local ?n = $n",
    "local ?v = $v",
    "local ?s = $s",
    "local ?o = $o",
    "local ?a = $a",
    "local ?b = $b",
    "local !n <const> = $n",
    "$I = $i",
    "$V = $v",
    "$S = $s",
    "$O = $o",
    "$A = $a",
    "$F = $f",
    "$o[$y] = $n",
    "$b[$q] = $v",
    "note($c)",
    "notes($l)",
    "note(hits + shared.count)",
    "local ?n, other = $n, $n; for _ = 1, $k do n`, other = other, n` + $d end; note(other)",
    // Aliases.
    "local ?o = $o; do local before = o`.x; $o.x = $n; note(o`.x - before) end",
    "local ?a = $a; do local before = a`[$k]; $a[$k] = $n; note(a`[$k] - before) end",
    "local ?o = $o\nlocal before` = o`.y\n@\nnote(before`); note(o`.y)",
    "local ?a = $a; for k = 2, #a` do a`[k] = $a[$k] + a`[k - 1] % 7 end",
    "local ?o = $o; for _ = 1, $k do o`.n = o`.n + 1; sum = sum + $o.n; o` = o`.next end",
    "do local a, j, k = $a, $k, $k; a[j], a[k] = a[k], a[j] end",
    "rawset($o, $y, $n)",
    "_ENV[$p and 'GN' or 'GV'] = $n",
    "do local o, p, a = $o, $o, 0; for k = 1, 5 do a = a + o.x; p.x = k; a = a + o.x; o, p = p.next, o end; note(a) end",
    "do local a, b, s = $a, $a, 0; for k = 1, 4 do s = s + a[1]; b[k] = either($c, k, k / 2); s = s + a[k] end; note(s) end",
    "do local a, b, k = $b, $b, $q; local before = a[k]; b[$q] = $v; note(a[k]); note(before) end",
    "do local o = $o; local before = o.y; setmetatable($o, $m); note(o.y); note(before) end",
    "do local a, b = $a, $a; local before = #a; b[#b + 1] = $n; note(#a - before); note(a[#a]); b[#b] = nil; note(a[before + 1]) end",
    "do local before = GN; for k = 1, 4 do if k == 3 and $p then GN = $n end; note(GN) end; note(before) end",
    "do local o = $o; for k = 1, 4 do if k == 3 and $p then $m.y = $n end; note(o.y) end end",
    // Changes to what compiled code assumes.
    "if $p then $N = $n end",
    "if $p then $N = $z end",
    "if $p then $I = $e end",
    "if $p then $V = $v end",
    "if $p then $O = $o end",
    "if $p then $F = $f end",
    "if $p then $o[$y] = nil end",
    "if $p then $o.extra = $v end",
    "if $p then local o = $o; for k = 1, 40 do o['k' .. k] = k end end",
    "if $p then setmetatable($o, $m) end",
    "if $p then $m[$y] = $n end",
    "if $p then Middle.y, Leaf.n, Leaf.get = nil end",
    "if $p then $m.get = function(self) return self.n + $d end end",
    "if $p then Leaf.__index = either($c, Base, Computed.__index) end",
    "if $p then setmetatable(Leaf, either($c, Base, Computed)) end",
    "if $p then $m.__newindex = either($c, Counted.__newindex, nil) end",
    "if $p then $m.__eq = function(a, b) return a.n == b.n end end",
    "if $p then $m.__len = function() return $d end end",
    "if $p then setmetatable($b, {__index = function(_, k) return k end}) end",
    "if $p then setmetatable($a, {__index = {9, 8, 7, 6, 5, 4}}) end",
    "if $p then math.abs = function(a) return a end end",
    "if $p then GN = nil; setmetatable(_ENV, {__index = {GN = $d.5}}) end",
    "if tick == $t then collectgarbage() end",
    "do local a = $a; if #a < 12 then a[#a + 1] = $n else a[#a] = nil end end",
    "do local a = $a; table.insert(a, $k, $n); note(table.remove(a)) end",
    "do local a = $a; for k = #a, 5, -1 do a[k] = nil end end",
    "local ?a = {}; for k = 1, 4 + $k do a`[k] = k * $n end",
    // Control flow.
    "if $c then\n@\nend",
    "if $c then\n@\nelse\n@\nend",
    "for !i = $k, 1, -1 do\n@\nif $c then break end\n@\nend",
    "for !i = math.maxinteger - $k, math.maxinteger, $k do\n@\nend",
    "for !i = math.mininteger + $k, -math.huge, -2 do\n@\nend",
    "for !n = either($p, 0.5, 1), $k, either($p, 1.5, 1) do\n@\nend",
    "for !i = 2, $k, either($p, -1, 1) do\n@\nend",
    "for !i, ?n in ipairs($a) do if i` > 4 then break end\n@\nend",
    "for !i, ?n in upto, $k, 0, closer($v) do\n@\nend",
    "for k, v in pairs($a) do sum = sum + (v == v and k or 0) end",
    "for _ in next, $b do sum = sum + 1 end",
    "do local k` = 0; while k` < 3 and $c do k` = k` + 1\n@\nend end",
    "do local k` = 0; repeat k` = k` + 1; local ?n = $n\n@\nuntil k` > 2 or $c end",
    "for !i = 1, 3 do if $c then goto next` end; do\n@\nend ::next`:: end",
    "do for _ = 1, 2 do for !i = 1, 2 do\n@\nif $c then goto out` end end end ::out`:: end",
    "do local k` = 0; if $c then goto middle` end ::top`:: do\n@\nend ::middle`:: do\n@
end k` = k` + 1; if k` < 3 then goto top` end end",
    // Calls and closures.
    "local ?n = $f($n, $l)",
    "local ?n = $g($n, $l)",
    "local ?v; do local a, b, c = $f($n, $l); v` = b; note(a); note(c) end",
    "notes($f($n, $v))",
    "notes($g($n, $v))",
    "local ?b = {$f($n, $l)}",
    "$o:add($n):add($d)",
    "if $r then return $n, $l end",
    "if $r then return $f($n, $l) end",
    "local function ?f(?n, ?v)\n@\nreturn $n, $v\nend; note((f`($n, $v)))",
    "local function ?f(?n, ...)\n@\nreturn $n, $l\nend; notes(f`($d, $d, nil))",
    "local function ?f(?n)\n@\nreturn $n\nend; if $p then GF = f` end",
    "local ?n = $n; do local function bump(a) n` = n` + a end; bump($n); if $p then GF = function(a) bump(1); return n` + a end end; bump($d) end",
    "do local all = {}; for k = 1, 3 do local a = $n; all[k] = function() a = a + k; return a end end; note(all[$k % 3 + 1]()); note(all[1]()) end",
    // Allocation, and objects that rarely escape.
    "local ?o = new($n, $n)\n@\nif $p then $O = o` end; note(o`.x)",
    "local ?a = {$n, $n, $i, $i}\n@\nif $p then $A = a` end; note(a`[$k])",
    "local ?n, ?o, ?s = $n, $o, $s; for k = 1, 6 do o`.v = {k, {n`}, s` .. k} end; note(o`.v); note(s`)",
    "do local list; for k = 1, $d do list = {link = list, x = $n} end; while list do note(list.x); list = list.link end end",
    "do local a`, b`, c`, d`, e`, p`, q`, r`, t` = $n, $i, $o, $n / 3, $s, $v, {$n}, $i * 3, $n + 0.5\n@
notes(a`, b`, c`, d`, e`, p`, q`[1], r`, t`) end",
    "do local a, b, c = $v, $n, $o; for k = 1, 5 do a, b, c = b, c, a; if $c then a = {k} end end; notes(a, b, c) end",
    "if $r then note(descend(3000, $n)) end",
    "do local function walk(k, ...)\nif k == 0 then\n@\nreturn $n end; local box = {k, ...}; return walk(k - 1, k), box[1] end; notes(walk(tick % 4)) end",
    // Errors, coroutines and closing.
    "if $r then error($v) end",
    "if $r then error($s, $k % 2) end",
    "note(either($r, $v, 1) + 1 == 2)",
    "note($i // either($r, 0, $d))",
    "note($i % either($r, 0, $d))",
    "note(either($r, $n, $i) | 0)",
    "note(either($r, nil, $o).x)",
    "note(either($r, $v, $n) < $n)",
    "$b[either($r, 0/0, 1)] = $v",
    "note((assert(not $r, $s)))",
    "notes(pcall($f, either($r, nil, $n), $l))",
    "notes(pcall(function(?n, ...)\n@\nif $c then error($o) end; return $l\nend, $d, $d))",
    "notes(xpcall(function()\n@\nif $r then error($s) end\nend, function(e) hits = hits + 1; return e end))",
    "notes(pause($l))",
    "if $p then note((pause($v))) end",
    "do local co = coroutine.create(function(?n, ...)\n@\nnotes(pause($l))\n@
end); for k = 1, 3 do notes(coroutine.resume(co, k, tick)) end; notes(coroutine.close(co)) end",
    "for v in coroutine.wrap(function()\nfor !i = 1, 2 do pause($n)\n@\nend end) do note(v) end",
    "do local guard <close> = closer($v)\n@\nend",
    "local guard` <close> = $p and closer($v)",
    "do local guard <close> = setmetatable({}, {__close = function()\n@\nend})\nnote(tick) end",
    "note(setmetatable({}, {__index = function(_, ?i)\n@\nreturn $v\nend})[tick])",
];
