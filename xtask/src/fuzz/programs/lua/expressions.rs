//! The kinds of Lua expression. None has an effect that another can see, since Lua leaves their order
//! open.

use crate::fuzz::programs::grammar::Templates;

#[rustfmt::skip]
pub fn of_kind(kind: &str) -> (Templates, Templates) {
    match kind {
        // An integer.
        "i" => (&["$d", "$d", "(-$d)", "0", "tick", "tick", "GI", "$e", "integers[tick % 5 + 1]"], &[
            "($i + $i)", "($i - $i)", "($i * $i)", "($i + $d)", "($i // ($i | 1))", "($i % ($i | 1))",
            "($i // $d)", "($i % $d)", "($i % -$d)", "($i // -$d)", "($i & $i)", "($i | $i)",
            "($i ~ $i)", "($i << $i)", "($i >> $i)", "($i >> $d)", "($i << ($i % 130 - 65))", "(~$i)",
            "(- $i)", "$o.n", "$o.n", "#$a", "#$s", "#$o", "($c and $i or $i)", "math.abs($i)",
            "math.max($i, $i)", "(math.tointeger($n) or $d)", "(($s):byte($k) or 0)",
            "select('#', ...)", "(($i % 64 + 0.0) | $i)", "math.fmod($i, $i | 1)",
            "({$i, $e})[$j]", "(tick - $t)", "(tick % 8 - 4)", "#$w",
        ]),
        // An integer at an edge.
        "e" => (&[
            "math.maxinteger", "math.mininteger", "(-1)", "63", "64", "(-64)", "2147483647",
            "2147483648", "4294967296", "(-2147483649)", "9007199254740993", "9223372036854775806",
        ], &[]),
        // A float at an edge.
        "z" => (&[
            "0.0", "(-0.0)", "(0/0)", "math.huge", "(-math.huge)", "(2^53)", "(2^63)", "(-2^63)",
            "1e308", "5e-324", "(-1.0)", "0.1",
        ], &[]),
        // A float that varies.
        "float" => (&["floats[tick % 7 + 1]", "floats[tick % 3 + 1]", "(tick % 4 / 2)"], &["($float $arithmetic $n)"]),
        "arithmetic" => (&["+", "-", "*", "/"], &[]),
        // A number.
        "n" => (&["$d", "$d.5", "$d.0", "(-$d.25)", "$i", "$i", "GN", "module.scale", "$z", "$float"], &[
            "($n + $n)", "($n - $n)", "($n * $n)", "($n / $n)", "($n // $d)", "($n % $d)",
            "($n % -$d.5)", "($n // ($n + 0.0))", "($n % ($n * 1.0))", "(($n) ^ 2)", "(($n) ^ 0.5)", "(- $n)",
            "($n + 0)", "($n * 1)", "(0 - $n)", "$i", "$o.x", "$o.x", "$o.y", "$o[$y]", "$a[$k]", "$a[$k]",
            "($a[$i] or $n)", "$o:get()", "(- $o)", "($c and $n or $n)", "either($c, $n, $n)",
            "either($p, $z, $n)", "either($p, $e, $n)", "math.abs($n)", "math.min($n, $n)",
            "math.max($n, $n)", "math.sqrt($n)", "math.floor($n)", "math.ceil($n)",
            "math.fmod($n, $d)", "('$d' + $n)", "descend($k, $n)", "(countdown($k, $n))",
            "counter($n)($n)", "({$n, $z})[$j]", "({$i, $n})[$j]", "({$n, $n})[$j]", "({$z, $n})[tick % 2 + 1]",
        ]),
        // A string of bounded length.
        "s" => (&["'a'", "''", "'10'", "'x'", "GS"], &[
            "($s .. $s):sub(-9)", "($s .. $i):sub(-50)", "type($v)", "tostring($i)", "($s):upper()",
            "($s):sub($k, -$k)", "(math.type($n))", "string.char(97 + $i % 26)", "($c and $s or $s)",
        ]),
        // Any value.
        "v" => (&["nil", "true", "false", "$n", "$i", "$s", "$o", "GV"], &[
            "$n", "$n", "$c", "$s", "$o", "$a", "$o.v", "$b[$q]", "$b[$v]", "$a[$i]", "($v and $v)",
            "($v or $v)", "either($p, $v, $v)", "either($p, $v, $n)", "(...)", "(select($k, 0, 0, 0, ...))",
            "rawget($o, $y)", "($o .. $s)", "(pass($l))", "$o.extra", "({$v, $v})[$j]", "map[$key]",
        ]),
        // A list of values.
        "l" => (&["$v", "$v, $v", "$n, $n, $v", "...", "pass()"], &[
            "$v, $l", "pass($l)", "$v, ...", "table.unpack($a, 1, $k)", "select(2, $v, $l)",
            "select(-1, $v, $l)", "countdown($k, $n, $l)", "$o($v)",
        ]),
        // A condition.
        "c" => (&["$p", "(tick % 2 == 0)", "(tick % 3 ~= 1)", "($i < $i)", "($n < $n)"], &[
            "($n < $n)", "($n <= $n)", "($n > $i)", "($n >= $z)", "($n == $n)", "($i == $i)", "($i <= $e)",
            "($v == $v)", "($v ~= nil)", "(not $v)", "(not $c)", "($c and $c)", "($c or $c)", "($o == $o)",
            "($o < $o)", "($o <= $o)", "($s < $s)", "($s == $s)", "rawequal($v, $v)", "math.ult($i, $i)",
            "(type($v) == 'number')", "(getmetatable($o) == $m)", "($i & 1 == 0)", "(not ($n < $n))",
            "(not ($z <= $n))", "($i >= $i)", "($float $order $float)", "($u < $u)", "($u <= $u)", "($w < $w)", "($w == $w)",
        ]),
        // A condition that is false until the program is hot.
        "p" => (&["(tick == $t)", "(tick > $t)", "above(tick, $t)", "(tick % period == period - $k)"], &[]),
        // Such a condition that is seldom true even then, so that what follows an exit still runs.
        "r" => (&["(tick == $t)", "(tick % period == period - $k)"], &[]),
        // 1 until the program is hot, and then 2. It has no branch, so only a guard can notice.
        "j" => (&["(1 + ($t - tick >> 63))"], &[]),
        "end" => (&["(1 + (last - 2 - tick >> 63))"], &[]),
        // A count that the compiler cannot know.
        "count" => (&["(tick % 3 + 2)", "(tick % 4 + 1)", "(4 - tick % 2)"], &[]),
        // A small integer, which often equals another.
        "u" => (&["0", "1", "3", "(tick % 3)", "(tick % 4)", "(tick % 5 - 1)", "(tick & 3)", "$count"], &[
            "($i % 4)", "($i & 3)", "($u + 1)", "($u - 1)", "($u - $u)", "($u * $u)", "#$a",
        ]),
        "order" => (&["<", "<=", ">", ">=", "<", "==", "~="], &[]),
        "strict" => (&["<", ">"], &[]),
        // A valid index of an array.
        "k" => (&["1", "2", "3", "4", "(tick % 4 + 1)"], &["($i % 4 + 1)"]),
        // The name of a numeric field.
        "y" => (&["'x'", "'y'", "($p and 'x' or 'y')"], &[]),
        // A valid key.
        "q" => (&["$k", "$k", "$d", "$s", "$y", "$d.0", "0.5", "true", "origin", "($i % 12 - 1)"], &[]),
        // A metatable for an object.
        "m" => (&["Base", "Base", "Middle", "Leaf", "Leaf", "Computed", "Counted", "Forward"], &[]),
        // An object, which has or inherits numbers x and y, an integer n and an object next.
        "o" => (&["origin", "GO"], &[
            "new($n, $n)", "$o.next", "($o + $o)", "either($p, $o, $o)", "($c and $o or $o)",
            "setmetatable({}, $m)", "setmetatable({y = $n, x = $n, n = $i}, $m)",
            "setmetatable({x = $n, v = $v, next = $o}, $m)", "({$o, $o})[$j]", "({$o, $o})[tick % 2 + 1]", "shelf[$k]",
        ]),
        // A sequence of at least four numbers.
        "a" => (&["row", "GA"], &[
            "({$i, $i, $i, $i})", "({$n, $n, $n, $n})", "({0.5, $d.0, $n / 2, 1.5, 2.5})",
            "either($p, $a, $a)", "({$a, $a})[$j]", "({$a, $a})[tick % 2 + 1]",
        ]),
        // A table of anything, perhaps with holes.
        "b" => (&["bag"], &[
            "({})", "({$l})", "({x = $v, [$q] = $v})", "table.pack($l)", "either($p, $b, $b)",
        ]),
        // Functions, which take and return a number and then anything.
        "f" => (&["GF", "module.f"], &["either($p, $f, $f)", "either($c, $f, $f)", "({$f, $f})[$j]"]),
        "g" => (&["GG"], &["either($p, $g, $g)", "({$g, GG})[$j]"]),
        // A string that may be long, and may share its start with others.
        "w" => (&["text", "text", "$s", "('ab'):rep(20)"], &[
            "($w .. $s)", "($s .. $w)", "($w .. $i)", "($w .. $u .. $s)", "($w):sub($k)", "($w):sub(1, -$k)",
            "($w):lower()", "($w):reverse()", "($s):rep($u, '-')", "table.concat({$w, $i, $s}, $s)",
        ]),
        // Something to search.
        "subject" => (&[
            "'key = value; x1 = 23'", "'  (a(b)c) 3.5e2 '", "'aaab,abab,,b'", "'THE (quick) fox\\0y'", "''", "$s",
            "('id' .. tick % 23 .. ' = ' .. tick)",
        ], &["($subject .. $subject)", "($subject):sub($k)", "({$subject, $subject})[$j]", "($w):sub(-30)"]),
        // A part of a pattern, and a whole one.
        "item" => (&[
            "a", "b", ".", "%d", "%a+", "%w*", "%s-", "[^,]*", "[a-c]+", "[%d.]", "%S+", "(%w+)", "()", "(.-)",
            "%b()", "%f[%w]", "a*", " ", "=", ",", "(a)", "%u%l*", "[%]x]-", "%p?.", "%z",
        ], &[]),
        "pattern" => (&[
            "'$item'", "'$item$item'", "'$item$item$item'", "'^$item$item'", "'$item$item$'", "'(%a)$item%1'",
            "'(%w+)%s*=%s*(%w+)'", "'^%s*(.-)%s*$'", "''",
        ], &[
            "({$pattern, $pattern})[$j]", "({$pattern, $pattern, $pattern})[tick % 3 + 1]", "('$item' .. $u)",
            "either($r, '$item[', $pattern)", "either($r, '(%2', $pattern)",
        ]),
        "replacement" => (&[
            "'<%0>'", "'%1'", "''", "'%%-'", "$s", "7", "{a = 1, b = false, key = 'k', [1] = 'one'}", "string.upper",
            "function(a, b) hits = hits + 1; if $c then return b end return a .. $u end",
        ], &["({$replacement, $replacement})[$j]", "either($r, '%9', $replacement)"]),
        // A format, with its arguments. How C shows a NaN depends on its sign.
        "format" => (&[
            "'%d:%5d|%-4i', $i, $u, $u", "'%s=%s', $s, $i", "'%x %08X %o', $i, $u, $u", "'%c%c', 65 + $u % 20, 48",
            "'%.3f %g', $finite, $finite", "'%10.4s|%-6s|', $w, $s", "'%a %.17g', $finite, $finite",
            "'%q %q', $s, $i", "'%+.2e%%', $finite", "'%s %s', $c, nil", "'%d', either($r, 0.5, $u)",
            "({'%d', '%5.1f', '<%s>'})[tick % 3 + 1], $u", "({'%03d', '%s!'})[$j], $i", "('%' .. $d .. 'd'), $i",
        ], &[]),
        "finite" => (&["$d.25", "($i / 7)", "$u", "(tick * 0.1)", "1e15", "(-0.0)"], &[]),
        // A key for a hash part.
        "key" => (&[
            "(tick % 16 * 1000)", "(-(tick % 8))", "(tick % 12 + 1)", "(tick % 12 + 1.0)", "(tick % 8 + 0.5)",
            "('k' .. tick % 12)", "$s", "$y", "$e", "2^53", "(-0.0)", "true", "shelf[$k]", "($i % 32)",
        ], &["({$key, $key})[$j]", "({$key, $key})[tick % 2 + 1]", "(text:sub(1, 45) .. $u)"]),
        // An array of six integers, whose stores need no slow path.
        "plain" => (&["plain[1]", "plain[2]", "plain[tick % 2 + 1]"], &[]),
        // An index of the large array.
        "place" => (&["(tick * 37 % 600 + 1)", "(tick % 12 * 50 + 1)", "((tick - $d) % 12 * 50 + 1)", "$k", "600"], &[]),
        "mask" => (&["'l'", "'c'", "'r'", "'', 20"], &[]),
        // A table that is used as a map.
        "h" => (&["map"], &["({[$key] = $i, [$key] = $s})", "either($p, map, {})"]),
        // A change to what compiled code may assume.
        "x" => (&[
            "$N = $n", "$N = $z", "$I = $e", "$V = $v", "$O = $o", "$F = $f", "$A = $a", "$o[$y] = nil", "$o.extra = $v",
            "GN = tick", "module.scale = tick", "$m.y = tick", "Base.x = tick", "GF = function(a) return a - $d end",
            "local o = $o; for k = 1, 40 do o['k' .. k] = k end", "setmetatable($o, $m)", "$m[$y] = $n",
            "Middle.y, Leaf.n, Leaf.get = nil", "$m.get = function(self) return self.n + $d end",
            "Leaf.__index = either($c, Base, Computed.__index)", "setmetatable(Leaf, either($c, Base, Computed))",
            "$m.__newindex = either($c, Counted.__newindex, nil)", "$m.__eq = function(a, b) return a.n == b.n end",
            "$m.__len = function() return $d end", "setmetatable($b, {__index = function(_, k) return k end})",
            "setmetatable($a, {__index = {9, 8, 7, 6, 5, 4}})", "math.abs = function(a) return a end",
            "GN = nil; setmetatable(_ENV, {__index = {GN = $d.5}})",
        ], &[]),
        // A number that compiled code may take for a constant.
        "slot" => (&["GN", "GI", "module.scale", "Base.x", "Middle.y", "Leaf.n"], &[]),
        // A value that such a change is likely to reach.
        "watched" => (&[
            "GN", "GI", "module.scale", "($f($d))", "($f($d))", "GO.x", "GA[$k]", "$o.y", "$o.x", "$o:get()", "#$o",
            "math.abs(-$d)", "$m.y", "$a[$k]",
        ], &[]),
        "I" => (&["GI", "$o.n"], &[]),
        "N" => (&["GN", "$o.x", "$o.y", "$a[$k]", "module.scale"], &[]),
        "S" => (&["GS"], &[]),
        "V" => (&["GV", "$o.v", "$b[$q]"], &[]),
        "O" => (&["GO", "$o.next"], &[]),
        "A" => (&["GA"], &[]),
        "F" => (&["GF", "module.f"], &[]),
        _ => unreachable!("no expression has the kind {kind}"),
    }
}
