//! Generated Lox programs.
//!
//! Results go to a linked list by way of `note`. In a long program, `trim` drops the entries of
//! the ticks that are far from any change. An error ends the program, so it comes only at the last
//! tick, after the log has been printed, and its stack trace is compared.

use super::grammar::{Grammar, Templates};

pub static GRAMMAR: Grammar = Grammar {
    extension: "lox",
    comment: "//",
    declarers: &["var", "fun"],
    closer: "}",
    function: "fun ",
    separator: "",
    prelude: include_str!("prelude.lox"),
    declarations: DECLARATIONS,
    drivers: DRIVERS,
    report: "report();
print VARIABLE;
print sum; print hits; print GN; print GV; print GO.x; print origin.y; print text;",
    common: COMMON,
    surprises: SURPRISES,
    themes: &[VARIABLES, ALIASES, CHANGES, CONTROL, CALLS, CLASSES, ALLOCATION, ERRORS],
    expressions,
    error_status: Some(70),
    refusals: &["Too many constants", "Loop body too large"],
};

#[rustfmt::skip]
fn expressions(kind: &str) -> (Templates, Templates) {
    match kind {
        // A number.
        "n" => (&["$d", "$d.5", "(-$d.25)", "tick", "tick", "phase", "GN", "$z"], &[
            "($n + $n)", "($n - $n)", "($n * $n)", "($n / $n)", "($n / $d)", "(- $n)", "($n + 0)", "($n * 1)",
            "(0 - $n)", "$o.x", "$o.x", "$o.y", "$o.get()", "$o.scaled($n)", "($c and $n or $n)",
            "either($c, $n, $n)", "either($p, $z, $n)", "descend($k, $n)", "counter($n)($n)", "$f($n)",
        ]),
        // A number at an edge.
        "z" => (&["0", "(-0)", "(0 / 0)", "(1 / 0)", "(-1 / 0)", "9007199254740992", "0.1", "((phase - 2) / (phase - 2))"], &[]),
        // A small count.
        "k" => (&["1", "2", "3", "(phase / 2)"], &[]),
        // A short string.
        "s" => (&["\"a\"", "\"\"", "\"10\"", "GS"], &["($c and $s or $s)", "(\"x\" + either($p, \"y\", GS))"]),
        // Any value.
        "v" => (&["nil", "true", "false", "$n", "$s", "$o", "GV", "$class"], &[
            "$n", "$c", "$s", "$o.v", "$o.get", "($v and $v)", "($v or $v)", "either($p, $v, $v)", "either($p, $v, $n)",
        ]),
        // A condition.
        "c" => (&["$p", "even", "(phase > 2)", "($n $order $n)"], &[
            "($n $order $n)", "($z $order $n)", "($v == $v)", "($v != nil)", "(!($v))", "($c and $c)", "($c or $c)",
            "($o == $o)", "($s == $s)", "($o.get == $o.get)", "(!($n $order $n))",
        ]),
        "order" => (&["<", "<=", ">", ">=", "==", "!="], &[]),
        // A condition that is false until the program is hot, or is seldom true.
        "p" => (&["(tick == $t)", "(tick > $t)", "above(tick, $t)", "(phase == $d)"], &[]),
        // A class, whose instances have numbers x and y, any v, and an instance next.
        "class" => (&["Base", "Middle", "Leaf", "Other", "GC"], &["either($p, $class, $class)"]),
        "o" => (&["origin", "GO"], &[
            "$class($n, $n)", "$class($n, $n)", "$o.next", "$o.add($n)", "either($p, $o, $o)", "either(even, $o, $o)",
        ]),
        // What can be called with a number, and gives one.
        "f" => (&["GF", "twice", "first"], &["either($p, $f, $f)", "either($c, $f, $f)", "$o.scaled", "counter($n)"]),
        "g" => (&["GG"], &["either($p, $g, $g)"]),
        // A change to what compiled code may assume.
        "x" => (&[
            "GN = tick", "$N = $z", "GF = twice", "GF = counter($n)", "twice = first", "GC = $class", "$O = $o", "$V = $v",
            "$o.get = seven", "$o.scaled = first", "$o.extra = $v", "Other = Leaf", "origin = Other(1, 2)",
        ], &[]),
        // A value that such a change is likely to reach.
        "watched" => (&["GN", "GF($d)", "twice($d)", "GC($d, 2).get()", "$o.get()", "$o.scaled(2)", "$o.x", "Other(1, 2).y"], &[]),
        "N" => (&["GN", "$o.x", "$o.y"], &[]),
        "V" => (&["GV", "$o.v"], &[]),
        "O" => (&["GO", "$o.next"], &[]),
        _ => unreachable!("no expression has the kind {kind}"),
    }
}

const DECLARATIONS: Templates = &[
    "var ?n = $n;",
    "var ?v = $v;",
    "var ?o = $o;",
    "fun !f(?n) {\n@\nreturn n`;\n}",
    "fun !g(?n) {\n@\nreturn $f($n);\n}",
];

const DRIVERS: Templates = &[
    "{ fun run() { var ?n = $n; var ?o = $o; var ?v = $v;
while (tick < last) { advance();
@
} note(n`); note(o`.x); note(v`); } while (tick < last) run(); }",
    "{ fun step(?n, ?o) {
@
} while (tick < last) { advance(); step(tick, GO); } }",
    "{ class Driver { run(?n, ?o) {
for (var k = 0; k < period and tick < last; k = k + 1) { advance(); this.count = k;
@
} return n`; } } var driver = Driver(); while (tick < last) note(driver.run(GN, origin)); }",
];

const COMMON: Templates = &[
    "note($v);",
    "note($n);",
    "note($watched);",
    "sum = sum / 2 + $n;",
    "$N = $n;",
    "note(either(above(tick, $t), $s, $n) == $v);",
    "note(either(above(tick, $t), $o, $o).x);",
    "if ($p) {\n@\n}",
    "for (var !n = 0; n` < $k; n` = n` + 1) {\n@\n}",
];

const SURPRISES: Templates = &[
    "if (either(above(tick, last - 2), \"a\", tick) == 1) hits = 0;",
    "hits = hits + either(above(tick, last - 2), twice, first)(1);",
    "hits = hits + either(above(tick, last - 2), Other(1, 2), Base(3, 4)).x;",
];

const VARIABLES: Templates = &[
    "var ?n = $n;",
    "var ?v = $v;",
    "var ?o = $o;",
    "$V = $v;",
    "$O = $o;",
    "note($c);",
    "note(($N = $n) + $n);",
    "{ var a = either($p, $s, $n); note(a + a); }",
    "text = text + $s; if (phase == 1) { note(text); text = $s; }",
    "{ var a = text + \"x\"; var b = text + \"y\"; note(a); note(b + a); note(a == text + \"x\"); }",
];

const ALIASES: Templates = &[
    "note($watched); $N = $n; note($$watched);",
    "note($n);\n@\nnote($$n);",
    "{ var o = $o; var before = o.x; $o.x = tick; note(o.x - before); }",
    "{ var o = $o; var p = $o; var a = 0; for (var k = 0; k < 4; k = k + 1) { a = a + o.x; p.x = k; a = a + o.x; p = p.next; } note(a); }",
    "{ var before = GN; for (var k = 0; k < 3; k = k + 1) { if (k == 1 and $p) GN = $n; note(GN); } note(before); }",
];

const CHANGES: Templates = &[
    "if ($p) $x;",
    "note($watched); if ($p) $x; note($$watched);",
    "{ fun change() { if ($p) $x; } note($watched); apart(change); note($$watched); }",
    "{ fun change() { if (tick == $t) { $x; $x; } } apart(change); note($watched); note($watched); }",
    "{ fun inner() {\n@\nreturn $n;\n} note(apart(inner) + $watched); }",
];

const CONTROL: Templates = &[
    "if ($c) {\n@\n}",
    "if ($c) {\n@\n} else {\n@\n}",
    "if ($c) note(1); else note(2);",
    "{ var k` = 0; while (k` < 3 and $c) { k` = k` + 1;\n@\n} note(k`); }",
    "{ var a = $n; var b = $n; for (var k = 0; k < $k; k = k + 1) { var c = a; a = b + k; b = c; } note(a); note(b); }",
    "if (phase == $d) return $n;",
];

const CALLS: Templates = &[
    "var ?n = $f($n);",
    "note($g($n));",
    "note($n + $f($n));",
    "fun !f(?n) {\n@\nreturn n` + 1;\n} note(f`($n));",
    "var ?n = $n; { fun bump(a) { n` = n` + a; return n`; } bump($n); if ($p) GF = bump; note(bump($d)); }",
    "{ var all = nil; for (var k = 0; k < 3; k = k + 1) { var a = $n; fun get() { a = a + k; return a; } all = Entry(get, all); } note(all.v()); note(all.next.v()); note(all.v()); }",
    "if (tick == $t) note(descend(30, $n));",
];

const CLASSES: Templates = &[
    "$o.add($n).add($d);",
    "{ var method = $o.get; $o.x = $n; note(method()); }",
    "{ var o = $o; note(o.init($n, $n).get()); }",
    "{ var o = $class($n, $n); if ($p) o.get = seven; note(o.scaled($n)); }",
    "{ var parent = $class; var a = $n; class Local < parent { get() { return super.get() + a; } } note(Local($n, $d).scaled(2)); if ($p) GO = Local(1, 2); }",
    "{ var o = $class($n, 1); o.a = 1; o.b = $v; if ($c) o.c = 3; o.d = $n; o.e = 5; o.f = 6; o.g = 7; note(o.b); note(o.d + o.g); }",
];

const ALLOCATION: Templates = &[
    "var ?o = $class($n, $n);\n@\nif ($p) $O = o`; note(o`.x);",
    "{ var p = Base(tick / 4, $n); for (var k = 0; k < $k; k = k + 1) p = Base(p.y, p.x + $n); note(p.x); note(p.y); }",
    "{ var a = Base($n, 1); var b = $c and a or Base($n, 2); b.x = tick / 2; note(a == b); note(a.x); }",
    "{ var o = Entry(nil, nil); GV = o; for (var k = 0; k < 5; k = k + 1) o.next = Entry(Other(k, $n), o.next); note(o.next.next.v.x); }",
    "note(origin.next.y); origin.next = $class($n, tick);",
];

const ERRORS: Templates = &[
    "if (tick == last) report(); note(either(tick == last, $v, 1) + $n);",
    "if (tick == last) report(); note(either(tick == last, $v, $o).x);",
    "if (tick == last) report(); note(either(tick == last, $v, $f)($n));",
    "if (tick == last) report(); note(either(tick == last, log, $o).scaled(either(tick == last, nil, 2)));",
    "if (tick == last) report(); note($o.scaled(either(tick == last, nil, 2)));",
    "note($watched);",
];
