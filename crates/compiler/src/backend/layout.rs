//! Which blocks go out of line, and which side of a branch follows it.

use porcini_graph::{Binary, Block, Boundary, ControlFlow, End, Graph, Node, Op};

pub struct Layout {
    /// Blocks that only rare paths reach, or that only lead to such.
    is_cold: Vec<bool>,
    /// How many loops each block is in.
    depths: Vec<u8>,
}

impl Layout {
    pub fn of(graph: &Graph, flow: &ControlFlow) -> Self {
        let mut is_cold = vec![false; graph.block_count()];
        for &block in flow.order.iter().skip(1).rev() {
            let data = &graph[block];
            let is_rare = |&node: &Node| {
                matches!(graph[node].op, Op::Poll | Op::Call(Boundary { cold: true, .. }))
            };
            is_cold[block.index()] = data.nodes.iter().any(is_rare)
                || match data.end {
                    End::Exit(_) | End::Trap => true,
                    End::Jump(next) => data.nodes.len() < 4 && is_cold[next.index()],
                    End::Branch(yes, no) => is_cold[yes.index()] && is_cold[no.index()],
                    _ => false,
                };
        }
        for &block in flow.order.iter().skip(1) {
            let mut forward =
                flow.predecessors(block).iter().filter(|&&from| !flow.is_back_edge(from, block));
            is_cold[block.index()] |= forward.all(|from| is_cold[from.index()]);
        }
        let mut depths = vec![0u8; graph.block_count()];
        for block in flow.loops().into_iter().flat_map(|each| each.body) {
            depths[block.index()] = depths[block.index()].saturating_add(1);
        }
        Self { is_cold, depths }
    }

    pub fn is_cold(&self, block: Block) -> bool {
        self.is_cold[block.index()]
    }

    /// Whether the side on which a block's condition holds should come next. A loop mostly goes on,
    /// and a site's first guard mostly holds, unless it tests for zero.
    pub fn prefers_first(&self, graph: &Graph, block: Block) -> bool {
        let End::Branch(yes, no) = graph[block].end else { return false };
        let condition = &graph[graph[block].end_inputs[0]];
        let tests_for_zero = condition.op == Op::Binary(Binary::Eq)
            && graph.constant(condition.inputs[1]) == Some(0);
        let depths = self.depths[yes.index()].cmp(&self.depths[no.index()]);
        !self.is_cold(yes)
            && !self.is_cold(no)
            && (depths.is_gt() || depths.is_eq() && !tests_for_zero)
    }
}
