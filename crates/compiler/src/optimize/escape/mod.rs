//! Partial escape analysis.
//!
//! A new object starts out virtual: a name, and on each path a list of the nodes that have been
//! stored in it. It is allocated only on the paths that need its address, at the point where they do.
//! Exits and polls describe it instead, and the runtime builds it if the frame moves to the
//! interpreter. A guest call needs all that its frames hold, since the callee may look at them.
//!
//! The pass assumes that a loop keeps its objects virtual and changes none of their fields. Each back
//! edge that disproves some of this is noted, and the pass starts again.

mod objects;
mod pattern;

use std::rc::Rc;

use objects::{Contents, Object, Objects, add_names};
use pattern::{Misfit, Pattern};
use porcini_graph::stage::snippet_of;
use porcini_graph::{
    Access, Assembler, Binary, Block, Clobbers, ControlFlow, Edge, End, Graph, Inputs, Moment,
    Node, Op, SnippetStore, Type, Values,
};
use porcini_heap::Cx;
use porcini_macros::staged;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::{Copier, Rewrite, copy};
use crate::Failure;

const MAX_VIRTUAL_BYTES: u64 = 640;
/// The most objects that one path keeps track of.
const MAX_OBJECTS: usize = 96;
/// After this many attempts, no object stays virtual across the start of a loop.
const MAX_ATTEMPTS: usize = 8;

/// Gives nothing for a graph that does not allocate.
pub fn remove_allocations(
    graph: &Graph,
    snippets: &mut SnippetStore,
) -> Result<Option<Graph>, Failure> {
    if !graph.instructions().any(|node| matches!(graph[node].op, Op::Allocate(_))) {
        return Ok(None);
    }
    let flow = ControlFlow::of(graph);
    let may_be_new = may_be_new(graph, &flow);
    let live_in =
        flow.live_in(graph, |_, node, live| live.extend(may_be_new[node.index()].then_some(node)));
    let mut pass = Escape {
        snippets,
        live_in,
        heap: None,
        loops: FxHashMap::default(),
        misfits: FxHashSet::default(),
        attempts: 0,
    };
    loop {
        let known = pass.misfits.len();
        let copied = copy(graph, &flow, &mut pass)?;
        if pass.misfits.len() == known {
            return Ok(Some(copied));
        }
        pass.attempts += 1;
    }
}

/// For each node, whether its copy may name a virtual object.
fn may_be_new(graph: &Graph, flow: &ControlFlow) -> Vec<bool> {
    let mut is_marked = vec![false; graph.node_count()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &flow.order {
            for &node in &graph[block].nodes {
                let data = &graph[node];
                is_marked[node.index()] = match data.op {
                    Op::Allocate(_) => true,
                    Op::Box | Op::Payload | Op::Load(_) | Op::State(Moment::Awaiting, _) => {
                        matches!(data.ty, Type::Ref | Type::Value | Type::State)
                            && data.inputs.iter().any(|input| is_marked[input.index()])
                    }
                    _ => false,
                };
            }
            if let End::Jump(next) = graph[block].end {
                for (param, argument) in graph[next].params.iter().zip(&graph[block].end_inputs) {
                    if is_marked[argument.index()]
                        && !std::mem::replace(&mut is_marked[param.index()], true)
                    {
                        changed |= flow.is_back_edge(block, next);
                    }
                }
            }
        }
    }
    is_marked
}

struct Escape<'a> {
    snippets: &'a mut SnippetStore,
    live_in: Vec<porcini_graph::NodeSet>,
    /// The address of the heap.
    heap: Option<u64>,
    /// For each header, its pattern and the objects that are its roots after the arguments.
    loops: FxHashMap<Block, (Pattern, Values)>,
    /// By header and by the id of an object, with the offset of a field that varies.
    misfits: FxHashSet<(Block, u32, Option<i32>)>,
    attempts: usize,
}

fn id_of(graph: &Graph, name: Node) -> u32 {
    let Op::Virtual { id, .. } = graph[name].op else { unreachable!("not a name") };
    id
}

#[staged]
#[expect(dead_code, reason = "only its twin is used")]
fn count_avoided(cx: Cx<'_>, bytes: isize) {
    cx.count_avoided(bytes);
}

impl Escape<'_> {
    /// The objects that a block refers to, other than through its arguments.
    fn live_names(&self, to: &Copier, block: Block) -> Values {
        let mut names = Values::new();
        for node in self.live_in[block.index()].iter() {
            add_names(to.assembler.graph(), to.copies[node.index()], &mut names);
        }
        names
    }

    fn report_avoided(
        &mut self,
        assembler: &mut Assembler,
        known: &mut Objects,
    ) -> Result<(), Failure> {
        if let (bytes @ 1.., Some(heap)) = (std::mem::take(&mut known.avoided), self.heap) {
            let arguments = [heap, bytes].map(|bits| assembler.int(bits));
            let returns =
                self.snippets.decode(assembler, snippet_of(count_avoided::twin), &arguments)?;
            assembler.merge(returns);
        }
        Ok(())
    }

    /// The copy of an instruction that needs no virtual object's address.
    fn without_allocating(
        &mut self,
        to: &mut Copier,
        known: &mut Objects,
        node: Node,
        inputs: &[Node],
    ) -> Option<Node> {
        let (data, assembler) = (&to.graph[node], &mut to.assembler);
        let find = |assembler: &Assembler, node| {
            known.find(assembler.graph(), node).map(|(name, contents)| (name, contents.clone()))
        };
        match data.op {
            Op::Allocate(snippet) if known.table.len() < MAX_OBJECTS => {
                let [heap, bytes, _] = *inputs
                    .iter()
                    .map(|&input| assembler.known(input))
                    .collect::<Option<Vec<_>>>()?
                    .as_array()?;
                if bytes > MAX_VIRTUAL_BYTES {
                    return None;
                }
                let name =
                    assembler.emit(Op::Virtual { id: node.0, bytes: bytes as u32 }, Type::Ref, &[]);
                let allocation = [0, 1, 2].map(|index| assembler.resolve(inputs[index]));
                known.set(
                    name,
                    Object::Virtual(Rc::new(Contents {
                        snippet,
                        allocation,
                        fields: Default::default(),
                    })),
                );
                (self.heap, known.avoided) = (Some(heap), known.avoided + bytes);
                Some(name)
            }
            Op::Load(access) => {
                let (_, contents) = find(assembler, inputs[0])?;
                match at_constant_offset(assembler, access, inputs.get(1)) {
                    Some(access) => contents.load(assembler, access, data.ty),
                    None => contents.choose(assembler, access, data.ty, inputs[1]),
                }
            }
            Op::Store(access) => {
                let (name, contents) = find(assembler, inputs[1])?;
                let access = at_constant_offset(assembler, access, inputs.get(2))?;
                let stored =
                    contents.with(assembler.graph(), access, assembler.resolve(inputs[0]))?;
                known.set(name, Object::Virtual(Rc::new(stored)));
                Some(inputs[0])
            }
            Op::Barrier(_) => find(assembler, inputs[1]).map(|(name, _)| name),
            Op::Binary(Binary::Eq) | Op::SamePayload => {
                let [left, right] =
                    [0, 1].map(|index| find(assembler, inputs[index]).map(|(name, _)| name));
                left.or(right).map(|_| assembler.constant(Type::Choice, (left == right).into()))
            }
            Op::Payload if data.ty != Type::Ref => None,
            Op::Box | Op::Tag | Op::Payload | Op::Poll | Op::State(Moment::Awaiting, _) => {
                Some(assembler.emit(data.op, data.ty, inputs))
            }
            // No effect comes between such a state and an exit to it, so its objects stay as they are.
            Op::State(Moment::Before, _) => {
                let mut state = [assembler.emit(data.op, data.ty, inputs)];
                known.snapshot(assembler, &mut state);
                Some(state[0])
            }
            _ => None,
        }
    }
}

fn at_constant_offset(
    assembler: &Assembler,
    mut access: Access,
    index: Option<&Node>,
) -> Option<Access> {
    let index = index.map_or(Some(0), |&index| i32::try_from(assembler.known(index)?).ok())?;
    access.at.offset = index
        .checked_mul(std::mem::take(&mut access.at.scale) as i32)?
        .checked_add(access.at.offset)?;
    Some(access)
}

/// Runs some code on a path that is parked.
fn on_edge<R>(
    assembler: &mut Assembler,
    edge: Edge,
    action: impl FnOnce(&mut Assembler, &[Node]) -> R,
) -> (Edge, R) {
    assembler.enter(Some(edge.path));
    let result = action(assembler, &edge.values);
    (assembler.leave_with(&edge.values).expect("allocating ends no path"), result)
}

impl Rewrite for Escape<'_> {
    type Path = Objects;

    fn merge(
        &mut self,
        to: &mut Copier,
        block: Block,
        mut edges: Vec<(Edge, Objects)>,
    ) -> (Values, Objects) {
        let has_any = edges.iter().any(|(_, known)| !known.table.is_empty());
        if !has_any || edges.len() == 1 && edges[0].1.table.len() < MAX_OBJECTS / 2 {
            let avoided = edges.iter().map(|(_, known)| known.avoided).max().unwrap_or(0);
            let known = Objects { avoided, ..edges[0].1.clone() };
            return (to.assembler.merge(edges.into_iter().map(|(edge, _)| edge)), known);
        }
        let (names, assembler) = (self.live_names(to, block), &mut to.assembler);
        edges.iter_mut().for_each(|(edge, _)| edge.values.extend_from_slice(&names));
        let (pattern, carried) = loop {
            let (first, mut known) = edges.remove(0);
            let (first, pattern) = on_edge(assembler, first, |assembler, roots| {
                Pattern::of(assembler, &known, roots, |_, _| true)
            });
            let (mut carried, mut escaping) = (Vec::new(), Values::new());
            let mut fit = |edge, known: &mut Objects| {
                let (edge, fitted) = on_edge(assembler, edge, |assembler, roots| {
                    pattern.fit(assembler, known, roots)
                });
                match fitted {
                    Ok(values) => carried.push(values),
                    Err(misfits) => escaping.extend(
                        misfits
                            .into_iter()
                            .map(|(Misfit::Escapes(name) | Misfit::Varies(name, _))| name),
                    ),
                }
                edge
            };
            let first = fit(first, &mut known);
            edges =
                edges.into_iter().map(|(edge, mut known)| (fit(edge, &mut known), known)).collect();
            let (first, ()) = on_edge(assembler, first, |assembler, _| {
                known.materialize(assembler, &mut escaping)
            });
            edges.insert(0, (first, known));
            if escaping.is_empty() {
                break (pattern, carried);
            }
        };
        let avoided = edges.iter().map(|(_, known)| known.avoided).max().unwrap_or(0);
        let merged = assembler.merge(
            edges.into_iter().zip(carried).map(|((edge, _), values)| Edge { values, ..edge }),
        );
        let mut known = Objects { avoided, ..Objects::default() };
        let mut roots = pattern.fill(assembler, &mut known, &merged);
        for (name, root) in names.iter().zip(roots.drain(roots.len() - names.len()..)) {
            if root != *name {
                known.set(*name, Object::Allocated(root));
            }
        }
        (roots, known)
    }

    fn begin_loop(
        &mut self,
        to: &mut Copier,
        known: &mut Objects,
        header: Block,
        values: &mut [Node],
        clobbers: &Clobbers,
    ) -> Result<Block, Failure> {
        let (mut names, assembler) = (self.live_names(to, header), &mut to.assembler);
        let reached = known.reached(assembler.graph(), &[&*values, &names].concat());
        let ids: FxHashMap<Node, u32> =
            reached.iter().map(|&(name, _)| (name, id_of(assembler.graph(), name))).collect();
        let escapes = |name: &Node| {
            self.attempts >= MAX_ATTEMPTS || self.misfits.contains(&(header, ids[name], None))
        };
        known.materialize(
            assembler,
            &mut reached.iter().map(|&(name, _)| name).filter(escapes).collect::<Values>(),
        );
        self.report_avoided(assembler, known)?;

        names.retain(|name| known.find(assembler.graph(), *name).is_some());
        let roots = [&*values, &names].concat();
        let varies = |name, offset| self.misfits.contains(&(header, ids[&name], Some(offset)));
        let pattern = Pattern::of(assembler, known, &roots, varies);
        let mut carried = pattern
            .fit(assembler, known, &roots)
            .unwrap_or_else(|_| unreachable!("it is this edge's own"));
        let copy = assembler.begin_loop(&mut carried, clobbers);
        values.copy_from_slice(&pattern.fill(assembler, known, &carried)[..values.len()]);
        self.loops.insert(header, (pattern, names));
        Ok(copy)
    }

    fn loop_back(
        &mut self,
        to: &mut Copier,
        known: &mut Objects,
        header: Block,
        values: &[Node],
    ) -> Result<Option<Values>, Failure> {
        let (pattern, names) = &self.loops[&header];
        let fitted = pattern.fit(&mut to.assembler, known, &[values, names].concat());
        let id = |name| id_of(to.assembler.graph(), name);
        self.misfits.extend(fitted.as_ref().err().into_iter().flatten().map(
            |&misfit| match misfit {
                Misfit::Escapes(name) => (header, id(name), None),
                Misfit::Varies(name, offset) => (header, id(name), Some(offset)),
            },
        ));
        self.report_avoided(&mut to.assembler, known)?;
        Ok(fitted.ok())
    }

    fn node(
        &mut self,
        to: &mut Copier,
        known: &mut Objects,
        node: Node,
        mut inputs: Inputs,
    ) -> Result<Node, Failure> {
        // A poll's state is complete as it is.
        if !known.table.is_empty() && to.graph[node].op != Op::Poll {
            inputs.iter_mut().for_each(|input| *input = known.current(&mut to.assembler, *input));
        }
        Ok(self.without_allocating(to, known, node, &inputs).unwrap_or_else(|| {
            known.materialize(&mut to.assembler, &mut inputs);
            to.assembler.emit(to.graph[node].op, to.graph[node].ty, &inputs)
        }))
    }

    fn end(
        &mut self,
        to: &mut Copier,
        known: &mut Objects,
        end: End,
        inputs: &mut [Node],
    ) -> Result<(), Failure> {
        let assembler = &mut to.assembler;
        match end {
            End::Exit(_)
                if matches!(assembler.graph()[inputs[0]].op, Op::State(Moment::Awaiting, _)) =>
            {
                inputs.iter_mut().for_each(|input| *input = known.current(assembler, *input));
                known.snapshot(assembler, inputs);
            }
            End::Exit(_) | End::Trap => {}
            _ => {
                known.materialize(assembler, inputs);
                self.report_avoided(assembler, known)?;
            }
        }
        Ok(())
    }
}
