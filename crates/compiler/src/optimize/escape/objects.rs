//! The objects that one path has made, and what is in those that it has not yet had to allocate.

use std::rc::Rc;

use porcini_graph::{
    Access, Assembler, Binary, Graph, Location, Mutability, Node, Op, Snippet, Type, Values, Width,
};
use porcini_heap::internal::HEADER_BYTES;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const HEADER_OFFSET: i32 = -(HEADER_BYTES as i32);

/// The most elements that a load chooses among.
const MAX_CHOICES: usize = 6;

/// An object that is only a list of nodes.
#[derive(Clone)]
pub struct Contents {
    pub snippet: &'static Snippet,
    /// The inputs of its allocation, all constants: the heap, the size and the header.
    pub allocation: [Node; 3],
    /// In the order of their offsets.
    pub fields: SmallVec<[(Access, Node); 8]>,
}

#[derive(Clone)]
pub enum Object {
    Virtual(Rc<Contents>),
    Allocated(Node),
}

#[derive(Clone, Default)]
pub struct Objects {
    /// By the `Virtual` node that names each.
    pub table: Rc<FxHashMap<Node, Object>>,
    /// The bytes that have not been allocated, and that the heap has yet to be told of.
    pub avoided: u64,
}

/// The `Virtual` node in a reference or a value, and the value's tag.
pub fn name_in(graph: &Graph, node: Node) -> Option<(Node, Option<Node>)> {
    let (tag, object) =
        graph.boxed(node).map_or((None, node), |(tag, payload)| (Some(tag), payload));
    matches!(graph[object].op, Op::Virtual { .. }).then_some((object, tag))
}

/// A reference or, with a tag, a value.
pub fn tagged(assembler: &mut Assembler, object: Node, tag: Option<Node>) -> Node {
    tag.map_or(object, |tag| assembler.emit(Op::Box, Type::Value, &[tag, object]))
}

/// Adds the `Virtual` nodes that a reference, a value or a state names.
pub fn add_names(graph: &Graph, node: Node, names: &mut Values) {
    match name_in(graph, node) {
        Some((name, _)) if !names.contains(&name) => names.push(name),
        _ if matches!(graph[node].op, Op::State(..)) => {
            graph[node].inputs.iter().for_each(|&input| add_names(graph, input, names));
        }
        _ => {}
    }
}

/// Whether one can be read as the other.
pub fn is_stored_alike(a: (Access, Type), b: (Access, Type)) -> bool {
    (a.0.at.offset, a.0.width) == (b.0.at.offset, b.0.width)
        && (a.1 == b.1 || a.1.is_integer() && b.1.is_integer())
}

fn end_of(access: Access, ty: Type) -> i32 {
    access.at.offset + if ty == Type::Value { 16 } else { access.width.bytes() as i32 }
}

impl Objects {
    pub fn set(&mut self, name: Node, object: Object) {
        Rc::make_mut(&mut self.table).insert(name, object);
    }

    /// The name and the contents of the object in a reference or a value, if it is still virtual.
    pub fn find(&self, graph: &Graph, node: Node) -> Option<(Node, &Rc<Contents>)> {
        let (name, _) = name_in(graph, node)?;
        if let Object::Virtual(contents) = &self.table[&name] {
            Some((name, contents))
        } else {
            None
        }
    }

    /// A reference, a value or a state, without the names of objects that have been allocated.
    pub fn current(&self, assembler: &mut Assembler, node: Node) -> Node {
        let data = &assembler.graph()[node];
        match name_in(assembler.graph(), node) {
            Some((name, tag)) if let Object::Allocated(object) = self.table[&name] => {
                tagged(assembler, object, tag)
            }
            None if matches!(data.op, Op::State(..)) => {
                let (op, old) = (data.op, data.inputs.clone());
                let new: Values = old.iter().map(|&input| self.current(assembler, input)).collect();
                if *new == *old { node } else { assembler.emit(op, Type::State, &new) }
            }
            _ => node,
        }
    }

    /// The virtual objects that some nodes reach.
    pub fn reached(&self, graph: &Graph, roots: &[Node]) -> Vec<(Node, Rc<Contents>)> {
        let (mut names, mut reached) = (Values::new(), Vec::new());
        roots.iter().for_each(|&root| add_names(graph, root, &mut names));
        for index in 0.. {
            let Some(&name) = names.get(index) else { break };
            if let Object::Virtual(contents) = &self.table[&name] {
                contents.fields.iter().for_each(|&(_, value)| add_names(graph, value, &mut names));
                reached.push((name, contents.clone()));
            }
        }
        reached
    }

    /// Allocates all that some nodes reach, and updates the nodes.
    pub fn materialize(&mut self, assembler: &mut Assembler, nodes: &mut [Node]) {
        if self.table.is_empty() {
            return;
        }
        let reached = self.reached(assembler.graph(), nodes);
        for (name, contents) in &reached {
            let object =
                assembler.emit(Op::Allocate(contents.snippet), Type::Ref, &contents.allocation);
            self.set(*name, Object::Allocated(object));
            self.avoided =
                self.avoided.saturating_sub(assembler.known(contents.allocation[1]).unwrap_or(0));
        }
        for (name, contents) in &reached {
            for &(access, value) in &contents.fields {
                let inputs = [value, *name].map(|node| self.current(assembler, node));
                assembler.emit(
                    Op::Store(Access { mutability: Mutability::Immutable, ..access }),
                    Type::None,
                    &inputs,
                );
            }
        }
        nodes.iter_mut().for_each(|node| *node = self.current(assembler, *node));
    }

    /// Makes the first of some nodes, a state, describe the virtual objects that they all reach.
    pub fn snapshot(&self, assembler: &mut Assembler, nodes: &mut [Node]) {
        let mut inputs = Values::from_slice(&nodes[..1]);
        for (name, contents) in self.reached(assembler.graph(), nodes) {
            let fields = contents
                .fields
                .iter()
                .map(|&(access, value)| (access.at.offset, access.width, value));
            for (offset, width, value) in
                [(HEADER_OFFSET, Width::Full, contents.allocation[2])].into_iter().chain(fields)
            {
                let value = self.current(assembler, value);
                inputs.push(assembler.emit(Op::Field(offset, width), Type::State, &[name, value]));
            }
        }
        if inputs.len() > 1 {
            nodes[0] = assembler.emit(Op::Snapshot, Type::State, &inputs);
        }
    }
}

impl Contents {
    /// What a load at a constant offset gives, if it reads just what a store has written.
    pub fn load(&self, assembler: &mut Assembler, access: Access, ty: Type) -> Option<Node> {
        if let Ok(skipped @ 0..8) = usize::try_from(access.at.offset - HEADER_OFFSET) {
            let header = assembler.known(self.allocation[2])?;
            return Some(assembler.constant(ty, access.width.extend(header >> (8 * skipped))));
        }
        let graph = assembler.graph();
        let found = self
            .fields
            .iter()
            .find(|&&(stored, value)| is_stored_alike((stored, graph[value].ty), (access, ty)));
        found.map(|&(_, value)| value)
    }

    /// What a load of one of a few elements gives, by a test of its index for each. The program
    /// reads only what it has written, so the last needs none.
    pub fn choose(
        &self,
        assembler: &mut Assembler,
        access: Access,
        ty: Type,
        index: Node,
    ) -> Option<Node> {
        let graph = assembler.graph();
        let elements = &self.fields
            [self.fields.partition_point(|(field, _)| field.at.offset < access.at.offset)..];
        let is_element = |(offset, &(field, value)): (i32, &(Access, Node))| {
            let wanted = Access { at: Location { offset, ..access.at }, ..access };
            is_stored_alike((field, graph[value].ty), (wanted, ty))
                && name_in(graph, value).is_none()
        };
        let offsets = (access.at.offset..).step_by(access.at.scale as usize);
        if elements.len() > MAX_CHOICES || !offsets.zip(elements).all(is_element) {
            return None;
        }
        let (&(_, last), others) = elements.split_last()?;
        let mut edges = Vec::new();
        for (position, &(_, value)) in (0..).zip(others) {
            let position = assembler.int(position);
            let is_it = assembler.binary(Binary::Eq, index, position);
            let later = assembler.guard(is_it);
            edges.extend(assembler.leave_with(&[value]));
            assembler.enter(later);
        }
        edges.extend(assembler.leave_with(&[last]));
        assembler.merge(edges).first().copied()
    }

    /// The contents after a store, unless that is out of bounds or writes only part of a field.
    pub fn with(&self, graph: &Graph, access: Access, value: Node) -> Option<Self> {
        let (start, end) = (access.at.offset, end_of(access, graph[value].ty));
        let bytes = graph.constant(self.allocation[1])? as i32;
        let mut stored = self.clone();
        stored.fields.retain(|&mut (old, held)| {
            (old.at.offset, end_of(old, graph[held].ty)) != (start, end)
        });
        let is_apart = |&(old, held): &(Access, Node)| {
            end <= old.at.offset || end_of(old, graph[held].ty) <= start
        };
        if start < 0 || end > bytes + HEADER_OFFSET || !stored.fields.iter().all(is_apart) {
            return None;
        }
        let position = stored.fields.partition_point(|(old, _)| old.at.offset < start);
        stored.fields.insert(position, (access, value));
        Some(stored)
    }
}
