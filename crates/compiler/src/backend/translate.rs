//! Translates a lowered graph to Cranelift's IR: blocks, values, memory and calls to Rust.
//!
//! A guest value is two words. Constants, boxes and states have no instruction of their own; each
//! use makes what it needs of them.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{
    self, AbiParam, BlockArg, InstBuilder, MemFlagsData, SigRef, Signature, StackSlot,
    StackSlotData, StackSlotKind, TrapCode,
};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use porcini_graph::{
    Access, Block, Boundary, ControlFlow, End, Graph, Location, Node, Op, Type, Width,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Target;
use super::layout::Layout;
use super::safepoints::{StateBlock, Unfilled};
use super::spills::Spills;
use crate::frames::{CallSite, Exit};
use crate::native::{REGISTER_ARGUMENTS, Stubs, TAG_BITS, tag_shift};

pub(super) const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub struct Tables {
    /// In the order of the numbers that their calls carry.
    pub sites: Vec<CallSite>,
    pub exits: Vec<Exit>,
    /// Where call sites store.
    pub area: StackSlot,
}

/// Where a node's result is. For a guest value, `main` is the payload.
#[derive(Clone, Copy, Default)]
pub(super) struct Definition {
    pub main: Option<ir::Value>,
    pub tag: Option<ir::Value>,
    /// These take over if a safepoint reloads the node.
    pub variables: [Option<Variable>; 2],
    /// The index of its first word in the call sites' area.
    pub home: Option<u32>,
    scratch: Option<StackSlot>,
}

/// The conventions of what compiled code calls.
pub(super) struct Signatures {
    pub guest: SigRef,
    /// The switch, and a message.
    departure: SigRef,
    shim: SigRef,
    /// Two words, and every register is kept.
    pub cold: SigRef,
}

pub(super) struct Translator<'a> {
    pub graph: &'a Graph,
    pub target: &'a Target,
    pub builder: FunctionBuilder<'a>,
    pub definitions: Vec<Definition>,
    pub spills: Spills,
    pub tables: Tables,
    pub signatures: Signatures,
    /// Takes the number of an exit.
    pub exit_block: ir::Block,
    pub state_blocks: FxHashMap<Node, StateBlock>,
    pub unfilled: Vec<Unfilled>,
    /// Takes the payload of a panic.
    panic_block: ir::Block,
    /// The arguments and results of boundaries.
    buffer: StackSlot,
    blocks: Vec<Option<ir::Block>>,
    layout: Layout,
}

fn signature(convention: CallConv, parameters: usize, results: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(I64); parameters],
        returns: vec![AbiParam::new(I64); results],
        call_conv: convention,
    }
}

pub fn translate(
    graph: &Graph,
    target: &Target,
    function: &mut ir::Function,
    context: &mut FunctionBuilderContext,
    config: TargetFrontendConfig,
) -> Tables {
    let flow = ControlFlow::of(graph);
    function.signature = signature(CallConv::Tail, 2 + REGISTER_ARGUMENTS, 2);
    let mut builder = FunctionBuilder::new(function, context);
    let [area, buffer] = [(); 2].map(|()| {
        builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3))
    });
    let mut translator = Translator {
        graph,
        target,
        definitions: vec![Definition::default(); graph.node_count()],
        spills: Spills::plan(graph, &flow),
        tables: Tables { sites: Vec::new(), exits: Vec::new(), area },
        signatures: Signatures {
            guest: builder.import_signature(signature(CallConv::Tail, 2 + REGISTER_ARGUMENTS, 2)),
            departure: builder.import_signature(signature(CallConv::Tail, 3, 2)),
            shim: builder.import_signature(signature(CallConv::SystemV, 1, 0)),
            cold: builder.import_signature(signature(CallConv::PreserveAll, 2, 0)),
        },
        exit_block: builder.create_block(),
        state_blocks: FxHashMap::default(),
        unfilled: Vec::new(),
        panic_block: builder.create_block(),
        buffer,
        blocks: vec![None; graph.block_count()],
        layout: Layout::of(graph, &flow),
        builder,
    };
    translator.declare_reloaded();
    translator.prologue();
    for &block in &flow.order {
        translator.block(block, &flow);
    }
    translator.fill_state_blocks();
    translator.epilogue();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(config);
    translator.tables
}

impl Translator<'_> {
    pub(super) fn int(&mut self, bits: u64) -> ir::Value {
        self.builder.ins().iconst(I64, bits as i64)
    }

    /// A scalar, or the payload of a guest value in its own type.
    pub(super) fn scalar(&mut self, node: Node) -> ir::Value {
        let (data, definition) = (&self.graph[node], self.definitions[node.index()]);
        let value = match (data.op, definition.variables[0], definition.scratch) {
            (Op::Const(bits), ..) if data.ty == Type::Float => {
                self.builder.ins().f64const(f64::from_bits(bits))
            }
            (Op::Const(bits), ..) => self.int(bits),
            (Op::Box, ..) => self.scalar(data.inputs[1]),
            (_, Some(variable), _) => self.builder.use_var(variable),
            (_, _, Some(slot)) => self.builder.ins().stack_addr(I64, slot, 0),
            _ => definition.main.expect("a definition dominates its uses"),
        };
        self.widen(value)
    }

    /// Comparisons give a byte, which a branch takes as it is.
    pub(super) fn widen(&mut self, value: ir::Value) -> ir::Value {
        if self.builder.func.dfg.value_type(value) == ir::types::I8 {
            self.builder.ins().uextend(I64, value)
        } else {
            value
        }
    }

    pub(super) fn tag(&mut self, node: Node) -> ir::Value {
        match (self.graph.boxed(node), self.definitions[node.index()]) {
            (Some((tag, _)), _) => self.scalar(tag),
            (_, Definition { variables: [_, Some(variable)], .. }) => {
                self.builder.use_var(variable)
            }
            (_, definition) => definition.tag.expect("a definition dominates its uses"),
        }
    }

    /// A scalar or a payload, as the given type.
    pub(super) fn bits_as(&mut self, node: Node, ty: ir::Type) -> ir::Value {
        let value = self.scalar(node);
        if self.builder.func.dfg.value_type(value) == ty {
            value
        } else {
            self.builder.ins().bitcast(ty, MemFlagsData::new(), value)
        }
    }

    /// A node's words in their own types, for storing.
    pub(super) fn words(&mut self, node: Node) -> SmallVec<[ir::Value; 2]> {
        let tag = (self.graph[node].ty == Type::Value).then(|| self.tag(node));
        tag.into_iter().chain([self.scalar(node)]).collect()
    }

    pub(super) fn types(ty: Type) -> &'static [ir::Type] {
        match ty {
            Type::Value => &[I64, I64],
            Type::Float => &[F64],
            _ => &[I64],
        }
    }

    /// Records a node's words, and writes them to its home.
    pub(super) fn define(&mut self, node: Node, words: &[ir::Value]) {
        self.redefine(node, words);
        if self.spills.has_home[node.index()] {
            self.store_home(node);
        }
    }

    pub(super) fn redefine(&mut self, node: Node, words: &[ir::Value]) {
        let definition = &mut self.definitions[node.index()];
        (definition.main, definition.tag) = (words.last().copied(), words.first().copied());
        for (variable, &word) in definition.variables.into_iter().flatten().zip(words.iter().rev())
        {
            let word = self.widen(word);
            self.builder.def_var(variable, word);
        }
    }

    /// Reads a node's words from a stack slot.
    pub(super) fn load_words(
        &mut self,
        ty: Type,
        slot: StackSlot,
        first: u32,
    ) -> SmallVec<[ir::Value; 2]> {
        (first..)
            .zip(Self::types(ty))
            .map(|(word, &ty)| self.builder.ins().stack_load(I64, ty, slot, 8 * word as i32))
            .collect()
    }

    /// Writes a node's words to a stack slot, which grows to hold them. Gives the next index.
    pub(super) fn store_words(&mut self, node: Node, slot: StackSlot, mut index: u32) -> u32 {
        for word in self.words(node) {
            self.builder.ins().stack_store(I64, word, slot, 8 * index as i32);
            index += 1;
        }
        self.reserve(slot, index);
        index
    }

    fn reserve(&mut self, slot: StackSlot, words: u32) {
        let size = &mut self.builder.func.sized_stack_slots[slot].size;
        *size = (8 * words).max(*size);
    }

    fn clif_block(&mut self, block: Block) -> ir::Block {
        *self.blocks[block.index()].get_or_insert_with(|| {
            let created = self.builder.create_block();
            for &ty in
                self.graph[block].params.iter().flat_map(|&param| Self::types(self.graph[param].ty))
            {
                self.builder.append_block_param(created, ty);
            }
            if self.layout.is_cold(block) {
                self.builder.set_cold_block(created);
            }
            created
        })
    }

    /// Goes on in a new block if the condition is zero, and else to a cold one.
    fn leave_if(&mut self, condition: ir::Value, cold: ir::Block, arguments: &[BlockArg]) {
        let next = self.builder.create_block();
        if self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block))
        {
            self.builder.set_cold_block(next);
        }
        self.builder.ins().brif(condition, cold, arguments, next, &[]);
        self.builder.seal_block(next);
        self.builder.switch_to_block(next);
    }

    /// One comparison checks both the stack and the poll. If it fails, the driver makes the call.
    fn prologue(&mut self) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        self.builder.seal_block(entry);
        let parameters = self.builder.block_params(entry).to_vec();
        let refused = self.target.floor.map(|floor| {
            let (refused, address) = (self.builder.create_block(), self.int(floor as u64));
            let (floor, top) = (
                self.builder.ins().load(I64, TRUSTED, address, 0),
                self.builder.ins().get_stack_pointer(I64),
            );
            let is_below = self.builder.ins().icmp(IntCC::UnsignedLessThan, top, floor);
            self.leave_if(is_below, refused, &[]);
            refused
        });
        let first = self.clif_block(Block::ENTRY);
        let others = self.int(!TAG_BITS);
        let mut words =
            vec![parameters[0].into(), self.builder.ins().band(parameters[1], others).into()];
        for (index, &payload) in parameters[2..].iter().enumerate() {
            let shift = self.int(tag_shift(index));
            let shifted = self.builder.ins().ushr(parameters[1], shift);
            let tag = self.builder.ins().ireduce(ir::types::I8, shifted);
            words.extend([self.widen(tag), payload].map(BlockArg::from));
        }
        self.builder.ins().jump(first, &words);
        if let Some(refused) = refused {
            self.builder.set_cold_block(refused);
            self.builder.switch_to_block(refused);
            let stub = self.int(Stubs::get().interpret as u64);
            self.builder.ins().return_call_indirect(self.signatures.guest, stub, &parameters);
        }
    }

    /// The blocks that exits and panics share. Both leave the frame first.
    fn epilogue(&mut self) {
        for (block, stub) in
            [(self.exit_block, Stubs::get().exit), (self.panic_block, Stubs::get().panic)]
        {
            let word = self.builder.append_block_param(block, I64);
            self.builder.set_cold_block(block);
            self.builder.switch_to_block(block);
            let [switch, code, stub] = [self.target.switch, self.target.code, stub]
                .map(|address| self.int(address as u64));
            let message =
                if block == self.exit_block { [switch, code, word] } else { [switch, word, word] };
            self.builder.ins().return_call_indirect(self.signatures.departure, stub, &message);
        }
    }

    fn block(&mut self, block: Block, flow: &ControlFlow) {
        let (graph, clif) = (self.graph, self.clif_block(block));
        self.builder.switch_to_block(clif);
        let parameters = self.builder.block_params(clif).to_vec();
        if flow.latches(block).next().is_none() {
            self.builder.seal_block(clif);
        }
        let mut words = &parameters[..];
        for &param in &graph[block].params {
            let (own, rest) = words.split_at(graph[param].ty.words());
            self.define(param, own);
            words = rest;
        }
        graph[block].nodes.iter().for_each(|&node| self.node(node));
        let inputs = &graph[block].end_inputs;
        match graph[block].end {
            End::Jump(next) => {
                let arguments: Vec<BlockArg> =
                    inputs.iter().flat_map(|&input| self.passed(input)).map(Into::into).collect();
                let next = self.clif_block(next);
                self.builder.ins().jump(next, &arguments);
            }
            End::Branch(yes, no) => {
                let condition = self.condition(inputs[0]);
                let [taken, passed] = [yes, no].map(|side| self.clif_block(side));
                // Cranelift lays out the second side of a branch first.
                match self
                    .layout
                    .prefers_first(graph, block)
                    .then(|| self.opposite(condition))
                    .flatten()
                {
                    Some(opposite) => self.builder.ins().brif(opposite, passed, &[], taken, &[]),
                    None => self.builder.ins().brif(condition, taken, &[], passed, &[]),
                };
            }
            End::Return => {
                let words = self.passed(inputs[0]);
                self.builder.ins().return_(&words);
            }
            End::TailCall => {
                let (entry, arguments) =
                    (self.scalar(inputs[0]), self.guest_arguments(&inputs[1..]));
                self.builder.ins().return_call_indirect(self.signatures.guest, entry, &arguments);
            }
            End::Exit(reason) => self.exit(reason, inputs),
            End::Trap => {
                let none = self.int(0);
                self.builder.ins().jump(self.panic_block, &[none.into()]);
            }
            End::Inline(..) => drop(self.builder.ins().trap(TrapCode::unwrap_user(1))),
        }
    }

    /// The opposite of a comparison that the current block has made.
    fn opposite(&mut self, condition: ir::Value) -> Option<ir::Value> {
        let function = &self.builder.func;
        let comparison = function.dfg.value_def(condition).inst()?;
        if function.layout.inst_block(comparison) != self.builder.current_block() {
            return None;
        }
        match function.dfg.insts[comparison] {
            ir::InstructionData::IntCompare { cond, args: [a, b], .. } => {
                Some(self.builder.ins().icmp(cond.complement(), a, b))
            }
            ir::InstructionData::FloatCompare { cond, args: [a, b], .. } => {
                Some(self.builder.ins().fcmp(cond.complement(), a, b))
            }
            _ => None,
        }
    }

    fn condition(&mut self, node: Node) -> ir::Value {
        match self.definitions[node.index()] {
            Definition { main: Some(byte), variables: [None, _], .. } => byte,
            _ => self.scalar(node),
        }
    }

    /// A node's words in the types of a block's parameters.
    fn passed(&mut self, node: Node) -> SmallVec<[ir::Value; 2]> {
        match self.graph[node].ty {
            Type::Value => [self.tag(node), self.bits_as(node, I64)].into(),
            _ => self.words(node),
        }
    }

    /// The registers of a call, from its function, its count and its first arguments.
    pub(super) fn guest_arguments(&mut self, inputs: &[Node]) -> SmallVec<[ir::Value; 6]> {
        let (graph, arguments) = (self.graph, inputs[2..].iter().enumerate());
        let known_tags = arguments
            .clone()
            .filter_map(|(index, &it)| Some(graph.constant_tag(it)? << tag_shift(index)));
        let mut count = self.int(known_tags.sum::<u64>() | graph.constant(inputs[1]).unwrap_or(0));
        if graph.constant(inputs[1]).is_none() {
            let plain = self.scalar(inputs[1]);
            count = self.builder.ins().bor(count, plain);
        }
        for (index, &argument) in
            arguments.clone().filter(|&(_, &it)| graph.constant_tag(it).is_none())
        {
            let (tag, shift) = (self.tag(argument), self.int(tag_shift(index)));
            let shifted = self.builder.ins().ishl(tag, shift);
            count = self.builder.ins().bor(count, shifted);
        }
        let function = self.scalar(inputs[0]);
        [function, count]
            .into_iter()
            .chain(arguments.map(|(_, &argument)| self.bits_as(argument, I64)))
            .collect()
    }

    fn node(&mut self, node: Node) {
        let data = &self.graph[node];
        let input = |index: usize| data.inputs[index];
        let value = match data.op {
            Op::Const(_) | Op::Virtual { .. } => return,
            Op::Box | Op::State(..) | Op::Field(..) | Op::Snapshot => return,
            Op::Unary(op) => self.unary(op, input(0)),
            Op::Binary(op) => self.binary(op, input(0), input(1)),
            Op::Tag => self.tag(input(0)),
            Op::Payload | Op::Object => self.bits_as(input(0), Self::types(data.ty)[0]),
            Op::SamePayload => {
                let [left, right] = [0, 1].map(|index| self.bits_as(input(index), I64));
                self.builder.ins().icmp(IntCC::Equal, left, right)
            }
            Op::Address(at) => {
                let (base, offset) =
                    (self.base(at, &data.inputs), self.int(i64::from(at.offset) as u64));
                self.builder.ins().iadd(base, offset)
            }
            Op::Scratch(bytes) => {
                let slot = self.builder.create_sized_stack_slot(StackSlotData::new(
                    StackSlotKind::ExplicitSlot,
                    bytes,
                    3,
                ));
                return self.definitions[node.index()].scratch = Some(slot);
            }
            Op::Load(access) => return self.load(node, access),
            Op::Store(access) => return self.store(access, input(0), &data.inputs[1..]),
            Op::Call(_) if self.is_native_call(node) => return self.native_call(node),
            Op::Result(offset) if self.is_native_call(input(0)) => {
                return self.native_result(node, offset);
            }
            Op::Call(boundary) => return self.call(boundary, &data.inputs),
            Op::Result(offset) => {
                let words = self.load_words(data.ty, self.buffer, 1 + offset);
                return self.define(node, &words);
            }
            Op::GuestCall | Op::Poll => return self.safepoint(node),
            Op::Param | Op::Allocate(_) | Op::Barrier(_) | Op::IsConstant | Op::Deoptimize(_) => {
                unreachable!("lowering leaves no `{}`", data.op)
            }
        };
        self.define(node, &[value]);
    }

    /// A location without its offset.
    fn base(&mut self, at: Location, inputs: &[Node]) -> ir::Value {
        let base = self.scalar(inputs[0]);
        let Some(&index) = inputs.get(1) else { return base };
        let index = self.scalar(index);
        let bytes = if at.scale.is_power_of_two() {
            let shift = self.int(at.scale.trailing_zeros().into());
            self.builder.ins().ishl(index, shift)
        } else {
            let scale = self.int(at.scale.into());
            self.builder.ins().imul(index, scale)
        };
        self.builder.ins().iadd(base, bytes)
    }

    fn load(&mut self, node: Node, access: Access) {
        let data = &self.graph[node];
        let base = self.base(access.at, &data.inputs);
        let mut load = |(offset, &ty): (i32, &ir::Type)| {
            let ins = self.builder.ins();
            match access.width {
                Width::U8 => ins.uload8(I64, TRUSTED, base, offset),
                Width::I8 => ins.sload8(I64, TRUSTED, base, offset),
                Width::U16 => ins.uload16(I64, TRUSTED, base, offset),
                Width::I16 => ins.sload16(I64, TRUSTED, base, offset),
                Width::U32 => ins.uload32(TRUSTED, base, offset),
                Width::I32 => ins.sload32(TRUSTED, base, offset),
                Width::Full => ins.load(ty, TRUSTED, base, offset),
            }
        };
        let words: SmallVec<[ir::Value; 2]> =
            (access.at.offset..).step_by(8).zip(Self::types(data.ty)).map(&mut load).collect();
        self.define(node, &words);
    }

    fn store(&mut self, access: Access, value: Node, address: &[Node]) {
        let base = self.base(access.at, address);
        for (offset, word) in (access.at.offset..).step_by(8).zip(self.words(value)) {
            let ins = self.builder.ins();
            match access.width.bytes() {
                1 => ins.istore8(TRUSTED, word, base, offset),
                2 => ins.istore16(TRUSTED, word, base, offset),
                4 => ins.istore32(TRUSTED, word, base, offset),
                _ => ins.store(TRUSTED, word, base, offset),
            };
        }
    }

    fn call(&mut self, boundary: &Boundary, arguments: &[Node]) {
        arguments.iter().fold(1, |index, &argument| self.store_words(argument, self.buffer, index));
        self.reserve(
            self.buffer,
            1 + boundary.result_types().iter().map(|ty| ty.words() as u32).sum::<u32>(),
        );
        let (buffer, shim) = (
            self.builder.ins().stack_addr(I64, self.buffer, 0),
            self.int(boundary.shim as usize as u64),
        );
        if boundary.cold {
            let stub = self.int(Stubs::get().cold_call as u64);
            self.builder.ins().call_indirect(self.signatures.cold, stub, &[buffer, shim]);
        } else {
            self.builder.ins().call_indirect(self.signatures.shim, shim, &[buffer]);
        }
        let status = self.load_words(Type::Int, self.buffer, 0)[0];
        self.leave_if(status, self.panic_block, &[status.into()]);
    }
}
