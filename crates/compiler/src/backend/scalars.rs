//! Translates the pure operations on scalars.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use porcini_graph::{Binary, Node, Unary};

use super::translate::Translator;

impl Translator<'_> {
    pub(super) fn unary(&mut self, op: Unary, input: Node) -> ir::Value {
        let (value, one) = (self.scalar(input), self.int(1));
        if let Some(width) = op.extension() {
            let narrow = ir::Type::int_with_byte_size(width.bytes() as u16).unwrap_or(I64);
            let narrow = self.builder.ins().ireduce(narrow, value);
            return if width.is_signed() {
                self.builder.ins().sextend(I64, narrow)
            } else {
                self.builder.ins().uextend(I64, narrow)
            };
        }
        let ins = self.builder.ins();
        match op {
            Unary::Not => ins.bxor(value, one),
            Unary::SignedToFloat => ins.fcvt_from_sint(F64, value),
            Unary::UnsignedToFloat => ins.fcvt_from_uint(F64, value),
            Unary::FloatToSigned => ins.fcvt_to_sint_sat(I64, value),
            Unary::FloatToUnsigned => ins.fcvt_to_uint_sat(I64, value),
            Unary::FloatToSingle => {
                let single = ins.fdemote(ir::types::F32, value);
                let bits =
                    self.builder.ins().bitcast(ir::types::I32, ir::MemFlagsData::new(), single);
                self.builder.ins().uextend(I64, bits)
            }
            Unary::SingleToFloat => {
                let bits = ins.ireduce(ir::types::I32, value);
                let single =
                    self.builder.ins().bitcast(ir::types::F32, ir::MemFlagsData::new(), bits);
                self.builder.ins().fpromote(F64, single)
            }
            Unary::FloatNeg => ins.fneg(value),
            Unary::Abs => ins.fabs(value),
            Unary::Sqrt => ins.sqrt(value),
            Unary::Floor => ins.floor(value),
            Unary::Ceil => ins.ceil(value),
            Unary::Trunc => ins.trunc(value),
            Unary::BitsToFloat => self.bits_as(input, F64),
            _ => self.bits_as(input, I64),
        }
    }

    /// Signed division by a multiplication, after Granlund and Montgomery.
    fn divide_by_constant(&mut self, dividend: ir::Value, divisor: u64) -> ir::Value {
        let bits = u64::BITS - (divisor - 1).leading_zeros();
        // The multiplier has 64 bits without a sign, so the signed product lacks one dividend.
        let multiplier = self.int(((1u128 << (63 + bits)) / u128::from(divisor) + 1) as u64);
        let [shift, sign] = [bits - 1, 63].map(|count| self.int(count.into()));
        let high = self.builder.ins().smulhi(dividend, multiplier);
        let high = self.builder.ins().iadd(high, dividend);
        let rounded_down = self.builder.ins().sshr(high, shift);
        let is_negative = self.builder.ins().ushr(dividend, sign);
        self.builder.ins().iadd(rounded_down, is_negative)
    }

    pub(super) fn binary(&mut self, op: Binary, left: Node, right: Node) -> ir::Value {
        let (a, b) = (self.scalar(left), self.scalar(right));
        if let (Binary::SignedDiv | Binary::SignedRem, Some(divisor @ 2..=0x7fff_ffff_ffff_ffff)) =
            (op, self.graph.constant(right))
        {
            let quotient = self.divide_by_constant(a, divisor);
            if op == Binary::SignedDiv {
                return quotient;
            }
            let product = self.builder.ins().imul(quotient, b);
            return self.builder.ins().isub(a, product);
        }
        let ins = self.builder.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::SignedDiv => ins.sdiv(a, b),
            Binary::SignedRem => ins.srem(a, b),
            Binary::UnsignedDiv => ins.udiv(a, b),
            Binary::UnsignedRem => ins.urem(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::SignedShr => ins.sshr(a, b),
            Binary::UnsignedShr => ins.ushr(a, b),
            Binary::Eq => ins.icmp(IntCC::Equal, a, b),
            Binary::SignedLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Binary::UnsignedLt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Binary::AddOverflows => ins.sadd_overflow(a, b).1,
            Binary::SubOverflows => ins.ssub_overflow(a, b).1,
            Binary::MulOverflows => ins.smul_overflow(a, b).1,
            Binary::FloatAdd => ins.fadd(a, b),
            Binary::FloatSub => ins.fsub(a, b),
            Binary::FloatMul => ins.fmul(a, b),
            Binary::FloatDiv => ins.fdiv(a, b),
            Binary::FloatEq => ins.fcmp(FloatCC::Equal, a, b),
            Binary::FloatLt => ins.fcmp(FloatCC::LessThan, a, b),
            Binary::FloatLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }
}
