//! Source in; a tree, a line or a message out.

use super::ast::{Chunk, Expr, ExprId, Field, LocalId, Stmt, StrId, Target};
use super::{chunk_id, parse, skip_file_prefix};

fn parsed(source: &str) -> Chunk {
    parse(source.as_bytes()).unwrap()
}

fn error(source: &str) -> String {
    parse(source.as_bytes()).unwrap_err().to_string()
}

fn statements(chunk: &Chunk) -> Vec<Stmt> {
    chunk[chunk[chunk.main].body].iter().map(|&statement| chunk[statement]).collect()
}

fn returned(source: &str) -> (Chunk, ExprId) {
    let chunk = parsed(source);
    let Some(Stmt::Return(values)) = statements(&chunk).pop() else { panic!("no return") };
    let value = chunk[values][0];
    (chunk, value)
}

fn show(chunk: &Chunk, expression: ExprId) -> String {
    let show = |expression| show(chunk, expression);
    let text = |string: StrId| chunk[string].escape_ascii();
    match chunk[expression] {
        Expr::String(string) => format!("'{}'", text(string)),
        Expr::Local(local) => format!("#{}", local.index()),
        Expr::Global { environment, name } if chunk[environment].function.is_none() => {
            text(name).to_string()
        }
        Expr::Global { environment, name } => format!("#{}:{}", environment.index(), text(name)),
        Expr::Member { table, name } => format!("{}.{}", show(table), text(name)),
        Expr::Call { callee, arguments } => format!("{}/{}", show(callee), arguments.len()),
        Expr::Parenthesized(inner) => format!("({})", show(inner)),
        Expr::Unary { operator, operand } => format!("({operator:?} {})", show(operand)),
        Expr::Binary { operator, left, right } => {
            format!("({} {operator:?} {})", show(left), show(right))
        }
        Expr::Table(fields) => {
            let fields = chunk[fields].iter().map(|&field| match field {
                Field::Positional(value) => show(value),
                Field::Named(name, value) => format!("{}={}", text(name), show(value)),
                Field::Keyed { key, value, .. } => format!("[{}]={}", show(key), show(value)),
            });
            format!("{{{}}}", fields.collect::<Vec<_>>().join(" "))
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn expressions_become_trees() {
    for (source, expected) in [
        ("return a - b - c * d", "((a Subtract b) Subtract (c Multiply d))"),
        ("return a .. b .. c or d", "((a Concat (b Concat c)) Or d)"),
        ("return -2 ^ -.5", "(Negate (Integer(2) Power Float(-0.5)))"),
        ("return (a)['b'], 1", "a.b"),
        ("return ((f'x'))", "(f/1)"),
        ("return {a, b = c; [d] = {e}, ['f'] = g,}", "{a b=c [d]={e} f=g}"),
        ("local a; do local a end return a", "#1"),
        ("local _ENV; return a", "#1:a"),
        ("return '\\65\\x42\\u{20AC}\\z \n\\t\\\r\n'", r"'AB\xe2\x82\xac\t\n'"),
        ("return --[[c]] [=[\r\na]]\n\r]=]", r"'a]]\n'"),
    ] {
        let (chunk, value) = returned(source);
        assert_eq!(show(&chunk, value), expected, "{source}");
    }
}

#[test]
fn expressions_have_the_line_of_their_errors() {
    for (source, line) in [
        ("return a\n+\nb", 2),
        ("return a\n<\nb", 3),
        ("return a\n..b\n..c\n", 3),
        ("return f\n(\n)", 2),
        ("return a.b\n,c", 2),
        ("\r\n\n\r\r\r\n\nreturn a", 6),
    ] {
        let (chunk, value) = returned(source);
        assert_eq!(chunk.expression_line(value), line, "{source:?}");
    }
}

#[test]
fn errors_name_their_cause() {
    for (source, expected) in [
        ("x = 1e", "1: malformed number near '1e'"),
        ("x = 'a\\tb\\q'", "1: invalid escape sequence near ''a\tb\\q'"),
        ("x = 'a\nb'", "1: unfinished string near ''a'"),
        ("--[[\n", "2: unfinished long comment (starting at line 1) near <eof>"),
        ("x = \x01", "1: unexpected symbol near '<\\1>'"),
        ("if x then\n", "2: 'end' expected (to close 'if' at line 1) near <eof>"),
        ("(a) = 1", "1: syntax error near '='"),
        ("return 1 x", "1: <eof> expected near 'x'"),
        ("function f() return ... end", "1: cannot use '...' outside a vararg function near '...'"),
        ("local a <close>; function a() end", "1: attempt to assign to const variable 'a'"),
        ("local a <close>, b <close>", "1: multiple to-be-closed variables in local list"),
        ("while a do f = function() break end end", "1: break outside loop at line 1"),
        ("goto a do ::a:: end", "1: no visible label 'a' for <goto> at line 1"),
        ("::a:: do\n::a:: end", "2: label 'a' already defined on line 1"),
        (
            "repeat goto a; local x ::a:: until x",
            "1: <goto a> at line 1 jumps into the scope of local 'x'",
        ),
    ] {
        assert_eq!(error(source), expected);
    }
}

#[test]
fn gotos_find_their_labels() {
    let chunk = parsed("::a:: goto b; do ::b:: end goto a; local x ::b:: ;");
    let [Stmt::Label(a), forward, _, backward, _, Stmt::Label(b)] = statements(&chunk)[..] else {
        panic!("unexpected statements")
    };
    assert_eq!((forward, backward), (Stmt::Goto(b), Stmt::Goto(a)));
}

#[test]
fn locals_record_their_uses() {
    let chunk = parsed("local t, n; t.a = 1; t.a = 2; function t:b()\nt.c = self end n = 1");
    let [t, n, receiver] = [1, 2, 3].map(|index| &chunk[LocalId::new(index)]);
    let fields: Vec<_> = t.assigned_fields.iter().map(|&name| &chunk[name]).collect();
    assert_eq!(fields, [b"a", b"b"]);
    assert_eq!([t.captured, t.reassigned, n.captured, n.reassigned], [true, false, false, true]);
    assert_eq!(&chunk[receiver.name], b"self");
    let method = chunk[receiver.function.unwrap()];
    assert_eq!((method.parameters.len(), method.first_line, method.last_line), (1, 1, 2));
    let Stmt::Assign { targets, .. } = statements(&chunk)[3] else { panic!("no assignment") };
    assert!(matches!(chunk[targets], [Target::Member { .. }]));
}

#[test]
fn limits_are_enforced() {
    parsed(&"local a ".repeat(200));
    assert_eq!(
        error(&"local a ".repeat(201)),
        "1: too many local variables (limit is 200) in main function near <eof>"
    );

    let capturing = |count: usize, value: &str| {
        let declare = |range: std::ops::Range<_>| {
            range.map(|n| format!("local v{n} {value} ")).collect::<String>()
        };
        let uses: String = (0..count).map(|n| format!("v{n}() ")).collect();
        format!(
            "{} return function() {} return\nfunction() {uses} end end",
            declare(0..150),
            declare(150..count)
        )
    };
    parsed(&capturing(255, ""));
    parsed(&capturing(256, "<const> = 1 + 2"));
    assert_eq!(
        error(&capturing(256, "")),
        "2: too many upvalues (limit is 255) in function at line 2 near '('"
    );

    for opener in ["(", "{", "-\n", "a..", "f(", "function() return "] {
        assert!(error(&format!("return {}", opener.repeat(1000))).ends_with("C stack overflow"));
    }
    assert_eq!(error(&"while a do ".repeat(1000)), "1: C stack overflow");
}

#[test]
fn long_chains_need_no_stack() {
    for link in ["+a", ".a", "()", ":a()", "[1]", " and a"] {
        let chunk =
            parsed(&format!("local a <const> = 1 local b <const> = a{}", link.repeat(100_000)));
        assert!(chunk.expressions.len() > 100_000);
    }
}

#[test]
fn file_prefixes_are_skipped() {
    assert_eq!(skip_file_prefix(b"\xEF\xBB\xBF#!lua\nx"), b"\nx");
    assert_eq!(skip_file_prefix(b"#"), b"");
    assert_eq!(skip_file_prefix(b"x#"), b"x#");
}

#[test]
fn chunk_names_are_shortened() {
    let id = |name: &str| String::from_utf8(chunk_id(name.as_bytes())).unwrap();
    let long = "x".repeat(70);
    assert_eq!(id("=stdin"), "stdin");
    assert_eq!(id(&format!("@{long}.lua")), format!("...{}.lua", &long[..52]));
    assert_eq!(id("a = 1"), "[string \"a = 1\"]");
    assert_eq!(id("a\nb"), "[string \"a...\"]");
    assert_eq!(id(&long), format!("[string \"{}...\"]", &long[..45]));
}
