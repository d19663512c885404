//! Compares a staged function with its graph: as it was written, and partially evaluated with each
//! choice of constant arguments.

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use porcini::stage::Stage;
use porcini::{Assembler, DecodeError, End, Graph, Snippet, SnippetStore, Type};

const SAMPLES: usize = 150;

/// A staged function, and the test that it agrees with its graph.
macro_rules! agree {
    ($($(#[$meta:meta])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(
            #[porcini_macros::staged]
            $(#[$meta])*
            fn $name($($argument: $type),*) -> $result $body
        )*

        mod agrees {
            #[allow(unused_imports, reason = "only some signatures name a type of the module")]
            use super::*;
            use $crate::differential::{Argument, Sample, compare};

            $(#[test]
            fn $name() {
                compare(porcini::stage::snippet_of(super::$name::twin), |rng| {
                    $(let $argument = <$type as Sample>::sample(rng);)*
                    (vec![$(Argument::of($argument)),*], move || super::$name($($argument),*))
                });
            })*
        }
    };
}

/// A type whose interesting values can be drawn.
pub trait Sample: Stage + Copy + Debug {
    fn sample(rng: &mut Rng) -> Self;
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Sample for $type {
            fn sample(rng: &mut Rng) -> Self {
                let edges = [Self::MIN, Self::MAX, Self::MIN + 1, Self::MAX / 2 + 1, 0, !0];
                match rng.u8(..4) {
                    0 => edges[rng.usize(..edges.len())],
                    1 => rng.$type(..),
                    _ => rng.i64(-3..10) as Self,
                }
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64 usize);

impl Sample for bool {
    fn sample(rng: &mut Rng) -> Self {
        rng.bool()
    }
}

impl Sample for f64 {
    fn sample(rng: &mut Rng) -> Self {
        let edges = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0, 255.5, -129.0, 1e19];
        match rng.u8(..3) {
            0 => edges[rng.usize(..edges.len())],
            _ => i64::sample(rng) as f64 / 2.0,
        }
    }
}

impl<T: Sample> Sample for Option<T> {
    fn sample(rng: &mut Rng) -> Self {
        (rng.u8(..3) != 0).then(|| T::sample(rng))
    }
}

impl<T: Sample> Sample for &'static [T] {
    fn sample(rng: &mut Rng) -> Self {
        (0..rng.usize(..6)).map(|_| T::sample(rng)).collect::<Vec<_>>().leak()
    }
}

/// One argument, flattened.
pub struct Argument {
    types: Vec<Type>,
    words: Vec<u64>,
    text: String,
}

impl Argument {
    pub fn of<T: Stage + Debug>(value: T) -> Self {
        let (mut types, mut words, text) = (Vec::new(), vec![0; T::WORDS], format!("{value:?}"));
        T::types(&mut types);
        // SAFETY: the buffer was sized for it.
        unsafe { value.write_words(words.as_mut_ptr()) };
        Self { types, words, text }
    }
}

/// Partially evaluates a function. The arguments whose bits are set in `mask` are constants.
pub fn specialize(
    store: &RefCell<SnippetStore>,
    snippet: &'static Snippet,
    arguments: &[Argument],
    mask: u32,
) -> Result<Graph, DecodeError> {
    // SAFETY: the constants are the words of Rust values that outlive the graph.
    let mut assembler = unsafe { Assembler::reading_memory() };
    let mut nodes = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        for (&ty, &bits) in argument.types.iter().zip(&argument.words) {
            let is_constant = mask & 1 << position != 0;
            nodes.push(if is_constant {
                assembler.constant(ty, bits)
            } else {
                assembler.parameter(ty)
            });
        }
    }
    let returns = store.borrow_mut().decode(&mut assembler, snippet, &nodes)?;
    let results = assembler.merge(returns);
    assembler.end(End::Return, &results);
    Ok(assembler.finish())
}

/// The result of a graph whose parameters are the arguments outside `mask`. `None` if it fails.
pub fn run<R: Stage>(
    store: &RefCell<SnippetStore>,
    graph: &Graph,
    arguments: &[Argument],
    mask: u32,
) -> Option<R> {
    let dynamic = arguments.iter().enumerate().filter(|(position, _)| mask & 1 << position == 0);
    let words: Vec<u64> = dynamic.flat_map(|(_, argument)| argument.words.clone()).collect();
    // SAFETY: the graph is that of a safe function, which takes these words and gives an `R`.
    unsafe {
        let evaluate = AssertUnwindSafe(|| porcini::evaluate(store, graph, &words));
        let results = catch_unwind(evaluate).ok()?.ok()?;
        assert_eq!(results.len(), R::WORDS);
        Some(R::read_words(results.as_ptr()))
    }
}

fn check_form(store: &SnippetStore, graph: &Graph) {
    let text = graph.to_string();
    porcini::verify(graph).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let parsed = porcini::parse(&text, store).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(parsed.to_string(), text);
}

/// `draw` gives some arguments, and the call of the Rust function on them.
pub fn compare<R: Stage + Debug, F: FnOnce() -> R>(
    snippet: &'static Snippet,
    draw: impl Fn(&mut Rng) -> (Vec<Argument>, F),
) {
    let (store, mut rng) = (RefCell::new(SnippetStore::default()), Rng::with_seed(7));
    let reached = store.borrow_mut().load_with_callees(snippet);
    for function in reached {
        let graph = store.borrow_mut().graph(function);
        check_form(&store.borrow(), &graph);
    }
    let written = store.borrow_mut().graph(snippet);
    let mut returns = 0;
    for sample in 0..SAMPLES {
        let (arguments, call) = draw(&mut rng);
        let expected = catch_unwind(AssertUnwindSafe(call)).ok();
        returns += usize::from(expected.is_some());
        // As text, a NaN equals itself and the zeros differ.
        let check = |graph: &Graph, mask| {
            let found = run::<R>(&store, graph, &arguments, mask);
            let inputs: Vec<_> = arguments.iter().map(|argument| &argument.text).collect();
            let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
            assert_eq!(found, expected, "on {inputs:?}, with constants {mask:#b}:\n{graph}");
        };
        check(&written, 0);
        for mask in 0..1 << arguments.len() {
            let graph = specialize(&store, snippet, &arguments, mask).unwrap();
            porcini::verify(&graph).unwrap_or_else(|error| panic!("{error}\n{graph}"));
            check(&graph, mask);
            if sample == 0 {
                check_form(&store.borrow(), &graph);
            }
        }
    }
    assert!(returns > SAMPLES / 10, "the function nearly always panics");
}
