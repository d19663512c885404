//! Runs a graph directly. It is the reference for what each node means, and shows whether a staged
//! function and its graph agree.

use std::cell::RefCell;

use crate::{Block, End, Graph, Location, Node, Op, Snippet, SnippetStore, Type};

/// The graph reached a point where its Rust function panics, or that only compiled code can pass.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the graph trapped")]
pub struct Trapped;

/// Runs a graph on argument words, and gives its result words.
///
/// # Safety
/// The graph must be the one of a safe function, or as good, and the words valid arguments for it.
pub unsafe fn evaluate(
    store: &RefCell<SnippetStore>,
    graph: &Graph,
    mut arguments: &[u64],
) -> Result<Vec<u64>, Trapped> {
    let mut buffers = std::mem::take(&mut store.borrow_mut().buffers);
    buffers.passed.clear();
    for &param in &graph[Block::ENTRY].params {
        buffers.passed.push(take(graph[param].ty, arguments));
        arguments = &arguments[graph[param].ty.words()..];
    }
    let mut evaluator = Evaluator { store, buffers, scratch_in_use: 0 };
    let results = evaluator.run(graph).map(|returned| {
        let mut words = Vec::with_capacity(2 * returned.len());
        for (&node, value) in returned.iter().zip(&evaluator.buffers.passed) {
            words.extend_from_slice(&value[..graph[node].ty.words()]);
        }
        words
    });
    store.borrow_mut().buffers = evaluator.buffers;
    results
}

/// The value of a node. A scalar leaves the second word zero.
type Words = [u64; 2];

/// Memory that a store keeps from one evaluation to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    /// The values on their way to a block's parameters, or back to a caller.
    passed: Vec<Words>,
    /// The buffer of the last call to a boundary.
    call: Vec<u64>,
    spare_frames: Vec<Vec<Words>>,
    scratch: Vec<Vec<u64>>,
}

/// Only `evaluate` makes one, so its caller vouches for every access and call.
struct Evaluator<'a> {
    store: &'a RefCell<SnippetStore>,
    buffers: Buffers,
    scratch_in_use: usize,
}

fn take(ty: Type, words: &[u64]) -> Words {
    [words[0], if ty == Type::Value { words[1] } else { 0 }]
}

fn address(frame: &[Words], at: Location, inputs: &[Node]) -> u64 {
    let index = inputs.get(1).map_or(0, |index| frame[index.index()][0]);
    let base = frame[inputs[0].index()][0].wrapping_add_signed(at.offset.into());
    base.wrapping_add(index.wrapping_mul(at.scale.into()))
}

impl Evaluator<'_> {
    #[inline(always)]
    fn pass(&mut self, frame: &[Words], nodes: &[Node]) {
        self.buffers.passed.clear();
        for node in nodes {
            self.buffers.passed.push(frame[node.index()]);
        }
    }

    fn run_snippet(&mut self, snippet: &'static Snippet) -> Result<(), Trapped> {
        let substitute = self.store.borrow_mut().begin_substitution(snippet);
        let graph = self.store.borrow_mut().graph(substitute.unwrap_or(snippet));
        let outcome = self.run(&graph).map(drop);
        substitute.inspect(|_| self.store.borrow_mut().end_substitution());
        outcome
    }

    /// Runs a graph on the passed values, passes its results, and gives the nodes that held them.
    fn run<'g>(&mut self, graph: &'g Graph) -> Result<&'g [Node], Trapped> {
        let mut frame = self.buffers.spare_frames.pop().unwrap_or_default();
        if frame.len() < graph.node_count() {
            frame.resize(graph.node_count(), [0; 2]);
        }
        let returned = self.run_in(&mut frame, graph);
        self.buffers.spare_frames.push(frame);
        returned
    }

    fn run_in<'g>(&mut self, frame: &mut [Words], graph: &'g Graph) -> Result<&'g [Node], Trapped> {
        let mut block = &graph[Block::ENTRY];
        loop {
            for (param, &value) in block.params.iter().zip(&self.buffers.passed) {
                frame[param.index()] = value;
            }
            for &node in &block.nodes {
                frame[node.index()] = self.step(frame, graph, node)?;
            }
            let inputs = &block.end_inputs[..];
            block = &graph[match block.end {
                End::Branch(yes, _) if frame[inputs[0].index()][0] != 0 => yes,
                End::Branch(_, no) => no,
                End::Jump(next) => {
                    self.pass(frame, inputs);
                    next
                }
                End::Inline(snippet, next) => {
                    self.pass(frame, inputs);
                    self.run_snippet(snippet)?;
                    next
                }
                End::Return => {
                    self.pass(frame, inputs);
                    return Ok(inputs);
                }
                End::Exit(_) | End::TailCall | End::Trap => return Err(Trapped),
            }];
        }
    }

    fn scratch(&mut self, bytes: u32) -> u64 {
        let pool = &mut self.buffers.scratch;
        self.scratch_in_use += 1;
        pool.resize(pool.len().max(self.scratch_in_use), Vec::new());
        let memory = &mut pool[self.scratch_in_use - 1];
        memory.resize(bytes.div_ceil(8) as usize, 0);
        memory.as_mut_ptr() as u64
    }

    #[inline(always)]
    fn step(&mut self, frame: &[Words], graph: &Graph, node: Node) -> Result<Words, Trapped> {
        let data = &graph[node];
        let inputs = &data.inputs[..];
        let input = |index: usize| frame[inputs[index].index()];
        let scalar = match data.op {
            Op::Const(bits) => bits,
            Op::Unary(op) => op.apply(input(0)[0]),
            Op::Binary(op) => op.apply(input(0)[0], input(1)[0]).ok_or(Trapped)?,
            Op::Box => return Ok([input(0)[0], input(1)[0]]),
            Op::Tag | Op::Object => input(0)[0],
            Op::Payload => input(0)[1],
            Op::SamePayload => (input(0)[1] == input(1)[1]).into(),
            Op::Address(at) => address(frame, at, inputs),
            Op::Scratch(bytes) => self.scratch(bytes),
            Op::Load(access) => {
                let address = address(frame, access.at, inputs);
                // SAFETY: see `Evaluator`.
                let read = |word: u64| unsafe { access.width.read(address + 8 * word) };
                return Ok([read(0), if data.ty == Type::Value { read(1) } else { 0 }]);
            }
            Op::Store(access) => {
                let address = address(frame, access.at, &inputs[1..]);
                for (word, &bits) in (0..).zip(&input(0)[..graph[inputs[0]].ty.words()]) {
                    // SAFETY: see `Evaluator`.
                    unsafe { access.width.write(address + 8 * word, bits) };
                }
                0
            }
            Op::Allocate(snippet) | Op::Barrier(snippet) => {
                self.pass(frame, inputs);
                self.run_snippet(snippet)?;
                self.buffers.passed.first().map_or(0, |object| object[0])
            }
            Op::Call(boundary) if let Some(body) = boundary.lowering => {
                self.pass(frame, inputs);
                self.run_snippet(body)?;
                let Buffers { call, passed, .. } = &mut self.buffers;
                let results = boundary.result_types().into_iter().zip(&*passed);
                *call = [0]
                    .iter()
                    .chain(results.flat_map(|(ty, words)| &words[..ty.words()]))
                    .copied()
                    .collect();
                0
            }
            Op::Call(boundary) => {
                let buffer = &mut self.buffers.call;
                buffer.clear();
                buffer.push(0);
                for &input in inputs {
                    buffer.extend_from_slice(&frame[input.index()][..graph[input].ty.words()]);
                }
                // SAFETY: see `Evaluator`.
                unsafe { boundary.invoke_in(buffer) };
                0
            }
            Op::Result(offset) => {
                return Ok(take(data.ty, &self.buffers.call[1 + offset as usize..]));
            }
            Op::IsConstant | Op::Deoptimize(_) | Op::State(..) => 0,
            Op::Virtual { .. } | Op::Field(..) | Op::Snapshot => 0,
            Op::Param | Op::GuestCall | Op::Poll => return Err(Trapped),
        };
        Ok([scalar, 0])
    }
}
