//! Checks each pass, and then the machine code, against the evaluator on random graphs.

mod random;

use std::cell::{Cell, RefCell};

use fastrand::Rng;
use porcini_graph::stage::snippet_of;
use porcini_graph::{
    Assembler, Graph, Op, SnippetStore, evaluate, parse, remove_dead_nodes, verify,
};
use porcini_heap::internal::RawObject;
use porcini_heap::{Cx, Gc, Heap, Value};
use porcini_macros::staged;

use crate::backend::{Backend, Target};
use crate::native::{NativeStack, REGISTER_ARGUMENTS, Reason};
use crate::optimize;
use random::{MEMORY_WORDS, World};

const GRAPHS: u64 = 600;
const RUNS: usize = 6;

#[staged]
#[expect(dead_code, reason = "only its twin is used")]
unsafe fn allocate(cx: Cx<'_>) -> RawObject {
    // SAFETY: it never runs.
    unsafe { cx.allocate(8, 0) }
}

type Arguments = [Value<'static>; REGISTER_ARGUMENTS];

/// What graphs run on. Nothing collects its heap, so their objects need no type.
struct Bench {
    heap: Box<Heap>,
    memory: Box<[Cell<u64>; MEMORY_WORDS]>,
    snippets: RefCell<SnippetStore>,
    stack: Box<NativeStack>,
}

impl Bench {
    fn new() -> Self {
        let stack = Box::<NativeStack>::default();
        stack.prepare(1 << 20).unwrap();
        Self { heap: Box::default(), memory: Box::default(), snippets: RefCell::default(), stack }
    }

    fn world(&self) -> World {
        let (heap, mut assembler) = (&raw const *self.heap as u64, Assembler::default());
        let (arguments, snippet) = ([assembler.int(heap)], snippet_of(allocate::twin));
        self.snippets.borrow_mut().load_with_callees(snippet);
        self.snippets.borrow_mut().decode(&mut assembler, snippet, &arguments).unwrap();
        let graph = assembler.finish();
        let mut ops = graph.instructions().map(|node| graph[node].op);
        let allocate = ops.find(|op| matches!(op, Op::Allocate(_))).unwrap();
        World { heap, memory: self.memory.as_ptr() as u64, allocate }
    }

    /// The result of some code, and the integers that it leaves in memory.
    fn observe(&self, run: impl FnOnce() -> Vec<u64>) -> Vec<u64> {
        (0..).zip(&*self.memory).for_each(|(initial, word)| word.set(initial));
        let result = run();
        result.into_iter().chain(self.memory[1..].iter().map(Cell::get)).collect()
    }

    fn evaluate(&self, graph: &Graph, arguments: Arguments) -> Vec<u64> {
        let words =
            [[8, REGISTER_ARGUMENTS as u64]].into_iter().chain(arguments.map(Value::to_words));
        let words: Vec<u64> = words.flatten().collect();
        // SAFETY: a random graph stays within the memory and the objects that it is given.
        self.observe(|| unsafe { evaluate(&self.snippets, graph, &words) }.unwrap())
    }

    fn execute(&self, entry: usize, arguments: Arguments) -> Vec<u64> {
        let transfer = [&[Value::NIL][..], &arguments].concat();
        self.observe(|| {
            // SAFETY: as in `evaluate`. The code never looks at its function.
            let reason = unsafe {
                let function = Gc::from_raw(RawObject::at(8));
                self.stack.switch.call(entry, function, REGISTER_ARGUMENTS, transfer.as_ptr())
            };
            assert!(reason == Reason::Return);
            self.stack.switch.message.iter().map(|word| word.get()).collect()
        })
    }
}

fn count(graph: &Graph, is_wanted: impl Fn(Op) -> bool) -> usize {
    graph.instructions().filter(|&node| is_wanted(graph[node].op)).count()
}

#[test]
fn no_phase_changes_what_a_graph_computes() {
    let graphs = std::env::var("GRAPHS").map_or(GRAPHS, |count| count.parse().unwrap());
    let (mut bench, mut backend) = (Bench::new(), Backend::new(true).unwrap());
    // How many of each the graphs have before and after the passes that remove them.
    let (mut allocations, mut loads) = ([0; 2], [0; 2]);
    for seed in 0..graphs {
        *bench.heap = Heap::default();
        let mut rng = Rng::with_seed(seed);
        let original = random::graph(&mut rng, bench.world());
        let text = original.to_string();
        assert_eq!(parse(&text, &bench.snippets.borrow()).unwrap().to_string(), text);
        let runs = [(); RUNS].map(|()| {
            let arguments = [(); REGISTER_ARGUMENTS].map(|()| random::argument(&mut rng));
            (arguments, bench.evaluate(&original, arguments))
        });
        let check = |phase: &str, mut graph: Graph| {
            remove_dead_nodes(&mut graph);
            let story = || format!("seed {seed}, after {phase}:\n{original}\nbecame\n{graph}");
            verify(&graph).unwrap_or_else(|error| panic!("{error}, {}", story()));
            for (arguments, expected) in &runs {
                assert_eq!(bench.evaluate(&graph, *arguments), *expected, "{}", story());
            }
            graph
        };
        let live = check("dead code", original.clone());
        let simple = check("simplify", optimize::simplify(live.clone()).unwrap());
        let scalar = optimize::remove_allocations(&simple, &mut bench.snippets.borrow_mut());
        let scalar = check("escape", scalar.unwrap().unwrap());
        let lower = |graph| optimize::lower(graph, &mut bench.snippets.borrow_mut()).unwrap();
        check("lower alone", lower(&live));
        let lowered = check("lower", lower(&scalar));

        let switch = &raw const bench.stack.switch as usize;
        let target = Target { code: 0, switch, transfer: 0, floor: None };
        let code = backend.compile(&lowered, &target).unwrap();
        for (arguments, expected) in &runs {
            let found = bench.execute(code.entry(), *arguments);
            assert_eq!(found, *expected, "seed {seed}, as machine code:\n{lowered}");
        }
        for (index, graph) in [&live, &scalar].into_iter().enumerate() {
            allocations[index] += count(graph, |op| matches!(op, Op::Allocate(_)));
            loads[index] += count(graph, |op| matches!(op, Op::Load(_)));
        }
    }
    assert!(allocations[1] < allocations[0] && loads[1] < loads[0], "{allocations:?} {loads:?}");
}
