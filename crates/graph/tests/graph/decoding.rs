//! What is left of a staged function after partial evaluation.

#![expect(dead_code, reason = "only the twins of these functions run")]

use std::cell::{Cell, RefCell};

use porcini::stage::snippet_of;
use porcini::{Effects, End, Graph, Op, Snippet, SnippetStore};
use porcini_macros::{Staged, boundary, staged};

use crate::differential::{Argument, run, specialize};

fn residual(snippet: &'static Snippet, arguments: &[Argument], mask: u32) -> Graph {
    specialize(&RefCell::default(), snippet, arguments, mask).unwrap()
}

/// The instructions that are not constants.
fn operations(graph: &Graph) -> Vec<String> {
    let ops = graph.instructions().map(|node| graph[node].op);
    ops.filter(|op| !matches!(op, Op::Const(_))).map(|op| op.to_string()).collect()
}

fn branches(graph: &Graph) -> usize {
    graph.blocks().filter(|&block| matches!(graph[block].end, End::Branch(..))).count()
}

#[staged]
fn add_twice(a: i64, b: i64) -> i64 {
    if let Some(sum) = a.checked_add(b)
        && let Some(sum) = sum.checked_add(b)
    {
        return sum;
    }
    0
}

#[test]
fn jumps_are_threaded_through_options() {
    let graph = residual(snippet_of(add_twice::twin), &[Argument::of(0i64), Argument::of(0i64)], 0);
    assert_eq!(operations(&graph), ["add", "add_overflows", "add", "add_overflows"]);
    assert_eq!(branches(&graph), 2, "{graph}");
}

#[staged]
fn polynomial(coefficients: &[i64], x: i64) -> i64 {
    let mut total = 0;
    #[explode]
    for &coefficient in coefficients {
        total = total * x + coefficient;
    }
    total
}

#[test]
fn an_exploded_loop_over_constants_leaves_straight_code() {
    let arguments = [Argument::of(&[1i64, 0, 7][..]), Argument::of(0i64)];
    let graph = residual(snippet_of(polynomial::twin), &arguments, 0b01);
    assert_eq!(operations(&graph), ["mul", "add"]);
    assert_eq!(graph.block_count(), 1);
}

#[staged]
fn countdown(n: u64) -> u64 {
    if n == 0 { 0 } else { countdown(n - 1) + 1 }
}

#[test]
fn decoding_that_cannot_end_names_the_function() {
    let failure = |snippet, arguments: &[Argument]| {
        specialize(&RefCell::default(), snippet, arguments, 0).unwrap_err().to_string()
    };
    let message = failure(snippet_of(countdown::twin), &[Argument::of(0u64)]);
    assert!(message.starts_with("`graph::decoding::countdown` recurses"), "{message}");
    let arguments = [Argument::of(&[0i64][..]), Argument::of(0i64)];
    let message = failure(snippet_of(polynomial::twin), &arguments);
    assert!(message.contains("loop in `graph::decoding::polynomial`"), "{message}");
}

#[derive(Debug, Staged)]
struct Settings {
    fixed: Option<i64>,
    changing: Cell<Option<i64>>,
}

#[staged]
fn read_both(settings: &Settings) -> (Option<i64>, Option<i64>) {
    (settings.fixed, settings.changing.get())
}

#[test]
fn an_option_in_a_constant_folds_unless_it_is_in_a_cell() {
    let settings = Settings { fixed: Some(1), changing: Cell::new(Some(2)) };
    let (store, arguments) = (RefCell::default(), [Argument::of(&settings)]);
    let graph = specialize(&store, snippet_of(read_both::twin), &arguments, 1).unwrap();
    let effects = graph.instructions().filter_map(|node| match graph[node].op {
        Op::Call(boundary) => Some(boundary.effects),
        _ => None,
    });
    assert_eq!(effects.collect::<Vec<_>>(), [Effects::Reads]);
    settings.changing.set(Some(3));
    assert_eq!(run(&store, &graph, &arguments, 1), Some((Some(1i64), Some(3i64))));
}

#[boundary]
fn opaque(_: &Cell<i64>) {}

#[boundary(pure)]
fn harmless(_: &Cell<i64>) {}

#[staged]
fn read_around_calls(cell: &Cell<i64>) -> [i64; 3] {
    let first = cell.get();
    harmless(cell);
    let second = cell.get();
    opaque(cell);
    [first, second, cell.get()]
}

#[test]
fn only_a_boundary_with_effects_makes_a_load_repeat() {
    let cell = Cell::new(0i64);
    let graph = residual(snippet_of(read_around_calls::twin), &[Argument::of(&cell)], 0);
    let load = "load mutable full +0 *0 #0";
    let calls = ["harmless", "opaque"].map(|name| format!("call \"graph::decoding::{name}\""));
    assert_eq!(operations(&graph), [load, &calls[0], &calls[1], load]);
}

#[test]
fn functions_are_found_by_path_and_a_missing_one_is_named() {
    let mut store = SnippetStore::default();
    let snippet = snippet_of(read_around_calls::twin);
    store.load_with_callees(snippet);
    assert_eq!(store.snippet_named("graph::decoding::read_around_calls").unwrap(), snippet);
    assert_eq!(store.boundary_named("graph::decoding::harmless").unwrap().effects, Effects::Reads);
    let missing = store.snippet_named("graph::decoding::countdown").unwrap_err();
    assert_eq!(missing.to_string(), "no snippet or boundary is named `graph::decoding::countdown`");
}
