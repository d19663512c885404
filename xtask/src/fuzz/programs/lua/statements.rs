//! The Lua statements that blocks are made of, by theme.

use crate::fuzz::programs::grammar::Templates;

pub const COMMON: Templates = &[
    "note($v)",
    "note($n)",
    "note($watched)",
    "sum = sum * 31 + $i",
    "$N = $n",
    "$N = ({$i, $n / 2})[$j]",
    "if $p then\n@\nend",
    "if $c then\n@\nend",
    "for !i = 1, $k do\n@\nend",
    "for !i = 1, $count do\n@\nend",
    "note($n)\n@\nnote($$n)",
];

pub const SURPRISES: Templates = &[
    "hits = hits + (({1, 1.0})[$end] | 0)",
    "hits = hits + #({'a', {}})[$end]",
    "hits = hits + ({shared, {a = 1, count = 2}})[$end].count",
    "hits = hits + ({math.abs, math.floor})[$end](-1)",
];

pub const THEMES: &[Templates] = &[
    VARIABLES, NUMBERS, ALIASES, CHANGES, ARRAYS, CONTROL, CALLS, ALLOCATION, ERRORS, COROUTINES,
    STRINGS, PATTERNS, MAPS, COLLECTION, MIGRATION, INSPECTION,
];

/// Variables and fields.
const VARIABLES: Templates = &[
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
];

/// Arithmetic, and comparisons that follow from others.
const NUMBERS: Templates = &[
    "note($i)",
    "note($c)",
    "local ?u = $u",
    "local ?n = $n; note(n` ~= n` or string.pack('>d', n`):byte(8))",
    "if $c then note(1) else note(2) end",
    "if $n < $n then sum = sum + 1 else sum = sum * 3 end",
    "if $float $order $n then sum = sum + 1 else sum = sum * 3 end",
    "do local a, b = $float, $float; for k = 1, $k do if a $order b then sum = sum + k else note(k) end; b = b - 1 end end",
    "do local a, k = $n / 2, 0; while a $order $n + 0.5 and k < 3 do k = k + 1; a = a + ({$z, 1.0})[tick % 3 // 2 + 1] end; note(k) end",
    "do local a, b = $u, $u; if a $order b then note(a $order b) else note(b $order a); note(a $order b + 1) end end",
    "do local a, b = $u, $u; if a $order b then note(a < b and 1 or b < a and 2) else note(b < a and 3 or a < b and 4) end end",
    "do local a, b = $u, $u; note(a < b and 1 or a <= b and 2 or a <= b + 1 and 3 or b < a - 2) end",
    "do local a, b = $i, $i; if a $order b then note(a + $u $order b) elseif b $order $e then note(a - 1 $order b) end end",
    "do local a = $u; if a $order $u and a $order $u then note($a[a]); note(a $order $u) else note(a $order $u) end end",
    "for !u = $u, $u do if u` $order $u then note($a[u`]) end; note(u` $order $$u)\n@\nend",
    "do local a = $i; for k = 1, $k do a = a * $d + $i; note(a // $d); note(a % $d) end end",
];

/// Stores that may hit what has been loaded.
const ALIASES: Templates = &[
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
    "note($watched); $N = $n; note($$watched)",
    "note($watched)\n@\nnote($$watched)",
    "do local o = ({$o, origin})[tick % 2 + 1]; local before = origin.x; o.x = tick; note(origin.x); note(before) end",
    "do local a = $a; local s = a[1]; for k = 1, $count do $$a[k] = s % 5 + tick; s = a[1] + a[2] end; note(s); note(a[1]) end",
    "do local a, k = $a, $k; local before = a[k]; for j = $count, 1, -1 do a[j] = before + j end; note(a[k]); note(before) end",
    "do local a, s = $a, 0; for k = 1, $count do s = s + $$a[$k]; a[k] = s // 2 + tick end; note(s) end",
    "do local a = $a; note(a[$k]); for k = 1, $count do\n@\na[k] = a[k] + 1 end; note(a[$$k]) end",
    "do local o, s = $o, 0; for k = 1, $count do s = s + o.y; $o.y = s % 5 + tick end; note(s); note(o.y) end",
];

/// Changes to what compiled code assumes: by that code, and by a callee that it waits for.
const CHANGES: Templates = &[
    "note($watched)",
    "if $p then $x end",
    "note($watched); if $r then $x end; note($$watched)",
    "apart(function() if $p then $x end end)",
    "note($watched); apart(function() if $r then $x end end); note($$watched)",
    "apart(function() if tick == $t then $x; $x end end); note($watched); note($watched)",
    "apart(function() if tick == $t then GN, GI, Base.x, module.scale = tick, tick, tick, 0.5 end end); note($watched)",
    "note($slot); apart(function() if $r then $$slot = tick end end); note($$slot + $watched)",
    "apart(function() if tick == $t then $slot = -tick end end); sum = sum * 3 + ($$slot < 0 and 1 or 0)",
    "do local before = $slot; rawset(either($r, Base, bag), 'x', tick); _ENV[either($$r, 'GN', 'GV')] = tick; note($$slot - before) end",
    "note(apart(function()\n@\nreturn $n\nend) + $watched)",
];

/// Arrays that grow, shrink and change their kind.
const ARRAYS: Templates = &[
    "do local a = $a; if #a < 12 then a[#a + 1] = $n else a[#a] = nil end end",
    "do local a = $a; table.insert(a, $k, $n); note(table.remove(a)) end",
    "do local a = $a; for k = #a, 5, -1 do a[k] = nil end end",
    "local ?a = {}; for k = 1, 4 + $k do a`[k] = k * $n end",
    "do local a, s = $a, 0; for k = $u, #a + $u % 2 do s = s + (a[k] or 100) end; note(s) end",
    "$a[$k] = $n; notes(table.unpack($$a, 2, 4))",
    "do local a, s = $plain, 0; for k = 1, 2 + $count do s = s + a[$k]; $plain[k] = s % 97 + k end; note(s) end",
    "do local a = $plain; for k = 2, 2 + $count do a[k] = (a[k - 1] + a[$k] + tick) % 50 end; notes(a[3], a[4]) end",
    "do local a = $plain; local before = a[$k]; for k = 2 + $count, 1, -1 do a[k] = before % 7 + tick end; note(a[$$k]) end",
    "do local a = {$i, $u, $i, $u}; table.sort(a, function(a, b) return a $strict b end); notes(a[1], a[2], a[4]) end",
    "do local a = $a; table.move(a, 1, 3, 2, $a); notes(a[2], a[3], a[4]) end",
];

/// Control flow.
const CONTROL: Templates = &[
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
];

/// Calls and closures.
const CALLS: Templates = &[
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
    "note($n + ($f($n)))",
    "note((({$f, $f})[$j])($n))",
    "do local a, b, c = $n, $v, $o; notes(a, apart($f, $n), b, c) end",
    "do local get = ({counter(1), counter($n), counter})[$j]; note(get($d)) end",
];

/// Allocation, and objects that rarely escape.
const ALLOCATION: Templates = &[
    "local ?o = new($n, $n)\n@\nif $p then $O = o` end; note(o`.x)",
    "local ?a = {$n, $n, $i, $i}\n@\nif $p then $A = a` end; note(a`[$k])",
    "local ?n, ?o, ?s = $n, $o, $s; for k = 1, 6 do o`.v = {k, {n`}, s` .. k} end; note(o`.v); note(s`)",
    "do local list; for k = 1, $d do list = {link = list, x = $n} end; while list do note(list.x); list = list.link end end",
    "do local a`, b`, c`, d`, e`, p`, q`, r`, t` = $n, $i, $o, $n / 3, $s, $v, {$n}, $i * 3, $n + 0.5\n@
notes(a`, b`, c`, d`, e`, p`, q`[1], r`, t`) end",
    "do local a, b, c = $v, $n, $o; for k = 1, 5 do a, b, c = b, c, a; if $c then a = {k} end end; notes(a, b, c) end",
    "if tick == $t then note(descend(3000, $n)) end",
    "do local function walk(k, ...)\nif k == 0 then\n@\nreturn $n end; local box = {k, ...}; return walk(k - 1, k), box[1] end; notes(walk(tick % 4)) end",
    "do local a, b = {x = $n / 2, y = $i}, {$n}; a.v = b; b[1] = $n; note($n); notes(a.x, a.y, a.v[1]) end",
    "do local p = new(tick / 4, $n); for k = 1, $k do p = new(p.y, p.x + $n) end; notes(p.x, p.y) end",
    "do local a = {$n}; local b = $c and a or {$n}; b[1] = tick / 2\n@\nnotes(a == b, a[1], b[1]); if $p then notes(a, b) end end",
];

/// Errors, and variables that are closed.
const ERRORS: Templates = &[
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
    "do local guard <close> = closer($v)\n@\nend",
    "local guard` <close> = $p and closer($v)",
    "do local guard <close> = setmetatable({}, {__close = function()\n@\nend})\nnote(tick) end",
    "note(setmetatable({}, {__index = function(_, ?i)\n@\nreturn $v\nend})[tick])",
    "do local a, b = $n, {$n}; notes(pcall(function() a = a + 1; b[1] = $n; if $c then error(b) end; a = $n end)); notes(a, b[1]) end",
    "do local function deep(k, v) if k == 0 then if $c then error(v, $u % 3) end; return v end; return (deep(k - 1, v)) end; notes(pcall(deep, $k, $s)) end",
    "notes(pcall(apart, function()\n@\nlocal ok, e = pcall(error, $v); if $c then error(e, 0) end; return $n\nend))",
    "notes(xpcall(function(a) return a + either($c, $s, $n) end, function(e) return {e} and e end, $n))",
];

/// Coroutines.
const COROUTINES: Templates = &[
    "notes(pause($l))",
    "if $p then note((pause($v))) end",
    "do local co = coroutine.create(function(?n, ...)\n@\nnotes(pause($l))\n@
end); for k = 1, 3 do notes(coroutine.resume(co, k, tick)) end; notes(coroutine.close(co)) end",
    "for v in coroutine.wrap(function()\nfor !i = 1, 2 do pause($n)\n@\nend end) do note(v) end",
    "notes(worker($v))",
    "do local a, b = $n, {$n}; local c = worker(b); notes(a, b[1], c) end",
    "do local step = coroutine.wrap(function(a) local b = {a}; b[2] = pause(b[1] + 1); notes(pcall(pause, b[2])); if $r then error($s) end; return b[1] end); note(step($n)); note(step($v)); notes(pcall(step, $v)) end",
    "apart(function() notes(pause($v)); if $r then $x end end); note($watched)",
];

/// Strings that are built piece by piece.
const STRINGS: Templates = &[
    "text = text .. $s; if #text > 200 then note(text); text = $s end",
    "text = text .. $u .. ','; if #text > $d * 40 then note(text); text = text:sub(-$d) end",
    "do local before = text; text = (#text < 150 and text or '') .. $s; note(before .. $s); note(text); note(#before) end",
    "local ?w = $w; do local a, b = w` .. 'x', w` .. 'y'; notes(a, b, a .. b == w` .. 'x' .. b) end",
    "local ?w = $w; for k = 1, $k * 2 do w` = w` .. $s; if k == 2 then note(w`) end end\n@\nnotes(w`, w`:byte(-1), #w`)",
    "do local o = $o; o.v = (type(o.v) == 'string' and #o.v < 90 and o.v or '') .. $s; note(o.v) end",
    "do local w = $w; map[w] = #w; note(map[w:sub(1, -2) .. w:sub(-1)]); map[w] = nil end",
    "notes(tonumber($u .. '.' .. $d), $u .. '' == tostring($$u), ($s .. $u):len())",
    "note($w)",
    "note(string.format($format))",
    "do local w = string.format($format); text = text:sub(-60) .. w; notes(#w, text) end",
    "notes(string.unpack('<i8s1', string.pack('<i8s1', $i, $s)))",
];

/// Patterns, constant and varying.
const PATTERNS: Templates = &[
    "notes(string.find($subject, $pattern))",
    "notes(($subject):find($pattern, $u))",
    "notes(($subject):find($s, -$d, true))",
    "notes(($subject):match($pattern))",
    "do local a, b = ($subject):match($pattern, $k); if a then notes(a, b) else sum = sum + 1 end end",
    "do local all = ''; for a, b in ($subject):gmatch($pattern) do all = all .. a .. (b or '|') end; note(all) end",
    "for a in string.gmatch('one two', '%a+', $u) do note(a)\n@\nend",
    "notes(($subject):gsub($pattern, $replacement))",
    "notes(string.gsub($subject, $pattern, $replacement, $u))",
    "do local s, at, to = $subject, 1, nil; for _ = 1, 4 do at, to = s:find($pattern, at); note(to); if not at then break end; at = to + 1 end end",
    "note(string.format($format))",
];

/// Hash parts and queues. What is noted does not depend on the order of a traversal.
const MAPS: Templates = &[
    "map[$key] = $v",
    "map[$key] = nil",
    "local ?h = $h",
    "note($h[$key])",
    "do local h, k = $h, $key; h[k] = weigh(h[k]) % 100 + $u; note(h[k]) end",
    "note($h[$key]); $h[$key] = $v; note($$h[$$key])",
    "map[tick * $d] = tick; map[(tick - 20) * $$d] = nil; note(map[(tick - $k) * $$d])",
    "map[$key] = $i; if $r then notes(census(map)) end",
    "do local count, k, v = 0, nil, nil; local h = $h; k, v = next(h); while k ~= nil and count < 9 do count = count + 1; k, v = next(h, k) end; note(count) end",
    "if $r then for k, v in pairs(map) do if weigh(k) % 2 == 0 then map[k] = nil else map[k] = weigh(v) % 9 end end; notes(census(map)) end",
    "if $r then for k in next, map do map[k] = nil end; note(next(map)) end",
    "do local h = {}; for k = $k * 2, 1, -1 do h[k * $u] = k end; notes(census(h)) end",
    "push(line, $v); if line.last - line.first > $d then note(pop(line)) end",
    "push(line, tick); push(line, $n); note(pop(line)); note(pop(line)); if $r then notes(census(line)) end",
];

/// Old objects that get new ones, and weak tables. What is weak is read just after a collection.
const COLLECTION: Templates = &[
    "churn(tick)",
    "if tick == $t then collectgarbage() end",
    "if $r then collectgarbage('step') end",
    "note(shelf[$k].next.x); shelf[$k].next = new($n, tick)",
    "do local k = $k; note(shelf[k].y); shelf[k] = new(tick, $n); churn(k) end",
    "do local a, b = $o, shelf[$k]; a.v, b.v = b.v, {a.x, 'v' .. tick}; note(type(a.v) == 'table' and a.v[1]) end",
    "do local o = {v = {0}}; bag.new = o\n@\napart(churn, 1); o.v = {tick}; apart(churn, 2); note(o.v[1]) end",
    "do local o = {link = false, x = $n}; bag.new = o; for k = 1, 2 + $k do o.link = {k, o.link}; churn(k) end; notes(o.link[1], o.link[2][1]) end",
    "do local v, w = either($c, {tick}, 's' .. tick), $v; for k = 1, 2 + $k do churn(k); v, w = w, v end; notes(v, w) end",
    "do local v = ({{tick}, 's' .. tick, 5})[tick % 3 + 1]; bag.held = v; v = apart(pass, v); for k = 1, 9 do churn(k) end; notes(v, v == bag.held) end",
    "map[tick % 16 * 3] = {tick}; note((map[(tick - 5) % 16 * 3] ~= nil))",
    "values[tick % 8 + 1] = either($c, $o, {}); values[$y] = $w; if tick % span == 9 then collectgarbage(); notes(census(values)) end",
    "keys[either($c, shelf[$k], {})] = {tick}; if tick % span == 9 then collectgarbage(); notes(census(keys)) end",
    "do local k = {}; keys[k] = {k, tick}; churn(1); note(keys[k][2]) end",
    "setmetatable({$k}, Mortal); if tick % span == 9 then collectgarbage(); note(finalized) end",
];

/// Objects whose only reference moves about while collections run, in and out of a large array.
const MIGRATION: Templates = &[
    "churn(tick)",
    "collectgarbage('step')",
    "wide[$place] = {tick, 's' .. tick}; note(peek(wide[$place]))",
    "do local j, k = $place, $place; wide[j], wide[k] = wide[k], wide[j]; note(peek(wide[j])) end",
    "do local k = $place; local v = wide[k]; wide[k] = {k}\n@\nchurn(k); wide[$place] = v; note(peek(v)) end",
    "do local k, o = $place, $o; o.kept, wide[k] = wide[k], rawget(o, 'kept') or {tick}; note(peek(wide[k])) end",
    "do local k, key = $place, $key; map[key], wide[k] = wide[k], map[key] or {tick}; note(peek(wide[k])) end",
    "table.insert(wide, $place, {tick}); note(peek(table.remove(wide, $place)))",
    "wide[$k] = {tick}; table.move(wide, 1, 40, $place % 500 + 1); note(peek(wide[$place]))",
    "do local k = $place; local v = wide[k]; wide[k] = function() local w = v; v = {tick}; return w end; note(peek(wide[$place])) end",
    "if $r then local k = $place; local v = {tick}; wide[k] = coroutine.wrap(function() while true do v = {coroutine.yield(v) or tick} end end) end; note(peek(wide[$place]))",
    "push(line, wide[$place]); wide[$$place] = {tick}; if line.last - line.first > 9 then note(peek(pop(line))) end",
    "do local v = {tick}; wide[$place], keys[v] = v, {-tick}; note(peek(keys[wide[$place]])) end",
];

/// Looking at frames that may be compiled, and changing them.
const INSPECTION: Templates = &[
    "note(debug.getinfo(1, 'l').currentline)",
    "note((apart(function() return debug.getinfo(1, 'l').currentline, debug.getinfo(3, 't').istailcall end)))",
    "do local function inner(k) local frame = debug.getinfo(k, 'lt'); return frame.currentline, frame.istailcall end; local function outer(k) if $c then return inner(k) end; return (inner(k)) end; notes(outer($u % 2 + 1)) end",
    "notes(xpcall(function()\n@\nreturn either($r, nil, $o).x\nend, function() return debug.getinfo(2, 'l').currentline end))",
    "do local function look(a, b) local box = {b}; if $r then notes(debug.getlocal(1, $u % 3 + 1)) end; return a, box[1] end; notes(look($n, $v)) end",
    "do local function poke(k) if $r then debug.setlocal(2, k, tick) end end; local function sum2(a, b)\npoke($u % 2 + 1); return a + b\nend; note(sum2($n, $i)) end",
    "do local function swap() if $r then local _, box = debug.getlocal(2, 2); box[1] = tick end end; local function read(a) local box = {a}; swap(); return box[1] end; note(read($n)) end",
    "if $r then debug.setupvalue(scaled, 1, $n) end; note(scaled($d))",
    "if $r then debug.upvaluejoin(scaled, 1, counter($n), 1) end; note(scaled($d))",
    "if tick == $t then debug.setmetatable(0, {__index = Base, __len = function(n) return -n end}) end; notes(pcall(function() return ($n).x, #tick end))",
    "if tick == $t then local old = string.len; string.len = function(s) return old(s) + 1 end end; note(($s):len())",
    "if tick == $t then debug.sethook(function() end, $mask) elseif tick % period == 0 then debug.sethook() end",
];
