//! Graphs that break a rule.

use porcini::{SnippetStore, parse, verify};

/// `lines` follow the header of the entry block, with `;` between them.
fn verdict(lines: &str) -> String {
    let text = format!("b0(v0: int, v1: float, v2: choice):\n{}", lines.replace(';', "\n"));
    let graph = parse(&text, &SnippetStore::default()).unwrap();
    verify(&graph).map_or_else(|error| error.to_string(), |()| "ok".into())
}

#[test]
fn definitions_dominate_uses() {
    let undefined = "v3 is used where its definition does not dominate";
    assert_eq!(verdict("v3: int = add v3 v0; return"), format!("b0: {undefined}"));
    assert_eq!(
        verdict("branch v2 b1 b2; b1(); v3: int = add v0 v0; jump b2; b2(); return v3"),
        format!("b2: {undefined}")
    );
    assert_eq!(verdict("v0: int = const 0x1; return"), "b0: v0 is defined twice");
}

#[test]
fn types_fit() {
    for node in [
        "int = add v0 v1",
        "float = add v0 v0",
        "int = add v0",
        "int = tag v0",
        "int = load mutable full +0 *8 #0 v0",
        "int = result 0 v0",
    ] {
        let expected = "b0: the inputs or the type of v3 do not suit its operation";
        assert_eq!(verdict(&format!("v3: {node}; return")), expected, "{node}");
    }
    for end in [
        "jump v1 b1; b1(v3: int); return",
        "jump b1; b1(v3: int); return",
        "branch v1 b1 b1; b1(); return",
        "branch v2 b1 b1; b1(v3: int); return",
        "exit error v0",
    ] {
        assert_eq!(verdict(end), "b0: the inputs of the block's end do not suit it", "{end}");
    }
}

#[test]
fn loops_have_one_entrance() {
    let verdict = verdict("branch v2 b1 b2; b1(); jump b2; b2(); jump b1");
    assert!(verdict.ends_with("has a second entrance"), "{verdict}");
}

#[test]
fn no_effect_precedes_a_restart() {
    let store = "v4: none = store mutable full +0 *0 #0 v0 v0";
    for path in [
        format!("{store}; exit operands v3"),
        format!("branch v2 b1 b2; b1(); {store}; jump b2; b2(); exit operands v3"),
        format!(
            "jump b1; b1() loop; branch v2 b2 b3; b2(); {store}; jump b1; b3(); exit operands v3"
        ),
    ] {
        let before = verdict(&format!("v3: state = state before 0; {path}"));
        assert!(
            before.ends_with("an effect precedes the exit to v3; guards must come first"),
            "{path}"
        );
        assert_eq!(verdict(&format!("v3: state = state awaiting 0; {path}")), "ok");
        let initializing = path.replace("mutable", "immutable");
        assert_eq!(verdict(&format!("v3: state = state before 0; {initializing}")), "ok");
    }
}
