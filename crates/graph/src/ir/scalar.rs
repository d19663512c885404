//! Pure operations on scalars, and their one definition, which folding and evaluation share.

use super::Type;
use super::op::named_enum;

named_enum! {
    /// The size and signedness of an integer.
    Width {
        U8 = "u8",
        I8 = "i8",
        U16 = "u16",
        I16 = "i16",
        U32 = "u32",
        I32 = "i32",
        Full = "full",
    }
}

impl Width {
    /// The width of an integer type of this many bytes.
    pub const fn of(bytes: usize, signed: bool) -> Self {
        match (bytes, signed) {
            (1, false) => Width::U8,
            (1, true) => Width::I8,
            (2, false) => Width::U16,
            (2, true) => Width::I16,
            (4, false) => Width::U32,
            (4, true) => Width::I32,
            _ => Width::Full,
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> usize {
        match self {
            Width::U8 | Width::I8 => 1,
            Width::U16 | Width::I16 => 2,
            Width::U32 | Width::I32 => 4,
            Width::Full => 8,
        }
    }

    /// Whether the upper bits copy the sign.
    pub fn is_signed(self) -> bool {
        matches!(self, Width::I8 | Width::I16 | Width::I32)
    }

    /// Keeps the low bits, and extends them to 64.
    pub fn extend(self, bits: u64) -> u64 {
        let spare = 64 - 8 * self.bytes();
        if self.is_signed() {
            ((bits << spare) as i64 >> spare) as u64
        } else {
            bits << spare >> spare
        }
    }

    /// Reads an integer of this width.
    ///
    /// # Safety
    /// The address must be readable and aligned for the width.
    pub unsafe fn read(self, address: u64) -> u64 {
        // SAFETY: the caller's contract.
        self.extend(unsafe {
            match self.bytes() {
                1 => u64::from(*(address as *const u8)),
                2 => u64::from(*(address as *const u16)),
                4 => u64::from(*(address as *const u32)),
                _ => *(address as *const u64),
            }
        })
    }

    /// Writes an integer of this width.
    ///
    /// # Safety
    /// The address must be writable and aligned for the width.
    pub unsafe fn write(self, address: u64, bits: u64) {
        // SAFETY: the caller's contract.
        unsafe {
            match self.bytes() {
                1 => *(address as *mut u8) = bits as u8,
                2 => *(address as *mut u16) = bits as u16,
                4 => *(address as *mut u32) = bits as u32,
                _ => *(address as *mut u64) = bits,
            }
        }
    }
}

named_enum! {
    /// An operation on one scalar.
    Unary {
        /// Negates a boolean.
        Not = "not",
        ExtendU8 = "extend_u8",
        ExtendI8 = "extend_i8",
        ExtendU16 = "extend_u16",
        ExtendI16 = "extend_i16",
        ExtendU32 = "extend_u32",
        ExtendI32 = "extend_i32",
        SignedToFloat = "signed_to_float",
        UnsignedToFloat = "unsigned_to_float",
        /// Saturates, as `as` does.
        FloatToSigned = "float_to_signed",
        /// Saturates, as `as` does.
        FloatToUnsigned = "float_to_unsigned",
        FloatToBits = "float_to_bits",
        BitsToFloat = "bits_to_float",
        /// The bits of the nearest 32-bit float.
        FloatToSingle = "float_to_single",
        /// From the low 32 bits.
        SingleToFloat = "single_to_float",
        FloatNeg = "fneg",
        Abs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "trunc",
    }
}

const EXTENSIONS: [(Width, Unary); 6] = [
    (Width::U8, Unary::ExtendU8),
    (Width::I8, Unary::ExtendI8),
    (Width::U16, Unary::ExtendU16),
    (Width::I16, Unary::ExtendI16),
    (Width::U32, Unary::ExtendU32),
    (Width::I32, Unary::ExtendI32),
];

impl Unary {
    /// The operation that narrows to a width, unless it is the full one.
    pub fn extending(width: Width) -> Option<Self> {
        EXTENSIONS.iter().find(|pair| pair.0 == width).map(|pair| pair.1)
    }

    /// The width that an `Extend` operation narrows to.
    pub fn extension(self) -> Option<Width> {
        EXTENSIONS.iter().find(|pair| pair.1 == self).map(|pair| pair.0)
    }

    /// The types of the input and of the result.
    pub fn signature(self) -> (Type, Type) {
        use Unary::*;
        match self {
            Not => (Type::Choice, Type::Choice),
            SignedToFloat | UnsignedToFloat | BitsToFloat | SingleToFloat => {
                (Type::Int, Type::Float)
            }
            FloatToSigned | FloatToUnsigned | FloatToBits | FloatToSingle => {
                (Type::Float, Type::Int)
            }
            FloatNeg | Abs | Sqrt | Floor | Ceil | Trunc => (Type::Float, Type::Float),
            _ => (Type::Int, Type::Int),
        }
    }

    /// The result for a constant.
    pub fn apply(self, bits: u64) -> u64 {
        let float = f64::from_bits(bits);
        match self {
            Unary::Not => bits ^ 1,
            Unary::SignedToFloat => (bits as i64 as f64).to_bits(),
            Unary::UnsignedToFloat => (bits as f64).to_bits(),
            Unary::FloatToSigned => float as i64 as u64,
            Unary::FloatToUnsigned => float as u64,
            Unary::FloatToSingle => (float as f32).to_bits().into(),
            Unary::SingleToFloat => f64::from(f32::from_bits(bits as u32)).to_bits(),
            Unary::FloatNeg => (-float).to_bits(),
            Unary::Abs => float.abs().to_bits(),
            Unary::Sqrt => float.sqrt().to_bits(),
            Unary::Floor => float.floor().to_bits(),
            Unary::Ceil => float.ceil().to_bits(),
            Unary::Trunc => float.trunc().to_bits(),
            _ => self.extension().map_or(bits, |width| width.extend(bits)),
        }
    }
}

named_enum! {
    /// An operation on two scalars. Integer arithmetic wraps, and shifts count modulo 64.
    Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// The divisor has been checked: it is not zero, and the quotient fits.
        SignedDiv = "sdiv",
        SignedRem = "srem",
        UnsignedDiv = "udiv",
        UnsignedRem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        SignedShr = "sshr",
        UnsignedShr = "ushr",
        /// Compares two integers or two objects.
        Eq = "eq",
        SignedLt = "slt",
        UnsignedLt = "ult",
        AddOverflows = "add_overflows",
        SubOverflows = "sub_overflows",
        MulOverflows = "mul_overflows",
        FloatAdd = "fadd",
        FloatSub = "fsub",
        FloatMul = "fmul",
        FloatDiv = "fdiv",
        FloatEq = "feq",
        FloatLt = "flt",
        FloatLe = "fle",
    }
}

impl Binary {
    /// The types of the inputs and of the result.
    pub fn signature(self) -> (Type, Type) {
        use Binary::*;
        match self {
            Eq | SignedLt | UnsignedLt | AddOverflows | SubOverflows | MulOverflows => {
                (Type::Int, Type::Choice)
            }
            FloatAdd | FloatSub | FloatMul | FloatDiv => (Type::Float, Type::Float),
            FloatEq | FloatLt | FloatLe => (Type::Float, Type::Choice),
            _ => (Type::Int, Type::Int),
        }
    }

    /// Whether the inputs can be swapped. Float arithmetic cannot: the order picks the NaN.
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Eq | AddOverflows | MulOverflows | FloatEq)
    }

    /// The result for two constants, or `None` for a division that the program checks against.
    pub fn apply(self, a: u64, b: u64) -> Option<u64> {
        let (signed_a, signed_b) = (a as i64, b as i64);
        let (float_a, float_b) = (f64::from_bits(a), f64::from_bits(b));
        Some(match self {
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::SignedDiv => signed_a.checked_div(signed_b)? as u64,
            Binary::SignedRem => signed_a.checked_rem(signed_b)? as u64,
            Binary::UnsignedDiv => a.checked_div(b)?,
            Binary::UnsignedRem => a.checked_rem(b)?,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl => a.wrapping_shl(b as u32),
            Binary::SignedShr => signed_a.wrapping_shr(b as u32) as u64,
            Binary::UnsignedShr => a.wrapping_shr(b as u32),
            Binary::Eq => (a == b).into(),
            Binary::SignedLt => (signed_a < signed_b).into(),
            Binary::UnsignedLt => (a < b).into(),
            Binary::AddOverflows => signed_a.overflowing_add(signed_b).1.into(),
            Binary::SubOverflows => signed_a.overflowing_sub(signed_b).1.into(),
            Binary::MulOverflows => signed_a.overflowing_mul(signed_b).1.into(),
            Binary::FloatAdd => (float_a + float_b).to_bits(),
            Binary::FloatSub => (float_a - float_b).to_bits(),
            Binary::FloatMul => (float_a * float_b).to_bits(),
            Binary::FloatDiv => (float_a / float_b).to_bits(),
            Binary::FloatEq => (float_a == float_b).into(),
            Binary::FloatLt => (float_a < float_b).into(),
            Binary::FloatLe => (float_a <= float_b).into(),
        })
    }
}
