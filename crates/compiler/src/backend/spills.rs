//! Decides what safepoints keep in memory.
//!
//! A node that is live across a guest call has a home in the frame, written where the node is
//! defined. States read it there, so after the call it is reloaded only if real code needs it. A
//! poll is rare, so it stores what has no home for itself, and reloads only references.

use porcini_graph::{ControlFlow, Graph, Node, NodeSet, Op, Type};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Spills {
    /// Whether each node has a home.
    pub has_home: Vec<bool>,
    pub at: FxHashMap<Node, Safepoint>,
}

#[derive(Default)]
pub struct Safepoint {
    /// What must be in the frame during it.
    pub kept: Vec<Node>,
    /// What is read back afterwards.
    pub reloaded: Vec<Node>,
}

pub fn may_move(ty: Type) -> bool {
    matches!(ty, Type::Ref | Type::Value)
}

/// Adds the nodes that take a register when this one is used. The others are made again at each use.
fn add_use(graph: &Graph, node: Node, through_states: bool, set: &mut NodeSet) {
    match graph[node].op {
        Op::Const(_) | Op::Scratch(_) | Op::Virtual { .. } => {}
        Op::State(..) | Op::Snapshot if !through_states => {}
        op if op.is_grouping() => {
            graph[node].inputs.iter().for_each(|&input| add_use(graph, input, through_states, set))
        }
        _ => set.insert(node),
    }
}

/// What is live just after each safepoint.
fn live_after(graph: &Graph, flow: &ControlFlow, through_states: bool) -> FxHashMap<Node, NodeSet> {
    let add_use = |user: Option<Node>, node, set: &mut NodeSet| {
        // What comes after a call is reloaded there, so nothing before it needs a register for that.
        if !through_states
            && user.is_some_and(|user| {
                graph[user].op == Op::GuestCall && graph[user].inputs[0] == node
            })
        {
            set.clear();
        }
        if user.is_none_or(|user| !graph[user].op.is_grouping()) {
            add_use(graph, node, through_states, set);
        }
    };
    let live_in = flow.live_in(graph, add_use);
    let mut sets = FxHashMap::default();
    for &block in flow
        .order
        .iter()
        .filter(|&&block| graph[block].nodes.iter().any(|&node| graph[node].op.is_safepoint()))
    {
        ControlFlow::scan_backwards(graph, block, &live_in, &add_use, |node, live| {
            if graph[node].op.is_safepoint() {
                sets.insert(node, live.clone());
            }
        });
    }
    sets
}

impl Spills {
    pub fn plan(graph: &Graph, flow: &ControlFlow) -> Self {
        let mut spills =
            Self { has_home: vec![false; graph.node_count()], at: FxHashMap::default() };
        if !graph.instructions().any(|node| graph[node].op.is_safepoint()) {
            return spills;
        }
        let live = live_after(graph, flow, true);
        for (&safepoint, live) in &live {
            let is_call = graph[safepoint].op == Op::GuestCall;
            let mut kept = NodeSet::default();
            kept.extend(live.iter().copied().filter(|&node| is_call || may_move(graph[node].ty)));
            add_use(graph, graph[safepoint].inputs[0], true, &mut kept);
            if is_call {
                kept.iter().for_each(|node| spills.has_home[node.index()] = true);
            }
            spills.at.insert(safepoint, Safepoint { kept: kept.to_vec(), reloaded: Vec::new() });
        }
        let has_calls = spills.has_home.contains(&true);
        let needed = if has_calls { live_after(graph, flow, false) } else { FxHashMap::default() };
        for (safepoint, plan) in &mut spills.at {
            let is_call = graph[*safepoint].op == Op::GuestCall;
            let is_needed =
                |node: &Node| !spills.has_home[node.index()] || needed[safepoint].has(*node);
            plan.reloaded = live[safepoint]
                .iter()
                .copied()
                .filter(is_needed)
                .filter(|&node| is_call || may_move(graph[node].ty))
                .collect();
        }
        spills
    }
}
