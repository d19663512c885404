//! Translates direct calls to C.

use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature};
use cranelift_codegen::isa::CallConv;
use porcini_graph::stage::native::{CALL, FLOAT_REGISTERS, INTEGER_REGISTERS};
use porcini_graph::{Node, Op};

use super::translate::Translator;

impl Translator<'_> {
    pub(super) fn is_native_call(&self, node: Node) -> bool {
        self.graph[node].op == Op::Call(&CALL)
    }

    /// Passes only the registers in use. The call is defined as its two results.
    pub(super) fn native_call(&mut self, node: Node) {
        let graph = self.graph;
        let (leading, registers) = graph[node].inputs.split_at(3);
        let used = |count, all| graph.constant(count).map_or(all, |count| count as usize);
        let integers = &registers[..used(leading[1], INTEGER_REGISTERS)];
        let floats = &registers[INTEGER_REGISTERS..][..used(leading[2], FLOAT_REGISTERS)];
        let arguments: Vec<_> = integers.iter().chain(floats).map(|&it| self.scalar(it)).collect();
        let types = integers.iter().map(|_| I64).chain(floats.iter().map(|_| F64));
        let signature = self.builder.import_signature(Signature {
            params: types.map(AbiParam::new).collect(),
            returns: vec![AbiParam::new(I64), AbiParam::new(F64)],
            call_conv: CallConv::SystemV,
        });
        let address = self.scalar(leading[0]);
        let call = self.builder.ins().call_indirect(signature, address, &arguments);
        let results = self.builder.inst_results(call).to_vec();
        self.redefine(node, &results);
    }

    pub(super) fn native_result(&mut self, node: Node, offset: u32) {
        let call = self.definitions[self.graph[node].inputs[0].index()];
        let result = if offset == 0 { call.tag } else { call.main };
        self.define(node, &[result.expect("results follow their call")]);
    }
}
