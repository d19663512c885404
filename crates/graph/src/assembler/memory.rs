//! Loads and stores: address folding, constant memory, and loads whose result is already known.
//!
//! Each path remembers the latest contents of a few mutable locations. A store forgets those that
//! it may overlap, a merge keeps what its edges agree on, and a loop's header forgets what the loop
//! may write. Immutable locations are simply value-numbered, so they survive calls.

use smallvec::SmallVec;

use super::Assembler;
use crate::{Access, AliasClass, Graph, Location, Mutability, Node, NodeData, Op, Type, Width};

/// How many locations a path remembers; the oldest give way.
const CAPACITY: usize = 96;

/// The mutable memory that some code may write.
#[derive(Clone, Debug, PartialEq)]
pub enum Clobbers {
    /// Any of it.
    Everything,
    /// Only these.
    Locations(Vec<Footprint>),
}

/// Where a store may land, whatever its base and index are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint {
    class: AliasClass,
    /// The bytes covered, when they lie at a fixed offset in some object.
    bytes: Option<(i32, i32)>,
}

impl Footprint {
    fn new(graph: &Graph, access: Access, base: Node, ty: Type) -> Self {
        let size = if ty == Type::Value { 16 } else { access.width.bytes() as i32 };
        let fixed = access.at.scale == 0 && graph[base].ty == Type::Ref;
        Self {
            class: access.at.class,
            bytes: fixed.then_some((access.at.offset, access.at.offset + size)),
        }
    }

    fn overlaps(self, other: Self) -> bool {
        let apart = self.bytes.zip(other.bytes).is_some_and(|(a, b)| a.1 <= b.0 || b.1 <= a.0);
        self.class.overlaps(other.class) && !apart
    }
}

impl Default for Clobbers {
    fn default() -> Self {
        Self::Locations(Vec::new())
    }
}

impl Clobbers {
    /// Adds what a node may write.
    pub fn include(&mut self, graph: &Graph, node: Node) {
        let data = &graph[node];
        match (data.op, &mut *self) {
            (Op::Store(access), Self::Locations(written)) if data.op.is_effect() => {
                let footprint =
                    Footprint::new(graph, access, data.inputs[1], graph[data.inputs[0]].ty);
                if !written.contains(&footprint) {
                    written.push(footprint);
                }
            }
            (op, _) if op.is_effect() => *self = Self::Everything,
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Contents {
    at: Location,
    width: Width,
    footprint: Footprint,
    base: Node,
    index: Option<Node>,
    value: Node,
}

/// What a path knows. Its contents are a list in the assembler's [`Links`], newest first, so
/// splitting a path copies nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Memory {
    newest: usize,
    count: usize,
    /// The first node that was made after the last safepoint.
    first_fresh: usize,
}

/// The cells of every list of contents, each with the position of the next older one.
#[derive(Default)]
pub(super) struct Links(Vec<(Contents, usize)>);

impl Links {
    fn positions(&self, memory: Memory) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(memory.newest), |&at| Some(self.0.get(at)?.1)).take(memory.count)
    }

    fn push(&mut self, memory: &mut Memory, contents: Contents) {
        self.0.push((contents, memory.newest));
        (memory.newest, memory.count) = (self.0.len() - 1, CAPACITY.min(memory.count + 1));
    }

    /// The list after the last cell that goes is shared, and what stays before that is copied.
    fn retain(&mut self, memory: &mut Memory, mut keep: impl FnMut(&Self, usize) -> bool) {
        let (mut kept, mut copied, mut rest) = (SmallVec::<[usize; CAPACITY]>::new(), 0, *memory);
        for (passed, at) in (1..).zip(self.positions(*memory)) {
            if keep(self, at) {
                kept.push(at);
            } else {
                (copied, rest.newest, rest.count) =
                    (kept.len(), self.0[at].1, memory.count - passed);
            }
        }
        kept[..copied].iter().rev().for_each(|&at| self.push(&mut rest, self.0[at].0));
        *memory = rest;
    }

    pub fn intersect(&mut self, mut common: Memory, other: Memory) -> Memory {
        if (common.newest, common.count) != (other.newest, other.count) {
            let theirs: SmallVec<[usize; CAPACITY]> = self.positions(other).collect();
            self.retain(&mut common, |links, at| {
                theirs.contains(&at)
                    || theirs.iter().any(|&their| links.0[their].0 == links.0[at].0)
            });
        }
        Memory { first_fresh: common.first_fresh.max(other.first_fresh), ..common }
    }
}

impl Assembler {
    fn forget(&mut self, is_stale: impl Fn(&Graph, &Contents) -> bool) {
        let path = self.current.as_mut().expect("only reachable code is simplified");
        self.links.retain(&mut path.memory, |links, at| !is_stale(&self.graph, &links.0[at].0));
    }

    /// Accounts for code that may write these locations, and may hold a safepoint.
    pub(super) fn clobber(&mut self, clobbers: &Clobbers) {
        self.path().memory.first_fresh = self.graph.node_count();
        match clobbers {
            Clobbers::Everything => self.path().memory.count = 0,
            Clobbers::Locations(written) => {
                self.forget(|_, known| {
                    written.iter().any(|footprint| footprint.overlaps(known.footprint))
                });
            }
        }
    }

    /// Whether an object has been allocated since the last safepoint.
    pub(super) fn is_fresh(&mut self, object: Node) -> bool {
        matches!(self.graph[object].op, Op::Allocate(_))
            && object.index() >= self.path().memory.first_fresh
    }

    pub(super) fn simplify_access(&mut self, mut data: NodeData) -> Node {
        let (at, first) = match &mut data.op {
            Op::Load(Access { at, .. }) | Op::Address(at) => (at, 0),
            Op::Store(Access { at, .. }) => (at, 1),
            _ => unreachable!("not a memory access"),
        };
        let (base, index) =
            self.fold_address(at, data.inputs[first], data.inputs.get(first + 1).copied());
        data.inputs.truncate(first);
        data.inputs.push(base);
        data.inputs.extend(index);
        match data.op {
            Op::Load(access) => self.load(access, base, index, data),
            Op::Store(access) => self.store(access, base, index, data),
            Op::Address(at) => match self.graph.constant(base) {
                // An object stays an input, so that the code is known to refer to it.
                Some(bits)
                    if index.is_none()
                        && bits != 0
                        && self.graph[base].ty != Type::Ref
                        && at.class == AliasClass::ANY =>
                {
                    self.int(bits.wrapping_add_signed(at.offset.into()))
                }
                _ => self.append(data),
            },
            _ => unreachable!("not a memory access"),
        }
    }

    /// Moves constant indices and enclosing `Address` nodes into the location.
    fn fold_address(
        &self,
        at: &mut Location,
        mut base: Node,
        mut index: Option<Node>,
    ) -> (Node, Option<Node>) {
        let fold_index = |at: &mut Location, index: &mut Option<Node>| {
            let scaled = index.and_then(|index| self.known(index)?.checked_mul(at.scale.into()));
            if let Some(offset) =
                scaled.and_then(|bytes| at.offset.checked_add(i32::try_from(bytes).ok()?))
            {
                *at = Location { offset, scale: 0, ..*at };
                *index = None;
            }
        };
        fold_index(at, &mut index);
        if let Op::Address(outer) = self.graph[base].op {
            if at.class == AliasClass::ANY {
                at.class = outer.class;
            }
            let inputs = &self.graph[base].inputs;
            if let Some(offset) = at.offset.checked_add(outer.offset)
                && (index.is_none() || outer.scale == 0)
            {
                *at = Location { offset, scale: at.scale + outer.scale, ..*at };
                (base, index) = (self.resolve(inputs[0]), index.or(inputs.get(1).copied()));
            }
        }
        (base, index)
    }

    fn load(&mut self, access: Access, base: Node, index: Option<Node>, data: NodeData) -> Node {
        let constant_address =
            self.graph.constant(base).filter(|&bits| bits != 0 && index.is_none());
        let folds = !matches!(access.mutability, Mutability::Mutable | Mutability::Volatile);
        if let Some(address) = constant_address.filter(|_| folds && self.reads_memory) {
            return self.read_constant(
                access,
                address.wrapping_add_signed(access.at.offset.into()),
                data.ty,
            );
        }
        match access.mutability {
            Mutability::Immutable => {
                let key = immutable_key(access, data.ty, &data.inputs);
                self.find_numbered(&key).unwrap_or_else(|| {
                    let node = self.append(data);
                    self.record_numbered(key, node);
                    node
                })
            }
            Mutability::Mutable => {
                self.find_contents(access, base, index, data.ty).unwrap_or_else(|| {
                    let value = self.append(data);
                    self.remember(access, base, index, value);
                    value
                })
            }
            _ => self.append(data),
        }
    }

    fn read_constant(&mut self, access: Access, address: u64, ty: Type) -> Node {
        let words = (0..ty.words() as u64).map(|word| {
            // SAFETY: the code that is being decoded may read here, and by the contract of
            // `reading_memory`, so may we.
            unsafe { access.width.read(address + 8 * word) }
        });
        let words: SmallVec<[u64; 2]> = words.collect();
        if access.mutability == Mutability::Assumption
            && words[0] != 0
            && !self.assumptions.contains(&address)
        {
            self.assumptions.push(address);
        }
        self.constant_words(ty, &words)
    }

    fn find_contents(
        &self,
        access: Access,
        base: Node,
        index: Option<Node>,
        ty: Type,
    ) -> Option<Node> {
        let mut contents =
            self.links.positions(self.current.as_ref()?.memory).map(|at| &self.links.0[at].0);
        let found = contents.find(|known| {
            (known.at, known.width) == (access.at, access.width)
                && self.resolve(known.base) == base
                && known.index.map(|index| self.resolve(index)) == index
                && storage_type(self.graph[known.value].ty) == storage_type(ty)
        });
        found.map(|known| known.value)
    }

    fn remember(&mut self, access: Access, base: Node, index: Option<Node>, value: Node) {
        let footprint = Footprint::new(&self.graph, access, base, self.graph[value].ty);
        let contents =
            Contents { at: access.at, width: access.width, footprint, base, index, value };
        let path = self.current.as_mut().expect("only reachable code is simplified");
        self.links.push(&mut path.memory, contents);
    }

    fn store(&mut self, access: Access, base: Node, index: Option<Node>, data: NodeData) -> Node {
        let value = data.inputs[0];
        let ty = self.graph[value].ty;
        match access.mutability {
            Mutability::Immutable => {
                self.record_numbered(immutable_key(access, ty, &data.inputs[1..]), value);
                self.remember(access, base, index, value);
            }
            Mutability::Mutable => {
                let previous =
                    self.find_contents(access, base, index, ty).map(|old| self.resolve(old));
                if previous == Some(value) {
                    return value;
                }
                let written = Footprint::new(&self.graph, access, base, ty);
                self.forget(|graph, known| {
                    known.footprint.overlaps(written) && !distinct_objects(graph, known.base, base)
                });
                self.remember(access, base, index, value);
            }
            _ => {}
        }
        self.append(data)
    }
}

fn storage_type(ty: Type) -> Type {
    if ty.is_integer() { Type::Int } else { ty }
}

/// What identifies an immutable location, to a load and to the store that initializes it.
fn immutable_key(access: Access, ty: Type, address: &[Node]) -> NodeData {
    let at = Location { class: AliasClass::ANY, ..access.at };
    NodeData { op: Op::Load(Access { at, ..access }), ty: storage_type(ty), inputs: address.into() }
}

/// A new object differs from every object that was named before it.
fn distinct_objects(graph: &Graph, a: Node, b: Node) -> bool {
    let newer = &graph[a.max(b)];
    let both_constants = graph.constant(a).is_some() && graph.constant(b).is_some();
    a != b
        && graph[a].ty == Type::Ref
        && graph[b].ty == Type::Ref
        && (both_constants || matches!(newer.op, Op::Allocate(_)))
}
