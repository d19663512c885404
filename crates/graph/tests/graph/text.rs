//! The text form. The differential tests also print and parse the graph of every staged function.

use porcini::{SnippetStore, parse};

#[test]
fn what_only_the_compiler_emits_round_trips() {
    let text = "\
b0(v0: ref, v1: value):
    v2: state = state before 3 v0 v1
    v3: choice = is_constant v1
    v4: none = deoptimize profile
    v5: int = load assumption u8 -8 *0 #0 v0
    v6: ref = object v5
    v7: choice = same_payload v1 v1
    jump b1
b1() loop:
    v8: choice = poll v2
    branch v8 b2 b3
b2():
    exit interrupt v2
b3():
    v9: value = guest_call v2 v5 v6 v5
    tail_call v5 v6 v5
";
    assert_eq!(parse(text, &SnippetStore::default()).unwrap().to_string(), text);
}

#[test]
fn bad_text_is_refused_with_its_line() {
    for (text, expected) in [
        ("", "line 0: b0 is never defined"),
        ("return", "line 1: expected a block"),
        ("b1():", "line 1: expected b0: blocks are numbered in order"),
        ("b0(v0: text):", "line 1: expected a type, found `text`"),
        ("b0():\nv0: int = frob", "line 2: unknown operation `frob`"),
        ("b0():\nv0: int = const 12", "line 2: expected `0xDIGITS`, found `12`"),
        ("b0():\nreturn v99999999", "line 2: unexpected `v99999999`"),
        ("b0():\njump b4", "line 2: b4 is never defined"),
        ("b0():\ninline \"a::b\" b0", "line 2: no snippet or boundary is named `a::b`"),
        ("b0():\nv0: none = call \"c\"", "line 2: no snippet or boundary is named `c`"),
    ] {
        assert_eq!(parse(text, &SnippetStore::default()).unwrap_err().to_string(), expected);
    }
}
