//! This IR gives this IR.

use porcini::{
    Assembler, BlockKind, Clobbers, ControlFlow, Edge, End, Graph, Node, SnippetStore, Values,
};

/// Writes a graph through an assembler.
fn assemble(input: &Graph) -> Graph {
    let (flow, mut assembler) = (ControlFlow::of(input), Assembler::default());
    let mut nodes = vec![Node(0); input.node_count()];
    let mut arrived: Vec<Vec<Edge>> = input.blocks().map(|_| Vec::new()).collect();
    let mut headers = vec![None; input.block_count()];
    let parameters = input[flow.order[0]].params.iter();
    let parameters: Values =
        parameters.map(|&param| assembler.parameter(input[param].ty)).collect();
    arrived[0].extend(assembler.leave_with(&parameters));
    for &block in &flow.order {
        let (data, mut values) = (&input[block], assembler.merge(arrived[block.index()].drain(..)));
        if data.kind == BlockKind::Loop {
            let mut clobbers = Clobbers::default();
            let body = flow.loops().into_iter().find(|found| found.header == block).unwrap().body;
            for &node in body.iter().flat_map(|&block| &input[block].nodes) {
                clobbers.include(input, node);
            }
            headers[block.index()] = Some(assembler.begin_loop(&mut values, &clobbers));
        }
        data.params.iter().zip(values).for_each(|(param, value)| nodes[param.index()] = value);
        let mapped = |nodes: &[Node], inputs: &[Node]| -> Values {
            inputs.iter().map(|input| nodes[input.index()]).collect()
        };
        for &node in &data.nodes {
            let inputs = mapped(&nodes, &input[node].inputs);
            nodes[node.index()] = assembler.emit(input[node].op, input[node].ty, &inputs);
        }
        let inputs = mapped(&nodes, &data.end_inputs);
        match data.end {
            End::Jump(next) => match headers[next.index()] {
                Some(header) => assembler.loop_back(header, &inputs),
                None => arrived[next.index()].extend(assembler.leave_with(&inputs)),
            },
            End::Branch(yes, no) => {
                let (taken, not_taken) = assembler.branch(inputs[0]);
                for (next, path) in [(yes, taken), (no, not_taken)] {
                    arrived[next.index()]
                        .extend(path.map(|path| Edge { path, values: Values::new() }));
                }
            }
            end => assembler.end(end, &inputs),
        }
    }
    assembler.finish()
}

fn assembled(text: &str) -> Graph {
    let input = porcini::parse(text, &SnippetStore::default()).unwrap();
    porcini::verify(&input).unwrap();
    let output = assemble(&input);
    porcini::verify(&output).unwrap();
    output
}

#[track_caller]
fn check(input: &str, expected: &str) {
    let output = assembled(input).to_string();
    let lines =
        |text: &str| text.trim().lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>();
    assert_eq!(lines(&output), lines(expected), "\n{output}");
}

#[test]
fn constants_fold_and_gather() {
    check(
        "b0(v0: int):
            v1: int = const 0x2
            v2: int = add v1 v1
            v3: int = mul v2 v0
            v4: int = add v3 v1
            v5: int = sub v4 v1
            return v5",
        "b0(v0: int):
            v1: int = const 0x2
            v2: int = const 0x4
            v3: int = shl v0 v1
            v4: int = add v3 v1
            v5: int = const 0xfffffffffffffffe
            v6: int = const 0x0
            return v3",
    );
}

#[test]
fn floats_keep_their_identities_and_their_order() {
    let text = "b0(v0: float, v1: float):
        v2: float = const 0x0
        v3: float = fadd v0 v2
        v4: float = fadd v1 v0
        v5: float = fadd v0 v1
        v6: choice = feq v0 v0
        return v3 v4 v5 v6";
    check(text, text);
}

#[test]
fn values_are_reused_only_where_they_dominate() {
    check(
        "b0(v0: int, v1: int, v2: choice):
            v3: int = add v0 v1
            branch v2 b1 b2
        b1():
            v4: int = add v1 v0
            v5: int = xor v4 v0
            return v5
        b2():
            v6: int = xor v3 v0
            return v6",
        "b0(v0: int, v1: int, v2: choice):
            v3: int = add v0 v1
            v4: choice = const 0x1
            v5: choice = const 0x0
            branch v2 b1 b2
        b1():
            v6: int = xor v0 v3
            return v6
        b2():
            v7: int = xor v0 v3
            return v7",
    );
}

#[test]
fn a_repeated_guard_goes_and_the_payload_is_known() {
    check(
        "b0(v0: value):
            v1: int = tag v0
            v2: int = const 0x2
            v3: choice = eq v1 v2
            branch v3 b1 b4
        b1():
            v4: int = tag v0
            v5: choice = eq v2 v4
            branch v5 b2 b3
        b2():
            v6: int = payload v0
            return v6
        b3():
            trap
        b4():
            return v2",
        "b0(v0: value):
            v1: int = tag v0
            v2: int = const 0x2
            v3: choice = eq v1 v2
            v6: choice = const 0x1
            v7: choice = const 0x0
            branch v3 b1 b2
        b1():
            v4: int = payload v0
            v5: value = box v2 v4
            return v4
        b2():
            return v2",
    );
}

#[test]
fn a_fact_ends_at_a_merge_and_equal_tags_do_not() {
    check(
        "b0(v0: choice, v1: int, v2: int):
            v3: int = const 0x2
            branch v0 b1 b2
        b1():
            v4: value = box v3 v1
            jump v4 b3
        b2():
            v5: value = box v3 v2
            jump v5 b3
        b3(v6: value):
            v7: int = tag v6
            return v0 v7",
        "b0(v0: choice, v1: int, v2: int):
            v3: int = const 0x2
            v4: choice = const 0x1
            v5: choice = const 0x0
            branch v0 b1 b2
        b1():
            v6: value = box v3 v1
            jump v1 b3
        b2():
            v7: value = box v3 v2
            jump v2 b3
        b3(v8: int):
            v9: value = box v3 v8
            return v0 v3",
    );
}

/// Whether a load must be repeated after some code. `v0` and `v1` are objects, `v2` is an integer
/// and `v3` a state.
fn reloads(mutability: &str, between: &str) -> bool {
    let graph = assembled(&format!(
        "b0(v0: ref, v1: ref, v2: int):
            v3: state = state awaiting 0
            v4: int = load {mutability} full +8 *0 #5 v0
            {between}
            v5: int = load {mutability} full +8 *0 #5 v0
            return v4 v5"
    ));
    graph.to_string().matches("load").count() == 2
}

const GUEST_CALL: &str = "v9: value = guest_call v3 v2 v1 v2";

fn store(location: &str) -> String {
    format!("v9: none = store mutable {location}")
}

fn on_one_side(code: &str) -> String {
    format!("branch v2 b1 b2\nb1():\n{code}\njump b3\nb2():\njump b3\nb3():")
}

/// The load that follows is at the top of the loop's second iteration too.
fn in_a_loop(code: &str) -> String {
    format!("jump b1\nb1() loop:\nbranch v2 b2 b3\nb2():\n{code}\njump b1\nb3():")
}

#[test]
fn a_load_survives_what_cannot_change_it() {
    let other_class = store("full +8 *0 #7 v2 v1");
    for between in [
        "",
        "v9: choice = poll v3",
        &other_class,
        &store("full +16 *0 #5 v2 v1"),
        &store("full +8 *0 #5 v2 v0"),
        &on_one_side(&other_class),
        &in_a_loop(&other_class),
    ] {
        assert!(!reloads("mutable", between), "{between}");
    }
    assert!(!reloads("immutable", GUEST_CALL));
}

#[test]
fn a_load_repeats_after_what_may_change_it() {
    let alias = store("full +8 *0 #5 v2 v1");
    for between in [
        GUEST_CALL,
        &alias,
        &store("u8 +15 *0 #5 v2 v0"),
        &store("full +8 *0 #0 v2 v1"),
        &store("full +64 *8 #5 v2 v1 v2"),
        &store("full +64 *0 #5 v2 v2"),
        &on_one_side(&alias),
        &in_a_loop(&alias),
        &in_a_loop(GUEST_CALL),
    ] {
        assert!(reloads("mutable", between), "{between}");
    }
    assert!(reloads("volatile", ""));
}

#[test]
fn a_store_is_forwarded_and_not_repeated() {
    check(
        "b0(v0: ref, v1: int):
            v2: int = address +8 *0 #5 v0
            v3: none = store mutable full +8 *0 #0 v1 v2
            v4: int = load mutable full +16 *0 #5 v0
            v5: none = store mutable full +16 *0 #5 v4 v0
            return v4",
        "b0(v0: ref, v1: int):
            v2: int = address +8 *0 #5 v0
            v3: none = store mutable full +16 *0 #5 v1 v0
            return v1",
    );
}
