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
    arguments: &[u64],
) -> Result<Vec<u64>, Trapped> {
    Evaluator { store, scratch: Vec::new() }.run(graph, arguments.to_vec())
}

/// Only `evaluate` makes one, so its caller vouches for every access and call.
struct Evaluator<'a> {
    store: &'a RefCell<SnippetStore>,
    scratch: Vec<Vec<u64>>,
}

struct Frame<'a> {
    graph: &'a Graph,
    values: Vec<[u64; 2]>,
    call_results: Vec<u64>,
}

impl Frame<'_> {
    fn words(&self, nodes: &[Node]) -> Vec<u64> {
        let words = |node: &Node| &self.values[node.index()][..self.graph[*node].ty.words()];
        nodes.iter().flat_map(words).copied().collect()
    }

    fn address(&self, at: Location, inputs: &[Node]) -> u64 {
        let index = inputs.get(1).map_or(0, |index| self.values[index.index()][0]);
        let base = self.values[inputs[0].index()][0].wrapping_add_signed(at.offset.into());
        base.wrapping_add(index.wrapping_mul(at.scale.into()))
    }
}

fn take(ty: Type, words: &[u64]) -> [u64; 2] {
    let mut value = [0; 2];
    value[..ty.words()].copy_from_slice(&words[..ty.words()]);
    value
}

impl Evaluator<'_> {
    fn run_snippet(
        &mut self,
        snippet: &'static Snippet,
        words: Vec<u64>,
    ) -> Result<Vec<u64>, Trapped> {
        let graph = self.store.borrow_mut().graph(snippet);
        self.run(&graph, words)
    }

    fn run(&mut self, graph: &Graph, mut words: Vec<u64>) -> Result<Vec<u64>, Trapped> {
        let mut frame =
            Frame { graph, values: vec![[0; 2]; graph.node_count()], call_results: Vec::new() };
        let mut block = &graph[Block::ENTRY];
        loop {
            let mut offset = 0;
            for &param in &block.params {
                frame.values[param.index()] = take(graph[param].ty, &words[offset..]);
                offset += graph[param].ty.words();
            }
            for &node in &block.nodes {
                frame.values[node.index()] = self.step(&mut frame, node)?;
            }
            words = frame.words(&block.end_inputs);
            block = &graph[match block.end {
                End::Jump(next) => next,
                End::Branch(yes, no) => {
                    if words[0] != 0 {
                        yes
                    } else {
                        no
                    }
                }
                End::Inline(snippet, next) => {
                    words = self.run_snippet(snippet, words)?;
                    next
                }
                End::Return => return Ok(words),
                End::Exit(_) | End::TailCall | End::Trap => return Err(Trapped),
            }];
        }
    }

    fn step(&mut self, frame: &mut Frame, node: Node) -> Result<[u64; 2], Trapped> {
        let data = &frame.graph[node];
        let input = |index: usize| frame.values[data.inputs[index].index()];
        let scalar = match data.op {
            Op::Const(bits) => bits,
            Op::Unary(op) => op.apply(input(0)[0]),
            Op::Binary(op) => op.apply(input(0)[0], input(1)[0]).ok_or(Trapped)?,
            Op::Box => return Ok([input(0)[0], input(1)[0]]),
            Op::Tag | Op::Object => input(0)[0],
            Op::Payload => input(0)[1],
            Op::SamePayload => (input(0)[1] == input(1)[1]).into(),
            Op::Address(at) => frame.address(at, &data.inputs),
            Op::Scratch(bytes) => {
                self.scratch.push_mut(vec![0; bytes.div_ceil(8) as usize]).as_mut_ptr() as u64
            }
            Op::Load(access) => {
                let address = frame.address(access.at, &data.inputs);
                // SAFETY: see `Evaluator`.
                let read = |word: u64| unsafe { access.width.read(address + 8 * word) };
                return Ok([read(0), if data.ty == Type::Value { read(1) } else { 0 }]);
            }
            Op::Store(access) => {
                let address = frame.address(access.at, &data.inputs[1..]);
                for (word, bits) in (0..).zip(frame.words(&data.inputs[..1])) {
                    // SAFETY: see `Evaluator`.
                    unsafe { access.width.write(address + 8 * word, bits) };
                }
                0
            }
            Op::Allocate(snippet) | Op::Barrier(snippet) => {
                return Ok(take(data.ty, &self.run_snippet(snippet, frame.words(&data.inputs))?));
            }
            Op::Call(boundary) => {
                // SAFETY: see `Evaluator`.
                frame.call_results = unsafe { boundary.invoke(&frame.words(&data.inputs)) };
                0
            }
            Op::Result(offset) => return Ok(take(data.ty, &frame.call_results[offset as usize..])),
            Op::IsConstant | Op::Deoptimize(_) | Op::State(..) => 0,
            Op::Param | Op::GuestCall | Op::Poll => return Err(Trapped),
        };
        Ok([scalar, 0])
    }
}
