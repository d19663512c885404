//! Rust's operators and casts on scalars. Overflow wraps, as in a release build.

use super::control::{binary, check};
use super::*;
use crate::{Binary, Node, Unary};

/// How the bits of a scalar are to be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Signed(Width),
    Unsigned(Width),
    Float,
}

#[diagnostic::on_unimplemented(
    message = "staged code has no operators or casts for `{Self}`",
    note = "call a #[staged] method instead"
)]
pub trait Scalar: Stage {
    const KIND: Kind;
}

pub trait Integer: Scalar {}

/// A type whose `==` compares its leaves.
#[diagnostic::on_unimplemented(
    message = "staged code cannot compare `{Self}` with `==`",
    note = "use `matches!`, or call a #[staged] method"
)]
pub trait Comparable: Stage {}

impl<T: Comparable> Comparable for Option<T> {}

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy)]
pub enum Comparison {
    Lt,
    Le,
    Gt,
    Ge,
}

pub(super) fn unary(op: Unary, input: Node) -> Node {
    emit(Op::Unary(op), op.signature().1, &[input])
}

fn int(bits: u64) -> Node {
    constant(Type::Int, bits)
}

fn narrow(kind: Kind, node: Node) -> Node {
    match kind {
        Kind::Signed(width) | Kind::Unsigned(width) => {
            Unary::extending(width).map_or(node, |op| unary(op, node))
        }
        Kind::Bool | Kind::Float => node,
    }
}

#[porcini_macros::boundary(fold, substitute = remainder_of_whole_numbers)]
fn float_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// Languages whose only numbers are floats mostly divide whole ones, which need no library.
#[porcini_macros::staged]

fn remainder_of_whole_numbers(dividend: f64, divisor: f64) -> f64 {
    let (a, b) = (dividend as i64, divisor as i64);
    // The casts saturate, and a dividend of zero may have a sign.
    if a as f64 == dividend && b as f64 == divisor && a > 0 && a < i64::MAX && b > 0 && b < i64::MAX
    {
        (a % b) as f64
    } else {
        float_remainder(dividend, divisor)
    }
}

#[inline(never)]
fn apply(op: Arithmetic, kind: Kind, left: Leaves, right: Leaves) -> Leaves {
    let (a, mut b) = (left.node(0), right.node(0));
    let signed = matches!(kind, Kind::Signed(_));
    let pick = |if_signed, otherwise| if signed { if_signed } else { otherwise };
    if let Kind::Signed(width) | Kind::Unsigned(width) = kind {
        let bits = 8 * width.bytes() as u64;
        if matches!(op, Arithmetic::Div | Arithmetic::Rem) {
            check(unary(Unary::Not, binary(Binary::Eq, b, int(0))));
            if signed {
                let fits = label();
                require_node(binary(Binary::Eq, b, int(u64::MAX)), fits);
                check(unary(Unary::Not, binary(Binary::Eq, a, int(u64::MAX << (bits - 1)))));
                goto(fits);
                bind(fits);
            }
        } else if matches!(op, Arithmetic::Shl | Arithmetic::Shr) && bits < 64 {
            b = binary(Binary::And, b, int(bits - 1));
        }
    }
    let op = match (op, kind) {
        (Arithmetic::Add, Kind::Float) => Binary::FloatAdd,
        (Arithmetic::Sub, Kind::Float) => Binary::FloatSub,
        (Arithmetic::Mul, Kind::Float) => Binary::FloatMul,
        (Arithmetic::Div, Kind::Float) => Binary::FloatDiv,
        (Arithmetic::Rem, Kind::Float) => {
            return call(resolve(float_remainder::twin), Leaves::of(&[a, b]).typed()).0;
        }
        (Arithmetic::Add, _) => Binary::Add,
        (Arithmetic::Sub, _) => Binary::Sub,
        (Arithmetic::Mul, _) => Binary::Mul,
        (Arithmetic::Div, _) => pick(Binary::SignedDiv, Binary::UnsignedDiv),
        (Arithmetic::Rem, _) => pick(Binary::SignedRem, Binary::UnsignedRem),
        (Arithmetic::And, _) => Binary::And,
        (Arithmetic::Or, _) => Binary::Or,
        (Arithmetic::Xor, _) => Binary::Xor,
        (Arithmetic::Shl, _) => Binary::Shl,
        (Arithmetic::Shr, _) => pick(Binary::SignedShr, Binary::UnsignedShr),
    };
    let result = binary(op, a, b);
    let can_overflow = matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl);
    if can_overflow { narrow(kind, result) } else { result }.into()
}

#[inline(always)]
pub fn arithmetic<T: Scalar>(op: Arithmetic, left: Sym<T>, right: Sym<T>) -> Sym<T> {
    apply(op, T::KIND, left.0, right.0).typed()
}

#[inline(always)]
pub fn shift<T: Integer, U: Integer>(op: Arithmetic, left: Sym<T>, right: Sym<U>) -> Sym<T> {
    apply(op, T::KIND, left.0, right.0).typed()
}

#[inline(never)]
fn order(op: Comparison, kind: Kind, left: Leaves, right: Leaves) -> Leaves {
    let (a, b) = match op {
        Comparison::Lt | Comparison::Le => (left.node(0), right.node(0)),
        Comparison::Gt | Comparison::Ge => (right.node(0), left.node(0)),
    };
    let strict = matches!(op, Comparison::Lt | Comparison::Gt);
    let less = if matches!(kind, Kind::Signed(_)) { Binary::SignedLt } else { Binary::UnsignedLt };
    match (kind, strict) {
        (Kind::Float, true) => binary(Binary::FloatLt, a, b),
        (Kind::Float, false) => binary(Binary::FloatLe, a, b),
        (_, true) => binary(less, a, b),
        (_, false) => unary(Unary::Not, binary(less, b, a)),
    }
    .into()
}

#[inline(always)]
pub fn compare<T: Scalar>(op: Comparison, left: Sym<T>, right: Sym<T>) -> Sym<bool> {
    order(op, T::KIND, left.0, right.0).typed()
}

#[inline(never)]
pub(super) fn leaves_equal(types: fn(&mut Vec<Type>), left: Leaves, right: Leaves) -> Sym<bool> {
    let (done, differ) = (label(), label());
    let types = collect_types(types);
    for (index, &ty) in types.iter().enumerate() {
        let op = if ty == Type::Float { Binary::FloatEq } else { Binary::Eq };
        let same = binary(op, left.node(index), right.node(index));
        if types.len() == 1 {
            return Leaves::from(same).typed();
        }
        require_node(same, differ);
    }
    jump(done, lit(true));
    bind(differ);
    jump(done, lit(false));
    bind(done)
}

#[inline(always)]
pub fn equal<T: Comparable>(left: Sym<T>, right: Sym<T>) -> Sym<bool> {
    leaves_equal(T::types, left.0, right.0)
}

#[inline(never)]
pub fn not<T: Scalar>(input: Sym<T>) -> Sym<T> {
    let input = input.0.node(0);
    let result = match T::KIND {
        Kind::Bool => unary(Unary::Not, input),
        kind => narrow(kind, binary(Binary::Xor, input, int(u64::MAX))),
    };
    Leaves::from(result).typed()
}

#[inline(never)]
pub fn negate<T: Scalar>(input: Sym<T>) -> Sym<T> {
    match T::KIND {
        Kind::Float => Leaves::from(unary(Unary::FloatNeg, input.0.node(0))).typed(),
        kind => apply(Arithmetic::Sub, kind, int(0).into(), input.0).typed(),
    }
}

/// The integer of a narrow width that is nearest to an `i64`.
fn saturate(width: Width, input: Node) -> Node {
    let greatest = (1i64 << (8 * width.bytes() - usize::from(width.is_signed()))) - 1;
    let least = if width.is_signed() { !greatest } else { 0 };
    let (input, done) = (Leaves::from(input).typed::<i64>(), label());
    for (beyond, bound) in [(Comparison::Lt, least), (Comparison::Gt, greatest)] {
        let within = label();
        require(compare(beyond, input, lit(bound)), within);
        jump(done, lit(bound));
        bind(within);
    }
    jump(done, input);
    bind(done).0.node(0)
}

#[inline(never)]
fn convert(from: Kind, to: Kind, input: Leaves) -> Leaves {
    let input = input.node(0);
    match (from, to) {
        _ if from == to => input,
        (Kind::Float, Kind::Signed(Width::Full)) => unary(Unary::FloatToSigned, input),
        (Kind::Float, Kind::Unsigned(Width::Full)) => unary(Unary::FloatToUnsigned, input),
        (Kind::Float, Kind::Signed(width) | Kind::Unsigned(width)) => {
            saturate(width, unary(Unary::FloatToSigned, input))
        }
        (Kind::Unsigned(Width::Full), Kind::Float) => unary(Unary::UnsignedToFloat, input),
        (_, Kind::Float) => unary(Unary::SignedToFloat, input),
        _ => narrow(to, input),
    }
    .into()
}

#[inline(always)]
pub fn cast<From: Scalar, To: Scalar>(input: Sym<From>) -> Sym<To> {
    convert(From::KIND, To::KIND, input.0).typed()
}
