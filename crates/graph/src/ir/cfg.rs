//! Control-flow analysis: block order, predecessors, loops and liveness.

use smallvec::SmallVec;

use super::{Block, Graph, Node, NodeSet};

/// The shape of a graph's reachable part.
pub struct ControlFlow {
    /// The reachable blocks, each after its predecessors but for back edges.
    pub order: Vec<Block>,
    position: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
}

/// A natural loop.
pub struct Loop {
    /// Where the back edges lead.
    pub header: Block,
    /// The header and every block that reaches a back edge without passing it.
    pub body: Vec<Block>,
}

impl ControlFlow {
    /// Analyzes a graph.
    pub fn of(graph: &Graph) -> Self {
        let mut predecessors = vec![SmallVec::new(); graph.block_count()];
        let mut visited = vec![false; graph.block_count()];
        let mut order = Vec::with_capacity(graph.block_count());
        let mut stack: SmallVec<[_; 32]> =
            smallvec::smallvec![(Block::ENTRY, graph[Block::ENTRY].end.successors())];
        visited[0] = true;
        while let Some((block, successors)) = stack.last_mut() {
            let block = *block;
            let Some(next) = successors.next_back() else {
                order.push(block);
                stack.pop();
                continue;
            };
            predecessors[next.index()].push(block);
            if !std::mem::replace(&mut visited[next.index()], true) {
                stack.push((next, graph[next].end.successors()));
            }
        }
        order.reverse();
        let mut position = vec![u32::MAX; graph.block_count()];
        for (index, block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
        }
        Self { order, position, predecessors }
    }

    /// The reachable blocks that lead to one.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    /// Whether an edge closes a loop.
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.position[to.index()] <= self.position[from.index()]
    }

    /// The blocks whose back edges lead to one.
    pub fn latches(&self, header: Block) -> impl Iterator<Item = Block> {
        let predecessors = self.predecessors(header).iter().copied();
        predecessors.filter(move |&from| self.is_back_edge(from, header))
    }

    /// Every loop, outer ones first.
    pub fn loops(&self) -> Vec<Loop> {
        let mut owner = vec![None; self.position.len()];
        let mut loops = Vec::new();
        for &header in &self.order {
            let mut pending: Vec<Block> = self.latches(header).collect();
            if pending.is_empty() {
                continue;
            }
            owner[header.index()] = Some(header);
            let mut body = vec![header];
            while let Some(block) = pending.pop() {
                if owner[block.index()].replace(header) != Some(header) {
                    body.push(block);
                    pending.extend(self.predecessors(block));
                }
            }
            loops.push(Loop { header, body });
        }
        loops
    }

    /// For each block, the nodes that are defined elsewhere and used in or after it.
    ///
    /// `add_use` adds to the set what a use of a node keeps alive. It gets the user first, unless that
    /// is the end of a block.
    pub fn live_in(
        &self,
        graph: &Graph,
        add_use: impl Fn(Option<Node>, Node, &mut NodeSet),
    ) -> Vec<NodeSet> {
        let mut live_in = vec![NodeSet::default(); graph.block_count()];
        let mut stale = vec![true; graph.block_count()];
        while self.order.iter().any(|block| stale[block.index()]) {
            for &block in self.order.iter().rev() {
                if !std::mem::take(&mut stale[block.index()]) {
                    continue;
                }
                let live = Self::scan_backwards(graph, block, &live_in, &add_use, |_, _| {});
                if live.len() != live_in[block.index()].len() {
                    live_in[block.index()] = live;
                    for predecessor in self.predecessors(block) {
                        stale[predecessor.index()] = true;
                    }
                }
            }
        }
        live_in
    }

    /// Shows each instruction of a block, last first, with what is live just after it (its own
    /// result aside). Gives what is live on entry.
    pub fn scan_backwards(
        graph: &Graph,
        block: Block,
        live_in: &[NodeSet],
        add_use: &impl Fn(Option<Node>, Node, &mut NodeSet),
        mut visit: impl FnMut(Node, &NodeSet),
    ) -> NodeSet {
        let data = &graph[block];
        let mut successors = data.end.successors().map(|next| &live_in[next.index()]);
        let sets = [successors.next(), successors.next()];
        let [first, second] = sets.map(|set| set.map_or(0, |set| set.len()));
        let [larger, smaller] = if first < second { [sets[1], sets[0]] } else { sets };
        let mut live = larger.cloned().unwrap_or_default();
        live.extend(smaller.into_iter().flat_map(|set| set.iter().copied()));
        data.end_inputs.iter().for_each(|&input| add_use(None, input, &mut live));
        for &node in data.nodes.iter().rev() {
            live.remove(node);
            visit(node, &live);
            graph[node].inputs.iter().for_each(|&input| add_use(Some(node), input, &mut live));
        }
        for &param in &data.params {
            live.remove(param);
        }
        live
    }
}
