//! Checks the rules that passes rely on: definitions dominate uses, loops are reducible, types
//! fit, and no exit restarts an instruction that has already had an effect.

use crate::assembler::Dominators;
use crate::{Binary, Block, ControlFlow, End, Graph, Location, Loop, Moment, Node, Op, Type};

/// A broken rule.
#[derive(Debug, thiserror::Error)]
#[error("b{}: {problem}", block.0)]
pub struct VerifyError {
    block: Block,
    problem: String,
}

/// Checks the reachable part of a graph.
pub fn verify(graph: &Graph) -> Result<(), VerifyError> {
    let flow = ControlFlow::of(graph);
    let mut verifier = Verifier {
        graph,
        dominators: Dominators::with_root(),
        ranks: vec![Block::ENTRY; graph.block_count()],
        definitions: vec![None; graph.node_count()],
    };
    // For each block, the newest "before" state with no effect after it.
    let mut restartable: Vec<Option<Node>> = vec![None; graph.block_count()];
    let mut repeats_effect = vec![false; graph.block_count()];
    for Loop { header, body } in flow.loops() {
        let mut nodes = body.iter().flat_map(|&block| &graph[block].nodes);
        repeats_effect[header.index()] = nodes.any(|&node| graph[node].op.is_effect());
    }
    for &block in &flow.order {
        let forward =
            || flow.predecessors(block).iter().filter(|&&from| !flow.is_back_edge(from, block));
        let ranks = forward().map(|from| verifier.ranks[from.index()]);
        if let Some(dominator) = ranks.reduce(|a, b| verifier.dominators.common(a, b)) {
            verifier.ranks[block.index()] = verifier.dominators.push(dominator);
        }
        let inherited = forward().map(|from| restartable[from.index()]);
        let agreed = inherited.reduce(|a, b| a.filter(|_| a == b)).flatten();
        let mut state = agreed.filter(|_| !repeats_effect[block.index()]);
        verifier
            .block(block, &flow, &mut state)
            .map_err(|problem| VerifyError { block, problem })?;
        restartable[block.index()] = state;
    }
    Ok(())
}

struct Verifier<'a> {
    graph: &'a Graph,
    dominators: Dominators,
    /// Each block's name in `dominators`.
    ranks: Vec<Block>,
    definitions: Vec<Option<Block>>,
}

impl Verifier<'_> {
    fn block(
        &mut self,
        block: Block,
        flow: &ControlFlow,
        restartable: &mut Option<Node>,
    ) -> Result<(), String> {
        let (graph, rank) = (self.graph, self.ranks[block.index()]);
        let data = &graph[block];
        for &node in data.params.iter().chain(&data.nodes) {
            self.check_uses(rank, &graph[node].inputs)?;
            if !self.node_fits(node) {
                return Err(format!(
                    "the inputs or the type of v{} do not suit its operation",
                    node.0
                ));
            }
            if !graph[node].op.is_grouping() {
                self.check_real(&graph[node].inputs)?;
            }
            if self.definitions[node.index()].replace(rank).is_some() {
                return Err(format!("v{} is defined twice", node.0));
            }
            match graph[node].op {
                Op::State(Moment::Before, _) => *restartable = Some(node),
                op if op.is_effect() => *restartable = None,
                _ => {}
            }
        }
        self.check_uses(rank, &data.end_inputs)?;
        if !matches!(data.end, End::Exit(_)) {
            self.check_real(&data.end_inputs)?;
        }
        if !self.end_fits(block) {
            return Err("the inputs of the block's end do not suit it".into());
        }
        for next in data.end.successors().filter(|&next| flow.is_back_edge(block, next)) {
            if !self.dominators.dominates(self.ranks[next.index()], rank) {
                return Err(format!("the loop at b{} has a second entrance", next.0));
            }
        }
        if let (End::Exit(_), Some(&state)) = (data.end, data.end_inputs.first())
            && matches!(graph[state].op, Op::State(Moment::Before, _))
            && *restartable != Some(state)
        {
            return Err(format!(
                "an effect precedes the exit to v{}; guards must come first",
                state.0
            ));
        }
        Ok(())
    }

    fn check_uses(&self, rank: Block, inputs: &[Node]) -> Result<(), String> {
        let available = |input: &&Node| {
            self.definitions[input.index()].is_some_and(|at| self.dominators.dominates(at, rank))
        };
        match inputs.iter().find(|input| !available(input)) {
            Some(input) => {
                Err(format!("v{} is used where its definition does not dominate", input.0))
            }
            None => Ok(()),
        }
    }

    fn is_virtual(&self, node: Node) -> bool {
        let object = self.graph.boxed(node).map_or(node, |(_, payload)| payload);
        matches!(self.graph[object].op, Op::Virtual { .. })
    }

    fn check_real(&self, inputs: &[Node]) -> Result<(), String> {
        match inputs.iter().find(|&&input| self.is_virtual(input)) {
            Some(input) => Err(format!("v{} is needed, but is never allocated", input.0)),
            None => Ok(()),
        }
    }

    fn fit(&self, inputs: &[Node], expected: &[Type]) -> bool {
        inputs.len() == expected.len()
            && inputs.iter().zip(expected).all(|(&input, &ty)| compatible(self.graph[input].ty, ty))
    }

    fn address_fits(&self, at: Location, inputs: &[Node]) -> bool {
        let count = 1 + usize::from(at.scale != 0);
        [Type::Ref, Type::Int].iter().any(|&base| self.fit(inputs, &[base, Type::Int][..count]))
    }

    fn node_fits(&self, node: Node) -> bool {
        let data = &self.graph[node];
        let has =
            |inputs: &[Type], result| self.fit(&data.inputs, inputs) && compatible(data.ty, result);
        let scalars = [Type::Int, Type::Float, Type::Ref];
        match data.op {
            Op::Const(_) => scalars.iter().any(|&ty| has(&[], ty)),
            Op::Unary(op) => has(&[op.signature().0], op.signature().1),
            Op::Binary(op) => {
                has(&[op.signature().0; 2], op.signature().1)
                    || op == Binary::Eq && has(&[Type::Ref; 2], Type::Choice)
            }
            Op::Box => scalars.iter().any(|&payload| has(&[Type::Int, payload], Type::Value)),
            Op::Tag => has(&[Type::Value], Type::Int),
            Op::Payload => scalars.iter().any(|&ty| has(&[Type::Value], ty)),
            Op::SamePayload => has(&[Type::Value; 2], Type::Choice),
            Op::Object => has(&[Type::Int], Type::Ref),
            Op::Scratch(_) => has(&[], Type::Int),
            Op::Address(at) => self.address_fits(at, &data.inputs),
            Op::Load(access) => self.address_fits(access.at, &data.inputs),
            Op::Store(access) => {
                data.inputs.get(1..).is_some_and(|rest| self.address_fits(access.at, rest))
            }
            Op::Result(_) => {
                matches!(data.inputs[..], [call] if matches!(self.graph[call].op, Op::Call(_)))
            }
            Op::Allocate(_) => data.ty == Type::Ref,
            Op::Barrier(_) => {
                let inputs = [Type::Int, Type::Ref, Type::Value, Type::Int];
                has(&inputs[..3], Type::None) || has(&inputs, Type::None)
            }
            Op::State(..) => data.ty == Type::State,
            Op::Virtual { .. } => has(&[], Type::Ref),
            Op::Field(..) => matches!(data.inputs[..], [object, _] if self.is_virtual(object)),
            Op::Snapshot => has(&vec![Type::State; data.inputs.len()], Type::State),
            Op::GuestCall => {
                matches!(&data.inputs[..], [state, call @ ..] if self.fit(&[*state], &[Type::State]) && self.call_fits(call))
            }
            Op::Poll => has(&[Type::State], Type::Choice),
            Op::IsConstant => data.inputs.len() == 1,
            Op::Param | Op::Call(_) | Op::Deoptimize(_) => true,
        }
    }

    fn call_fits(&self, inputs: &[Node]) -> bool {
        inputs.split_at_checked(3).is_some_and(|(fixed, arguments)| {
            self.fit(fixed, &[Type::Int, Type::Ref, Type::Int])
                && arguments.iter().all(|&argument| self.graph[argument].ty == Type::Value)
        })
    }

    fn end_fits(&self, block: Block) -> bool {
        let graph = self.graph;
        let inputs = &graph[block].end_inputs;
        match graph[block].end {
            End::Jump(next) => {
                let params: Vec<Type> =
                    graph[next].params.iter().map(|&param| graph[param].ty).collect();
                self.fit(inputs, &params)
            }
            End::Branch(yes, no) => {
                self.fit(inputs, &[Type::Choice])
                    && graph[yes].params.is_empty()
                    && graph[no].params.is_empty()
            }
            End::Exit(_) => {
                let forms: [&[Type]; 3] =
                    [&[Type::State], &[Type::State, Type::Value], &[Type::State, Type::Int]];
                forms.iter().any(|form| self.fit(inputs, form))
            }
            End::TailCall => self.call_fits(inputs),
            End::Inline(..) | End::Return | End::Trap => true,
        }
    }
}

fn compatible(a: Type, b: Type) -> bool {
    a == b || a.is_integer() && b.is_integer()
}
